//! The suite `formats`: HDF5 files against parallel HDF5 and PnetCDF, from the open to the close.
//!
//! The peers are looked for when the suite runs, so it builds with any HDF5.

mod hdf5;
mod loader;
mod ours;
mod pnetcdf;
mod work;

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use rankwire_benches::{Suite, Target};
use rankwire_cases::patterns;

use hdf5::ParallelHdf5;
use ours::{Ours, Raw};
use pnetcdf::Pnetcdf;
use work::{Direction, Format, Work};

/// A method's name, and how it moves the data.
type Methods<'a> = Vec<(&'static str, Box<dyn Format + 'a>)>;

fn main() -> ExitCode {
    rankwire_benches::run("formats", |suite| {
        let (world, map) = (suite.world(), patterns::map(suite.map())?);
        let (side, records, variables) = if suite.tiny() { (8, 2, 3) } else { (256, 40, 200) };
        for (name, target) in [
            ("grid/write", 1.8),
            ("grid/read", 1.8),
            ("map/write", 8.0),
            ("map/read", 8.0),
            ("small/write", 1.5),
        ] {
            if suite.wants(name) {
                let mut work = match name.split('/').next() {
                    Some("grid") => Work::cubes(world, side, 1)?,
                    Some("map") => Work::records(world, &map, records)?,
                    _ => Work::cubes(world, 16, variables)?,
                };
                measure(suite, name, &mut work, target)?;
            }
        }
        Ok(())
    })
}

fn methods<'a>(suite: &Suite<'a>, work: &Work) -> Result<Methods<'a>> {
    let world = suite.world();
    let mut methods: Methods =
        vec![("rankwire", Box::new(Ours(world))), ("raw", Box::new(Raw(world)))];
    let peers = [("parallel HDF5", ParallelHdf5::all(work)?), ("PnetCDF", Pnetcdf::all(work)?)];
    for (library, found) in peers {
        if found.is_empty() && world.rank()? == 0 && !suite.tiny() {
            eprintln!("not run: there is no {library} for this MPI");
        }
        methods.extend(found);
    }
    Ok(methods)
}

/// Leaves twice so many `bytes` of pages free that were in use a moment ago. A virtual machine gives idle
/// pages back to its host, and a method that drew those would take five times as long.
fn warm_page_cache(suite: &Suite, bytes: u64) -> Result<()> {
    let (mut file, block) = (tempfile::tempfile_in(suite.folder())?, vec![0; 1 << 20]);
    (0..bytes >> 19).try_for_each(|_| file.write_all(&block))?;
    Ok(suite.world().barrier()?)
}

fn measure(suite: &Suite, name: &str, work: &mut Work, target: f64) -> Result<()> {
    let direction = if name.ends_with("read") { Direction::Read } else { Direction::Write };
    let (world, methods) = (suite.world(), methods(suite, work)?);
    let paths: Vec<_> = methods.iter().map(|(method, _)| suite.folder().join(method)).collect();
    let remove = |path: &Path| match world.rank()? {
        0 if path.exists() => Ok(std::fs::remove_file(path)?),
        _ => anyhow::Ok(()),
    };
    if direction == Direction::Read {
        for ((_, format), path) in methods.iter().zip(&paths) {
            work.load(format.is_sorted());
            format.transfer(path, work, Direction::Write)?;
        }
    }

    let mut case = suite.case(name, world.sum(work.bytes())?, work).budgets(4);
    for ((method, format), path) in methods.iter().zip(&paths) {
        let call = move |work: &mut Work| format.transfer(path, work, direction);
        case = match *method {
            "rankwire" => case.rankwire(call),
            "raw" => case.subject("rankwire-raw", call),
            // The target for small variables is over HDF5 alone.
            _ if name == "small/write" && method.starts_with("pnetcdf") => {
                case.reference(method, call)
            }
            _ => case.peer(method, call),
        };
        case = match direction {
            Direction::Write => case
                .before(|work| {
                    work.load(format.is_sorted());
                    // Files that stayed would be written to the disk during later calls.
                    paths.iter().try_for_each(|path| remove(path))?;
                    warm_page_cache(suite, work.bytes())
                })
                .verify(move |work| work.verify_file(&format.contents(path, work)?)),
            Direction::Read => case
                .before(|work| {
                    work.scrub(format.is_sorted());
                    Ok(())
                })
                .verify(|work| work.verify_memory(format.is_sorted())),
        };
    }
    case.target(Target::speedup(target)).run()?;
    paths.iter().try_for_each(|path| remove(path))?;
    Ok(world.barrier()?)
}
