//! Whether a path has led all members to one file or, for readers, to equal copies of it.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rankwire_engine::Hosts;
use rankwire_group::{Group, Op};
use rankwire_sieve::{self as sieve, SievedFile};
use rustc_hash::FxBuildHasher;

use crate::agreement::{ROOT, agree};
use crate::error::Error;
use crate::locks::Probe;
use crate::survey::Survey;

/// Copies are compared in this many places, from their first byte to their last.
const SAMPLES: u64 = 17;
const SAMPLE_LEN: u64 = 4096;

/// Fails unless all members have the same file. Collective.
pub(crate) fn check_writers(
    group: &Group,
    name: &'static str,
    file: &mut SievedFile,
    survey: &Survey,
    probe: &Probe,
) -> Result<(), Error> {
    let is_roots = if survey.local && probe.held {
        !probe.other_file
    } else if probe.locks_work && survey.same_inode {
        // One member of each host has seen the root's lock, and the rest have that member's inode.
        true
    } else {
        let own = [file.opened().map_or(0, |opened| opened.metadata.ino())];
        let mut roots = own;
        group.broadcast(ROOT, &mut roots)?;
        match sees_marker(group, file.path())? {
            // In one folder, a host can still have a stale name that leads to an older file.
            Some(sees) => sees && (own == roots || !survey.known),
            None => own == roots,
        }
    };
    let path = file.path().to_owned();
    agree(group, name, if is_roots { Ok(()) } else { Err(Error::NotShared { path }) })
}

/// Fails if the members have files that differ in size or in sampled contents. Collective.
pub(crate) fn check_readers(
    group: &Group,
    name: &'static str,
    file: &mut SievedFile,
    survey: &Survey,
    hosts: &Hosts,
) -> Result<(), Error> {
    let on_one_disk = hosts.count() == 1 && survey.same_device;
    if survey.same_inode && (on_one_disk || (survey.served && survey.same_version)) {
        return Ok(());
    }
    let own = agree(group, name, sample(file))?;
    let mut roots = own;
    group.broadcast(ROOT, &mut roots)?;
    if all(group, own == roots)? {
        return Ok(());
    }
    // One file looks different from moment to moment while somebody writes to it.
    if survey.same_inode && all(group, sees_marker(group, file.path())?.unwrap_or(survey.served))? {
        return Ok(());
    }
    let difference = match (own, roots) {
        _ if own == roots => return agree(group, name, Ok::<_, Error>(())),
        ([own, _], [roots, _]) if own != roots => {
            format!("it has {own} bytes here and {roots} on rank 0")
        }
        _ => "it has the same size as on rank 0, but other contents".into(),
    };
    agree(group, name, Err(Error::CopiesDiffer { path: file.path().into(), difference }))
}

/// Whether `holds` on every member. Collective.
fn all(group: &Group, holds: bool) -> Result<bool, Error> {
    let mut least = [u8::from(holds)];
    group.all_reduce(&mut least, Op::Min)?;
    Ok(least == [1])
}

/// The size of a file, and a hash of evenly spaced samples. Those of a small file cover it.
fn sample(file: &mut SievedFile) -> Result<[u64; 2], sieve::Error> {
    let size = file.size()?;
    let (count, len) = match size <= SAMPLES * SAMPLE_LEN {
        true => (1, size),
        false => (SAMPLES, SAMPLE_LEN),
    };
    let (mut access, mut bytes, mut hash) = (file.access(), vec![0; len as usize], 0);
    for number in 0..count {
        let offset = u128::from(size - len) * u128::from(number) / u128::from(SAMPLES - 1);
        let got = access.read(offset as u64, &mut bytes)?;
        hash = FxBuildHasher.hash_one((hash, &bytes[..got]));
    }
    Ok([size, hash])
}

/// Has the root put an empty file of a random name beside its file for a moment, and says whether
/// this member finds that beside its own. No host can have cached such a name. Gives nothing if the
/// root may not write to the folder. Collective.
fn sees_marker(group: &Group, path: &Path) -> Result<Option<bool>, Error> {
    // Links in one folder can lead to different files, so the marker depends on the real name.
    let real = fs::canonicalize(path).ok();
    let marker = |random: u64| -> Option<PathBuf> {
        let hash = FxBuildHasher.hash_one(real.as_ref()?.file_name());
        Some(real.as_ref()?.with_file_name(format!(".rankwire-{:016x}", hash ^ random)))
    };
    let random = RandomState::new().hash_one(());
    let made = (group.rank()? == ROOT).then(|| marker(random)).flatten();
    let made = made.filter(|marker| File::create_new(marker).is_ok());
    let look = || -> Result<_, Error> {
        let mut roots = [made.is_some().into(), random];
        group.broadcast(ROOT, &mut roots)?;
        let sees = (roots[0] == 1).then(|| marker(roots[1]).is_some_and(|marker| marker.exists()));
        group.barrier()?;
        Ok(sees)
    };
    let sees = look();
    if let Some(marker) = made {
        // An empty file that stays behind harms nobody.
        let _ = fs::remove_file(marker);
    }
    sees
}
