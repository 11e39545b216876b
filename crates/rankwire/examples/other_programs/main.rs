//! One job of three programs. This one exchanges arrays with `smooth.py`, which uses mpi4py, and a
//! CMSSW metadata block with `metadata.c`. Neither of them knows rankwire.
//!
//! ```sh
//! cargo build --example other_programs
//! cd crates/rankwire/examples/other_programs && mpicc -o /tmp/metadata metadata.c
//! mpiexec -n 2 ../../../../target/debug/examples/other_programs \
//!     : -n 1 python3 -m mpi4py smooth.py : -n 1 /tmp/metadata
//! ```

use anyhow::{Result, ensure};
use rankwire::format::{Entry, Metadata, MetadataBuilder};
use rankwire::group::{Link, run_linked};
use rankwire::prelude::*;

/// This program's colour in `MPI_Comm_split`. The others have 1 and `MPI_UNDEFINED`.
pub(crate) const COLOUR: u32 = 0;
const FIELD: u32 = 1;
const BLOCK: u32 = 2;
const DONE: u32 = 3;
const CELLS: usize = 100_000;
/// CMSSW receives a block into a buffer of this size.
const LONGEST_BLOCK: usize = 1024;

pub(crate) fn couple(ours: &Group, link: &Link) -> Result<()> {
    ensure!(link.size() == ours.size() + 2, "start this before smooth.py and metadata.c");
    let (python, c) = (ours.size(), ours.size() + 1);
    exchange_arrays(ours, link, python)?;
    if ours.rank()? == 0 {
        exchange_metadata(link, c)?;
    }
    ours.barrier()?;
    if ours.rank()? == 0 {
        [python, c].into_iter().try_for_each(|peer| link.send::<u8>(peer, DONE, &[]))?;
    }
    Ok(())
}

/// Each rank sends its part of a field, and gets back the means of neighbouring cells.
fn exchange_arrays(ours: &Group, link: &Link, python: usize) -> Result<()> {
    let first = ours.rank()? * CELLS;
    let field: Vec<f64> = (first..first + CELLS).map(|cell| cell as f64).collect();
    link.send(python, FIELD, &field)?;
    let (means, _) = link.recv_vec::<f64>(python, FIELD)?;
    let due = field.windows(2).map(|pair| (pair[0] + pair[1]) / 2.0);
    ensure!(means.iter().copied().eq(due), "the means are wrong");

    // Collectives involve this program's ranks only.
    let mut count = [means.len()];
    ours.all_reduce(&mut count, Op::Sum)?;
    if ours.rank()? == 0 {
        println!("Python has sent {} right means.", count[0]);
    }
    Ok(())
}

/// The C program answers with the same block, and one more product that is missing.
fn exchange_metadata(link: &Link, c: usize) -> Result<()> {
    let mut builder = MetadataBuilder::new();
    builder.push(Entry::Serialized { size: 300 })?;
    builder.push(Entry::TrivialCopy { properties: &1000_u64.to_le_bytes() })?;
    ensure!(builder.as_bytes().len() <= LONGEST_BLOCK, "CMSSW could not receive this block");
    link.send(c, BLOCK, builder.as_bytes())?;

    let (block, _) = link.recv_vec::<u8>(c, BLOCK)?;
    println!("C has sent this block:\n{}", Metadata::parse(&block)?.summary());
    builder.push(Entry::Missing)?;
    ensure!(block == builder.as_bytes(), "the block is wrong");
    Ok(())
}

fn main() -> ExitCode {
    run_linked(COLOUR, couple)
}
