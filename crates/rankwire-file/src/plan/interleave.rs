//! Finding the ranks whose accesses interleave in the file.

use std::ops::Range;

/// The ranks that use two-phase I/O. All others access the file directly.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct InterleavedRanks {
    /// From the lowest file offset that any of them accesses to the highest.
    pub(crate) span: Range<u64>,
    /// Whether the calling rank is one of them.
    pub(crate) includes_caller: bool,
}

impl InterleavedRanks {
    /// Finds the ranks whose span overlaps another rank's, in linear time. `spans` has each rank's
    /// `[start, end]`. With `include_all`, every rank whose span is not empty counts.
    pub(crate) fn find(mut spans: Vec<[u64; 2]>, rank: usize, include_all: bool) -> Option<Self> {
        let own = spans[rank];
        spans.retain(|[start, end]| start < end);
        if !spans.is_sorted_by_key(|[start, _]| start) {
            radsort::sort_by_key(&mut spans, |&[start, _]| start);
        }
        let (mut found, mut highest_end) = (None, 0);
        for (index, &[start, end]) in spans.iter().enumerate() {
            let overlaps_next = spans.get(index + 1).is_some_and(|&[next, _]| next < end);
            if include_all || start < highest_end || overlaps_next {
                let found = found.get_or_insert(Self { span: start..end, includes_caller: false });
                found.span.end = found.span.end.max(end);
                found.includes_caller |= [start, end] == own;
            }
            highest_end = highest_end.max(end);
        }
        found
    }
}
