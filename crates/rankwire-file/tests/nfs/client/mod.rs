//! A model of the Linux NFS client, below the C library's file calls. Each process is one host.
//!
//! The real file system plays the server, and the test's scratch folder is the mount. The model
//! takes the worst that a client may do: no cache ever expires by itself, and nothing is written
//! back before it has to be. [`names`] and [`pages`] have the rules.

#![allow(dead_code, reason = "the tests of each crate use a part of it")]

mod calls;
mod host;
mod names;
mod pages;

use std::os::unix::fs::MetadataExt;
use std::path::Path;

pub use self::host::{Locks, Mount};

/// Mounts the scratch folder on this host, or changes the options and keeps the caches.
pub fn mount(options: Mount) {
    host::start(&rankwire_test::scratch_dir(), options);
    host::with(|host| host.options = options);
}

/// Mounts the scratch folder unless it is mounted. It has no locks if the test's name says so.
pub fn mount_by_default() {
    let has_locks = !std::env::args().any(|word| word.starts_with("without_locks::"));
    let locks = if has_locks { Locks::Server } else { Locks::Missing };
    host::start(&rankwire_test::scratch_dir(), Mount { locks, ..Mount::default() });
}

/// Runs `work` on the server, past this host's caches.
pub fn on_server<T>(work: impl FnOnce() -> T) -> T {
    host::bypassing(work)
}

/// How often this host has synced the file or folder at `path`.
pub fn syncs_of(path: &Path) -> usize {
    let inode = on_server(|| path.metadata()).unwrap().ino();
    host::with(|host| host.synced.iter().filter(|&&synced| synced == inode).count())
}

/// The flags with which this host has opened the file or folder at `path`, each time.
pub fn opens_of(path: &Path) -> Vec<i32> {
    let inode = on_server(|| path.metadata()).unwrap().ino();
    host::with(|host| {
        host.opened.iter().filter(|open| open.0 == inode).map(|open| open.1).collect()
    })
}
