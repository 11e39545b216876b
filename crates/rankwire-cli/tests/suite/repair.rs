//! `rankwire repair`.

use std::fs;

use crate::support::rankwire;

#[test]
fn an_unfinished_step_is_taken_back_once() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.h5");
    let outcome = rankwire("repair", &path, &[]);
    assert!(outcome.status == 2 && outcome.errors.contains("run.h5"), "{outcome:?}");

    // The file had 3 bytes, and the commit changes the second.
    let body = [&[3_u64, 1, 1, 1].map(u64::to_le_bytes).concat()[..], b"b", b"X"].concat();
    let journal =
        [&b"RWJOURNL\x01\0\0\0"[..], &crc32fast::hash(&body).to_le_bytes(), &body].concat();
    fs::write(&path, "aXcde").unwrap();
    fs::write(folder.path().join("run.h5.rankwire-journal"), journal).unwrap();
    for phrase in ["step was taken back", "no unfinished step"] {
        let outcome = rankwire("repair", &path, &[]);
        assert!(outcome.status == 0 && outcome.out.contains(phrase), "{outcome:?}");
        assert_eq!(fs::read(&path).unwrap(), b"abc");
    }
}
