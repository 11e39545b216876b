//! The suite `collective`: a shared file on its default options against collective MPI-IO.

mod npy;

use std::process::ExitCode;

use anyhow::ensure;
use rankwire_benches::file_race::{FileRace, Way};
use rankwire_benches::mpi_io::is_ompio;
use rankwire_benches::{Role, Target};
use rankwire_cases::testbed::Operation;
use rankwire_file::SharedFile;
use rankwire_group::Group;

/// Each pattern, and the least speed-up over the fastest peer.
const PATTERNS: [(&str, f64); 5] =
    [("s8", 10.0), ("s64", 2.0), ("s4096", 0.85), ("sub3d", 0.85), ("map", 10.0)];

fn main() -> ExitCode {
    rankwire_benches::run("collective", |suite| {
        let world = suite.world();
        ensure!(world.size() > 1, "collective I/O needs at least 2 ranks to exchange anything");
        let mut race = FileRace::new(suite, 64)?;
        for (pattern, target) in PATTERNS {
            race.run(pattern, &[Operation::Read, Operation::Overwrite], |_| {
                let mut ways = vec![
                    shared("rankwire", world, false),
                    shared("rankwire-exchange", world, true),
                ];
                ways.extend(peers(&suite.context().mpi));
                (ways, Target::speedup(target))
            })?;
        }
        npy::measure(suite)
    })
}

/// A shared file, which with `always_exchange` takes no short cut past the aggregators.
fn shared<'a>(name: &'static str, world: &'a Group, always_exchange: bool) -> Way<'a> {
    Way::new(name, Role::Subject, move |bed| {
        let mut file = SharedFile::update(world, bed.path())?;
        if always_exchange {
            file.set_options(file.options().with_always_exchange(true))?;
        }
        let (view, memory) = bed.pattern().layouts()?;
        Ok(Box::new(move |operation, bed| {
            match operation {
                Operation::Read => file.read_layout_all(&view, 0, &memory, &mut bed.memory)?,
                _ => file.write_layout_all(&view, 0, &memory, &bed.memory)?,
            };
            Ok(())
        }))
    })
}

/// The settings of MPI-IO that differ on this `mpi`.
fn peers(mpi: &str) -> Vec<Way<'static>> {
    let peer = |name, hints| Way::mpi_io(name, hints, true);
    let default = peer("mpi", &[]);
    if is_ompio(mpi) {
        let tuned = &[("cb_nodes", "2"), ("cb_buffer_size", "1048576")];
        return vec![default, peer("mpi-tuned", tuned)];
    }
    // By default, ROMIO has one aggregator on each host, and a buffer of 16 MiB.
    let tuned = &[
        ("cb_config_list", "*:*"),
        ("cb_buffer_size", "1048576"),
        ("romio_cb_read", "enable"),
        ("romio_cb_write", "enable"),
    ];
    let independent = &[
        ("romio_cb_read", "disable"),
        ("romio_cb_write", "disable"),
        ("ind_rd_buffer_size", "1048576"),
        ("ind_wr_buffer_size", "1048576"),
    ];
    vec![default, peer("mpi-tuned", tuned), peer("mpi-nocb", independent)]
}
