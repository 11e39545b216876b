//! One committed checkpoint, as one process reads it.

use std::ops::Range;
use std::path::PathBuf;

use crate::error::{Error, ErrorKind};
use crate::folder::Folder;
use crate::index::{self, parse_index};
use crate::manifest::{Entry, Manifest, Stored};
use crate::names::Generation;
use crate::source::{CHUNK, Source};

/// The most records that are handled at once, so that their offsets fill no more than a chunk.
pub const BATCH: usize = (CHUNK / index::STRIDE) as usize;

/// A folder, and the manifest that it had when it was opened.
#[derive(Debug)]
pub struct Snapshot {
    pub folder: Folder,
    pub generation: Generation,
    pub manifest: Manifest,
    /// Whether it is a step of a history, which deletes it in time.
    pub is_step: bool,
}

impl Snapshot {
    /// There is none if `manifest` is from before the folder's first commit.
    pub fn new(folder: Folder, manifest: Manifest) -> Option<Self> {
        Some(Self { folder, generation: manifest.generation?, manifest, is_step: false })
    }

    pub fn entry(&self, name: &str) -> Result<&Entry, Error> {
        let entries = &self.manifest.entries;
        entries.get(name).ok_or_else(|| {
            const SHOWN: usize = 20;
            let names: Vec<&String> = entries.keys().take(SHOWN).collect();
            let more = if entries.len() > SHOWN { " and more" } else { "" };
            let message = format!("the checkpoint has no entry {name:?}, but {names:?}{more}");
            Error::new(ErrorKind::NoEntry, message)
        })
    }

    /// Opens a file. Somebody must [check its checksums](Source::check_sums) before it is trusted.
    pub fn source(&self, stored: &Stored) -> Result<Source, Error> {
        Source::open(&self.home(), stored)
    }

    /// The folder of the generation.
    pub fn home(&self) -> PathBuf {
        self.folder.of(self.generation)
    }

    /// Fails if a later save has taken this one's place. Its files then look missing, or on NFS fail
    /// in the middle of a read, which is no damage.
    pub fn check_current(&self) -> Result<(), Error> {
        let Ok(manifest) = self.folder.read_manifest() else { return Ok(()) };
        let (folder, opened) = (self.folder.path().display(), self.generation);
        let message = match manifest.and_then(|manifest| manifest.generation) {
            Some(current) if current != opened => format!(
                "the checkpoint in {folder} was replaced while it was being read: a later save \
                 has put {current} in the place of {opened}; open it again"
            ),
            None if self.is_step => format!(
                "the checkpoint in {folder} was deleted while it was being read, as its history \
                 has later ones; open the newest"
            ),
            _ => return Ok(()),
        };
        Err(Error::new(ErrorKind::Replaced, message))
    }
}

/// Gives `take` the bytes of each record in `range`, which lies in the list.
#[inline]
pub fn each_record<E: From<Error>>(
    mut data: Source,
    mut index: Source,
    range: Range<usize>,
    mut take: impl FnMut(&[u8]) -> Result<(), E>,
) -> Result<(), E> {
    for first in range.clone().step_by(BATCH) {
        let span = index::span(&(first..range.end.min(first + BATCH)));
        let offsets = parse_index(index.bytes(span)?, data.size());
        let offsets = offsets.map_err(|problem| Error::damaged(index.path(), problem))?;
        let mut rest = &offsets[..];
        while let &[start, _, ..] = rest {
            let count = rest[1..].partition_point(|&end| end - start <= CHUNK).max(1);
            let bytes = data.bytes(start..rest[count])?;
            for pair in rest[..=count].windows(2) {
                take(&bytes[(pair[0] - start) as usize..(pair[1] - start) as usize])?;
            }
            rest = &rest[count..];
        }
    }
    Ok(())
}
