//! What a series holds, and what it refuses.

use anyhow::Result;
use rankwire_hdf5::ErrorKind::{Coverage, InvalidArgument, WrongShape, WrongType};
use rankwire_hdf5::group::Group;
use rankwire_hdf5::layout::Order;
use rankwire_hdf5::{Axis, ErrorKind, Hdf5File, Series, SeriesOptions};
use rankwire_test::mpi_test;

use crate::sample;
use crate::support::{Part, python, refused, scratch};

const READERS: &str = "
import h5py, netCDF4, xarray
assert sorted(os.listdir()) == ['run.h5', 'step_000000.h5', 'step_000001.h5', 'step_000002.h5']
whole = xarray.open_dataset('run.h5', engine='netcdf4')
for step, time in enumerate(TIMES):
    for name in ['run.h5', f'step_00000{step}.h5']:
        data = xarray.open_dataset(name, engine='netcdf4').sel(time=time)
        assert data.rho.dims == ('z', 'y', 'x') and data.E.dims == ('z', 'y', 'x', 'component3')
        assert (data.rho.units, data.x.units, data.time.units) == ('g/cm3', 'mm', 'fs')
        assert data.wall.dims == ('高', 's') and '高' not in data.coords
        same(data.rho, rho(step)); same(data.x, 10 + 2 * ramp(6)); same(data.z, ramp(4) / 4 - 1)
        same(data.E[..., 0], ramp(4, 5, 6)); assert (data.E[..., 1] == step).all()
        same(data.even.isnull(), ramp(4, 5, 6) % 2 == 1); same(data.wall, ramp(3, 2))

        iteration = h5py.File(name)[f'data/{step}']
        same(iteration['meshes/rho'], rho(step)); same(iteration['meshes/E/x'], ramp(4, 5, 6))
        electrons = iteration['particles/electrons']
        same(electrons['position/x'], ramp(count(step))); same(electrons['id'], ramp(count(step)))
        same(electrons['momentum/x'], -ramp(count(step))); same(electrons['position/z'], [step] * count(step))
        assert iteration['particles/He_xB2__x207A_'].attrs['long_name'] == 'He²⁺'
assert whole[ODD].units == ODD_UNIT and whole[ODD][::2].isnull().all()
same(whole[ODD][1], rho(1))
view, = (it for it in h5py.File('run.h5')['data/1/meshes'].values() if it.attrs.get('long_name') == ODD)
same(view, rho(1))
f = netCDF4.Dataset('run.h5')
assert f['rho'].dimensions == ('time', 'z', 'y', 'x') and f.dimensions['time'].isunlimited()
";

#[mpi_test]
fn a_series_opens_in_xarray_netcdf4_and_h5py(world: &Group) -> Result<()> {
    sample::write(world, SeriesOptions::new(), &scratch("run.h5"))?;
    let separate = SeriesOptions::new().with_file_per_step(true).with_sync(true);
    sample::write(world, separate, &scratch("step.h5"))?;
    python(world, &[sample::DUE, READERS].concat())?;

    let mut file = Hdf5File::open(world, scratch("run.h5"))?;
    let part = Part::block::<f64>(world, &[4, 5, 6], Order::C)?;
    let value = |index| (index + 2000) as f64;
    part.check(value, |part, data| file.read_record_all("rho", 2, part, data));
    part.check(value, |part, data| file.read_all("data/2/meshes/rho", part, data));
    Ok(())
}

