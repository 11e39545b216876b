//! Opening a shared file, and what is done to it as a whole.

use std::fs::{self, OpenOptions};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rankwire_engine::{Call, Hosts, Operation};
use rankwire_group::Group;
use rankwire_sieve::hooks::Direction;
use rankwire_sieve::{self as sieve, SievedFile, Storage, View};

use crate::agreement::{ROOT, agree, agree_on};
use crate::error::Error;
use crate::exchange::Scratch;
use crate::header_guard::{HeaderGuard, MAGIC};
use crate::identity::{check_readers, check_writers};
use crate::locks::probe_locks;
use crate::options::Options;
use crate::plan::Settings;
use crate::supervisor::{LostWrite, supervise};
use crate::survey::Survey;

/// A file that all members of a group have open.
///
/// All members make the collective calls in the same order, and get the same error if any of them
/// fails. The file has a private copy of the group, so its messages meet nobody else's. Dropping it
/// waits for no other rank. A remote file system may refuse a write after it has returned, as when
/// a quota is full. [`close`](Self::close) and [`sync`](Self::sync) return that error. A file that
/// is dropped without either waits for the server, and ends the job if a write has failed.
///
/// All reads but those of `.npy` arrays stop at the end of the file without an error, leave the
/// rest of the memory as it is, and report the shortfall in
/// [`Stats::missing_bytes`](crate::Stats::missing_bytes).
///
/// # Threads
///
/// A file stays on the thread that started MPI, [as a group does](Group#threads). For independent
/// reads and writes on other threads, open a [`SievedFile`] on each.
#[derive(Debug)]
pub struct SharedFile {
    pub(crate) group: Group,
    pub(crate) rank: usize,
    pub(crate) file: SievedFile,
    pub(crate) settings: Settings,
    pub(crate) scratch: Scratch,
    pub(crate) header_guard: HeaderGuard,
    options: Options,
    hosts: Rc<Hosts>,
    survey: Survey,
}

impl SharedFile {
    /// Opens a file for reading. Collective.
    ///
    /// Like every constructor, this takes its options from [`Options::from_env`].
    ///
    /// The path may lead each member to a copy of its own, as on the disks of their hosts.
    ///
    /// # Errors
    ///
    /// If any member cannot open the file, or the members differ in the path or the options. Also
    /// if they have copies that differ in size, or in 68 KiB of samples from end to end.
    pub fn open(group: &Group, path: impl AsRef<Path>) -> Result<Self, Error> {
        let opening = Opening::begin(group, "open", path.as_ref())?;
        let file = agree(&opening.group, opening.name, SievedFile::open(path))?;
        opening.finish(file)
    }

    /// Opens a file for reading and writing, and empties it or creates it. Collective.
    ///
    /// # Errors
    ///
    /// As for [`update`](Self::update). An older file is then left as it was.
    pub fn create(group: &Group, path: impl AsRef<Path>) -> Result<Self, Error> {
        let mut shared = Self::writable(group, "create", path.as_ref())?;
        // A device has no size, and cannot be resized.
        shared.on_root("create", |file| if file.size()? > 0 { file.resize(0) } else { Ok(()) })?;
        Ok(shared)
    }

    /// Opens a file for reading and writing, and keeps its contents. It is created if it is
    /// missing. Collective.
    ///
    /// A lock on the file is tested from every host. Unless the file system is local, writes pass
    /// over holes only if all hosts see it.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open), and if the path leads members to different files, even
    /// equal ones.
    pub fn update(group: &Group, path: impl AsRef<Path>) -> Result<Self, Error> {
        let mut shared = Self::writable(group, "update", path.as_ref())?;
        let mut is_npy = [u8::from(shared.rank == ROOT && begins_as_npy(&mut shared.file))];
        shared.group.broadcast(ROOT, &mut is_npy)?;
        if is_npy == [1] {
            shared.header_guard = HeaderGuard::with_unread_header();
        }
        Ok(shared)
    }

    /// Uses other storage than a file on disk, through which all members reach the same bytes.
    /// Errors call it `name`. Collective.
    pub fn from_storage(
        group: &Group,
        name: impl Into<PathBuf>,
        storage: impl Storage + 'static,
    ) -> Result<Self, Error> {
        let name = name.into();
        Opening::begin(group, "from_storage", &name)?.finish_on(name, storage)
    }

