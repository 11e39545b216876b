//! The work of the root on a file's objects. Nothing here is collective.

pub(crate) mod addresses;
pub(crate) mod catalog;
pub(crate) mod dimensions;
pub(crate) mod located;
pub(crate) mod path;
pub(crate) mod variable;
