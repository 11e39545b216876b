//! An open file.

use std::fs::OpenOptions;
use std::io;
use std::path::{Path, PathBuf};

use rankwire_layout::{Element, Layout, Selection};

use crate::access::Access;
use crate::disk::{Disk, Opened};
use crate::error::Error;
use crate::handle::{Backend, Handle, Locks, Supervisor};
use crate::options::{Mode, Options};
use crate::plan::Plan;
use crate::request::{Data, Direction, Request, record_start, whole};
use crate::stats::Stats;
use crate::storage::Storage;
use crate::transfer::{self, Scratch};
use crate::view::View;

/// A file that is read and written in scattered pieces, beside any number of other writers.
///
/// Each `SievedFile` has locks of its own. Threads that write at the same time open one each.
///
/// All reads stop at the end of the file without an error, leave the rest of the memory as it is,
/// and report the shortfall in [`Stats::missing_bytes`]. All writes take locks, and never extend
/// the file past their own last byte.
///
/// # Panics
///
/// A network file system may refuse a write after it has returned, as when a quota is full.
/// [`sync`](Self::sync) returns that error. Dropping a file with writes that have not been synced
/// waits for the server, and panics if it refuses them. A local file does neither.
#[derive(Debug)]
pub struct SievedFile {
    handle: Handle,
    scratch: Scratch,
    options: Options,
    readable: bool,
    writable: bool,
    global_locks: bool,
    /// Whether the environment has ruled out sieved writes.
    shares_without_locks: bool,
}

