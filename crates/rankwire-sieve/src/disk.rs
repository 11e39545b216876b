//! Files of the operating system, with open-file-description locks.
//!
//! Unlike classic record locks, these exclude other threads of the same process, and survive the
//! closing of other descriptors. They conflict with the classic locks that MPI-IO takes.

use std::ffi::{c_int, c_short};
use std::fs::{File, OpenOptions};
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::path::Path;

use rustix::fs::OFlags;

use crate::error::Error;
use crate::storage::{Lock, Storage};

/// An open file description that nobody else has, so that its locks exclude everybody else.
pub(crate) struct Disk {
    file: File,
    flags: OFlags,
}

impl Disk {
    pub(crate) fn open(path: &Path, how: &OpenOptions) -> Result<Self, Error> {
        let failed = |cause| Error::File { path: path.into(), operation: "open", cause };
        let file = how.open(path).map_err(failed)?;
        if file.metadata().map_err(failed)?.is_dir() {
            return Err(failed(io::ErrorKind::IsADirectory.into()));
        }
        let flags = rustix::fs::fcntl_getfl(&file).map_err(|errno| failed(errno.into()))?;
        if flags.contains(OFlags::APPEND) {
            return Err(Error::Appending { path: path.into() });
        }
        Ok(Self { file, flags })
    }

    pub(crate) fn is_readable(&self) -> bool {
        self.flags & OFlags::RWMODE != OFlags::WRONLY
    }

    pub(crate) fn is_writable(&self) -> bool {
        self.flags & OFlags::RWMODE != OFlags::RDONLY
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
        Ok(rustix::io::pwrite(&self.file, bytes, offset)?)
    }

    fn lock(&mut self, range: Range<u64>, kind: Lock) -> io::Result<()> {
        let kind = match kind {
            Lock::Shared => libc::F_RDLCK,
            Lock::Exclusive => libc::F_WRLCK,
        };
        self.control(libc::F_OFD_SETLKW, kind as c_short, range).map(drop)
    }

    fn unlock(&mut self, range: Range<u64>) -> io::Result<()> {
        self.control(libc::F_OFD_SETLK, libc::F_UNLCK as c_short, range).map(drop)
    }

    fn has_global_locks(&self) -> bool {
        is_local(&self.file)
    }

    fn is_locked(&mut self, range: Range<u64>) -> io::Result<bool> {
        let obstacle = self.control(libc::F_OFD_GETLK, libc::F_WRLCK as c_short, range)?;
        Ok(obstacle != libc::F_UNLCK as c_short)
    }

    fn size(&mut self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    fn resize(&mut self, size: u64) -> io::Result<()> {
        self.file.set_len(size)
    }

    fn sync(&mut self) -> io::Result<()> {
        self.file.sync_all()
    }
}

/// Whether the file system is one that a single host mounts. An unknown one is not.
#[cfg(target_os = "linux")]
fn is_local(file: &File) -> bool {
    const LOCAL: [u32; 9] = [
        0x0000_EF53, // ext2, ext3 and ext4
        0x5846_5342, // XFS
        0x9123_683E, // Btrfs
        0x2FC1_2FC1, // ZFS
        0xF2F5_2010, // F2FS
        0xCA45_1A4E, // bcachefs
        0x0102_1994, // tmpfs
        0x8584_58F6, // ramfs
        0x794C_7630, // OverlayFS, whose writable layer cannot be remote
    ];
    rustix::fs::fstatfs(file).is_ok_and(|system| LOCAL.contains(&(system.f_type as u32)))
}

#[cfg(target_os = "macos")]
fn is_local(file: &File) -> bool {
    rustix::fs::fstatfs(file).is_ok_and(|system| system.f_flags & libc::MNT_LOCAL as u32 != 0)
}
