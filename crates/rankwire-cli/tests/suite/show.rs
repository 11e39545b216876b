//! `rankwire show`, on the stored checkpoint and on others that are put in its place.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{BufRead, BufReader};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use rankwire_codec::hooks::{append_record, description};
use rankwire_codec::{Encode, Encoder, Error, Limits, Products, Schema, Serde};
use rankwire_store::checksum::BLOCK;
use rankwire_store::manifest::{Entry, Manifest, Stored};
use rankwire_store::names::Generation;
use serde::Serialize;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{GENERATION, Outcome, PROGRAM, copies, rankwire};

/// A checkpoint whose only entry, `list`, has these `records` of the type `text`.
fn checkpoint(text: &str, records: &[Vec<u8>]) -> (TempDir, PathBuf) {
    let (folder, path) = copies(&["run"]);
    let store = |file: &str, bytes: Vec<u8>| {
        let blocks = bytes.chunks(BLOCK as usize);
        let sums: Vec<u8> = blocks.flat_map(|it| crc32fast::hash(it).to_le_bytes()).collect();
        fs::write(path.join(GENERATION).join(file), &bytes).unwrap();
        fs::write(path.join(GENERATION).join(format!("{file}.crc")), &sums).unwrap();
        Stored { file: file.into(), size: bytes.len() as u64, checksum: crc32fast::hash(&sums) }
    };
    let mut ends = vec![0_u64];
    records.iter().for_each(|record| ends.push(ends[ends.len() - 1] + record.len() as u64));
    let data = store("list.records", records.concat());
    let index = store("list.index", ends.into_iter().flat_map(u64::to_le_bytes).collect());
    let mut manifest = Manifest::new(Generation::parse(GENERATION));
    let entry = Entry::Records { r#type: text.into(), count: records.len(), data, index };
    manifest.entries.insert("list".into(), entry);
    fs::write(path.join("manifest.json"), manifest.to_bytes()).unwrap();
    (folder, path)
}

fn record<T: Encode>(value: &T) -> Vec<u8> {
    let mut bytes = Vec::new();
    append_record(value, &mut bytes, Limits::new()).unwrap();
    bytes
}

/// Shows `value` as the only record of a list, checks the line, and returns the notes.
#[track_caller]
fn shows<T: Encode>(value: T, line: &str) -> String {
    let (_folder, path) = checkpoint(&description::<T>(), &[record(&value)]);
    let Outcome { status, out, errors } = rankwire("show", &path, &["list"]);
    assert_eq!((status, out.as_str()), (0, &*format!("{line}\n")), "{errors}");
    serde_json::from_str::<Value>(line).unwrap();
    errors
}

fn lines(path: &Path, name: &str) -> Vec<Value> {
    let Outcome { status, out, errors } = rankwire("show", path, &[name]);
    assert_eq!((status, errors.as_str()), (0, ""));
    out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn each_kind_of_entry_of_the_stored_checkpoint_is_shown() {
    let (_folder, path) = copies(&["run"]);
    assert_eq!(lines(&path, "step"), [json!(7)]);
    assert_eq!(lines(&path, "units/SI"), [json!({"length": 0.5, "time": 1e-9})]);
    let file = path.join(GENERATION).join("rho.npy");
    assert_eq!(
        lines(&path, "rho"),
        [json!({"element": "f64", "shape": [13, 17, 38], "file": file})]
    );
    let track = |id: usize| {
        let hits: Vec<f64> = (0..id % 7).map(|hit| hit as f64 / 2.0).collect();
        let (label, parent) = ("μ".repeat(id % 4), (id % 3 == 1).then_some(id / 3));
        json!({"id": id + 7, "label": label, "hits": hits, "parent": parent})
    };
    assert_eq!(lines(&path, "tracks"), Vec::from_iter((0..23).map(track)));
}

#[test]
fn a_history_shows_its_newest_step() {
    let (folder, _) = copies(&["step-9", "step-10"]);
    fs::remove_file(folder.path().join("step-9").join(GENERATION).join("step.value")).unwrap();
    let Outcome { status, out, errors } = rankwire("show", folder.path(), &["step"]);
    assert_eq!((status, out.as_str()), (0, "7\n"), "{errors}");
    assert!(errors.contains("step 10"), "{errors}");
}

#[test]
fn numbers_and_text_are_valid_json_whatever_they_hold() {
    shows(
        ([f64::NAN, f64::INFINITY, -0.0], [f32::NEG_INFINITY, 0.1]),
        r#"[["NaN","Infinity",-0.0],["-Infinity",0.1]]"#,
    );
    shows((u128::MAX, i128::MIN, -1_i8), &format!("[{},{},-1]", u128::MAX, i128::MIN));
    shows(("\"\\\n\0\u{1b}😀", '"', true), r#"["\"\\\n\u0000\u001b😀","\"",true]"#);
    shows(num_complex::Complex32::new(0.5, f32::NAN), r#"{"re":0.5,"im":"NaN"}"#);
    shows(num_complex::Complex64::new(0.5, -2.0), r#"{"re":0.5,"im":-2.0}"#);
}

#[test]
fn collections_options_and_standard_types_have_their_documented_forms() {
    shows(BTreeMap::from([("a", 1_u8), ("b\"", 2)]), r#"{"a":1,"b\"":2}"#);
    shows(
        [BTreeMap::from([((1_u8, 'a'), 2_u8), ((3, 'b'), 4)]), BTreeMap::new()],
        r#"[[[[1,"a"],2],[[3,"b"],4]],[]]"#,
    );
    shows((BTreeSet::from([1_u8, 2]), vec![(); 2], Vec::<u8>::new()), "[[1,2],[{},{}],[]]");
    shows([None, Some(None), Some(Some(1_u8))], r#"[null,{"Some":null},{"Some":1}]"#);
    shows(
        (1_u8..2, 3_u8..=4, NonZero::<u8>::MAX),
        r#"[{"start":1,"end":2},{"start":3,"end":4},255]"#,
    );
    shows(Duration::from_millis(1500), r#"{"secs":1,"nanos":500000000}"#);
    shows(ndarray::arr2(&[[1_u8, 2, 3], [4, 5, 6]]), r#"{"shape":[2,3],"data":[1,2,3,4,5,6]}"#);
}

#[test]
fn derived_types_and_serde_parts_look_as_serde_json_would_write_them() {
    #[derive(Clone, Encode, Serialize)]
    enum Tree {
        Empty,
        Leaf(Option<i64>),
        Pair(String, Vec<f32>),
        Fork { left: Box<Tree>, named: BTreeMap<String, Tree> },
    }
    let named = [("a".into(), Tree::Leaf(Some(-3))), ("b".into(), Tree::Leaf(None))].into();
    let fork = Tree::Fork { left: Box::new(Tree::Pair("μ".into(), vec![])), named };
    let trees = vec![Tree::Empty, Tree::Fork { left: Box::new(fork), named: BTreeMap::new() }];
    let line = serde_json::to_string(&(&trees, 1)).unwrap();
    assert_eq!(shows((trees.clone(), 1_u8), &line), "");
    assert_eq!(shows((Serde(trees), 1_u8), &line), "");
    shows(
        Serde((
            BTreeMap::from([(1, BTreeMap::from([("a", f64::NAN)]))]),
            Some(None::<u8>),
            u128::MAX,
        )),
        &format!(r#"[[[1,{{"a":"NaN"}}]],{{"Some":null}},{}]"#, u128::MAX),
    );
}

struct Packed;

impl Encode for Packed {
    fn describe() -> Schema {
        Schema::custom("packed", [])
    }

    fn encode(&self, encoder: &mut Encoder<'_>) -> Result<(), Error> {
        encoder.copy(&[0xff_u8; 3])
    }
}

#[test]
fn a_part_that_cannot_be_decoded_is_named_and_the_others_are_shown() {
    #[derive(Encode)]
    struct Cell<T, After> {
        id: u8,
        state: T,
        after: After,
    }
    #[derive(Products)]
    struct Event {
        hits: Vec<f32>,
    }
    let packed = r#"{"$undecoded":"@6:packed()"}"#;
    let notes = shows(
        Cell { id: 1, state: Some(Packed), after: [2_u16, 3] },
        &format!(r#"{{"id":1,"state":{packed},"after":[2,3]}}"#),
    );
    assert!(notes.contains("`state.Some.0` in \"list\"") && notes.contains("@6:packed"), "{notes}");
    let rest = |what: &str| format!(r#""$undecoded":"{what}, after a custom encoding""#);
    shows(
        Cell { id: 1, state: vec![Packed, Packed, Packed], after: "text" },
        &format!(
            r#"{{"id":1,"state":[{packed},{{{}}}],"after":{{{}}}}}"#,
            rest("2 more"),
            rest("str")
        ),
    );
    shows(
        BTreeMap::from([("a", Packed), ("b", Packed)]),
        &format!(r#"{{"a":{packed},{}}}"#, rest("1 more")),
    );
    shows(([None, Some(Packed)], 7_u8), &format!("[[null,{packed}],7]"));
    shows((Event { hits: vec![0.5] }, "text"), r#"[{"$undecoded":"event"},"text"]"#);
}

#[test]
fn damage_and_mistakes_are_named_and_leave_no_half_line() {
    let fails = |path: &Path, name: &str, due: (i32, &str), phrase: &str| {
        let Outcome { status, out, errors } = rankwire("show", path, &[name]);
        assert_eq!((status, out.as_str()), due, "{errors}");
        assert!(errors.contains(phrase), "{errors}");
    };
    let (_folder, path) = copies(&["run"]);
    fails(&path, "trucks", (2, ""), "\"tracks\"");
    fs::write(path.join(GENERATION).join("step.value"), [8; 8]).unwrap();
    fails(&path, "step", (1, ""), "step.value is damaged");

    let (_folder, path) = checkpoint("[bool]", &[vec![2, 1], vec![4, 1, 2]]);
    fails(&path, "list", (2, "[true]\n"), "cannot decode record 1 of \"list\"");
    let serde = |bytes: &[u8]| [&bytes.len().to_le_bytes(), bytes].concat();
    for (text, bytes, phrase) in [
        ("{a:", vec![], "description of the type is invalid"),
        ("[{};99999999999]", vec![], "take no bytes"),
        ("serde", serde(&[0xdd, 0xff, 0xff, 0xff, 0xff]), "bytes are needed"),
        ("serde", serde(&[0xd6, 0, 0xff, 0xff, 0xff, 0xff]), "more than 128 options"),
        ("serde", serde(&[0, 0]), "1 bytes follow"),
    ] {
        let (_folder, path) = checkpoint(text, &[bytes]);
        fails(&path, "list", (2, ""), phrase);
    }
}

#[test]
fn a_line_may_be_longer_than_what_is_held_back() {
    let numbers = Vec::from_iter(0..200_000_u32);
    shows(&numbers, &serde_json::to_string(&numbers).unwrap());
}

#[test]
fn a_closed_pipe_ends_it_quietly_before_the_rest_is_read() {
    let (_folder, path) = checkpoint("[u8]", &vec![record(&vec![7_u8; 1000]); 3000]);
    let file = path.join(GENERATION).join("list.records");
    let mut bytes = fs::read(&file).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(file, bytes).unwrap();

    let mut command = Command::new(PROGRAM);
    command.arg("show").arg(&path).arg("list").stdout(Stdio::piped()).stderr(Stdio::piped());
    let (mut child, mut line) = (command.spawn().unwrap(), String::new());
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(line.starts_with("[7,7,"));
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &[][..]));
}
