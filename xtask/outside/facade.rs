//! Depends on `rankwire` alone, with its feature `test`.

use rankwire::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Element, Plain, Encode, Decode)]
#[repr(C)]
struct Hit {
    cell: u32,
    charge: f32,
}

#[derive(Debug, PartialEq, Products)]
struct Event {
    label: String,
    hits: Vec<Hit>,
}

fn main() -> ExitCode {
    rankwire::run(work)
}

fn work(world: &Group) -> Result<(), rankwire::Error> {
    let rank = world.rank()?;
    let hit = |rank: usize| Hit { cell: rank as u32, charge: 0.5 };
    let event = |rank| Event { label: "muon".into(), hits: vec![hit(rank); 9000] };
    assert_eq!(Dispatcher::new(world)?.all_gather(&event(rank))?, [event(0), event(1)]);

    let (mut file, mut hits) = (SharedFile::create(world, "hits.raw")?, [hit(rank)]);
    file.write_all(&Selection::indexed::<Hit>(2, [rank])?, &hits)?;
    file.read_all(&Selection::indexed::<Hit>(2, [1 - rank])?, &mut hits)?;
    assert_eq!(hits, [hit(1 - rank)]);
    Ok(())
}

#[rankwire::mpi_test(ranks = 2)]
fn works(world: &Group) -> Result<(), rankwire::Error> {
    work(world)
}
