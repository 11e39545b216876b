//! Files of the operating system, with open-file-description locks.
//!
//! Unlike classic record locks, these exclude other threads of the same process, and survive the
//! closing of other descriptors. They conflict with the classic locks that MPI-IO takes.

use std::ffi::{c_int, c_short};
use std::fs::{self, File, OpenOptions};
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;

use crate::error::Error;
use crate::file_system::FileSystem;
use crate::names::{check_links, refresh_names, sync_if_possible, sync_name};
use crate::storage::{Lock, Storage};

/// A write of this size fills whole requests to a disk.
const LARGE_WRITE: usize = 256 << 10;

/// What the system said about a file when it was opened.
#[derive(Clone, Debug)]
pub struct Opened {
    /// The kind of its file system.
    pub file_system: FileSystem,
    /// Its numbers, sizes and times.
    pub metadata: fs::Metadata,
}

/// An open file description that nobody else has, so that its locks exclude everybody else.
pub(crate) struct Disk {
    file: File,
    flags: OFlags,
    path: PathBuf,
    pub(crate) opened: Opened,
    /// Whether there have been writes since the last sync, which may yet fail.
    has_unsynced_writes: bool,
    /// Whether the next sync is to make the file's name durable.
    pub(crate) syncs_name: bool,
    /// Whether a sync is sure to follow, so that large writes may start for the disk at once.
    pub(crate) expects_sync: bool,
}

impl Disk {
    pub(crate) fn open(path: &Path, how: &OpenOptions) -> Result<Self, Error> {
        let failed = |cause| Error::File { path: path.into(), operation: "open", cause };
        refresh_names(path);
        let file = how.open(path).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => failed(check_links(path).err().unwrap_or(cause)),
            _ => failed(cause),
        })?;
        let metadata = file.metadata().map_err(failed)?;
        if metadata.is_dir() {
            return Err(failed(io::ErrorKind::IsADirectory.into()));
        }
        let flags = rustix::fs::fcntl_getfl(&file).map_err(|errno| failed(errno.into()))?;
        if flags.contains(OFlags::APPEND) {
            return Err(Error::Appending { path: path.into() });
        }
        // Whoever has created the file may never sync it, so an older name is synced too.
        let syncs_name = metadata.is_file() && flags & OFlags::RWMODE != OFlags::RDONLY;
        let opened = Opened { file_system: FileSystem::of(&file), metadata };
        let (path, has_unsynced_writes, expects_sync) = (path.into(), false, false);
        Ok(Self { file, flags, path, opened, has_unsynced_writes, syncs_name, expects_sync })
    }

    pub(crate) fn is_readable(&self) -> bool {
        self.flags & OFlags::RWMODE != OFlags::WRONLY
    }

    pub(crate) fn is_writable(&self) -> bool {
        self.flags & OFlags::RWMODE != OFlags::RDONLY
    }

    fn may_be_stale(&self) -> bool {
        self.opened.file_system.may_be_stale() && self.opened.metadata.is_file()
    }

    /// On Linux, a link to the file that holds after a rename or a change of working directory.
    fn link(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.file.as_raw_fd()).into()
    }

    /// Opens the same file once more.
    fn reopen(&self, flags: c_int, writes: bool) -> io::Result<File> {
        let mut how = File::options();
        how.read(self.is_readable()).write(writes || !self.is_readable()).custom_flags(flags);
        match how.open(self.link()) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
            outcome => return outcome,
        }
        let file = how.open(&self.path)?;
        let (found, own) = (file.metadata()?, &self.opened.metadata);
        if (found.dev(), found.ino()) == (own.dev(), own.ino()) {
            return Ok(file);
        }
        Err(io::Error::other("its path leads to another file by now"))
    }

    /// Makes this host see what others have written. An NFS client asks its server whenever a file
    /// is opened. Unlike a lock, that needs no lock daemon, and keeps a cache that is still right.
    pub(crate) fn refresh(&self) -> io::Result<()> {
        match self.may_be_stale().then(|| self.reopen(0, false)) {
            // An unknown file system need not cache at all, nor let a deleted file be opened.
            Some(Err(cause)) if self.opened.file_system == FileSystem::Nfs => Err(cause),
            _ => Ok(()),
        }
    }

    /// Has every write go straight to the server. Without that or a lock, an NFS client writes back
    /// whole pages, over the bytes that other hosts have put there.
    fn write_through(&mut self) -> io::Result<()> {
        // An open file cannot be given this flag, and the old descriptor must have nothing to report.
        if self.may_be_stale() && self.is_writable() && !self.has_unsynced_writes {
            self.file = self.reopen(libc::O_DSYNC, true).map_err(|cause| {
                io::Error::other(format!(
                    "the file system has no locks, and the file cannot be opened for the \
                     synchronous writes that are safe without them: {cause}"
                ))
            })?;
        }
        Ok(())
    }

    /// Finds out whether the writes that have returned have all succeeded. A server's refusal may
    /// be reported only by a sync, or only by closing a descriptor.
    pub(crate) fn settle(&mut self) -> io::Result<()> {
        let may_yet_fail = std::mem::take(&mut self.has_unsynced_writes);
        if !may_yet_fail || self.opened.file_system == FileSystem::Local {
            return Ok(());
        }
        sync_if_possible(&self.file).and_then(|()| self.close_a_copy())
    }

    /// Gets the error that a close would give, and keeps the file open.
    #[allow(unsafe_code)]
    fn close_a_copy(&self) -> io::Result<()> {
        // To be out of descriptors is no failure of a write.
        let Ok(copy) = self.file.try_clone() else { return Ok(()) };
        // SAFETY: the descriptor is open, and nothing else owns it.
        let status = unsafe { libc::close(copy.into_raw_fd()) };
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }

    /// Has the disk work while the writers of the file take turns at its inode. A failure is left for
    /// the sync to report.
    #[allow(unsafe_code)]
    #[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
    fn start_write_back(&self, offset: u64, len: usize) {
        #[cfg(target_os = "linux")]
        // SAFETY: the descriptor is open, and the call touches no memory.
        unsafe {
            let flags = libc::SYNC_FILE_RANGE_WRITE;
            libc::sync_file_range(self.file.as_raw_fd(), offset as i64, len as i64, flags);
        }
    }

    /// Runs a lock command, and returns the kind of lock that it left in the record.
    #[allow(unsafe_code)]
    fn control(&self, command: c_int, kind: c_short, range: Range<u64>) -> io::Result<c_short> {
        let offset = |bytes: u64| bytes.try_into().map_err(|_| io::ErrorKind::FileTooLarge);
        // SAFETY: the record holds integers only.
        let mut record: libc::flock = unsafe { std::mem::zeroed() };
        record.l_type = kind;
        record.l_whence = libc::SEEK_SET as c_short;
        record.l_start = offset(range.start)?;
        record.l_len = offset(range.end - range.start)?;
        // SAFETY: the descriptor is open, and every lock command takes a pointer to one record.
        if unsafe { libc::fcntl(self.file.as_raw_fd(), command, &raw mut record) } == 0 {
            return Ok(record.l_type);
        }
        let cause = io::Error::last_os_error();
        match cause.raw_os_error() {
            // NFS without a lock daemon, Lustre without `flock`, and kernels without these locks.
            Some(libc::ENOLCK | libc::ENOSYS | libc::EOPNOTSUPP | libc::EINVAL) => {
                Err(io::Error::new(io::ErrorKind::Unsupported, cause))
            }
            _ => Err(cause),
        }
    }
}

