//! Shared files on a model of NFS, with each rank as a host: the ordinary tests, and those of what
//! only a network file system does.
//!
//! This has a binary to itself, in which the model takes the place of the C library's file calls.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

mod caches;
mod client;
mod faithfulness;
mod identity;
mod kinds;
mod late_errors;

#[path = "../suite/arrays.rs"]
mod arrays;
#[path = "../suite/collective.rs"]
mod collective;
#[path = "../suite/copies.rs"]
mod copies;
#[path = "../suite/lifecycle.rs"]
mod lifecycle;
#[path = "../suite/model.rs"]
mod model;
#[path = "../suite/npy/mod.rs"]
mod npy;
#[path = "../suite/stalls.rs"]
mod stalls;
#[path = "../suite/support.rs"]
mod support;
#[allow(clippy::duplicate_mod, reason = "the same tests, on a mount without locks")]
#[path = "../suite/model.rs"]
mod without_locks;

use std::path::PathBuf;

use support::{on_root, refused};

/// A path on the mount that all hosts of this test share.
fn scratch(name: &str) -> PathBuf {
    client::mount_by_default();
    rankwire_test::scratch_dir().join(name)
}
