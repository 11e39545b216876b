//! Helpers that the tests share, on a local file system and on the model of NFS.

use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rankwire_checkpoint::group::Group;
use rankwire_checkpoint::{Error, ErrorKind};

/// Checks that a call has failed alike on every rank, with this `kind` and all `phrases`.
#[track_caller]
pub fn refused<T: Debug>(
    world: &Group,
    outcome: Result<T, Error>,
    kind: ErrorKind,
    phrases: &[&str],
) {
    let error = outcome.unwrap_err();
    let text = error.to_string();
    assert_eq!(error.kind(), kind, "{text}");
    assert!(phrases.iter().all(|phrase| text.contains(phrase)), "{phrases:?} are not in: {text}");
    let everyones = world.all_gather_ragged(text.as_bytes()).unwrap();
    assert!(everyones.iter().all(|other| other == text.as_bytes()), "only here: {text}");
}

/// Has rank 0 do `work` after every rank's earlier steps, and before their later ones.
pub fn on_root(world: &Group, work: impl FnOnce() -> Result<()>) -> Result<()> {
    world.barrier()?;
    if world.rank()? == 0 {
        work()?;
    }
    Ok(world.barrier()?)
}

/// The names in a folder, sorted.
pub fn listing(folder: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    names.sort();
    Ok(names)
}

pub fn manifest(folder: &Path) -> Result<serde_json::Value> {
    Ok(serde_json::from_slice(&fs::read(folder.join("manifest.json"))?)?)
}

/// The folder of the generation that the manifest names.
pub fn current(folder: &Path) -> Result<PathBuf> {
    Ok(folder.join(manifest(folder)?["generation"].as_str().context("no generation")?))
}
