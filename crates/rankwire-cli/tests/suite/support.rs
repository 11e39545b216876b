//! Running the command, and the checkpoints that it is run on.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_rankwire");
pub const GENERATION: &str = "generation-1-c3e6ae755913187e";

/// How a run has ended.
#[derive(Debug)]
pub struct Outcome {
    pub status: i32,
    pub out: String,
    pub errors: String,
}

pub fn rankwire(command: &str, path: &Path, more: &[&str]) -> Outcome {
    let arguments = [OsStr::new(command), path.as_os_str()];
    let output = Command::new(PROGRAM).args(arguments).args(more).output().unwrap();
    let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap();
    let status = output.status.code().unwrap();
    Outcome { status, out: text(output.stdout), errors: text(output.stderr) }
}

/// A copy of the stored checkpoint under each of these names.
pub fn copies(names: &[&str]) -> (TempDir, PathBuf) {
    let stored = "../rankwire-checkpoint/tests/stored/version-1";
    let folder = TempDir::new().unwrap();
    for name in names {
        copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join(stored), &folder.path().join(name));
    }
    let first = folder.path().join(names[0]);
    (folder, first)
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy(&entry.path(), &to.join(entry.file_name())),
            false => drop(fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
        }
    }
}

/// Replaces text in the manifest of the checkpoint at `path`, and keeps its checksum right.
pub fn rewrite_manifest(path: &Path, old: &str, new: &str) {
    let text = fs::read_to_string(path.join("manifest.json")).unwrap();
    let members = text.rsplit_once(",\n  \"checksum\"").unwrap().0.replace(old, new);
    fs::write(path.join("manifest.json"), rankwire_store::manifest::seal(members.into())).unwrap();
}
