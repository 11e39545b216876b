//! Finding the ranks that interleave.

use std::ops::Range;

/// The ranks that go through the aggregators.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Crowd {
    /// From their first byte to their last.
    pub(crate) span: Range<u64>,
    /// Whether the rank that asked is one of them.
    pub(crate) has_rank: bool,
}

impl Crowd {
    /// The ranks whose span overlaps another's, or `everyone` that has a span. It takes linear time.
    pub(crate) fn find(mut spans: Vec<[u64; 2]>, rank: usize, everyone: bool) -> Option<Self> {
        let own = spans[rank];
        spans.retain(|[start, end]| start < end);
        if !spans.is_sorted_by_key(|[start, _]| start) {
            radsort::sort_by_key(&mut spans, |&[start, _]| start);
        }
        let (mut crowd, mut reach) = (None, 0);
        for (index, &[start, end]) in spans.iter().enumerate() {
            let meets_next = spans.get(index + 1).is_some_and(|&[next, _]| next < end);
            if everyone || start < reach || meets_next {
                let crowd = crowd.get_or_insert(Self { span: start..end, has_rank: false });
                crowd.span.end = crowd.span.end.max(end);
                crowd.has_rank |= [start, end] == own;
            }
            reach = reach.max(end);
        }
        crowd
    }
}
