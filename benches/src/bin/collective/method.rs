//! The ways to move a pattern collectively.

use std::{env, fmt};

use anyhow::Result;
use rankwire_benches::mpi_io::MpiFile;
use rankwire_benches::testbed::Testbed;
use rankwire_file::{SharedFile, View};
use rankwire_group::Group;
use rankwire_layout::Layout;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Read,
    Overwrite,
}

impl Operation {
    /// In an order in which each finds the file as it needs it.
    pub const ALL: [Self; 2] = [Self::Read, Self::Overwrite];
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Overwrite => "overwrite",
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    Shared,
    /// A shared file that takes no short cut past the aggregators.
    Exchanging,
    Mpi {
        name: &'static str,
        hints: &'static [(&'static str, &'static str)],
    },
}

impl Way {
    /// The settings of MPI-IO that differ on this `mpi`.
    pub fn peers(mpi: &str) -> Vec<Self> {
        let default = Self::Mpi { name: "mpi", hints: &[] };
        let romio_chosen =
            env::var("OMPI_MCA_io").is_ok_and(|io| io == "^ompio" || io.starts_with("romio"));
        if mpi.starts_with("Open MPI") && !romio_chosen {
            let tuned = &[("cb_nodes", "2"), ("cb_buffer_size", "1048576")];
            return vec![default, Self::Mpi { name: "mpi-tuned", hints: tuned }];
        }
        // By default, ROMIO has one aggregator on each host, and a buffer of 16 MiB.
        let tuned = &[
            ("cb_config_list", "*:*"),
            ("cb_buffer_size", "1048576"),
            ("romio_cb_read", "enable"),
            ("romio_cb_write", "enable"),
        ];
        let independent = &[
            ("romio_cb_read", "disable"),
            ("romio_cb_write", "disable"),
            ("ind_rd_buffer_size", "1048576"),
            ("ind_wr_buffer_size", "1048576"),
        ];
        vec![
            default,
            Self::Mpi { name: "mpi-tuned", hints: tuned },
            Self::Mpi { name: "mpi-nocb", hints: independent },
        ]
    }
}

/// A way, with its file open and its view set.
pub enum Method {
    Shared { file: Box<SharedFile>, view: View, memory: Layout },
    Mpi(MpiFile),
}

impl Method {
    /// Collective, as is dropping it.
    pub fn open(way: Way, world: &Group, bed: &Testbed) -> Result<Self> {
        if let Way::Mpi { hints, .. } = way {
            return Ok(Self::Mpi(MpiFile::open(bed.path(), hints, bed.pattern().datatypes()?)?));
        }
        let mut file = Box::new(SharedFile::update(world, bed.path())?);
        if way == Way::Exchanging {
            file.set_options(file.options().with_always_exchange(true))?;
        }
        let (view, memory) = bed.pattern().layouts()?;
        Ok(Self::Shared { file, view, memory })
    }

    pub fn run(&mut self, operation: Operation, bed: &mut Testbed) -> Result<()> {
        match (self, operation) {
            (Self::Shared { file, view, memory }, Operation::Read) => {
                Ok(file.read_layout_all(view, 0, memory, &mut bed.memory).map(drop)?)
            }
            (Self::Shared { file, view, memory }, Operation::Overwrite) => {
                Ok(file.write_layout_all(view, 0, memory, &bed.memory).map(drop)?)
            }
            (Self::Mpi(file), Operation::Read) => file.read(&mut bed.memory, true),
            (Self::Mpi(file), Operation::Overwrite) => file.write(&bed.memory, true),
        }
    }
}
