//! The manifest and its JSON form, which `docs/checkpoint-format.md` specifies.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::index;
use crate::names::{Generation, is_file_name};

pub(crate) const FORMAT: &str = "rankwire-checkpoint";
const VERSION: u64 = 1;
/// The `format` of the file that a history has in place of a manifest.
pub(crate) const HISTORY_FORMAT: &str = "rankwire-history";

/// Every rank holds the manifest, so it has a limit. This admits about 200,000 arrays.
pub const LARGEST: usize = 64 << 20;

/// What a checkpoint holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    format: String,
    version: u64,
    /// There is none until the folder's first save is committed.
    pub generation: Option<Generation>,
    pub entries: BTreeMap<String, Entry>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Entry {
    Array { element: String, element_size: u64, shape: Vec<usize>, data: Stored },
    Records { r#type: String, count: usize, data: Stored, index: Stored },
    Value { r#type: String, data: Stored },
}

/// A file of a generation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stored {
    pub file: String,
    pub size: u64,
    /// The checksum of the file that holds the checksums of its blocks.
    pub checksum: u32,
}

/// Why bytes are no manifest.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// They are of this later version of the format.
    #[error("it is of version {0} of the format, and this release reads version {VERSION}")]
    Newer(u64),
    /// They are those of a history.
    #[error("it is that of a history of checkpoints")]
    History,
    /// They are cut short, altered, or another program's.
    #[error("{0}")]
    Damaged(String),
}

/// What every version starts with.
#[derive(Deserialize)]
pub(crate) struct Preamble {
    pub(crate) format: String,
    pub(crate) version: u64,
}

impl Manifest {
    pub fn new(generation: Option<Generation>) -> Self {
        Self { format: FORMAT.into(), version: VERSION, generation, entries: BTreeMap::new() }
    }

    /// The contents of `manifest.json`.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut members = serde_json::to_vec_pretty(self).expect("all keys are strings");
        members.truncate(members.len() - "\n}".len());
        seal(members)
    }

    /// Checks and parses the contents of `manifest.json`.
    pub fn parse(bytes: &[u8]) -> Result<Self, Refusal> {
        let damaged = |problem: &dyn fmt::Display| Refusal::Damaged(problem.to_string());
        if bytes.len() > LARGEST {
            return Err(damaged(&format_args!("it is over the limit of {LARGEST} bytes")));
        }
        let preamble: Preamble = serde_json::from_slice(bytes)
            .map_err(|cause| damaged(&format_args!("it is no manifest of rankwire: {cause}")))?;
        match (&*preamble.format, preamble.version) {
            (FORMAT, VERSION) => {}
            (FORMAT, later) if later > VERSION => return Err(Refusal::Newer(later)),
            (HISTORY_FORMAT, _) => return Err(Refusal::History),
            (format, version) => {
                return Err(damaged(&format_args!("its format is {format:?}, version {version}")));
            }
        }
        let (members, end) = bytes.split_at(bytes.len().saturating_sub(trailer(0).len()));
        if end != trailer(crc32fast::hash(members)).as_bytes() {
            return Err(damaged(
                &"its checksum does not match: it was altered, if only in spacing or line ends",
            ));
        }
        let manifest: Self = serde_json::from_slice(bytes).map_err(|cause| damaged(&cause))?;
        if manifest.generation.is_none() && !manifest.entries.is_empty() {
            return Err(damaged(&"it has entries, but no generation"));
        }
        for (name, entry) in &manifest.entries {
            entry.check().map_err(|problem| damaged(&format_args!("{name:?} {problem}")))?;
        }
        Ok(manifest)
    }

    pub fn files(&self) -> impl Iterator<Item = &Stored> {
        self.entries.values().flat_map(Entry::files)
    }
}

/// Ends a JSON object, which lacks its closing brace, with the checksum of its `members`.
pub fn seal(mut members: Vec<u8>) -> Vec<u8> {
    members.extend(trailer(crc32fast::hash(&members)).bytes());
    members
}

fn trailer(checksum: u32) -> String {
    format!(",\n  \"checksum\": \"{checksum:08x}\"\n}}\n")
}

impl Entry {
    pub fn files(&self) -> impl Iterator<Item = &Stored> {
        let (data, index) = match self {
            Self::Array { data, .. } | Self::Value { data, .. } => (data, None),
            Self::Records { data, index, .. } => (data, Some(index)),
        };
        [data].into_iter().chain(index)
    }

    fn check(&self) -> Result<(), String> {
        for Stored { file, size, .. } in self.files() {
            if !is_file_name(file) {
                return Err(format!("is in {file:?}, which is no name of a file in the folder"));
            } else if i64::try_from(*size).is_err() {
                return Err(format!("has {size} bytes, which no file can have"));
            }
        }
        let fits = match self {
            Self::Array { element_size, shape, data, .. } => (shape.iter())
                .try_fold(*element_size, |bytes, &len| bytes.checked_mul(len as u64))
                .is_some_and(|bytes| bytes < data.size),
            Self::Records { count, index, .. } => index::size(*count) == Some(index.size),
            Self::Value { .. } => true,
        };
        if fits { Ok(()) } else { Err(format!("is {self}, which does not fit its file's size")) }
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Array { element, shape, .. } => write!(f, "an array of {shape:?} x {element}"),
            Self::Records { r#type, count, .. } => write!(f, "a list of {count} x {}", r#type),
            Self::Value { r#type, .. } => write!(f, "a value of type {}", r#type),
        }
    }
}
