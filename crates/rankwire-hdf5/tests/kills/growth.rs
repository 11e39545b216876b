//! The work for a step, counted in calls and bytes.

use anyhow::Result;
use rankwire_hdf5::Series;
use rankwire_hdf5::group::Group;
use rankwire_test::mpi_test;

use crate::interpose::TRAFFIC;
use crate::run::add_step;
use crate::support::scratch;

/// HDF5 starts each step with an empty cache, so a search through earlier steps would show here.
#[mpi_test(ranks = 1, timeout = 300)]
fn a_late_step_reads_and_writes_about_as_much_as_an_early_one(world: &Group) -> Result<()> {
    let mut series = Series::create(world, scratch("run.h5"))?;
    let mut hundreds = Vec::new();
    for time in 0..1000 {
        add_step(world, &mut series, time)?;
        hundreds.extend((time % 100 == 99).then(|| TRAFFIC.take()));
    }
    let (early, late) = (hundreds[1], hundreds[9]);
    // The blocks that hold the names of the steps double in size, up to 64 KiB.
    let is_level = 8 * late[0] < 9 * early[0] && 2 * late[1] < 3 * early[1];
    assert!(early[0] > 1000 && is_level, "{hundreds:?}");
    Ok(())
}
