//! Making one member's error every member's.

use std::io::ErrorKind as Io;

use rankwire_group::hooks::{Call, Operation};
use rankwire_group::{ErrorKind, Group};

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

/// Returns this member's `outcome` if all make the same `call` and all have succeeded, and else
/// the same error as every other member. Collective.
pub(crate) fn agree_on<T>(
    group: &Group,
    name: &'static str,
    call: Call<'_>,
    outcome: Result<T, Error>,
) -> Result<T, Error> {
    let cause = outcome.as_ref().err().map(Error::to_string);
    let Err(report) =
        Operation::begin(group, name)?.agree(call, cause.as_deref().map_or(Ok(0), Err))
    else {
        return outcome;
    };
    let ErrorKind::Failed { ranks, .. } = report.kind() else { return Err(report.into()) };
    let index = |kind: Io| IO_KINDS.iter().position(|&known| known == kind).unwrap_or(0);
    let mut code = [outcome.err().and_then(|error| error.io_kind()).map_or(usize::MAX, index)];
    group.broadcast(ranks[0], &mut code)?;
    Err(Error::Failed { report, io_kind: IO_KINDS.get(code[0]).copied() })
}

/// [`agree_on`] for a call without arguments to compare.
pub(crate) fn agree<T>(
    group: &Group,
    name: &'static str,
    outcome: Result<T, impl Into<Error>>,
) -> Result<T, Error> {
    agree_on(group, name, Call::default(), outcome.map_err(Into::into))
}

/// A call whose arguments are this text.
pub(crate) fn detailed(detail: &str) -> Call<'_> {
    Call { detail, ..Call::default() }
}
