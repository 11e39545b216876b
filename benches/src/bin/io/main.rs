//! The suite `io`: the sieve on its default options against independent MPI-IO.

use std::process::ExitCode;

use rankwire_benches::file_race::{FileRace, Way};
use rankwire_benches::mpi_io::{MpiFile, is_ompio};
use rankwire_benches::{Role, Target};
use rankwire_cases::patterns;
use rankwire_cases::testbed::Operation;
use rankwire_sieve::SievedFile;

fn main() -> ExitCode {
    rankwire_benches::run("io", |suite| {
        let mut race = FileRace::new(suite, 256)?;
        patterns::NAMES.into_iter().try_for_each(|pattern| {
            race.run(pattern, &Operation::ALL, |operation| {
                let mut ways = vec![sieve()];
                ways.extend(peers(&suite.context().mpi, operation));
                ways.push(pieces());
                (ways, Target::speedup(target(pattern, operation, suite.world().size())))
            })
        })
    })
}

fn sieve() -> Way<'static> {
    Way::new("rankwire", Role::Subject, |bed| {
        let (mut file, layouts) = (SievedFile::update(bed.path())?, bed.pattern().layouts()?);
        Ok(Box::new(move |operation, bed| bed.sieve(operation, &mut file, &layouts)))
    })
}

/// The settings of MPI-IO that differ on this `mpi`.
fn peers(mpi: &str, operation: Operation) -> Vec<Way<'static>> {
    let peer = |name, hints| Way::mpi_io(name, hints, false);
    let default = peer("mpi", &[]);
    if is_ompio(mpi) {
        // OMPIO takes no hints for independent I/O, and sieves only when it reads.
        let in_parts = (operation == Operation::Read).then(reading_in_parts);
        return [default].into_iter().chain(in_parts).collect();
    }
    let direct = &[("romio_ds_read", "disable"), ("romio_ds_write", "disable")];
    let tuned = &[
        ("romio_ds_read", "enable"),
        ("romio_ds_write", "enable"),
        ("ind_rd_buffer_size", "1048576"),
        ("ind_wr_buffer_size", "1048576"),
    ];
    vec![default, peer("mpi-nosieve", direct), peer("mpi-tuned", tuned)]
}

/// MPI-IO in calls whose data fits the cache.
fn reading_in_parts() -> Way<'static> {
    Way::new("mpi-ompio-tuned", Role::Peer, |bed| {
        let mut file = MpiFile::open(bed.path(), &[], bed.pattern())?;
        Ok(Box::new(move |_, bed| file.read_in_parts(&mut bed.memory, 512 << 10)))
    })
}

fn pieces() -> Way<'static> {
    Way::new("pieces", Role::Reference, |_| {
        Ok(Box::new(|operation, bed| match operation {
            Operation::Read => bed.read_pieces(),
            _ => bed.write_pieces(),
        }))
    })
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