#[mpi_test]
fn a_refused_field_or_species_leaves_its_step_as_it_was(world: &Group) -> Result<()> {
    let (grid, other) = (
        Part::block::<f64>(world, &[3, 4], Order::C)?,
        Part::block::<f64>(world, &[4, 3], Order::C)?,
    );
    let holes = Part::list::<f64>(world, &[3, 4], Order::C, |index| index > 0)?;
    let (floats, pairs) = (
        Part::block::<f32>(world, &[3, 4], Order::C)?,
        Part::block::<[[f64; 2]; 2]>(world, &[3, 4], Order::C)?,
    );
    let (part, data, x) = (&grid.selection, &grid.data(|index| index as f64), &[1.0, 2.0]);
    let axes = [Axis::new("y"), Axis::new("x").with_spacing(0.5)];

    let write = |name: &str, is_tested: bool| -> Result<Vec<u8>> {
        let mut series = Series::create(world, scratch(name))?;
        let mut step = series.step(0.0)?;
        step.field("a", part, data).axes(&axes).unit("m").write()?;
        step.finish()?;
        if is_tested {
            refused(world, series.step(0.0), InvalidArgument, &["not after", "rewind"]);
            refused(world, series.step(f64::NAN), InvalidArgument, &["NaN"]);
            if world.size() > 1 {
                refused(
                    world,
                    series.step(1.0 + world.rank()? as f64),
                    ErrorKind::Group,
                    &["1.0", "2.0"],
                );
            }
        }
        let mut step = series.step(1.0)?;
        step.field("b", part, data).write()?;
        step.particles("ions").column("position/x", x).write()?;
        if is_tested {
            let (turned, some) = (&other.data(|_| 0.0), &holes.data(|_| 0.0));
            refused(
                world,
                step.field("b", part, data).write(),
                InvalidArgument,
                &["has it already"],
            );
            refused(
                world,
                step.field("a", part, data).unit("s").write(),
                InvalidArgument,
                &["unit", "\"m\""],
            );
            refused(
                world,
                step.field("a", part, data).axes(["x", "y"]).write(),
                InvalidArgument,
                &["axes"],
            );
            refused(
                world,
                step.field("a", part, data).fill(0.0).write(),
                InvalidArgument,
                &["fill value"],
            );
            refused(
                world,
                step.field("a", &other.selection, turned).write(),
                WrongShape,
                &["[3, 4]", "[4, 3]"],
            );
            refused(
                world,
                step.field("a", &floats.selection, &floats.data(|_| 0_f32)).write(),
                WrongType,
                &["f32"],
            );
            refused(world, step.field("a", &holes.selection, some).write(), Coverage, &["holes"]);
            refused(world, step.field("c", &holes.selection, some).write(), Coverage, &["holes"]);
            refused(
                world,
                step.field("c", &other.selection, turned).write(),
                WrongShape,
                &["axis \"y\""],
            );
            let outcome = step.field("c", part, data).axes(["x"]).write();
            refused(world, outcome, WrongShape, &["shape [3, 4], but the axes [\"x\"]"]);
            let matrices = pairs.data(|_| [[0.0; 2]; 2]);
            refused(
                world,
                step.field("c", &pairs.selection, &matrices).write(),
                WrongType,
                &["[[f64; 2]; 2]"],
            );
            let moved = [Axis::new("w").with_origin(1.0), Axis::new("x").with_spacing(0.25)];
            refused(
                world,
                step.field("c", part, data).axes(moved).write(),
                InvalidArgument,
                &["0.5", "0.25"],
            );
            refused(
                world,
                step.field("c", part, data).unit("m\0").write(),
                InvalidArgument,
                &["NUL"],
            );
            for name in ["time", "x", "data", "VTKHDF", "a/b", ""] {
                refused(world, step.field(name, part, data).write(), InvalidArgument, &["name"]);
            }
            refused(
                world,
                step.particles("ions").column("position/x", x).write(),
                InvalidArgument,
                &["already"],
            );
            refused(
                world,
                step.particles("e").column("id", x).write(),
                InvalidArgument,
                &["position"],
            );
            let uneven = &x[usize::from(world.rank()? == 0)..];
            let outcome = step.particles("e").column("position/x", x).column("id", uneven).write();
            refused(world, outcome, WrongShape, &["2 particles", "has 1"]);
            let outcome = step
                .particles("e")
                .column("position", &[[0.0; 2]; 2])
                .column("position/y", x)
                .write();
            refused(world, outcome, InvalidArgument, &["overlap"]);
        }
        step.field("a", part, data).write()?;
        step.finish()?;
        series.close()?;
        Ok(std::fs::read(scratch(name))?)
    };
    assert!(write("tested.h5", true)? == write("plain.h5", false)?);
    Ok(())
}
