//! The ways of moving a block between memory and the file.

use std::fmt;

use clap::ValueEnum;
use rankwire_benches::Role;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Backend {
    /// rankwire's independent calls, with data sieving
    Sieve,
    /// rankwire's collective two-phase calls
    Collective,
    /// One system call per piece
    Pieces,
    /// Independent MPI-IO
    MpiIo,
    /// Collective MPI-IO
    MpiIoCollective,
}

impl Backend {
    pub fn role(self) -> Role {
        if matches!(self, Self::Sieve | Self::Collective) { Role::Subject } else { Role::Peer }
    }

    pub fn is_collective(self) -> bool {
        matches!(self, Self::Collective | Self::MpiIoCollective)
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}
