//! Checkpoints on real MPI.

mod background;
mod damage;
mod folder;
mod history;
#[cfg(target_os = "linux")]
mod kill;
mod mistakes;
mod restart;
mod sample;
mod support;
mod types;

use std::path::PathBuf;

use support::{current, listing, manifest, on_root, refused};

/// A path in the folder that all ranks of this test share.
fn scratch(name: &str) -> PathBuf {
    rankwire_test::scratch_dir().join(name)
}
