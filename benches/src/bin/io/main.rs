//! The suite `io`: the sieve on its default options against independent MPI-IO.

mod method;

use std::process::ExitCode;
use std::time::Instant;

use anyhow::Result;
use rankwire_benches::patterns::{self, Pattern};
use rankwire_benches::testbed::Testbed;
use rankwire_benches::{Case, Suite, Target};
use rankwire_group::Op;

use method::{Method, Operation, Way};

/// How many times smaller the file of the slow methods is.
const SHRINK: usize = 256;

/// The files' sizes, as indices of their testbeds.
const FULL: usize = 0;
const SMALL: usize = 1;

type Beds<'a> = [Testbed<'a>; 2];

fn main() -> ExitCode {
    rankwire_benches::run("io", |suite| {
        let world = suite.world();
        let map = patterns::map(suite.map())?;
        let shrinks = if suite.tiny() { [256, 1024] } else { [1, SHRINK] };
        let pattern = |name: &str, size: usize| {
            Pattern::new(name, &map, world.rank()?, world.size(), shrinks[size])
        };
        let bed = |size: usize, file: &str| {
            Testbed::new(world, suite.folder().join(file), pattern("contig", size)?)
        };
        let mut beds = [bed(FULL, "full")?, bed(SMALL, "small")?];

        for name in patterns::NAMES {
            let mut operations = Operation::ALL.to_vec();
            operations.retain(|operation| suite.wants(&format!("{name}/{operation}")));
            if !operations.is_empty() {
                for (size, bed) in beds.iter_mut().enumerate() {
                    bed.set_pattern(pattern(name, size)?)?;
                }
            }
            for operation in operations {
                measure(suite, &mut beds, name, operation)?;
            }
        }
        Ok(())
    })
}

fn measure(suite: &Suite, beds: &mut Beds, pattern: &str, operation: Operation) -> Result<()> {
    let mut methods = vec![(Way::Sieve, FULL)];
    for way in Way::peers(&suite.context().mpi, operation).into_iter().chain([Way::Pieces]) {
        // The baseline decides no ratio, so it need not take its time.
        let patience = if way == Way::Pieces { 0.05 } else { 1.0 };
        let seconds = estimate(suite, beds, way, operation)?;
        methods.push((way, if seconds > patience { SMALL } else { FULL }));
    }
    beds.iter_mut().for_each(Testbed::load_memory);
    let open =
        |&(way, size): &(Way, usize)| Ok((Method::open(way, &beds[size])?, beds[size].bytes()));
    let opened = methods.iter().map(open).collect::<Result<Vec<_>>>()?;

    let mut case = suite.case(&format!("{pattern}/{operation}"), beds[FULL].bytes(), beds);
    for ((way, size), (mut method, bytes)) in methods.into_iter().zip(opened) {
        let call = move |beds: &mut Beds| method.run(operation, &mut beds[size]);
        case = match way {
            Way::Sieve => case.rankwire(call),
            Way::Mpi { name, .. } => case.peer(name, call),
            Way::MpiInParts => case.peer("mpi-ompio-tuned", call),
            Way::Pieces => case.reference("pieces", call),
        };
        case = with_checks(case.bytes(bytes), way, operation, size);
    }
    case.target(Target::speedup(target(pattern, operation, suite.world().size()))).run()
}

/// The seconds that a method would take on the full file, going by the small one.
fn estimate(suite: &Suite, beds: &mut Beds, way: Way, operation: Operation) -> Result<f64> {
    let (world, mut least) = (suite.world(), f64::INFINITY);
    let mut method = Method::open(way, &beds[SMALL])?;
    for _ in 0..2 {
        if operation == Operation::Fresh {
            beds[SMALL].truncate()?;
        }
        world.barrier()?;
        let start = Instant::now();
        method.run(operation, &mut beds[SMALL])?;
        let mut seconds = [start.elapsed().as_secs_f64()];
        world.all_reduce(&mut seconds, Op::Max)?;
        least = least.min(seconds[0]);
    }
    Ok(least * beds[FULL].bytes() as f64 / beds[SMALL].bytes() as f64)
}

fn with_checks<'c, 'a>(
    case: Case<'c, Beds<'a>>,
    way: Way,
    operation: Operation,
    size: usize,
) -> Case<'c, Beds<'a>> {
    // ROMIO leaves garbage in the holes of a new file, so only its view is checked.
    let holes = operation.holes().filter(|_| !matches!(way, Way::Mpi { .. }));
    match operation {
        Operation::Read => case
            .scrub(move |beds| {
                beds[size].scrub_memory();
                Ok(())
            })
            .verify(move |beds| beds[size].verify_memory()),
        Operation::Overwrite => case
            .scrub(move |beds| beds[size].scrub_file())
            .verify(move |beds| beds[size].verify_file(holes)),
        Operation::Fresh => case
            .before(move |beds| beds[size].truncate())
            .verify(move |beds| beds[size].verify_file(holes)),
    }
}

/// The least speed-up over the fastest peer.
fn target(pattern: &str, operation: Operation, ranks: usize) -> f64 {
    let [read, overwrite, fresh] = match pattern {
        "s8" => [5.0, 3.0, 2.0],
        "s64" => [1.4, 1.3, 1.0],
        "s512" | "s4096" if ranks == 2 => [0.9, 1.4, 0.9],
        "map" => [3.0, 3.0, 2.2],
        _ => [0.9; 3],
    };
    match operation {
        Operation::Read => read,
        Operation::Overwrite => overwrite,
        Operation::Fresh => fresh,
    }
}
