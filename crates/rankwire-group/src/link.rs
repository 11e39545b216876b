//! A plain link to programs that do not use rankwire.
