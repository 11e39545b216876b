//! Syncing the name of a file never gets in the way of syncing its contents.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use rankwire_sieve::SievedFile;

#[test]
fn a_file_whose_folder_is_gone_can_be_synced() {
    let folder = tempfile::tempdir().unwrap();
    let mut file = SievedFile::create(folder.path().join("file")).unwrap();
    folder.close().unwrap();
    file.sync().unwrap();
}

#[test]
#[cfg(target_os = "linux")]
fn so_can_one_in_a_folder_that_may_not_be_read() {
    let folder = tempfile::tempdir().unwrap();
    let mut file = SievedFile::create(folder.path().join("file")).unwrap();
    fs::set_permissions(&folder, Permissions::from_mode(0o333)).unwrap();
    // Permissions do not stop root, so its thread acts as nobody. For other users this does nothing.
    // SAFETY: the call touches no memory.
    let act_as = |user: libc::uid_t| unsafe { libc::setfsuid(user) } as libc::uid_t;
    let before = act_as(65_534);
    let outcome = file.sync();
    act_as(before);
    fs::set_permissions(&folder, Permissions::from_mode(0o700)).unwrap();
    outcome.unwrap();
}
