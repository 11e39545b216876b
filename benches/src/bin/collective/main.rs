//! The suite `collective`: a shared file on its default options against collective MPI-IO.

mod method;
mod npy;

use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, ensure};
use rankwire_benches::patterns::{self, Pattern};
use rankwire_benches::testbed::{BACKGROUND, Testbed};
use rankwire_benches::{Suite, Target};
use rankwire_group::Op;

use method::{Method, Operation, Way};

/// Each pattern, and the least speed-up over the fastest peer.
const PATTERNS: [(&str, f64); 5] =
    [("s8", 10.0), ("s64", 2.0), ("s4096", 0.85), ("sub3d", 0.85), ("map", 10.0)];

/// A peer that would take more seconds than this runs on the small file.
const PATIENCE: f64 = 1.0;

/// The files' sizes, as indices of their testbeds.
const FULL: usize = 0;
const SMALL: usize = 1;

type Beds<'a> = [Testbed<'a>; 2];

fn main() -> ExitCode {
    rankwire_benches::run("collective", |suite| {
        let world = suite.world();
        ensure!(world.size() > 1, "collective I/O needs at least 2 ranks to exchange anything");
        let map = patterns::map(suite.map())?;
        let shrinks = if suite.tiny() { [256, 1024] } else { [1, 64] };
        let pattern = |name: &str, size: usize| {
            Pattern::new(name, &map, world.rank()?, world.size(), shrinks[size])
        };
        let bed = |size: usize, file: &str| {
            Testbed::new(world, suite.folder().join(file), pattern("contig", size)?)
        };
        let mut beds = [bed(FULL, "full")?, bed(SMALL, "small")?];

        for (name, target) in PATTERNS {
            let mut cases = Operation::ALL.map(|each| (format!("{name}/{each}"), each)).to_vec();
            cases.retain(|(case, _)| suite.wants(case));
            if !cases.is_empty() {
                for (size, bed) in beds.iter_mut().enumerate() {
                    bed.set_pattern(pattern(name, size)?)?;
                }
            }
            for (case, operation) in cases {
                measure(suite, &mut beds, &case, operation, target)?;
            }
        }
        npy::measure(suite)
    })
}

fn measure(
    suite: &Suite,
    beds: &mut Beds,
    name: &str,
    operation: Operation,
    target: f64,
) -> Result<()> {
    let mut ways = vec![(Way::Shared, FULL), (Way::Exchanging, FULL)];
    for way in Way::peers(&suite.context().mpi) {
        let seconds = estimate(suite, beds, way, operation)?;
        ways.push((way, if seconds > PATIENCE { SMALL } else { FULL }));
    }
    beds.iter_mut().for_each(Testbed::load_memory);
    let open = |&(way, size): &(Way, usize)| {
        Ok((Method::open(way, suite.world(), &beds[size])?, beds[size].bytes()))
    };
    let opened = ways.iter().map(open).collect::<Result<Vec<_>>>()?;

    let mut case = suite.case(name, beds[FULL].bytes(), beds);
    for ((way, size), (mut method, bytes)) in ways.into_iter().zip(opened) {
        let call = move |beds: &mut Beds| method.run(operation, &mut beds[size]);
        case = match way {
            Way::Shared => case.rankwire(call),
            Way::Exchanging => case.subject("rankwire-exchange", call),
            Way::Mpi { name, .. } => case.peer(name, call),
        };
        // Only the bytes in the view of MPI-IO are checked.
        let holes = (!matches!(way, Way::Mpi { .. })).then_some(BACKGROUND);
        case = match operation {
            Operation::Read => case
                .scrub(move |beds| {
                    beds[size].scrub_memory();
                    Ok(())
                })
                .verify(move |beds| beds[size].verify_memory()),
            Operation::Overwrite => case
                .scrub(move |beds| beds[size].scrub_file())
                .verify(move |beds| beds[size].verify_file(holes)),
        };
        case = case.bytes(bytes);
    }
    case.target(Target::speedup(target)).run()
}

/// The seconds that a peer would take on the full file, going by the small one.
fn estimate(suite: &Suite, beds: &mut Beds, way: Way, operation: Operation) -> Result<f64> {
    let (world, mut least) = (suite.world(), f64::INFINITY);
    let mut method = Method::open(way, world, &beds[SMALL])?;
    for _ in 0..2 {
        world.barrier()?;
        let start = Instant::now();
        method.run(operation, &mut beds[SMALL])?;
        let mut seconds = [start.elapsed().as_secs_f64()];
        world.all_reduce(&mut seconds, Op::Max)?;
        least = least.min(seconds[0]);
    }
    Ok(least * beds[FULL].bytes() as f64 / beds[SMALL].bytes() as f64)
}