    /// Like [`from_storage`](Self::from_storage), as if this rank ran on `host`.
    #[doc(hidden)]
    pub fn from_storage_on(
        group: &Group,
        name: impl Into<PathBuf>,
        storage: impl Storage + 'static,
        host: &str,
    ) -> Result<Self, Error> {
        let name = name.into();
        let mut opening = Opening::begin(group, "from_storage", &name)?;
        opening.hosts = Operation::begin(&opening.group, opening.name)?.hosts_as(host)?;
        opening.finish_on(name, storage)
    }

    /// [`update`](Self::update) as part of the call `name`, for a file that is no `.npy` file.
    #[doc(hidden)]
    pub fn writable(group: &Group, name: &'static str, path: &Path) -> Result<Self, Error> {
        let opening = Opening::begin(group, name, path)?;
        // Only the root creates the file, so a member whose path leads elsewhere fails to open it.
        let first = (group.rank()? == ROOT).then(|| open_or_create(path)).transpose();
        let (first, is_new) = agree(&opening.group, name, first)?.unzip();
        let file = first.map_or_else(
            || SievedFile::open_with(path, OpenOptions::new().read(true).write(true)),
            Ok,
        );
        let shared = agree(&opening.group, name, file).and_then(|file| opening.finish(file));
        if shared.is_err() && is_new == Some(true) {
            remove_if_empty(path);
        }
        shared
    }

    /// The path that the file was opened by.
    pub fn path(&self) -> &Path {
        self.file.path()
    }

    /// The options in force.
    pub fn options(&self) -> Options {
        self.options
    }

    /// Replaces the options. Collective.
    ///
    /// Start from [`options`](Self::options) to keep what the environment has set.
    /// `RANKWIRE_WRITE_MODE=never` stays in force in any case.
    ///
    /// # Errors
    ///
    /// If a value is out of range, or the members differ. The old options then stay in force.
    pub fn set_options(&mut self, options: Options) -> Result<(), Error> {
        let valid = options.check().and_then(|()| Ok(self.file.set_options(options.sieve)?));
        let agreed = agree_on_options(&self.group, "set_options", valid.map(|()| options));
        if agreed.is_ok() {
            (self.options, self.scratch) =
                (options.with_sieve(self.file.options()), Scratch::default());
            self.settings = settings(&self.options, &self.hosts, &self.survey);
        }
        self.file.set_options(self.options.sieve)?;
        agreed.map(drop)
    }

    /// Whether writes pass over holes, given the mode and what is known about the locks.
    pub fn sieves_writes(&self) -> bool {
        self.file.sieves_writes()
    }

    /// The length of the file in bytes, as this rank sees it. Not collective.
    pub fn size(&mut self) -> Result<u64, Error> {
        Ok(self.file.size()?)
    }

    /// Cuts the file to `size` bytes, or extends it with zeros, after all earlier calls of every
    /// member. Collective, with the same size on all.
    pub fn resize(&mut self, size: u64) -> Result<(), Error> {
        agree_on(&self.group, "resize", Call::detailed(&format!("{size} bytes")), Ok(()))?;
        self.on_root("resize", |file| file.resize(size))?;
        self.header_guard.cut_to(size);
        Ok(())
    }

    /// Waits until everything that any member has written is durable, and the file's name too.
    /// Collective.
    ///
    /// A name that the file is given after the first sync needs a sync of its folder.
    pub fn sync(&mut self) -> Result<(), Error> {
        agree(&self.group, "sync", self.file.sync())
    }

    /// Records that the caller makes the file's name durable.
    #[doc(hidden)]
    pub fn skip_name_sync(&mut self) {
        self.file.skip_name_sync();
    }

    /// Records that the caller will sync all that it writes.
    #[doc(hidden)]
    pub fn expect_sync(&mut self) {
        self.file.expect_sync();
    }

    /// The file's private copy of its group.
    #[doc(hidden)]
    pub fn group(&self) -> &Group {
        &self.group
    }

    /// Closes the file, and returns when all members have. Collective.
    ///
    /// A remote file system may report a failed write late, so there what has been written is
    /// synced first.
    pub fn close(self) -> Result<(), Error> {
        let Self { group, mut file, settings, .. } = self;
        // A file on disk knows whether it needs a sync. Other storage does not.
        let needs_sync = !settings.local && file.opened().is_none();
        let synced = if needs_sync { file.sync() } else { Ok(()) };
        agree(&group, "close", synced.and(file.settle_and_close()))
    }

