//! `rankwire verify`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{GENERATION, PROGRAM, copies, rankwire, rewrite_manifest};

fn files(path: &Path) -> Vec<PathBuf> {
    let inner = fs::read_dir(path.join(GENERATION)).unwrap().map(|entry| entry.unwrap().path());
    inner.chain([path.join("manifest.json")]).collect()
}

#[test]
fn a_whole_checkpoint_passes_without_a_bar_in_the_log() {
    let (_folder, path) = copies(&["run"]);
    let outcome = rankwire("verify", &path, &[]);
    assert!(outcome.status == 0 && outcome.out.contains("are whole"), "{outcome:?}");
    assert_eq!((outcome.out.lines().count(), &*outcome.errors), (1, ""));
}

#[test]
fn any_file_that_is_altered_or_cut_is_named_and_no_other() {
    let (_folder, path) = copies(&["run"]);
    for file in files(&path) {
        let whole = fs::read(&file).unwrap();
        let flipped = [0, whole.len() / 2, whole.len() - 1].map(|at| {
            let mut bytes = whole.clone();
            bytes[at] ^= 1;
            bytes
        });
        for bytes in flipped.into_iter().chain([whole[..whole.len() - 1].to_vec()]) {
            fs::write(&file, bytes).unwrap();
            let outcome = rankwire("verify", &path, &[]);
            let text = outcome.out + &outcome.errors;
            assert_eq!(outcome.status, 1, "{file:?}: {text}");
            assert!(text.contains(&format!("{} is damaged", file.display())), "{file:?}: {text}");
            assert_eq!(text.matches("is damaged: ").count(), 1, "{text}");
        }
        fs::write(&file, whole).unwrap();
    }
}

#[test]
fn every_damaged_file_of_a_history_is_named() {
    let (folder, _) = copies(&["step-1", "step-2", "step-3", "step-4"]);
    let lost = [
        format!("step-1/{GENERATION}/rho.npy"),
        format!("step-1/{GENERATION}/rho.npy.crc"),
        format!("step-3/{GENERATION}/tracks.index"),
        "step-4/manifest.json".to_owned(),
    ];
    lost.iter().for_each(|name| fs::remove_file(folder.path().join(name)).unwrap());
    let outcome = rankwire("verify", folder.path(), &[]);
    assert!(outcome.status == 1 && outcome.out.contains("4 files are damaged"), "{outcome:?}");
    assert!(
        lost.iter().all(|name| outcome.out.contains(&format!("{name} is missing"))),
        "{outcome:?}"
    );
}

#[test]
fn a_step_that_cannot_be_checked_is_not_called_damaged() {
    let (folder, step) = copies(&["step-1", "step-2"]);
    rewrite_manifest(&step, "\"version\": 1", "\"version\": 2");
    for command in ["verify", "ls"] {
        let outcome = rankwire(command, folder.path(), &[]);
        assert!(outcome.status == 2 && outcome.errors.contains("version 2"), "{outcome:?}");
        assert!(!outcome.out.contains("damaged") && !outcome.out.contains("whole"), "{outcome:?}");
    }
}

#[test]
fn a_terminal_gets_a_progress_bar() {
    let (_folder, path) = copies(&["run"]);
    let output = Command::new("script")
        .args(["--quiet", "--return", "--command", r#""$PROGRAM" verify "$FOLDER""#, "/dev/null"])
        .envs([("PROGRAM", Path::new(PROGRAM)), ("FOLDER", &path), ("TERM", "xterm".as_ref())])
        .output()
        .expect("util-linux's `script` gives the command a terminal");
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && text.contains(" left") && text.contains('█'), "{text}");
}
