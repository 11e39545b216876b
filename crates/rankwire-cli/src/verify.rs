//! `rankwire verify`: every byte against its checksum.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use rankwire_store::Error;
use rankwire_store::folder::{self, JOURNAL};
use rankwire_store::manifest::Manifest;
use rankwire_store::names::{MANIFEST, checksums_of};
use rankwire_store::snapshot::Snapshot;
use rankwire_store::source::Source;

use crate::ls::bytes;
use crate::target::{Target, count_damaged, open_step};
use crate::text::printable;

/// Prints a line for each damaged file and one for the whole, and says whether there is no such file.
pub fn run(path: &Path) -> Result<bool> {
    let checkpoints: Vec<Result<Snapshot, Error>> = match Target::open(path)? {
        Target::Checkpoint(saved) => vec![Ok(saved)],
        Target::History(history, kept) => kept.iter().map(|one| open_step(&history, one)).collect(),
    };
    let total = bytes(checkpoints.iter().flatten().flat_map(|saved| saved.manifest.files()));
    let style = ProgressStyle::with_template("{wide_bar} {bytes} of {total_bytes}, {eta} left")?;
    // It draws only on a terminal.
    let bar = ProgressBar::new(total).with_style(style);
    // The status is the result, so it does not depend on whether anybody reads on.
    let print = |line: String| bar.suspend(|| drop(writeln!(io::stdout(), "{}", printable(line))));

    let mut all = Vec::new();
    for saved in checkpoints {
        let found =
            saved.and_then(|saved| faults(&saved, &bar)).unwrap_or_else(|fault| vec![fault]);
        found.iter().for_each(|fault| print(fault.to_string()));
        all.extend(found);
    }
    bar.finish_and_clear();
    let damaged = count_damaged(&all)?;
    print(match damaged {
        0 => format!("{}: all {total} bytes are whole", path.display()),
        1 => format!("{}: 1 file is damaged", path.display()),
        _ => format!("{}: {damaged} files are damaged", path.display()),
    });
    Ok(damaged == 0)
}

/// What is wrong with each file that is not whole. It fails if a later save is the cause.
fn faults(saved: &Snapshot, bar: &ProgressBar) -> Result<Vec<Error>, Error> {
    let home = saved.home();
    let of_file = |stored| Source::faults(&home, stored, |bytes| bar.inc(bytes));
    let mut faults: Vec<Error> = saved.manifest.files().flat_map(of_file).collect();

    let is_manifest = |bytes: &[u8]| Manifest::parse(bytes).as_ref() == Ok(&saved.manifest);
    faults.extend(check_if_there(&home.join(MANIFEST), is_manifest).err());
    let pairs =
        saved.manifest.files().map(|stored| [stored.file.clone(), checksums_of(&stored.file)]);
    let names = pairs.flatten().chain([MANIFEST.to_owned()]);
    let lines: BTreeSet<Vec<u8>> = names.map(|name| (name + "\n").into()).collect();
    let is_list = |bytes: &[u8]| {
        BTreeSet::from_iter(bytes.split_inclusive(|&byte| byte == b'\n').map(Vec::from)) == lines
    };
    faults.extend(check_if_there(&home.join(JOURNAL), is_list).err());

    if !faults.is_empty() {
        saved.check_current()?;
    }
    Ok(faults)
}

/// Checks a file that repeats what the manifest says. No reader needs it, so a copy may lack it.
fn check_if_there(path: &Path, is_right: impl Fn(&[u8]) -> bool) -> Result<(), Error> {
    match folder::read(path)? {
        Some(bytes) if !is_right(&bytes) => {
            Err(Error::damaged(path, "it differs from the manifest, though no restart reads it"))
        }
        _ => Ok(()),
    }
}