    /// Runs `work` on the root only, and returns its error on every member. Collective.
    pub(crate) fn on_root<T: Default>(
        &mut self,
        name: &'static str,
        work: impl FnOnce(&mut SievedFile) -> Result<T, sieve::Error>,
    ) -> Result<T, Error> {
        let outcome = if self.rank == ROOT { work(&mut self.file) } else { Ok(T::default()) };
        agree(&self.group, name, outcome)
    }
}

/// An open in progress: the members agree on the path and the options, but no file is open yet.
struct Opening {
    group: Group,
    name: &'static str,
    options: Options,
    hosts: Rc<Hosts>,
}

impl Opening {
    fn begin(parent: &Group, name: &'static str, path: &Path) -> Result<Self, Error> {
        let mut operation = Operation::begin(parent, name)?;
        let group: Group = operation.duplicate(&path.display().to_string(), Ok(()))?.into();
        let options = agree_on_options(&group, name, Options::from_env())?;
        Ok(Self { group, name, options, hosts: operation.hosts() })
    }

    fn finish_on(
        self,
        name: PathBuf,
        storage: impl Storage + 'static,
    ) -> Result<SharedFile, Error> {
        let file = agree(&self.group, self.name, SievedFile::from_storage(name, storage))?;
        self.finish(file)
    }

    /// Tests the locks, and checks where a path has led the members.
    fn finish(self, mut file: SievedFile) -> Result<SharedFile, Error> {
        let Self { group, name, options, hosts } = self;
        let (rank, has_path) = (group.rank()?, file.opened().is_some());
        supervise(&mut file, LostWrite::Fails);
        if rank != ROOT {
            file.skip_name_sync();
        }
        let survey = Survey::take(&group, &mut file)?;
        if group.size() > 1 && file.check(Direction::Write).is_ok() {
            let probe = probe_locks(&group, name, &mut file, &hosts, survey.local)?;
            file.set_global_locks(probe.global);
            if probe.locks_work {
                file.require_locks();
            }
            if has_path {
                check_writers(&group, name, &mut file, &survey, &probe)?;
            }
        } else if group.size() > 1 {
            check_readers(&group, name, &mut file, &survey, &hosts)?;
        }
        let (settings, scratch) = (settings(&options, &hosts, &survey), Scratch::default());
        let header_guard = HeaderGuard::default();
        Ok(SharedFile {
            group,
            rank,
            file,
            settings,
            scratch,
            header_guard,
            options,
            hosts,
            survey,
        })
    }
}

fn settings(options: &Options, hosts: &Hosts, survey: &Survey) -> Settings {
    Settings::for_file(options, hosts, survey.local, survey.block_size)
}

/// Opens a file for reading and writing, and says whether that has created it.
fn open_or_create(path: &Path) -> Result<(SievedFile, bool), sieve::Error> {
    match SievedFile::open_with(path, OpenOptions::new().read(true).write(true).create_new(true)) {
        Ok(file) => Ok((file, true)),
        Err(_) => SievedFile::update(path).map(|file| (file, false)),
    }
}

/// It serves only a warning, so a failure to read is left to the program's own calls.
fn begins_as_npy(file: &mut SievedFile) -> bool {
    let mut start = [0_u8; MAGIC.len()];
    // A device has no size, and a read of it may block.
    file.size().is_ok_and(|size| size > 0)
        && file.read_view(&View::contiguous(0), 0, &mut start).is_ok()
        && start == MAGIC
}

/// Takes back the creation of a file, unless another job has begun to use it.
fn remove_if_empty(path: &Path) {
    if SievedFile::open(path).and_then(|mut file| file.size()).is_ok_and(|size| size == 0) {
        // The error to report is the one that has refused the call.
        let _ = fs::remove_file(path);
    }
}

/// Checks that the options are valid on all members, and then that they are equal. In the other
/// order, an invalid value would be reported as a mismatch.
fn agree_on_options(
    group: &Group,
    name: &'static str,
    options: Result<Options, Error>,
) -> Result<Options, Error> {
    let options = agree(group, name, options)?;
    agree_on(group, name, Call::detailed(&options.common()), Ok(options))
}
