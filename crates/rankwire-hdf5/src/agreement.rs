//! Making one member's outcome every member's.

use rankwire_codec::{Decode, Encode, from_bytes, to_bytes};
use rankwire_engine::{Call, Operation};
use rankwire_group::Group;

use crate::error::{ErrorKind, Result};

/// The member that calls HDF5 for the metadata.
pub(crate) const ROOT: usize = 0;

/// Returns this member's `outcome` if all have the same `arguments` and all have succeeded, and
/// else the same error as every other member. Collective.
pub(crate) fn agree<T>(
    group: &Group,
    name: &'static str,
    arguments: &str,
    outcome: Result<T>,
) -> Result<T> {
    Operation::begin(group, name)?.share(Call::detailed(arguments), outcome)
}

/// Runs `work` on the root, and returns its outcome on every member. Collective.
pub(crate) fn on_root<T: Encode + Decode>(
    group: &Group,
    name: &'static str,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let invalid = |cause| ErrorKind::InvalidArgument.because(cause);
    let encoded = (group.rank()? == ROOT).then(|| to_bytes(&work()?).map_err(invalid));
    let mut bytes = agree(group, name, "", encoded.transpose())?.unwrap_or_default();
    group.broadcast_vec(ROOT, &mut bytes)?;
    from_bytes(&bytes).map_err(invalid)
}
