//! A write or a read needs the engine's buffers and no more. This has a binary to itself, as it
//! looks at the peak of the whole process, in which HDF5's own memory counts too.

use std::fs;

use anyhow::{Context, Result};
use rankwire_hdf5::group::Group;
use rankwire_hdf5::layout::{Block, Order, Selection};
use rankwire_hdf5::{Hdf5File, Series};
use rankwire_test::{mpi_test, scratch_dir};

/// The most that this process has ever had in memory, in MiB.
fn peak() -> Result<usize> {
    let status = fs::read_to_string("/proc/self/status")?;
    let mut words = status.split_whitespace().skip_while(|&word| word != "VmHWM:");
    Ok(words.nth(1).context("Linux reports the peak")?.parse::<usize>()? >> 10)
}

#[mpi_test(ranks = 2)]
fn a_field_of_96_mib_for_each_rank_takes_less_than_40_more(world: &Group) -> Result<()> {
    // The last column is left to the fill value.
    let block = Block::new([0, 0, 256 * world.rank()?], [192, 256, 256])?;
    let part = Selection::subarray::<f64>([192, 256, 513], &block)?;
    let mut data = vec![1.5; part.memory_len()];
    // A network library takes its own buffers with the first messages.
    let peer = 1 - world.rank()?;
    world.send_recv(peer, 0, &data[..1 << 17], &mut vec![0.0; 1 << 17], peer, 0)?;
    let (before, path) = (peak()?, scratch_dir().join("run.h5"));

    let mut series = Series::create(world, &path)?;
    let mut step = series.step(0.0)?;
    step.field("a", &part, &data).fill(-1.0).write()?;
    step.particles("ions").column("position", data.as_chunks::<3>().0).write()?;
    step.finish()?;
    let mut file = Hdf5File::open(world, &path)?;
    file.read_record_all("a", 0, &part, &mut data)?;
    // Only HDF5 can read this view.
    file.read_all("data/0/meshes/a", &part.with_order(Order::Fortran)?, &mut data)?;
    println!("from {before} to {} MiB", peak()?);
    assert!(peak()? < before + 40);
    Ok(())
}
