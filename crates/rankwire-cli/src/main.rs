//! The command `rankwire`, which looks into checkpoints and repairs HDF5 series without MPI.

#![forbid(unsafe_code)]

mod json;
mod ls;
mod message_pack;
mod render;
mod show;
mod target;
mod text;
mod verify;

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use rankwire_store::ErrorKind;

use crate::text::printable;

/// The status if a file is damaged.
const DAMAGED: u8 = 1;
/// The status for any other failure. clap has it for a wrong command line too.
const FAILED: u8 = 2;

/// Looks into rankwire's checkpoints, and repairs its HDF5 series.
#[derive(Debug, Parser)]
#[command(name = "rankwire", version)]
#[command(after_help = "The status is 1 if a file is damaged, and 2 for any other failure.")]
enum Command {
    /// List the entries of a checkpoint, or the checkpoints of a history
    Ls {
        /// The folder of a checkpoint or a history
        path: PathBuf,
    },
    /// Print a value, or records one to a line, as JSON; for an array, its shape and its file
    Show {
        /// The folder of a checkpoint, or of a history for its newest step
        path: PathBuf,
        /// The name of the entry
        name: String,
    },
    /// Check every byte of a checkpoint or a history, and name each damaged file
    Verify {
        /// The folder of a checkpoint or a history
        path: PathBuf,
    },
    /// Take back the step of an HDF5 series that a kill has left unfinished
    Repair {
        /// The HDF5 file
        file: PathBuf,
    },
}

fn main() -> ExitCode {
    let mut out = BufWriter::new(io::stdout().lock());
    let outcome = run(Command::parse(), &mut out);
    let flushed = out.flush();
    match outcome.and_then(|is_whole| Ok(flushed.map(|()| is_whole)?)) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => DAMAGED.into(),
        Err(error) => report(&error),
    }
}

/// Says whether all that it has looked at is whole.
fn run(command: Command, out: &mut impl Write) -> Result<bool> {
    match command {
        Command::Ls { path } => ls::run(&path, out),
        Command::Show { path, name } => show::run(&path, &name, out).map(|()| true),
        Command::Verify { path } => verify::run(&path),
        Command::Repair { file } => {
            let what = match rankwire_journal::repair(&file)? {
                true => "an unfinished step was taken back",
                false => "there was no unfinished step to take back",
            };
            writeln!(out, "{}: {what}", printable(file.display()))?;
            Ok(true)
        }
    }
}

fn report(error: &anyhow::Error) -> ExitCode {
    // The reader, such as `head`, has all that it wants.
    if error
        .downcast_ref()
        .is_some_and(|cause: &io::Error| cause.kind() == io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    let _ = writeln!(io::stderr(), "rankwire: {}", printable(error));
    match error.downcast_ref().map(rankwire_store::Error::kind) {
        Some(ErrorKind::Damaged) => DAMAGED.into(),
        _ => FAILED.into(),
    }
}
