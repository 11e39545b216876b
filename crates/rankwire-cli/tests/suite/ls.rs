//! `rankwire ls`, and the paths that no command takes.

use std::fs;

use crate::support::{GENERATION, Outcome, copies, rankwire, rewrite_manifest};

fn rows(table: &str) -> Vec<Vec<&str>> {
    let cells =
        |line| str::split(line, "  ").map(str::trim).filter(|cell| !cell.is_empty()).collect();
    table.lines().map(cells).collect()
}

#[test]
fn entries_are_listed_with_their_kinds_sizes_and_types() {
    let (_folder, path) = copies(&["run"]);
    let size = |name: &str| fs::metadata(path.join(GENERATION).join(name)).unwrap().len();
    let outcome = rankwire("ls", &path, &[]);
    let (rho, tracks) = (size("rho.npy"), size("tracks.records") + size("tracks.index"));
    let rows = rows(&outcome.out);
    assert_eq!((outcome.status, rows.len()), (0, 5), "{outcome:?}");
    assert_eq!(rows[1], ["rho", "array", "[13, 17, 38]", &rho.to_string(), "f64"]);
    assert_eq!(rows[2], ["step", "value", "1", "8", "u64"]);
    assert_eq!(rows[3][..4], ["tracks", "records", "23", &tracks.to_string()]);
    assert!(rows[3][4].starts_with("{id:u64,label:str"), "{outcome:?}");
}

#[test]
fn a_name_stays_text_on_its_own_line() {
    let (_folder, path) = copies(&["run"]);
    rewrite_manifest(&path, "\"rho\":", r#""ρ\t\n\u001b[2J":"#);
    let outcome = rankwire("ls", &path, &[]);
    assert_eq!(rows(&outcome.out)[4][..2], [r"ρ\t\n\u{1b}[2J", "array"], "{outcome:?}");
}

#[test]
fn a_history_is_listed_by_its_steps_with_or_without_its_mark() {
    let (folder, _) = copies(&["step-100", "step-20", "step-3"]);
    fs::write(folder.path().join("step-20/manifest.json"), "{").unwrap();
    for _ in 0..2 {
        let outcome = rankwire("ls", folder.path(), &[]);
        let rows = rows(&outcome.out);
        let starts: Vec<&[&str]> = rows.iter().map(|row| &row[..2]).collect();
        assert_eq!(starts, [["STEP", "ENTRIES"], ["3", "4"], ["20", "?"], ["100", "4"]]);
        assert!(
            outcome.status == 1 && rows[2][3].contains("manifest.json is damaged"),
            "{outcome:?}"
        );
        let mark = r#"{"format": "rankwire-history", "version": 1, "steps": [1, 3, 20]}"#;
        fs::write(folder.path().join("manifest.json"), mark).unwrap();
    }
}

#[test]
fn a_history_that_has_lost_its_newest_step_is_damaged() {
    let (folder, _) = copies(&["step-3"]);
    let mark = r#"{"format": "rankwire-history", "version": 1, "steps": [3, 20]}"#;
    fs::write(folder.path().join("manifest.json"), mark).unwrap();
    for command in ["ls", "verify"] {
        let Outcome { status, out, errors } = rankwire(command, folder.path(), &[]);
        assert!(status == 1 && (out + &errors).contains("step-20 is missing"), "{errors}");
    }
}

#[test]
fn a_path_that_is_no_checkpoint_is_an_error_that_says_what_it_is() {
    let (folder, path) = copies(&["run"]);
    for (path, phrase) in [
        (folder.path().join("rum"), "there is no folder"),
        (folder.path().to_owned(), "there is no checkpoint in"),
        (path.join("manifest.json"), "is a file"),
        (path.join(GENERATION), "the folder above it"),
    ] {
        for command in ["ls", "verify"] {
            let outcome = rankwire(command, &path, &[]);
            assert!(outcome.status == 2 && outcome.errors.contains(phrase), "{outcome:?}");
        }
    }
}
