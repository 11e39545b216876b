//! Counting the pieces of a request, at a cost that is small beside moving them.
//!
//! A piece ends wherever either stream breaks. A layout knows its own breaks, so work is needed
//! only when both are scattered. Regular layouts repeat their breaks, and one period is counted.
//! Irregular ones are walked, once for all the calls that use them.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Weak};

use rankwire_layout::Node;

use crate::request::Request;
use crate::stream::Stream;

/// More than the decompositions that a simulation writes in turn.
const REMEMBERED: usize = 16;

/// Asking a layout for its pieces in a range costs about as much as walking this many.
const QUERY_COST: u64 = 64;

/// The counts of recent requests.
#[derive(Debug, Default)]
pub(crate) struct Census(VecDeque<Count>);

#[derive(Debug)]
struct Count {
    /// A weak pointer keeps an address from being reused, without keeping the lists behind it.
    layouts: [Weak<Node>; 2],
    /// The extent of the view, and the part of its stream.
    part: (i64, Range<u64>),
    pieces: u64,
}

impl Census {
    /// The pieces in the first `len` bytes of `request`.
    pub(crate) fn count(&mut self, request: &Request, len: u64) -> u64 {
        let (file, memory) = (&request.file, &request.memory);
        let (in_file, in_memory) = (file.pieces_in(0..len), memory.pieces_in(0..len));
        if in_file.min(in_memory) <= 1 {
            return in_file.max(in_memory);
        }
        let layouts = [&request.view, &memory.layout].map(|layout| Arc::downgrade(layout.root().1));
        let part = (request.view.extent(), file.skip..file.skip + len);
        let known = self.0.iter().find(|count| {
            count.part == part && count.layouts.iter().zip(&layouts).all(|(a, b)| a.ptr_eq(b))
        });
        if let Some(count) = known {
            return count.pieces;
        }
        let pieces = by_periods(file, memory, len);
        self.0.retain(|count| count.layouts.iter().all(|layout| layout.strong_count() > 0));
        self.0.truncate(REMEMBERED - 1);
        self.0.push_front(Count { layouts, part, pieces });
        pieces
    }
}

fn by_periods(a: &Stream, b: &Stream, len: u64) -> u64 {
    let (period_a, period_b) = (a.period(), b.period());
    let period = (period_a / gcd(period_a, period_b)).saturating_mul(period_b);
    match (len - 1) / period {
        0 => by_walking(a, b, 0..len),
        whole => {
            let breaks_per_period = by_walking(a, b, 0..period + 1) - 1;
            whole * breaks_per_period + by_walking(a, b, whole * period..len)
        }
    }
}

fn by_walking(a: &Stream, b: &Stream, range: Range<u64>) -> u64 {
    let mut sides = [a, b].map(|stream| (stream.pieces_in(range.clone()), stream));
    sides.sort_by_key(|&(pieces, _)| pieces);
    let [(few, coarse), (many, fine)] = sides;
    let (mut outer, mut inner) = (coarse.cursor(range.start), fine.cursor(range.start));
    let (mut position, mut pieces) = (range.start, 0);
    while let Some(piece) = outer.next_piece(range.end - position) {
        let end = position + piece.size();
        if many / few >= QUERY_COST {
            pieces += fine.pieces_in(position..end);
        } else {
            while let Some(part) = inner.next_piece(end - position) {
                (position, pieces) = (position + part.size(), pieces + 1);
            }
        }
        position = end;
    }
    pieces
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
