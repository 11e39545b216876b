//! What the file systems of all members say about the file that each has opened.

use std::os::unix::fs::MetadataExt;

use rankwire_group::{Group, Op};
use rankwire_sieve::SievedFile;
use rankwire_sieve::hooks::FileSystem;

use crate::error::Error;

/// The same on every member.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Survey {
    /// Whether the file is on a local file system for all.
    pub(crate) local: bool,
    /// Whether all have it from a server, which gives a file the same inode on every host.
    pub(crate) served: bool,
    /// Whether all know the kind of their file system.
    pub(crate) known: bool,
    pub(crate) same_device: bool,
    pub(crate) same_inode: bool,
    /// Whether it has the same size and time of modification for all.
    pub(crate) same_version: bool,
    /// The largest size that a file system prefers for a transfer, or 0 for other storage.
    pub(crate) block_size: u64,
}

impl Survey {
    /// Collective.
    pub(crate) fn take(group: &Group, file: &mut SievedFile) -> Result<Self, Error> {
        let opened = file.opened();
        let system = opened.as_ref().map_or(FileSystem::Unknown, |opened| opened.file_system);
        let [device, inode, size, time, block_size] = opened.map_or([0; 5], |opened| {
            let data = opened.metadata;
            let time = (data.mtime() as u64) << 30 | data.mtime_nsec() as u64;
            [data.dev(), data.ino(), data.size(), time, data.blksize()]
        });
        // The minimum of !x is the complement of the maximum of x, so one reduction gives both.
        let mut least = [
            file.has_global_locks().into(),
            matches!(system, FileSystem::Nfs | FileSystem::Parallel).into(),
            (system != FileSystem::Unknown).into(),
            device,
            inode,
            size,
            time,
            block_size,
        ]
        .map(|number: u64| [number, !number]);
        group.all_reduce(least.as_flattened_mut(), Op::Min)?;
        let [local, served, known, device, inode, size, time, block_size] =
            least.map(|[least, complement]| (least, !complement));
        let same = |(least, most): (u64, u64)| least == most;
        Ok(Self {
            local: local.0 == 1,
            served: served.0 == 1,
            known: known.0 == 1,
            same_device: same(device),
            same_inode: same(inode),
            same_version: same(size) && same(time),
            block_size: block_size.1,
        })
    }
}
