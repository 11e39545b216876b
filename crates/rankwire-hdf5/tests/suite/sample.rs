//! A series with some of everything, which every kind of reader is given.

use std::path::Path;

use anyhow::Result;
use rankwire_hdf5::group::Group;
use rankwire_hdf5::layout::Order;
use rankwire_hdf5::{Axis, SeriesOptions};

use crate::support::Part;

/// What the series holds, in Python.
pub const DUE: &str = r#"
TIMES, ODD, ODD_UNIT = [0.5, 1.0, 2.0], '密度 <a&b> 100%b', 'кг/м³ "<&>"'
def rho(step): return ramp(4, 5, 6) + 1000 * step
def count(step): return [7, 0, 12][step]
"#;

/// The species has 7, 0 and 12 particles. The field with the odd name is only in the second step.
pub fn write(world: &Group, options: SeriesOptions, path: &Path) -> Result<()> {
    let shape = [4, 5, 6];
    let axes =
        [("z", 0.25, -1.0), ("y", 0.5, 2.0), ("x", 2.0, 10.0)].map(|(name, spacing, origin)| {
            Axis::new(name).with_spacing(spacing).with_origin(origin).with_unit("mm")
        });
    let scalars = Part::block::<f64>(world, &shape, Order::C)?;
    let vectors = Part::block::<[f32; 3]>(world, &shape, Order::Fortran)?;
    let even = Part::list::<i32>(world, &shape, Order::C, |index| index % 2 == 0)?;
    let plane = Part::block::<u16>(world, &[3, 2], Order::C)?;

    let mut series = options.with_time_unit("fs").create(world, path)?;
    for (number, (time, count)) in [(0.5, 7), (1.0, 0), (2.0, 12)].into_iter().enumerate() {
        let mut step = series.step(time)?;
        let rho = scalars.data(|index| (index + 1000 * number) as f64);
        step.field("rho", &scalars.selection, &rho).axes(&axes).unit("g/cm3").write()?;
        let field = vectors.data(|index| [index as f32, number as f32, -1.0]);
        step.field("E", &vectors.selection, &field).unit("V/m").write()?;
        step.field("even", &even.selection, &even.data(|_| 2)).shape(shape).fill(-1).write()?;
        step.field("wall", &plane.selection, &plane.data(|index| index as u16))
            .axes(["高", "s"])
            .write()?;
        if number == 1 {
            step.field("密度 <a&b> 100%b", &scalars.selection, &rho)
                .unit("кг/м³ \"<&>\"")
                .write()?;
        }

        let share = |rank: usize| (count * rank / world.size()) as u64;
        let ids: Vec<u64> = (share(world.rank()?)..share(world.rank()? + 1)).collect();
        let at: Vec<[f64; 3]> = ids.iter().map(|&id| [id as f64, 0.5, number as f64]).collect();
        let px: Vec<f32> = ids.iter().map(|&id| -(id as f32)).collect();
        let electrons = step.particles("electrons").column("position", &at).unit("um");
        electrons.column("momentum/x", &px).unit("kg m/s").column("id", &ids).write()?;
        step.particles("He²⁺").column("position/x", &px).column("заряд", &ids).write()?;
        step.finish()?;
    }
    Ok(series.close()?)
}
