//! What xtask must know about each program in `benches/src/bin`.

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Suite {
    /// Packing and unpacking layouts, against MPI_Pack
    Pack,
    /// Independent scattered I/O, against MPI-IO
    Io,
    /// Collective I/O, against collective MPI-IO
    Collective,
    /// HDF5 files, against parallel HDF5 and PnetCDF
    Formats,
    /// Saving checkpoints, against a file for each rank and a copy in memory
    Checkpoint,
    /// Ping-pong of values, against bare MPI and serde
    Message,
    /// Checked collectives, against bare MPI
    Group,
    /// Halos, ghosts, remaps and migration, against hand-written MPI
    Exchange,
    /// Ping-pong on many threads, against MPI_THREAD_MULTIPLE
    Threads,
    /// Which I/O backend and options are fastest here, and which ranks are slow
    Sweep,
}

impl Suite {
    /// The suites that compare rankwire with peers.
    pub const COMPARISONS: [Self; 9] = [
        Self::Pack,
        Self::Io,
        Self::Collective,
        Self::Formats,
        Self::Checkpoint,
        Self::Message,
        Self::Group,
        Self::Exchange,
        Self::Threads,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Pack => "pack",
            Self::Io => "io",
            Self::Collective => "collective",
            Self::Formats => "formats",
            Self::Checkpoint => "checkpoint",
            Self::Message => "message",
            Self::Group => "group",
            Self::Exchange => "exchange",
            Self::Threads => "threads",
            Self::Sweep => "sweep",
        }
    }

    /// The rank counts for which its targets are stated.
    pub fn ranks(self) -> &'static [usize] {
        match self {
            Self::Pack => &[1],
            Self::Io => &[1, 2],
            _ => &[2],
        }
    }

    pub fn races_mpi_io(self) -> bool {
        matches!(self, Self::Io | Self::Collective | Self::Formats)
    }
}
