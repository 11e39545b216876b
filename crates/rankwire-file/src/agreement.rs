//! Making one member's error every member's.

use std::io::ErrorKind as Io;

use rankwire_engine::{Call, Operation, SharedError};
use rankwire_group::{self as group, Group};

use crate::error::Error;

/// The member that does what must be done only once.
pub(crate) const ROOT: usize = 0;

/// The kinds of I/O error that travel, as their index. The first stands for all others.
const IO_KINDS: [Io; 16] = [
    Io::Other,
    Io::NotFound,
    Io::PermissionDenied,
    Io::AlreadyExists,
    Io::NotADirectory,
    Io::IsADirectory,
    Io::ReadOnlyFilesystem,
    Io::StaleNetworkFileHandle,
    Io::InvalidInput,
    Io::InvalidFilename,
    Io::TimedOut,
    Io::WriteZero,
    Io::StorageFull,
    Io::QuotaExceeded,
    Io::FileTooLarge,
    Io::Unsupported,
];

#[doc(hidden)]
impl SharedError for Error {
    fn text(&self) -> String {
        self.to_string()
    }

    fn code(&self) -> u32 {
        let index = |kind: Io| IO_KINDS.iter().position(|&known| known == kind).unwrap_or(0);
        self.io_kind().map_or(u32::MAX, |kind| index(kind) as u32)
    }

    fn from_report(report: group::Error, code: Option<u32>, _: Option<Self>) -> Self {
        match code {
            Some(code) => Self::Failed { report, io_kind: IO_KINDS.get(code as usize).copied() },
            None => report.into(),
        }
    }
}

/// Returns this member's `outcome` if all make the same `call` and all have succeeded, and else
/// the same error as every other member. Collective.
pub(crate) fn agree_on<T>(
    group: &Group,
    name: &'static str,
    call: Call<'_>,
    outcome: Result<T, Error>,
) -> Result<T, Error> {
    Operation::begin(group, name)?.share(call, outcome)
}

/// [`agree_on`] for a call without arguments to compare.
pub(crate) fn agree<T>(
    group: &Group,
    name: &'static str,
    outcome: Result<T, impl Into<Error>>,
) -> Result<T, Error> {
    agree_on(group, name, Call::default(), outcome.map_err(Into::into))
}
