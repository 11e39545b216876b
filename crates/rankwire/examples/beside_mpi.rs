//! A program on the `mpi` crate adopts rankwire for one communicator, and keeps the rest as it is.
//!
//! Both halves gather shares of different lengths on every rank. Build it with the feature
//! `mpi-0_8`, and start it under `mpiexec`.

use anyhow::{Context, Result, ensure};
use mpi::datatype::PartitionMut;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};
use mpi::{Count, Threading};
use rankwire::prelude::*;

fn with_mpi(communicator: &SimpleCommunicator, share: &[f64]) -> Result<Vec<f64>> {
    let mut counts: Vec<Count> = vec![0; usize::try_from(communicator.size())?];
    communicator.all_gather_into(&Count::try_from(share.len())?, &mut counts[..]);
    let (mut offsets, mut total): (Vec<Count>, Count) = (Vec::new(), 0);
    for &count in &counts {
        offsets.push(total);
        total = total.checked_add(count).context("more values than MPI can count")?;
    }
    let mut all = vec![0.0; usize::try_from(total)?];
    communicator.all_gather_varcount_into(share, &mut PartitionMut::new(&mut all, counts, offsets));
    Ok(all)
}

fn with_rankwire(group: &Group, share: &[f64]) -> Result<Vec<f64>> {
    Ok(group.all_gather_ragged(share)?.into_values())
}

pub(crate) fn compare(communicator: &SimpleCommunicator) -> Result<()> {
    // The group is a duplicate, so its messages never meet those of the communicator.
    let group = Group::adopt("solver", communicator)?;
    let share = vec![group.rank()? as f64; group.rank()? + 1];
    let all = with_rankwire(&group, &share)?;
    ensure!(all == with_mpi(communicator, &share)?, "the two gathers differ");
    if group.rank()? == 0 {
        println!("Both gathered {all:?}.");
    }
    Ok(())
}

fn main() -> Result<()> {
    // The `mpi` crate starts MPI, so it also ends it. Our groups close just before that.
    let (universe, _) =
        mpi::initialize_with_threading(Threading::Funneled).context("MPI is running already")?;
    compare(&universe.world())
}
