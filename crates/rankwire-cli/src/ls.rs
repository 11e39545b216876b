//! `rankwire ls`: a table of entries, or of checkpoints.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use rankwire_store::history::{HistoryFolder, Kept};
use rankwire_store::manifest::{Entry, Stored};
use rankwire_store::snapshot::Snapshot;
use tabwriter::TabWriter;

use crate::target::{Target, count_damaged, open_step};
use crate::text::printable;

/// Says whether every manifest could be read.
pub fn run(path: &Path, out: &mut impl Write) -> Result<bool> {
    let mut table = TabWriter::new(out);
    let is_whole = match Target::open(path)? {
        Target::Checkpoint(saved) => entries(&saved, &mut table).map(|()| true),
        Target::History(history, kept) => steps(&history, &kept, &mut table),
    }?;
    table.flush()?;
    Ok(is_whole)
}

fn entries(saved: &Snapshot, table: &mut impl Write) -> Result<()> {
    writeln!(table, "NAME\tKIND\tLENGTH\tBYTES\tTYPE")?;
    for (name, entry) in &saved.manifest.entries {
        let (kind, length, r#type) = match entry {
            Entry::Array { element, shape, .. } => ("array", format!("{shape:?}"), element),
            Entry::Records { r#type, count, .. } => ("records", count.to_string(), r#type),
            Entry::Value { r#type, .. } => ("value", "1".to_owned(), r#type),
        };
        let (name, bytes, r#type) = (printable(name), bytes(entry.files()), printable(r#type));
        writeln!(table, "{name}\t{kind}\t{length}\t{bytes}\t{type}")?;
    }
    Ok(())
}

fn steps(history: &HistoryFolder, kept: &[Kept], table: &mut impl Write) -> Result<bool> {
    writeln!(table, "STEP\tENTRIES\tBYTES\tFOLDER")?;
    let mut faults = Vec::new();
    for one in kept {
        let row = match open_step(history, one) {
            Ok(Snapshot { folder, manifest, .. }) => {
                let (entries, folder) =
                    (manifest.entries.len(), printable(folder.path().display()));
                format!("{entries}\t{}\t{folder}", bytes(manifest.files()))
            }
            Err(error) => {
                faults.push(error.clone());
                format!("?\t?\t{}", printable(error))
            }
        };
        writeln!(table, "{}\t{row}", one.step)?;
    }
    table.flush()?;
    Ok(count_damaged(&faults)? == 0)
}

/// The size of all these files together.
pub fn bytes<'a>(files: impl Iterator<Item = &'a Stored>) -> u64 {
    files.map(|stored| stored.size).fold(0, u64::saturating_add)
}
