//! What a call did.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign};

use rankwire_layout::{Element, Plain};

use crate::size::RoundSize;

/// What a read or a write did, or with `+` and [`sum`](Iterator::sum), several.
///
/// It is [`Plain`], so ranks can send and gather it as it is. It prints as
/// `32.0 MiB in 4194304 pieces, 512 system calls (256 for locks), 128.0 MiB moved`.
// Users can store it in files, so its fields never change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Element, Plain)]
#[repr(C)]
pub struct Stats {
    pub(crate) useful_bytes: u64,
    pub(crate) missing_bytes: u64,
    pub(crate) moved_bytes: u64,
    pub(crate) pieces: u64,
    pub(crate) reads: u64,
    pub(crate) writes: u64,
    pub(crate) lock_calls: u64,
}

impl Stats {
    /// The bytes that went from the file to the caller's memory, or the other way.
    pub fn useful_bytes(&self) -> u64 {
        self.useful_bytes
    }

    /// The bytes that a read asked for and did not get, because the file ended.
    pub fn missing_bytes(&self) -> u64 {
        self.missing_bytes
    }

    /// The bytes that system calls read and wrote, holes included.
    pub fn moved_bytes(&self) -> u64 {
        self.moved_bytes
    }

    /// The longest runs of useful bytes that are consecutive in both memory and file: the number
    /// of system calls that a plain loop would make.
    pub fn piece_count(&self) -> u64 {
        self.pieces
    }

    /// All system calls: reads, writes and lock calls.
    pub fn system_calls(&self) -> u64 {
        self.reads + self.writes + self.lock_calls
    }

    /// The system calls that read.
    pub fn reads(&self) -> u64 {
        self.reads
    }

    /// The system calls that wrote.
    pub fn writes(&self) -> u64 {
        self.writes
    }

    /// The system calls that took or released a lock.
    pub fn lock_calls(&self) -> u64 {
        self.lock_calls
    }
}

impl AddAssign for Stats {
    fn add_assign(&mut self, other: Self) {
        self.useful_bytes += other.useful_bytes;
        self.missing_bytes += other.missing_bytes;
        self.moved_bytes += other.moved_bytes;
        self.pieces += other.pieces;
        self.reads += other.reads;
        self.writes += other.writes;
        self.lock_calls += other.lock_calls;
    }
}

impl Add for Stats {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        self += other;
        self
    }
}

impl Sum for Stats {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), Add::add)
    }
}

impl<'a> Sum<&'a Self> for Stats {
    fn sum<I: Iterator<Item = &'a Self>>(all: I) -> Self {
        all.copied().sum()
    }
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = |count| if count == 1 { "" } else { "s" };
        let (pieces, calls) = (self.pieces, self.system_calls());
        write!(f, "{} in {pieces} piece{}", RoundSize(self.useful_bytes), plural(pieces))?;
        write!(f, ", {calls} system call{}", plural(calls))?;
        if self.lock_calls > 0 {
            write!(f, " ({} for locks)", self.lock_calls)?;
        }
        write!(f, ", {} moved", RoundSize(self.moved_bytes))?;
        if self.missing_bytes > 0 {
            write!(f, ", {} past the end of the file", RoundSize(self.missing_bytes))?;
        }
        Ok(())
    }
}
