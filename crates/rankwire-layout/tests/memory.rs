//! What an index list costs. This has a binary to itself, for its allocator.

use std::alloc::System;

use rankwire_layout::{Error, Selection};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// All bytes that are allocated on the way to a selection of `len` scrambled, uneven indices.
fn allocated(len: usize) -> Result<usize, Error> {
    let indices = (0..len).map(|slot| slot * 7919 % len).map(|at| 3 * at + at * at % 7 % 3);
    let region = Region::new(HEAP);
    assert_eq!(Selection::indexed::<f64>(3 * len, indices)?.len(), len);
    Ok(region.change().bytes_allocated)
}

#[test]
fn an_index_list_takes_memory_in_proportion() -> Result<(), Error> {
    for len in [10_000, 1_000_000] {
        let bytes = allocated(len)?;
        assert!(bytes < 256 * len, "{bytes} bytes for {len} indices");
    }
    Ok(())
}
