//! Checkpoints on a model of NFS, with each rank as a host: the ordinary tests, and those of what
//! only a network file system does.
//!
//! This has a binary to itself, in which the model takes the place of the C library's file calls.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

#[path = "../../../rankwire-file/tests/nfs/client/mod.rs"]
mod client;
mod hosts;

#[path = "../suite/background.rs"]
mod background;
#[path = "../suite/damage.rs"]
mod damage;
#[path = "../suite/folder.rs"]
mod folder;
#[path = "../suite/history.rs"]
mod history;
#[path = "../suite/mistakes.rs"]
mod mistakes;
#[path = "../suite/restart.rs"]
mod restart;
#[path = "../suite/sample.rs"]
mod sample;
#[path = "../suite/support.rs"]
mod support;
#[allow(clippy::duplicate_mod, reason = "the same tests, on a mount without locks")]
#[path = "../suite/restart.rs"]
mod without_locks;

use std::path::PathBuf;

use support::{current, listing, manifest, on_root, refused};

/// A path on the mount that all hosts of this test share.
fn scratch(name: &str) -> PathBuf {
    client::mount_by_default();
    rankwire_test::scratch_dir().join(name)
}
