//! The file and the memory that a pattern is measured on, and the checks of both.

use std::fmt;
use std::fs::{File, OpenOptions};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rankwire_layout::{Layout, as_bytes, as_bytes_mut};
use rankwire_sieve::{SievedFile, View};

use crate::patterns::{Pattern, Piece, WORD};

/// What memory holds outside the pattern, and the file before an overwrite. No value is this.
const BACKGROUND: u64 = 0x5555_5555_5555_5555;

/// The words that are written at a time to prepare the file.
const CHUNK: usize = 1 << 19;

/// The value of a word of the file. Values differ in all their bytes, and none is 0.
fn value(index: usize) -> u64 {
    (index as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

/// What a method does with a pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// A read.
    Read,
    /// A write to a file of full length.
    Overwrite,
    /// A write to an empty file, which needs [`Testbed::truncate`] before every call.
    Fresh,
}

impl Operation {
    /// In an order in which each finds the file as it needs it.
    pub const ALL: [Self; 3] = [Self::Read, Self::Overwrite, Self::Fresh];
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Overwrite => "overwrite",
            Self::Fresh => "fresh",
        })
    }
}

/// The processes that share a testbed's file.
pub trait Ranks: fmt::Debug {
    /// This one's rank, and their number.
    fn rank_and_size(&self) -> Result<(usize, usize)>;

    /// The sum of the numbers of all. It returns once all have called it.
    fn sum(&self, own: u64) -> Result<u64>;
}

/// A process that has the file to itself.
#[derive(Debug)]
pub struct Alone;

impl Ranks for Alone {
    fn rank_and_size(&self) -> Result<(usize, usize)> {
        Ok((0, 1))
    }

    fn sum(&self, own: u64) -> Result<u64> {
        Ok(own)
    }
}

/// A file that all ranks share, and this rank's memory. The allocations serve pattern after
/// pattern, since touching new memory costs more than the cases do.
///
/// The steps that change the file need a barrier after them, which the harness provides.
#[derive(Debug)]
pub struct Testbed<'a> {
    /// This rank's data.
    pub memory: Vec<u64>,
    ranks: &'a dyn Ranks,
    pattern: Pattern,
    /// The useful bytes of all ranks.
    bytes: u64,
    path: PathBuf,
    file: File,
    scratch: Vec<u64>,
}

impl<'a> Testbed<'a> {
    /// Creates the file at `path`, filled for `pattern`. Collective.
    pub fn new(ranks: &'a dyn Ranks, path: PathBuf, pattern: Pattern) -> Result<Self> {
        let file =
            OpenOptions::new().read(true).write(true).create(true).truncate(false).open(&path);
        let file = file.with_context(|| format!("cannot create {}", path.display()))?;
        let (memory, scratch) = Default::default();
        let mut bed = Self { memory, ranks, pattern, bytes: 0, path, file, scratch };
        bed.fill()?;
        Ok(bed)
    }

