//! What can go wrong.

use std::io;

/// Why a report could not take, find or write its samples.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The root is no rank of the group.
    #[error("report: the root is rank {root}, but the group has {size} ranks")]
    #[non_exhaustive]
    InvalidRoot {
        /// The root that was asked for.
        root: usize,
        /// The size of the group.
        size: usize,
    },
    /// A configuration's rank count is 0, or above the size of the group.
    #[error("report: a rank count of {ranks} is not between 1 and the group's size, {size}")]
    #[non_exhaustive]
    InvalidRankCount {
        /// The configuration's rank count.
        ranks: usize,
        /// The size of the group.
        size: usize,
    },
    /// Samples were asked of another rank than the root.
    #[error("report: the samples are on the root, rank {root}, and this is rank {rank}")]
    #[non_exhaustive]
    NotRoot {
        /// The rank that asked.
        rank: usize,
        /// The rank that has them.
        root: usize,
    },
    /// The root has no sample under this key.
    #[error("report: rank {rank} gave no sample for {key}")]
    #[non_exhaustive]
    Absent {
        /// The rank whose samples were asked for.
        rank: usize,
        /// The configuration or the timer, in words.
        key: String,
    },
    /// The ranks could not gather their samples, as when they name different configurations.
    #[error(transparent)]
    Group(#[from] rankwire_group::Error),
    /// The output could not be written.
    #[error("report: cannot write the output: {0}")]
    Write(io::Error),
}
