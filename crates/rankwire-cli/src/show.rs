//! `rankwire show`: one entry of a checkpoint, as JSON.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use rankwire_codec::hooks::Description;
use rankwire_store::manifest::{Entry, Stored};
use rankwire_store::snapshot::{Snapshot, each_record};
use rankwire_store::source::Source;
use rankwire_store::{Error, ErrorKind};

use crate::render::Renderer;
use crate::target::{Target, open_step};
use crate::text::printable;

pub fn run(path: &Path, name: &str, out: &mut impl Write) -> Result<()> {
    let saved = match Target::open(path)? {
        Target::Checkpoint(saved) => saved,
        Target::History(history, kept) => {
            let newest = kept.last().context("the history has no checkpoint")?;
            note(&format!("showing step {}, the newest of the history", newest.step));
            open_step(&history, newest)?
        }
    };
    let outcome = entry(&saved, name, out);
    let kind = outcome.as_ref().err().and_then(|error| error.downcast_ref().map(Error::kind));
    if let Some(ErrorKind::Damaged | ErrorKind::Io) = kind {
        saved.check_current()?;
    }
    outcome
}

fn entry(saved: &Snapshot, name: &str, out: &mut impl Write) -> Result<()> {
    match saved.entry(name)? {
        Entry::Array { element, shape, data, .. } => {
            let file = open(saved, data)?.path().to_string_lossy().into_owned();
            let array = serde_json::json!({ "element": element, "file": file, "shape": shape });
            Ok(writeln!(out, "{array}")?)
        }
        Entry::Value { r#type, data } => render(name, r#type, out, |renderer| {
            let mut source = open(saved, data)?;
            let outcome = renderer.line(source.bytes(0..data.size)?);
            outcome.map_err(|error| blame(error, &format!("{name:?}")))
        }),
        Entry::Records { r#type, count, data, index } => render(name, r#type, out, |renderer| {
            let mut number = 0_usize;
            each_record(open(saved, data)?, open(saved, index)?, 0..*count, |bytes| {
                let outcome = renderer.line(bytes).map(|()| number += 1);
                outcome.map_err(|error| blame(error, &format!("record {number} of {name:?}")))
            })
        }),
    }
}

/// Has `write` give values of the type `text` to a renderer, and names what that could not decode.
fn render<W: Write>(
    name: &str,
    text: &str,
    out: W,
    write: impl FnOnce(&mut Renderer<'_, W>) -> Result<()>,
) -> Result<()> {
    let description =
        Description::parse(text).map_err(|error| blame(error.into(), &format!("{name:?}")))?;
    let mut renderer = Renderer::new(&description, out);
    write(&mut renderer)?;
    for (path, r#type) in renderer.undecoded() {
        let part = if path.is_empty() { String::new() } else { format!("`{path}` in ") };
        note(&format!("cannot decode {part}{name:?}: only its Rust type can read {type}"));
    }
    Ok(())
}

fn open(saved: &Snapshot, stored: &Stored) -> Result<Source, Error> {
    let source = saved.source(stored)?;
    source.check_sums(stored.checksum).map(|()| source)
}

/// Says `what` could not be decoded. A failure of the output stays as it is.
fn blame(error: anyhow::Error, what: &str) -> anyhow::Error {
    if error.is::<io::Error>() { error } else { anyhow!("cannot decode {what}: {error}") }
}

fn note(text: &str) {
    let _ = writeln!(io::stderr(), "rankwire: {}", printable(text));
}
