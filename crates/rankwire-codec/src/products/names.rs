//! The names of an event's products.

use crate::{Error, fingerprint};

/// The names of an event's products, joined by commas, and their hash. A list has neither, and a
/// received event only the hash.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Names {
    pub(super) text: &'static str,
    pub(super) hash: u64,
}

impl Names {
    pub(super) const fn new(text: &'static str) -> Self {
        Self { text, hash: fingerprint::fnv(text.as_bytes()) }
    }

    #[cold]
    pub(super) fn blame(self, index: usize, error: Error) -> Error {
        error.in_product(index, self.text.split_terminator(',').nth(index))
    }
}
