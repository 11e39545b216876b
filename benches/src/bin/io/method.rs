//! The ways to move a pattern.

use std::{env, fmt};

use anyhow::Result;
use rankwire_benches::mpi_io::MpiFile;
use rankwire_benches::testbed::{BACKGROUND, Testbed};
use rankwire_layout::Layout;
use rankwire_sieve::{SievedFile, View};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Read,
    Overwrite,
    /// A write to an empty file.
    Fresh,
}

impl Operation {
    /// In an order in which each finds the file as it needs it.
    pub const ALL: [Self; 3] = [Self::Read, Self::Overwrite, Self::Fresh];

    /// What a write leaves in the words that are in nobody's pattern.
    pub fn holes(self) -> Option<u64> {
        match self {
            Self::Read => None,
            Self::Overwrite => Some(BACKGROUND),
            Self::Fresh => Some(0),
        }
    }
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

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    Sieve,
    Mpi {
        name: &'static str,
        hints: &'static [(&'static str, &'static str)],
    },
    /// MPI-IO in calls whose data fits the cache.
    MpiInParts,
    Pieces,
}

impl Way {
    /// The settings of MPI-IO that differ on this `mpi`.
    pub fn peers(mpi: &str, operation: Operation) -> Vec<Self> {
        let default = Self::Mpi { name: "mpi", hints: &[] };
        let romio_chosen =
            env::var("OMPI_MCA_io").is_ok_and(|io| io == "^ompio" || io.starts_with("romio"));
        if mpi.starts_with("Open MPI") && !romio_chosen {
            // OMPIO takes no hints for independent I/O, and sieves only when it reads.
            let in_parts = (operation == Operation::Read).then_some(Self::MpiInParts);
            return [default].into_iter().chain(in_parts).collect();
        }
        let direct = &[("romio_ds_read", "disable"), ("romio_ds_write", "disable")];
        let tuned = &[
            ("romio_ds_read", "enable"),
            ("romio_ds_write", "enable"),
            ("ind_rd_buffer_size", "1048576"),
            ("ind_wr_buffer_size", "1048576"),
        ];
        vec![
            default,
            Self::Mpi { name: "mpi-nosieve", hints: direct },
            Self::Mpi { name: "mpi-tuned", hints: tuned },
        ]
    }
}

/// A way, with its file open and its view set.
pub enum Method {
    Sieve { file: Box<SievedFile>, view: View, memory: Layout },
    Mpi(MpiFile),
    MpiInParts(MpiFile),
    Pieces,
}

impl Method {
    /// Collective, as is dropping it.
    pub fn open(way: Way, bed: &Testbed) -> Result<Self> {
        Ok(match way {
            Way::Sieve => {
                let (view, memory) = bed.pattern().layouts()?;
                Self::Sieve { file: Box::new(SievedFile::update(bed.path())?), view, memory }
            }
            Way::Mpi { hints, .. } => {
                Self::Mpi(MpiFile::open(bed.path(), hints, bed.pattern().datatypes()?)?)
            }
            Way::MpiInParts => {
                Self::MpiInParts(MpiFile::open(bed.path(), &[], bed.pattern().datatypes()?)?)
            }
            Way::Pieces => Self::Pieces,
        })
    }

    pub fn run(&mut self, operation: Operation, bed: &mut Testbed) -> Result<()> {
        match (self, operation) {
            (Self::Sieve { file, view, memory }, Operation::Read) => {
                Ok(file.read_layout(view, 0, memory, &mut bed.memory).map(drop)?)
            }
            (Self::Sieve { file, view, memory }, _) => {
                Ok(file.write_layout(view, 0, memory, &bed.memory).map(drop)?)
            }
            (Self::Mpi(file), Operation::Read) => file.read(&mut bed.memory, false),
            (Self::MpiInParts(file), Operation::Read) => {
                file.read_in_parts(&mut bed.memory, 512 << 10)
            }
            (Self::Mpi(file) | Self::MpiInParts(file), _) => file.write(&bed.memory, false),
            (Self::Pieces, Operation::Read) => bed.read_pieces(),
            (Self::Pieces, _) => bed.write_pieces(),
        }
    }
}
