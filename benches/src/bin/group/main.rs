//! The suite `group`: checked and unchecked collectives against the bare MPI calls.

mod beside;
mod calls;
mod exact;
mod floor;

use std::process::ExitCode;

use crate::floor::Floor;

fn main() -> ExitCode {
    rankwire_benches::run("group", |suite| {
        let floor = Floor::new(suite.world())?;
        calls::measure(suite, &floor)?;
        exact::measure(suite, &floor)?;
        beside::measure(suite)
    })
}
