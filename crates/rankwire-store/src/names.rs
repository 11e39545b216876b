//! The names of what a checkpoint's folder holds. None of them can lead out of it.

use std::collections::HashSet;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

pub const MANIFEST: &str = "manifest.json";
/// The file that a writer locks.
pub const LOCK: &str = "rankwire.lock";
/// A manifest that no generation brings along, until it is renamed.
pub const NEW_MANIFEST: &str = "rankwire.pending";

const LONGEST_STEM: usize = 64;

/// The folder of one save. Its random part keeps it apart from the folders of users and of other
/// jobs, and from every earlier save.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Generation {
    number: u64,
    random: u64,
}

impl Generation {
    pub fn after(previous: Option<Self>) -> Self {
        let number = previous.map_or(1, |previous| previous.number.saturating_add(1));
        Self { number, random: random() }
    }

    /// Takes only the spelling that a generation prints as.
    pub fn parse(name: &str) -> Option<Self> {
        let (number, random) = name.strip_prefix("generation-")?.split_once('-')?;
        let (number, random) = (number.parse().ok()?, u64::from_str_radix(random, 16).ok()?);
        Some(Self { number, random }).filter(|parsed| parsed.to_string() == name)
    }
}

/// A number that keeps a name apart from all others.
pub fn random() -> u64 {
    RandomState::new().hash_one(SystemTime::now())
}

impl fmt::Display for Generation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "generation-{}-{:016x}", self.number, self.random)
    }
}

impl TryFrom<String> for Generation {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        Self::parse(&name).ok_or_else(|| format!("{name:?} is not the name of a generation"))
    }
}

impl From<Generation> for String {
    fn from(generation: Generation) -> Self {
        generation.to_string()
    }
}

/// The starts of file names that a save has given out, in lower case.
#[derive(Debug, Default)]
pub struct Stems(HashSet<String>);

impl Stems {
    /// The entry's own name where every file system and shell can take it, and else a likeness
    /// with a number.
    pub fn assign(&mut self, name: &str) -> String {
        let safe = |(at, letter): (usize, char)| {
            let kept = letter.is_ascii_alphanumeric() || (letter == '-' && at > 0);
            if kept { letter } else { '_' }
        };
        let mut stem: String = name.chars().take(LONGEST_STEM).enumerate().map(safe).collect();
        if name.is_empty() {
            stem.push('_');
        }
        if stem != name || self.0.contains(&stem.to_ascii_lowercase()) {
            stem = format!("{stem}.{}", self.0.len());
        }
        self.0.insert(stem.to_ascii_lowercase());
        stem
    }
}

/// Whether `name` can only be that of a file directly in a generation's folder.
pub fn is_file_name(name: &str) -> bool {
    let allowed = |letter: u8| letter.is_ascii_alphanumeric() || b"_-.".contains(&letter);
    (1..=128).contains(&name.len()) && !name.starts_with('.') && name.bytes().all(allowed)
}

/// The file that holds the checksums of the file `name`.
pub fn checksums_of(name: &str) -> String {
    format!("{name}.crc")
}