impl SievedFile {
    /// Opens a file for reading.
    ///
    /// Like every constructor, this takes its options from [`Options::from_env`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::open_with(path, OpenOptions::new().read(true))
    }

    /// Opens a file for reading and writing, and empties it or creates it.
    pub fn create(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::open_with(path, OpenOptions::new().read(true).write(true).create(true).truncate(true))
    }

    /// Opens a file for reading and writing, and keeps its contents. It is created if it is
    /// missing. This is how several writers open one file.
    pub fn update(path: impl AsRef<Path>) -> Result<Self, Error> {
        let mut how = OpenOptions::new();
        Self::open_with(path, how.read(true).write(true).create(true).truncate(false))
    }

    /// Opens a file as `how` says. Appending is refused, and writes to a file that cannot be read
    /// are not sieved.
    pub fn open_with(path: impl AsRef<Path>, how: &OpenOptions) -> Result<Self, Error> {
        // A bad variable must not cost the user a file that opening would truncate.
        let options = Options::from_env()?;
        let disk = Disk::open(path.as_ref(), how)?;
        let (readable, writable) = (disk.is_readable(), disk.is_writable());
        Ok(Self {
            readable,
            writable,
            ..Self::new(path.as_ref().into(), Backend::Disk(Box::new(disk)), options)
        })
    }

    /// Uses other storage than a file on disk. Errors call it `name`.
    pub fn from_storage(
        name: impl Into<PathBuf>,
        storage: impl Storage + 'static,
    ) -> Result<Self, Error> {
        Ok(Self::new(name.into(), Backend::Other(Box::new(storage)), Options::from_env()?))
    }

    fn new(path: PathBuf, backend: Backend, options: Options) -> Self {
        let mut handle = Handle::new(path, backend);
        Self {
            global_locks: handle.storage().has_global_locks(),
            shares_without_locks: options.write.mode == Mode::Never,
            handle,
            scratch: Scratch::default(),
            options,
            readable: true,
            writable: true,
        }
    }

    /// The path that the file was opened by.
    pub fn path(&self) -> &Path {
        &self.handle.path
    }

    /// The options in force.
    pub fn options(&self) -> Options {
        self.options
    }

    /// Replaces the options. Start from [`options`](Self::options) to keep what the environment has
    /// set. A buffer size of 0 is an error.
    ///
    /// `RANKWIRE_WRITE_MODE=never` stays in force, since only the user knows of the other writers.
    pub fn set_options(&mut self, mut options: Options) -> Result<(), Error> {
        options.check()?;
        if self.shares_without_locks {
            options.write.mode = Mode::Never;
        }
        (self.options, self.scratch) = (options, Scratch::default());
        Ok(())
    }

    /// Whether writes are sieved, given the mode and what is known about the file system's locks.
    pub fn sieves_writes(&self) -> bool {
        let allowed = match self.options.write.mode {
            Mode::Auto => self.global_locks,
            Mode::Always => true,
            Mode::Never => false,
        };
        allowed && self.readable && self.writable && self.handle.locks != Locks::Missing
    }

    /// The length of the file in bytes.
    pub fn size(&mut self) -> Result<u64, Error> {
        self.handle.storage().size().map_err(|cause| self.handle.failure("get the size of", cause))
    }

    /// Cuts the file to `size` bytes, or extends it with zeros. Nobody may be writing meanwhile.
    pub fn resize(&mut self, size: u64) -> Result<(), Error> {
        self.check(Direction::Write)?;
        self.handle.storage().resize(size).map_err(|cause| self.handle.failure("resize", cause))
    }

    /// Waits until everything written so far is durable, and the file's name too. A name that
    /// it is given after the first sync needs a sync of its folder.
    pub fn sync(&mut self) -> Result<(), Error> {
        self.handle.storage().sync().map_err(|cause| self.handle.failure("sync", cause))
    }

    /// Reads a selection of the array at the start of the file.
    pub fn read<T: Element>(
        &mut self,
        selection: &Selection,
        data: &mut [T],
    ) -> Result<Stats, Error> {
        self.read_at(0, selection, data)
    }

    /// Writes a selection of the array at the start of the file.
    pub fn write<T: Element>(&mut self, selection: &Selection, data: &[T]) -> Result<Stats, Error> {
        self.write_at(0, selection, data)
    }

    /// Reads a selection of array number `record`, in a file that repeats the array from byte 0.
    pub fn read_record<T: Element>(
        &mut self,
        record: u64,
        selection: &Selection,
        data: &mut [T],
    ) -> Result<Stats, Error> {
        self.read_at(record_start(record, selection)?, selection, data)
    }

    /// Writes a selection of array number `record`, in a file that repeats the array from byte 0.
    pub fn write_record<T: Element>(
        &mut self,
        record: u64,
        selection: &Selection,
        data: &[T],
    ) -> Result<Stats, Error> {
        self.write_at(record_start(record, selection)?, selection, data)
    }

    /// Reads a selection of the array that starts at byte `start` of the file.
    pub fn read_at<T: Element>(
        &mut self,
        start: u64,
        selection: &Selection,
        data: &mut [T],
    ) -> Result<Stats, Error> {
        self.transfer_at(start, selection, Data::Read(data))
    }

    /// Writes a selection of the array that starts at byte `start` of the file.
    pub fn write_at<T: Element>(
        &mut self,
        start: u64,
        selection: &Selection,
        data: &[T],
    ) -> Result<Stats, Error> {
        self.transfer_at(start, selection, Data::Write(data))
    }

    /// Fills `data` from a view. `offset` counts the bytes that the view shows.
    pub fn read_view<T: Element>(
        &mut self,
        view: &View,
        offset: u64,
        data: &mut [T],
    ) -> Result<Stats, Error> {
        self.read_layout(view, offset, &whole(data)?, data)
    }

    /// Writes `data` through a view. `offset` counts the bytes that the view shows.
    pub fn write_view<T: Element>(
        &mut self,
        view: &View,
        offset: u64,
        data: &[T],
    ) -> Result<Stats, Error> {
        self.write_layout(view, offset, &whole(data)?, data)
    }

    /// Like [`read_view`](Self::read_view), into the bytes of `data` that `memory` describes.
    pub fn read_layout<T: Element>(
        &mut self,
        view: &View,
        offset: u64,
        memory: &Layout,
        data: &mut [T],
    ) -> Result<Stats, Error> {
        self.transfer(Request::new(view, offset, memory, Direction::Read)?, Data::Read(data))
    }

    /// Like [`write_view`](Self::write_view), from the bytes of `data` that `memory` describes.
    pub fn write_layout<T: Element>(
        &mut self,
        view: &View,
        offset: u64,
        memory: &Layout,
        data: &[T],
    ) -> Result<Stats, Error> {
        self.transfer(Request::new(view, offset, memory, Direction::Write)?, Data::Write(data))
    }

    /// Whether locks are known to exclude writers on every host.
    #[doc(hidden)]
    pub fn has_global_locks(&self) -> bool {
        self.global_locks
    }

    /// Records what a collective open has found out about locks.
    #[doc(hidden)]
    pub fn set_global_locks(&mut self, global: bool) {
        self.global_locks = global;
    }

    /// Records that another writer has been granted a lock, so that a refusal here is an error.
    #[doc(hidden)]
    pub fn require_locks(&mut self) {
        self.handle.locks = Locks::Granted;
    }

    /// What the system said when the file was opened, unless it is other storage.
    #[doc(hidden)]
    pub fn opened(&mut self) -> Option<Opened> {
        self.handle.disk().map(|disk| disk.opened.clone())
    }

    /// Hands waits for locks, and writes that fail when the file is dropped, to `supervisor`.
    #[doc(hidden)]
    pub fn supervise(&mut self, supervisor: Box<dyn Supervisor>) {
        self.handle.supervisor = Some(supervisor);
    }

    /// Records that another writer makes the file's name durable.
    #[doc(hidden)]
    pub fn skip_name_sync(&mut self) {
        self.handle.disk().into_iter().for_each(|disk| disk.syncs_name = false);
    }

    /// Records that the caller will sync all that it writes.
    #[doc(hidden)]
    pub fn expect_sync(&mut self) {
        self.handle.disk().into_iter().for_each(|disk| disk.expects_sync = true);
    }

    /// Closes the file, and returns the error that dropping it could not.
    #[doc(hidden)]
    pub fn settle_and_close(mut self) -> Result<(), Error> {
        self.handle.settle()
    }

    /// Plain reads, writes and locks.
    #[doc(hidden)]
    pub fn access(&mut self) -> Access<'_> {
        Access::new(&mut self.handle)
    }

    /// Fails unless the file is open for this direction.
    #[doc(hidden)]
    pub fn check(&self, direction: Direction) -> Result<(), Error> {
        let (operation, cause) = match direction {
            Direction::Read if !self.readable => ("read", "it is open for writing only"),
            Direction::Write if !self.writable => ("write", "it is open for reading only"),
            _ => return Ok(()),
        };
        Err(self.handle.failure(operation, io::Error::new(io::ErrorKind::PermissionDenied, cause)))
    }

    /// The widest hole that may be passed over in this direction, unless none may.
    #[doc(hidden)]
    pub fn gap(&self, direction: Direction) -> Option<u64> {
        let Options { read, write, .. } = self.options;
        match direction {
            Direction::Read => (read.mode != Mode::Never).then_some(read.gap),
            Direction::Write => self.sieves_writes().then_some(write.gap),
        }
    }

    /// The pieces in the first `len` bytes of `request`.
    #[doc(hidden)]
    pub fn count_pieces(&mut self, request: &Request, len: u64) -> u64 {
        self.scratch.census.count(request, len.min(request.len))
    }

    /// [`read_at`](Self::read_at) or [`write_at`](Self::write_at).
    #[doc(hidden)]
    pub fn transfer_at<T: Element>(
        &mut self,
        start: u64,
        selection: &Selection,
        data: Data<'_, T>,
    ) -> Result<Stats, Error> {
        self.transfer(Request::selected(start, selection, data.as_slice(), data.direction())?, data)
    }

    /// Carries out a request that was made for the direction of `data`.
    #[doc(hidden)]
    pub fn transfer<T: Element>(
        &mut self,
        request: Request,
        data: Data<'_, T>,
    ) -> Result<Stats, Error> {
        self.check(data.direction())?;
        let mut plan = Plan::new(request, &self.options);
        if data.direction() == Direction::Write && !self.sieves_writes() {
            plan.stop_sieving(0);
        }
        let (access, atomic) = (Access::new(&mut self.handle), self.options.atomic);
        match data {
            Data::Read(data) => transfer::read(access, &mut self.scratch, plan, atomic, data),
            Data::Write(data) => transfer::write(access, &mut self.scratch, plan, atomic, data),
        }
    }
}
