//! The suite `threads`: several threads of each rank communicate at once.
//!
//! Each rank of the first half plays with one of the second. MPI runs with `MPI_THREAD_MULTIPLE`, which
//! the peers need, so rankwire pays for MPI's locks here too.

mod bare;
mod idle;
mod streams;

use std::process::ExitCode;

use anyhow::ensure;
use rankwire_dispatch::Dispatcher;

fn main() -> ExitCode {
    rankwire_benches::run_threaded("threads", |suite| {
        let post = Dispatcher::new(suite.world())?;
        let size = post.size();
        ensure!(size.is_multiple_of(2), "the suite pairs the ranks, and {size} is odd");
        let peer = (post.rank() + size / 2) % size;
        streams::measure(suite, &post, peer)?;
        idle::measure(suite, &post, peer)
    })
}