    /// Starts over with another pattern. Collective.
    pub fn set_pattern(&mut self, pattern: Pattern) -> Result<()> {
        self.pattern = pattern;
        self.fill()
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// This rank's share of it.
    pub fn pattern(&self) -> &Pattern {
        &self.pattern
    }

    /// The useful bytes of all ranks.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Spoils what `operation` puts out, so that an earlier result does not pass. All ranks call it.
    pub fn scrub(&mut self, operation: Operation) -> Result<()> {
        match operation {
            Operation::Read => self.memory.fill(BACKGROUND),
            Operation::Overwrite => self.write_share(|_| BACKGROUND)?,
            Operation::Fresh => self.truncate()?,
        }
        Ok(())
    }

    /// Checks the result of `operation` after a [`scrub`](Self::scrub). `with_holes` also checks
    /// that a write has left alone the words that are in nobody's pattern. Collective.
    pub fn verify(&mut self, operation: Operation, with_holes: bool) -> Result<()> {
        match operation {
            Operation::Read => self.verify_memory(),
            Operation::Overwrite => self.verify_file(with_holes.then_some(BACKGROUND)),
            Operation::Fresh => self.verify_file(with_holes.then_some(0)),
        }
    }

    /// Puts into memory what is to be written.
    pub fn load_memory(&mut self) {
        self.memory.clear();
        self.memory.resize(self.pattern.memory_len(), BACKGROUND);
        self.pattern.for_each_piece(|Piece { file, memory, len }| {
            let words = self.memory[memory..][..len].iter_mut();
            words.zip(file..).for_each(|(word, index)| *word = value(index));
        });
    }

    /// Checks that memory holds the pattern's values, and that the rest is untouched.
    fn verify_memory(&self) -> Result<()> {
        self.verify_pieces(&self.memory, |piece| piece.memory)?;
        let touched = self.memory.iter().filter(|&&word| word != BACKGROUND).count();
        ensure!(touched * WORD == self.pattern.useful_bytes(), "unused memory was overwritten");
        Ok(())
    }

    /// Empties the file. All ranks call it.
    pub fn truncate(&self) -> Result<()> {
        if self.ranks.rank_and_size()?.0 == 0 {
            self.file.set_len(0)?;
        }
        Ok(())
    }

    /// Checks this rank's pieces of the file and, if `holes` is given, that every word in
    /// nobody's pattern is that. Collective.
    fn verify_file(&mut self, holes: Option<u64>) -> Result<()> {
        // Opening anew makes a network file system show what other hosts have written.
        let file = File::open(&self.path)?;
        let len = file.metadata()?.len() as usize / WORD;
        ensure!(len <= self.pattern.file_len(), "the file has grown too long");
        // Only the largest length matters here, so that no memory is cleared twice.
        self.scratch.resize(self.scratch.len().max(len), 0);
        file.read_exact_at(as_bytes_mut(&mut self.scratch[..len]), 0)?;
        let words = &self.scratch[..len];
        self.verify_pieces(words, |piece| piece.file)?;
        if let Some(hole) = holes {
            let written = words.iter().filter(|&&word| word != hole).count();
            ensure!((written * WORD) as u64 == self.bytes, "a hole was overwritten");
        }
        Ok(())
    }

    /// Does `operation` on `file` with the [`layouts`](Pattern::layouts) of the pattern.
    pub fn sieve(
        &mut self,
        operation: Operation,
        file: &mut SievedFile,
        (view, memory): &(View, Layout),
    ) -> Result<()> {
        match operation {
            Operation::Read => file.read_layout(view, 0, memory, &mut self.memory)?,
            _ => file.write_layout(view, 0, memory, &self.memory)?,
        };
        Ok(())
    }

    /// The baseline of a read: one system call for each piece.
    pub fn read_pieces(&mut self) -> Result<()> {
        let mut outcome = Ok(());
        self.pattern.for_each_piece(|Piece { file, memory, len }| {
            let piece = as_bytes_mut(&mut self.memory[memory..][..len]);
            if let Err(error) = self.file.read_exact_at(piece, (file * WORD) as u64) {
                outcome = Err(error);
            }
        });
        Ok(outcome?)
    }

    /// The baseline of a write: one system call for each piece, and no locks.
    pub fn write_pieces(&self) -> Result<()> {
        let mut outcome = Ok(());
        self.pattern.for_each_piece(|Piece { file, memory, len }| {
            let piece = as_bytes(&self.memory[memory..][..len]);
            if let Err(error) = self.file.write_all_at(piece, (file * WORD) as u64) {
                outcome = Err(error);
            }
        });
        Ok(outcome?)
    }

    fn fill(&mut self) -> Result<()> {
        self.truncate()?;
        self.bytes = self.ranks.sum(self.pattern.useful_bytes() as u64)?;
        self.write_share(value)?;
        self.load_memory();
        // Nobody goes on before all shares are written.
        self.ranks.sum(0).map(drop)
    }

    /// Writes a contiguous share of the file. Those of all ranks make up the whole.
    fn write_share(&mut self, value: impl Fn(usize) -> u64) -> Result<()> {
        let (len, (rank, ranks)) = (self.pattern.file_len(), self.ranks.rank_and_size()?);
        self.scratch.resize(self.scratch.len().max(CHUNK.min(len)), 0);
        for start in (0..len).step_by(CHUNK).skip(rank).step_by(ranks) {
            let chunk: Range<usize> = start..len.min(start + CHUNK);
            let words = &mut self.scratch[..chunk.len()];
            words.iter_mut().zip(chunk).for_each(|(word, index)| *word = value(index));
            self.file.write_all_at(as_bytes(words), (start * WORD) as u64)?;
        }
        Ok(())
    }

    fn verify_pieces(&self, words: &[u64], start: impl Fn(&Piece) -> usize) -> Result<()> {
        let mut wrong = None;
        self.pattern.for_each_piece(|piece| {
            let right = |found: &[u64]| {
                found.iter().zip(piece.file..).all(|(&word, index)| word == value(index))
            };
            if !words.get(start(&piece)..start(&piece) + piece.len).is_some_and(right) {
                wrong.get_or_insert(piece.file * WORD);
            }
        });
        ensure!(wrong.is_none(), "the piece at byte {} of the file is wrong", wrong.unwrap_or(0));
        Ok(())
    }
}
