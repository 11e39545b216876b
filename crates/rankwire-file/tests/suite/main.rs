//! Shared files on real MPI.

mod arrays;
mod collective;
mod copies;
mod faults;
mod lifecycle;
mod model;
mod npy;
mod options;
mod stalls;
mod support;

use std::path::PathBuf;

use support::{on_root, refused};

/// A path in the folder that all ranks of this test share.
fn scratch(name: &str) -> PathBuf {
    rankwire_test::scratch_dir().join(name)
}
