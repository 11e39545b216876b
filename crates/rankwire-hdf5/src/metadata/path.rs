//! Objects by their paths.

use crate::error::{ErrorKind, Result, require};
use crate::ffi::{Dataset, Object};

/// NetCDF cannot open a file that has a longer name in it.
const LONGEST_NAME: usize = 255;

/// Fails unless something new can have this name.
pub(crate) fn check_name(name: &str) -> Result<()> {
    require!(
        !matches!(name, "" | ".") && !name.contains(['/', '\0']) && name.len() <= LONGEST_NAME,
        InvalidArgument,
        "{name:?} cannot be a name: one has 1 to {LONGEST_NAME} bytes, no slash and no NUL, and is \
         not a single dot"
    );
    Ok(())
}

/// The names along a path. It starts at the root, with or without a slash.
pub(crate) fn names(path: &str) -> Vec<&str> {
    path.split('/').filter(|name| !name.is_empty()).collect()
}

pub(crate) fn find(root: &Object, path: &str) -> Result<Option<Object>> {
    let mut found = None;
    for name in names(path) {
        let group = found.as_ref().unwrap_or(root);
        let child = if group.is_group() { group.child(name)? } else { None };
        let Some(child) = child else { return Ok(None) };
        found = Some(child);
    }
    found.map_or_else(|| root.reopen(), Ok).map(Some)
}

pub(crate) fn get(root: &Object, path: &str) -> Result<Object> {
    find(root, path)?.ok_or_else(|| ErrorKind::NotFound.because("there is no such object"))
}

pub(crate) fn as_dataset(object: Object) -> Result<Dataset> {
    require!(object.is_dataset(), InvalidArgument, "it is no dataset");
    object.into_dataset()
}

/// Opens the groups with these `names`, each within the one before, and creates those that are
/// missing. The root is not among them.
pub(crate) fn create_groups(root: &Object, names: &[&str]) -> Result<Vec<Object>> {
    names.iter().try_for_each(|name| check_name(name))?;
    let mut groups = Vec::new();
    for name in names {
        let parent = groups.last().unwrap_or(root);
        let group = parent.child(name)?.map_or_else(|| parent.create_group(name), Ok)?;
        require!(group.is_group(), InvalidArgument, "{name:?} is no group");
        groups.push(group);
    }
    Ok(groups)
}
