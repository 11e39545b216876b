//! Depends on `rankwire-dispatch` alone, and on `rankwire-test` for its test.

use std::error::Error;
use std::process::ExitCode;

use rankwire_dispatch::Dispatcher;
use rankwire_dispatch::codec::{Decode, Encode, Products};
use rankwire_dispatch::group::{self, Group};

#[derive(Debug, PartialEq, Encode, Decode)]
struct Header {
    label: String,
}

#[derive(Debug, PartialEq, Products)]
struct Event {
    header: Header,
    hits: Vec<usize>,
}

fn main() -> ExitCode {
    group::run(work)
}

fn work(world: &Group) -> Result<(), Box<dyn Error>> {
    let event = |rank| Event { header: Header { label: "muon".into() }, hits: vec![rank; 9000] };
    let events = Dispatcher::new(world)?.all_gather(&event(world.rank()?))?;
    assert_eq!(events, [event(0), event(1)]);
    Ok(())
}

#[cfg(test)]
#[rankwire_test::mpi_test(ranks = 2)]
fn works(world: &Group) -> Result<(), Box<dyn Error>> {
    work(world)
}
