//! Shared files on real MPI.

mod arrays;
mod collective;
mod faults;
mod lifecycle;
mod model;
mod npy;
mod options;

use std::fmt::Debug;
use std::path::PathBuf;

use rankwire_file::Error;
use rankwire_file::group::Group;

/// A path in the folder that all ranks of this test share.
fn scratch(name: &str) -> PathBuf {
    rankwire_test::scratch_dir().join(name)
}

/// Checks that a call has failed in the same words on every rank, and that they hold all `phrases`.
#[track_caller]
fn refused<T: Debug>(world: &Group, outcome: Result<T, Error>, phrases: &[&str]) -> Error {
    let error = outcome.unwrap_err();
    let text = format!("{error} [{:?}]", error.io_kind());
    let everyones = world.all_gather_ragged(text.as_bytes()).unwrap();
    assert!(everyones.iter().all(|other| other == text.as_bytes()), "only here: {text}");
    assert!(
        phrases.iter().all(|phrase| text.contains(phrase)),
        "{phrases:?} are not all in: {text}"
    );
    error
}

/// Has rank 0 do `work` after every rank's earlier steps, and before their later ones.
fn on_root(world: &Group, work: impl FnOnce() -> anyhow::Result<()>) -> anyhow::Result<()> {
    world.barrier()?;
    if world.rank()? == 0 {
        work()?;
    }
    Ok(world.barrier()?)
}
