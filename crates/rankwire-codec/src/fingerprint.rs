//! Fingerprints: the hash of a schema's canonical text.

use std::cell::RefCell;

use rankwire_layout::Scalar;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::schema::{Schema, description};

thread_local! {
    /// Keyed by the address of `describe`. A function may have several addresses, which costs an
    /// entry each, and two functions share one only if they do the same.
    static KNOWN: RefCell<FxHashMap<usize, u64>> =
        const { RefCell::new(FxHashMap::with_hasher(FxBuildHasher)) };
}

/// The fingerprint of the schema that `describe` returns.
#[inline]
pub(crate) fn of(describe: fn() -> Schema) -> u64 {
    let known = KNOWN.try_with(|known| known.borrow().get(&(describe as usize)).copied());
    known.ok().flatten().unwrap_or_else(|| learn(describe))
}

#[cold]
fn learn(describe: fn() -> Schema) -> u64 {
    let fingerprint = fnv(description(describe()).as_bytes());
    // A thread that is ending has no cache.
    let _ = KNOWN.try_with(|known| known.borrow_mut().insert(describe as usize, fingerprint));
    fingerprint
}

/// What can be said of a value from its fingerprint alone. Simple types are found by trying them.
pub(crate) fn explain(found: u64) -> String {
    const LONGEST_ARRAY: usize = 16;
    let others = ["bool", "str"].map(Schema::leaf);
    let items = Scalar::ALL.into_iter().map(Schema::leaf).chain(others);
    let simple = items.flat_map(|item| {
        let alone = [item.clone(), Schema::sequence(item.clone())];
        alone
            .into_iter()
            .chain((1..=LONGEST_ARRAY).map(move |len| Schema::array(item.clone(), len)))
    });
    match simple.map(description).find(|text| fnv(text.as_bytes()) == found) {
        Some(text) => format!("it has the fingerprint of {text}"),
        None => format!("its fingerprint is {found:#018x}"),
    }
}

/// 64-bit FNV-1a, which unlike the hashers of `std` is the same in every release.
pub(crate) const fn fnv(mut bytes: &[u8]) -> u64 {
    let mut hash = 0xcbf2_9ce4_8422_2325_u64;
    while let [byte, rest @ ..] = bytes {
        hash = (hash ^ *byte as u64).wrapping_mul(0x100_0000_01b3);
        bytes = rest;
    }
    hash
}