impl Storage for Disk {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(rustix::io::pread(&self.file, buffer, offset)?)
    }

    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<usize> {
        self.has_unsynced_writes = true;
        let len = rustix::io::pwrite(&self.file, bytes, offset)?;
        if self.expects_sync && len >= LARGE_WRITE && self.opened.file_system == FileSystem::Local {
            self.start_write_back(offset, len);
        }
        Ok(len)
    }

    fn lock(&mut self, range: Range<u64>, kind: Lock) -> io::Result<()> {
        let kind = match kind {
            Lock::Shared => libc::F_RDLCK,
            Lock::Exclusive => libc::F_WRLCK,
        };
        match self.control(libc::F_OFD_SETLKW, kind as c_short, range) {
            Err(cause) if cause.kind() == io::ErrorKind::Unsupported => {
                self.write_through().and(Err(cause))
            }
            outcome => outcome.map(drop),
        }
    }

    fn unlock(&mut self, range: Range<u64>) -> io::Result<()> {
        self.control(libc::F_OFD_SETLK, libc::F_UNLCK as c_short, range).map(drop)
    }

    fn has_global_locks(&self) -> bool {
        self.opened.file_system == FileSystem::Local
    }

    fn is_locked(&mut self, range: Range<u64>) -> io::Result<bool> {
        let obstacle = self.control(libc::F_OFD_GETLK, libc::F_WRLCK as c_short, range)?;
        Ok(obstacle != libc::F_UNLCK as c_short)
    }

    fn size(&mut self) -> io::Result<u64> {
        self.refresh()?;
        Ok(self.file.metadata()?.len())
    }

    fn resize(&mut self, size: u64) -> io::Result<()> {
        self.file.set_len(size)
    }

    fn sync(&mut self) -> io::Result<()> {
        // Even if this fails, since the caller is then told.
        let has_written = std::mem::take(&mut self.has_unsynced_writes);
        self.file.sync_all()?;
        if has_written && self.opened.file_system != FileSystem::Local {
            self.close_a_copy()?;
        }
        if self.syncs_name {
            match fs::read_link(self.link()).or_else(|_| fs::canonicalize(&self.path)) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                path => sync_name(&self.file, &path?)?,
            }
            self.syncs_name = false;
        }
        Ok(())
    }
}
