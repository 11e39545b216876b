//! Shared files on real MPI.

mod model;

use std::path::PathBuf;

/// A path in the folder that all ranks of this test share.
fn scratch(name: &str) -> PathBuf {
    rankwire_test::scratch_dir().join(name)
}
