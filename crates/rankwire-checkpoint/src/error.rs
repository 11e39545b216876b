//! The errors of other crates as a checkpoint's, and a checkpoint's on its way to other ranks.

use rankwire_engine::SharedError;
use rankwire_file::{self as file, group, sieve};
use rankwire_store::{Error, ErrorKind};

pub(crate) fn of_group(error: group::Error) -> Error {
    match error.kind() {
        group::ErrorKind::Mpi(_) | group::ErrorKind::Ended => Error::new(ErrorKind::Mpi, error),
        _ => Error::invalid(error),
    }
}

pub(crate) fn of_file(error: file::Error) -> Error {
    match error {
        file::Error::Group(error) => of_group(error),
        _ => Error::new(error.io_kind().map_or(ErrorKind::InvalidCall, ErrorKind::of), error),
    }
}

pub(crate) fn of_sieve(error: sieve::Error) -> Error {
    of_file(error.into())
}

/// An error that an agreement spreads, with its kind.
pub(crate) struct Shared(pub(crate) Error);

impl SharedError for Shared {
    fn text(&self) -> String {
        self.0.to_string()
    }

    fn code(&self) -> u32 {
        ErrorKind::ALL.iter().position(|&kind| kind == self.0.kind()).unwrap_or(0) as u32
    }

    fn from_report(report: group::Error, code: Option<u32>, _: Option<Self>) -> Self {
        Self(match code.and_then(|code| ErrorKind::ALL.get(code as usize)) {
            Some(&kind) => Error::new(kind, report),
            None => of_group(report),
        })
    }
}
