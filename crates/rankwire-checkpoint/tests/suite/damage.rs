//! Damage is an error on every rank that names the file.

use std::fs;

use anyhow::Result;
use rankwire_checkpoint::ErrorKind::{Damaged, UnknownVersion};
use rankwire_checkpoint::group::Group;
use rankwire_checkpoint::{Checkpoint, CheckpointWriter, Error};
use rankwire_store::index::parse_index;
use rankwire_store::manifest::{Manifest, seal};
use rankwire_test::mpi_test;

use crate::{current, listing, on_root, refused, sample, scratch};

const STORED: &str = include_str!("../stored/version-1/manifest.json");

fn flipped(bytes: &[u8], at: usize) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes[at] ^= 1;
    bytes
}

#[mpi_test(ranks = [1, 3])]
fn a_truncated_missing_or_altered_file_is_named(world: &Group) -> Result<()> {
    let path = scratch("run");
    sample::save(world, &path, 1)?;
    let check = || sample::check(world, &path).map_err(|error| error.downcast::<Error>().unwrap());
    let data = ["rho.npy", "tracks.records", "tracks.index", "step.value"];
    for name in data.into_iter().flat_map(|name| [name.to_owned(), format!("{name}.crc")]) {
        let file = current(&path)?.join(&name);
        let whole = fs::read(&file)?;
        let last = whole.len() - 1;
        let altered = [0, last / 2, last].map(|at| flipped(&whole, at));
        let resized = [whole[..last].to_vec(), [&whole[..], &[0]].concat()];
        for bytes in altered.into_iter().chain(resized).map(Some).chain([None]) {
            on_root(world, || match &bytes {
                Some(bytes) => Ok(fs::write(&file, bytes)?),
                None => Ok(fs::remove_file(&file)?),
            })?;
            let named =
                format!("/{name} is {}", if bytes.is_some() { "damaged" } else { "missing" });
            refused(world, check(), Damaged, &[&named]);
            refused(world, Checkpoint::open(world, &path)?.verify(), Damaged, &[&named]);
        }
        // The other entries can be saved from the wreck.
        Checkpoint::open(world, &path)?
            .read_value::<std::collections::BTreeMap<String, f64>>("units/SI")?;
        on_root(world, || Ok(fs::write(&file, &whole)?))?;
    }
    assert_eq!(check()?, 1);

    sample::save(world, &scratch("other"), 2)?;
    on_root(world, || {
        for name in ["rho.npy", "rho.npy.crc"] {
            fs::copy(current(&scratch("other"))?.join(name), current(&path)?.join(name))?;
        }
        Ok(())
    })?;
    refused(world, check(), Damaged, &["rho.npy.crc is damaged", "in the manifest"]);
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_manifest_that_is_not_understood_stops_reads_and_saves(world: &Group) -> Result<()> {
    let (path, file) = (scratch("run"), scratch("run/manifest.json"));
    sample::save(world, &path, 1)?;
    let (home, whole) = (current(&path)?, fs::read_to_string(&file)?);
    let before = (listing(&path)?, listing(&home)?);
    let cases = [
        (None, Damaged, "is missing, but the folder holds saved data"),
        (Some(String::new()), Damaged, "EOF"),
        (Some(whole[..whole.len() / 2].into()), Damaged, "EOF"),
        (Some(whole.replace("\"rho\"", "\"rhu\"")), Damaged, "checksum does not match"),
        (Some(whole.replace('\n', "\r\n")), Damaged, "line ends"),
        (Some(r#"{"name": "a web app"}"#.into()), Damaged, "no manifest of rankwire"),
        (
            Some(r#"{"format": "rankwire-checkpoint", "version": 2}"#.into()),
            UnknownVersion,
            "version 2",
        ),
    ];
    for (text, kind, phrase) in cases {
        on_root(world, || match &text {
            Some(text) => Ok(fs::write(&file, text)?),
            None => Ok(fs::remove_file(&file)?),
        })?;
        let phrases = ["run/manifest.json", phrase];
        refused(world, Checkpoint::open_if_exists(world, &path), kind, &phrases);
        refused(world, CheckpointWriter::create(world, &path), kind, &phrases);
        on_root(world, || {
            assert_eq!(fs::read_to_string(&file).ok(), text);
            Ok(())
        })?;
    }

    // An old manifest from a backup must not make the newer generation a leftover.
    on_root(world, || Ok(fs::write(&file, STORED)?))?;
    refused(world, CheckpointWriter::create(world, &path), Damaged, &["which is missing", "copy"]);

    on_root(world, || Ok(fs::copy(home.join("manifest.json"), &file).map(drop)?))?;
    assert_eq!((listing(&path)?, listing(&home)?), before);
    assert_eq!(sample::check(world, &path)?, 1);
    Ok(())
}

#[test]
fn no_altered_or_shortened_manifest_parses() {
    let whole = STORED.as_bytes();
    assert_eq!(Manifest::parse(whole).unwrap().to_bytes(), whole);
    for at in 0..whole.len() {
        assert!(Manifest::parse(&flipped(whole, at)).is_err(), "byte {at}");
        assert!(Manifest::parse(&whole[..at]).is_err(), "{at} bytes");
    }
}

#[test]
fn a_right_checksum_does_not_excuse_foreign_paths_or_absurd_sizes() {
    let members = &STORED[..STORED.rfind(',').unwrap()];
    let cases = [
        ("\"rho.npy\"", "\"../rho.npy\"", "no name of a file"),
        ("\"rho.npy\"", "\"/rho.npy\"", "no name of a file"),
        ("\"rho.npy\"", "\"..\"", "no name of a file"),
        ("\"tracks.index\"", "\"\"", "no name of a file"),
        ("\"generation-", "\"../generation-", "not the name of a generation"),
        ("\"size\": 8,", "\"size\": 18446744073709551615,", "no file can have"),
        ("\"size\": 8,", "\"size\": -8,", "-8"),
        ("\"count\": 23", "\"count\": 2305843009213693975", "does not fit"),
        (" 13,", " 14,", "does not fit"),
        (" 13,", " 9223372036854775808,", "does not fit"),
    ];
    for (old, new, phrase) in cases {
        let refusal = Manifest::parse(&seal(members.replace(old, new).into())).expect_err(new);
        assert!(refusal.to_string().contains(phrase), "{new}: {refusal}");
    }
}

#[test]
fn an_index_ascends_within_its_file() {
    let bytes = |offsets: [u64; 3]| offsets.map(u64::to_le_bytes).concat();
    assert_eq!(parse_index(&bytes([2, 2, 9]), 9), Ok(vec![2, 2, 9]));
    assert!(parse_index(&bytes([2, 2, 9]), 8).is_err());
    assert!(parse_index(&bytes([2, 1, 9]), 9).is_err());
    assert!(parse_index(&bytes([2, 2, 9])[1..], u64::MAX).is_err());
}
