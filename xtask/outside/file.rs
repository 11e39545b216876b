//! Depends on `rankwire-file` and `rankwire-report`, and on `rankwire-test` for its test.

use std::error::Error;
use std::process::ExitCode;

use rankwire_file::SharedFile;
use rankwire_file::group::{self, Group};
use rankwire_file::layout::{Element, Selection};
use rankwire_report::{Report, Timers};

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Cell {
    owner: u64,
}

fn main() -> ExitCode {
    group::run(work)
}

fn work(world: &Group) -> Result<(), Box<dyn Error>> {
    let (rank, timers) = (world.rank()?, Timers::new());
    let mut cells = [Cell { owner: rank as u64 }];
    let mut file = SharedFile::create(world, "cells.raw")?;
    let own = Selection::indexed::<Cell>(2, [rank])?;
    timers.time("write", || file.write_all(&own, &cells))?;
    file.read_all(&Selection::indexed::<Cell>(2, [1 - rank])?, &mut cells)?;
    assert_eq!(cells, [Cell { owner: 1 - rank as u64 }]);

    let mut report = Report::new(world, 0)?;
    report.add_timers(&timers)?;
    assert_eq!(report.to_string().contains("write"), rank == 0);
    Ok(())
}

#[cfg(test)]
#[rankwire_test::mpi_test(ranks = 2)]
fn works(world: &Group) -> Result<(), Box<dyn Error>> {
    work(world)
}
