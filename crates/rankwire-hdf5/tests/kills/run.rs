//! The simulation that is interrupted, and the check of what it has left.

use rankwire_hdf5::group::Group;
use rankwire_hdf5::layout::Order;
use rankwire_hdf5::{Error, Series};

use crate::support::Part;

/// `steps(folder)` checks each step of the series there, and returns their times.
pub const CHECK: &str = "
import glob, h5py
def steps(folder):
    times = []
    for name in sorted(glob.glob(folder + '/run*.h5')):
        if os.path.getsize(name) == 0: continue
        with h5py.File(name) as f:
            own = list(f['time'][:])
            assert len(f['data']) == len(own)
            if own:
                same(f['a'][:], [ramp(6, 50) + time for time in own]); same(f['VTKHDF/Steps/Values'][:], own)
            for number, time in enumerate(own, len(times)):
                step = f[f'data/{number}']
                assert (step['particles/ions/position/x'][:] == [time] * 6).all()
            if own: same(step['meshes/a'][:], ramp(6, 50) + time)
            times += own
    return times
";

/// Adds a step whose values all follow from its time.
pub fn add_step(world: &Group, series: &mut Series, time: usize) -> Result<(), Error> {
    let part = Part::block::<f64>(world, &[6, 50], Order::C).unwrap();
    let ions = (world.rank()?..6).step_by(world.size()).map(|_| time as f64).collect::<Vec<_>>();
    let mut step = series.step(time as f64)?;
    let field = step.field("a", &part.selection, &part.data(|index| (index + time) as f64)).write();
    let species = step.particles("ions").column("position/x", &ions).write();
    // A program that overlooks an error must not get half a step.
    step.finish().inspect(|()| assert!(field.is_ok() && species.is_ok()))
}
