//! One exchange as chunks: their labels, and the copies between them and the caller's arrays.
//!
//! A link's stream is its part of the first array, then of the second, and so on. Chunks cut it at
//! multiples of the link's capacity, which no number straddles.

use std::hash::{BuildHasher, BuildHasherDefault};
use std::ops::Range;

use rankwire_layout::{Layout, Shape};
use rustc_hash::FxHasher;

use super::chunk::Label;
use super::flow::Course;
use super::pattern::{Part, Side};

/// A rank's own part goes through so many bytes of the stack on its way into a reduction.
const STAGE: usize = 4 << 10;

/// Where each of the caller's arrays begins.
pub(super) type Bases<'a> = &'a dyn Fn(usize) -> *mut u8;

#[derive(Clone, Copy, Debug)]
pub(super) struct Transfer {
    pub(super) exchange: u64,
    pub(super) course: Course,
    arrays: usize,
    signature: u64,
}

impl Transfer {
    #[inline]
    pub(super) fn new(exchange: u64, course: Course, element: &Shape, arrays: usize) -> Self {
        let Course { from, to, reduction } = course;
        let call = (exchange, from, to, reduction.map(|(op, _)| op), element.fingerprint, arrays);
        let signature = BuildHasherDefault::<FxHasher>::default().hash_one(call);
        Self { exchange, course, arrays, signature }
    }

    /// The bytes of a part's stream.
    #[inline]
    pub(super) fn len(&self, part: &Part, side: Side) -> usize {
        part.side(side).size() as usize * self.arrays
    }

    /// An empty stream has one too.
    #[inline]
    pub(super) fn chunks(&self, part: &Part, side: Side, capacity: usize) -> usize {
        let len = self.len(part, side);
        if len <= capacity { 1 } else { len.div_ceil(capacity) }
    }

    #[inline]
    pub(super) fn label(&self, part: &Part, side: Side, capacity: usize, chunk: usize) -> Label {
        let len = capacity.min(self.len(part, side) - chunk * capacity);
        let stamp = self.signature.wrapping_add(chunk as u64) << 1 | 1;
        Label { exchange: self.exchange, stamp, len }
    }

    /// Fills `room` with a part's outgoing stream from `start` on.
    ///
    /// # Safety
    ///
    /// `sources` are as many readable arrays as the exchange has, of the type and length that `part`
    /// is for, and the stream is that long.
    #[inline]
    pub(super) unsafe fn pack(
        &self,
        part: &Part,
        sources: Bases<'_>,
        start: usize,
        room: &mut [u8],
    ) {
        let layout = part.side(self.course.from);
        for_each_array(layout, start, room.len(), |array, position, range| {
            let room = &mut room[range];
            // SAFETY: by the caller's promise.
            unsafe { layout.pack_raw(sources(array), position, room.as_mut_ptr(), room.len()) }
        });
    }

    /// Stores `bytes` as a part's incoming stream from `start` on.
    ///
    /// # Safety
    ///
    /// As for [`pack`](Self::pack), but the arrays are writable. `bytes` hold whole numbers.
    #[inline]
    pub(super) unsafe fn store(&self, part: &Part, targets: Bases<'_>, start: usize, bytes: &[u8]) {
        let layout = part.side(self.course.to);
        for_each_array(layout, start, bytes.len(), |array, position, range| {
            let (base, bytes) = (targets(array), &bytes[range]);
            // SAFETY: by the caller's promise. A reduction comes with a flow of the arrays' type.
            unsafe {
                match self.course.reduction {
                    None => layout.unpack_raw(base, position, bytes.as_ptr(), bytes.len()),
                    Some((_, combine)) => combine(layout, base, position, bytes),
                }
            }
        });
    }

    /// Moves `range` of the stream of a rank's `own` part.
    ///
    /// # Safety
    ///
    /// That of [`pack`](Self::pack) and [`store`](Self::store), and no element is on both sides.
    pub(super) unsafe fn copy(&self, own: &Part, ends: [Bases<'_>; 2], range: Range<usize>) {
        let ([sources, targets], Course { from, to, reduction }) = (ends, self.course);
        if reduction.is_none() {
            let (from, to) = (own.side(from), own.side(to));
            // SAFETY: by the caller's promise. The sides of an own part have one size.
            return for_each_array(from, range.start, range.len(), |array, at, range| unsafe {
                from.copy_raw(sources(array), at, to, targets(array), at, range.len());
            });
        }
        let mut stage = [0; STAGE];
        for start in range.clone().step_by(STAGE) {
            let stage = &mut stage[..STAGE.min(range.end - start)];
            // SAFETY: by the caller's promise.
            unsafe {
                self.pack(own, sources, start, stage);
                self.store(own, targets, start, stage);
            }
        }
    }
}

/// Cuts `len` bytes of a stream, from `start` on, where one array ends. `each` gets the array, the
/// position in its layout, and the range among those bytes.
#[inline]
fn for_each_array(
    layout: &Layout,
    start: usize,
    len: usize,
    mut each: impl FnMut(usize, u64, Range<usize>),
) {
    let (size, mut done) = (layout.size() as usize, 0);
    while done < len {
        let (array, position) = ((start + done) / size, (start + done) % size);
        let end = len.min(done + size - position);
        each(array, position as u64, done..end);
        done = end;
    }
}
