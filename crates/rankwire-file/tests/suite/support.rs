//! Helpers that the tests share, on a local file system and on the model of NFS.

use std::fmt::Debug;

use rankwire_file::Error;
use rankwire_file::group::Group;

/// Checks that a call has failed in the same words on every rank, and that they hold all `phrases`.
#[track_caller]
pub fn refused<T: Debug>(world: &Group, outcome: Result<T, Error>, phrases: &[&str]) -> Error {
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
pub fn on_root(world: &Group, work: impl FnOnce() -> anyhow::Result<()>) -> anyhow::Result<()> {
    world.barrier()?;
    if world.rank()? == 0 {
        work()?;
    }
    Ok(world.barrier()?)
}
