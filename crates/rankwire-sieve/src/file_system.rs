//! What kind of file system a file is on.

use std::fs::File;
use std::path::Path;

use rustix::fs::StatFs;

/// What a file system promises to the hosts that mount it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileSystem {
    /// A single host mounts it.
    Local,
    /// It keeps the caches of all hosts coherent.
    Parallel,
    /// Each host caches names and data on its own.
    Nfs,
    /// Any other. It may cache as NFS does, and number its files differently on each host.
    Unknown,
}

impl FileSystem {
    pub(crate) fn of(file: &File) -> Self {
        rustix::fs::fstatfs(file).map_or(Self::Unknown, |system| Self::classify(&system))
    }

    /// That of the file or folder at `path`, if there is one.
    pub(crate) fn at(path: &Path) -> Option<Self> {
        rustix::fs::statfs(path).ok().map(|system| Self::classify(&system))
    }

    /// Whether a host may go on seeing what another has changed since.
    pub(crate) fn may_be_stale(self) -> bool {
        matches!(self, Self::Nfs | Self::Unknown)
    }

    #[cfg(target_os = "linux")]
    fn classify(system: &StatFs) -> Self {
        const LOCAL: [u32; 13] = [
            0x0000_EF53, // ext2, ext3 and ext4
            0x5846_5342, // XFS
            0x9123_683E, // Btrfs
            0x2FC1_2FC1, // ZFS
            0xF2F5_2010, // F2FS
            0xCA45_1A4E, // bcachefs
            0x0000_4D44, // FAT
            0x2011_BAB0, // exFAT
            0x7371_7368, // SquashFS
            0xE0F5_E1E2, // EROFS
            0x0102_1994, // tmpfs
            0x8584_58F6, // ramfs
            0x794C_7630, // OverlayFS, whose writable layer cannot be remote
        ];
        const LUSTRE: u32 = 0x0BD0_0BD0;
        const GPFS: u32 = 0x4750_4653;
        const NFS: u32 = 0x6969;
        match system.f_type as u32 {
            magic if LOCAL.contains(&magic) => Self::Local,
            LUSTRE | GPFS => Self::Parallel,
            NFS => Self::Nfs,
            _ => Self::Unknown,
        }
    }

    #[cfg(target_os = "macos")]
    fn classify(system: &StatFs) -> Self {
        if system.f_flags & libc::MNT_LOCAL as u32 != 0 { Self::Local } else { Self::Unknown }
    }
}
