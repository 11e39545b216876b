//! Repairs of journals that are built here from the description of the format.

use std::fs;
use std::path::{Path, PathBuf};

use rankwire_journal::{Error, JournaledFile, repair};
use tempfile::TempDir;

const BEFORE: &[u8] = b"the old contents";
/// A commit that turns "old" into "new" and appends a word, killed within its first write.
const TORN: &[u8] = b"the ned contents grow";

fn version_1() -> Vec<u8> {
    let body = [&[16_u64, 1, 4, 3].map(u64::to_le_bytes).concat()[..], b"old", b"new"].concat();
    [&b"RWJOURNL\x01\0\0\0"[..], &crc32fast::hash(&body).to_le_bytes(), &body].concat()
}

fn killed(contents: &[u8], journal: &[u8]) -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("run.h5");
    fs::write(&path, contents).unwrap();
    fs::write(folder.path().join("run.h5.rankwire-journal"), journal).unwrap();
    (folder, path)
}

fn files_beside(path: &Path) -> usize {
    fs::read_dir(path.parent().unwrap()).unwrap().count() - 1
}

#[test]
fn an_interrupted_commit_is_taken_back_once() {
    let (_folder, path) = killed(TORN, &version_1());
    assert!(repair(&path).unwrap());
    assert_eq!((&fs::read(&path).unwrap()[..], files_beside(&path)), (BEFORE, 0));
    assert!(!repair(&path).unwrap());
}

#[test]
fn a_link_to_the_file_leads_to_its_journal() {
    let (folder, path) = killed(TORN, &version_1());
    std::os::unix::fs::symlink(&path, folder.path().join("latest")).unwrap();
    assert!(repair(folder.path().join("latest")).unwrap());
}

#[test]
fn a_journal_that_is_not_whole_is_only_removed() {
    let whole = version_1();
    for len in 0..whole.len() {
        let (_folder, path) = killed(TORN, &whole[..len]);
        assert!(!repair(&path).unwrap(), "{len} bytes");
        assert_eq!((&fs::read(&path).unwrap()[..], files_beside(&path)), (TORN, 0));
    }
}

#[test]
fn a_journal_of_another_file_or_a_later_release_changes_nothing() {
    let mut later = version_1();
    later[8] = 2;
    for (contents, journal, phrase) in [
        (&b"some other file, longer"[..], version_1(), "replaced"),
        (b"the old", version_1(), "replaced"),
        (TORN, later, "version 2"),
    ] {
        let (_folder, path) = killed(contents, &journal);
        let error = repair(&path).unwrap_err();
        assert!(matches!(error, Error::Unusable { .. }) && error.to_string().contains(phrase));
        assert_eq!((&fs::read(&path).unwrap()[..], files_beside(&path)), (contents, 1));
        assert_eq!(JournaledFile::replace(&path).unwrap().size(), 0);
        assert_eq!(files_beside(&path), 0);
    }
}

#[test]
fn a_reader_sees_the_repaired_file_without_changing_it() {
    let (_folder, path) = killed(TORN, &version_1());
    let (mut file, mut found) = (JournaledFile::open(&path).unwrap(), [0; BEFORE.len()]);
    file.read_at(0, &mut found).unwrap();
    assert_eq!((&found[..], file.size()), (BEFORE, 16));
    assert_eq!((&fs::read(&path).unwrap()[..], files_beside(&path)), (TORN, 1));
}

#[test]
fn a_running_writer_keeps_out_repairs_and_other_writers() {
    let (_folder, path) = killed(BEFORE, &[]);
    let writer = JournaledFile::update(&path).unwrap();
    assert!(matches!(repair(&path), Err(Error::Busy { .. })));
    assert!(matches!(JournaledFile::replace(&path), Err(Error::Busy { .. })));
    drop(writer);
    assert_eq!((&fs::read(&path).unwrap()[..], files_beside(&path)), (BEFORE, 0));
}

#[test]
fn a_commit_spares_released_bytes_and_a_discard_takes_back_all() {
    let (_folder, path) = killed(BEFORE, &[]);
    let mut file = JournaledFile::update(&path).unwrap();
    file.write_at(0, b"THE").unwrap();
    file.write_at(16, &[7; 1 << 16]).unwrap();
    file.discard().unwrap();
    assert_eq!(fs::read(&path).unwrap(), BEFORE);

    file.write_at(4, b"new things, and more").unwrap();
    file.release(20..24).unwrap();
    fs::write(&path, b"the old contents    DATA").unwrap();
    file.commit(true).unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"the new things, and DATA");
}

#[test]
fn a_missing_file_is_an_error_that_threads_can_share() {
    fn shared(error: Error) -> Box<dyn std::error::Error + Send + Sync> {
        assert_eq!(error.io_kind(), Some(std::io::ErrorKind::NotFound));
        error.into()
    }
    let folder = TempDir::new().unwrap();
    assert!(
        shared(repair(folder.path().join("run.h5")).unwrap_err()).to_string().contains("run.h5")
    );
}
