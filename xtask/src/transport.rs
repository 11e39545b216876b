//! The ways in which ranks of one machine can exchange messages.

use std::fmt;

/// A value of `--transport`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Transport {
    /// Shared memory
    Shm,
    /// libfabric, as on Slingshot, EFA and Omni-Path, over TCP on loopback
    Ofi,
    /// UCX, as on InfiniBand, over TCP on loopback
    Ucx,
}

impl fmt::Display for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Shm => "shm",
            Self::Ofi => "ofi",
            Self::Ucx => "ucx",
        })
    }
}
