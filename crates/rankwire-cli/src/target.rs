//! What the path of a command leads to.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use rankwire_store::folder::{Folder, exists};
use rankwire_store::history::{HistoryFolder, Kept, parse_step};
use rankwire_store::names::Generation;
use rankwire_store::snapshot::Snapshot;
use rankwire_store::{Error, ErrorKind};

pub enum Target {
    Checkpoint(Snapshot),
    /// Its steps, with the newest last.
    History(HistoryFolder, Vec<Kept>),
}

impl Target {
    pub fn open(path: &Path) -> Result<Self> {
        let (folder, name) = (Folder::new(path)?, path.display());
        ensure!(!path.is_file(), "{name} is a file: name the folder of a checkpoint or a history");
        folder.find()?;
        ensure!(exists(path)?, "there is no folder {name}");
        let real = path.canonicalize()?;
        if real.file_name().and_then(|name| Generation::parse(name.to_str()?)).is_some() {
            bail!("{name} is a generation inside a checkpoint: name the folder above it");
        }
        let has_steps = folder.contents()?.iter().any(|(name, _)| parse_step(name).is_some());
        match snapshot(folder.clone()) {
            Ok(saved) => Ok(Self::Checkpoint(saved)),
            // A history's mark is no manifest, and steps that were copied may lack it.
            Err(error) if has_steps || error.kind() == ErrorKind::InvalidCall => {
                let history = HistoryFolder(folder);
                let kept = history.survey()?.kept;
                ensure!(!kept.is_empty(), "there is no checkpoint in the history {name}");
                Ok(Self::History(history, kept))
            }
            Err(error) => Err(error.into()),
        }
    }
}

/// The checkpoint of one step.
pub fn open_step(history: &HistoryFolder, kept: &Kept) -> Result<Snapshot, Error> {
    kept.fault.clone().map_or(Ok(()), Err)?;
    Ok(Snapshot { is_step: true, ..snapshot(history.of(kept.step))? })
}

fn snapshot(folder: Folder) -> Result<Snapshot, Error> {
    let message = format!("there is no checkpoint in {}", folder.path().display());
    let found = folder.manifest()?.and_then(|manifest| Snapshot::new(folder, manifest));
    found.ok_or_else(|| Error::new(ErrorKind::NoCheckpoint, message))
}

/// How many of the `faults` are damage. If none is, the first is a failure to look.
pub fn count_damaged(faults: &[Error]) -> Result<usize, Error> {
    let damaged = faults.iter().filter(|fault| fault.kind() == ErrorKind::Damaged).count();
    faults.first().filter(|_| damaged == 0).cloned().map_or(Ok(damaged), Err)
}
