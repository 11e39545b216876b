//! Cutting a request into windows. Nothing here does I/O.

use std::iter::FusedIterator;
use std::ops::Range;

use rankwire_layout::Layout;

use crate::error::Error;
use crate::options::{Mode, Options, Tuning};
use crate::request::{Direction, Request};
use crate::view::View;

/// The stretch of the file that one lock covers for writes that are not sieved. It spreads the
/// cost of locking over many pieces, and keeps a neighbour waiting for about a millisecond.
pub(crate) const LOCK_SPAN: u64 = 4 << 20;

/// Below this size, copying a piece through the buffer is cheaper than a system call of its own.
const LARGE_PIECE: u64 = 16 << 10;

/// How the bytes of a window travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Route {
    /// One piece, straight between the file and the caller's memory.
    Direct,
    /// Through the buffer, because memory is scattered. The window has no holes.
    Buffered,
    /// Through the buffer, holes included. A write reads the window first.
    Sieved,
}

/// A stretch of the file that one system call reads or writes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Window {
    pub(crate) file: Range<u64>,
    /// The useful bytes, counted from the start of the request.
    pub(crate) data: Range<u64>,
    pub(crate) route: Route,
}

impl Window {
    /// The bytes of the file.
    pub fn range(&self) -> Range<u64> {
        self.file.clone()
    }

    /// The bytes of the request that it serves.
    pub fn useful_bytes(&self) -> u64 {
        self.data.end - self.data.start
    }

    /// How they travel.
    pub fn route(&self) -> Route {
        self.route
    }
}

/// The windows of a request, worked out one at a time and without any I/O.
///
/// Finding a window takes no walk over the pieces of a regular layout.
///
/// ```
/// use rankwire_sieve::{Options, Plan, View, layout::Layout};
///
/// let even = View::new(0, &Layout::bytes(8).resized(0, 16)?)?;
/// let options = Options::new().with_write_buffer(1000);
/// let plan = Plan::write(&even, 0, &Layout::bytes(1200), &options)?;
/// assert!(plan.map(|window| window.range()).eq([0..1000, 1000..2000, 2000..2392]));
/// # Ok::<(), rankwire_sieve::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Plan {
    pub(crate) request: Request,
    buffer: u64,
    /// The widest hole within a window, unless there may be none.
    gap: Option<u64>,
    /// The size from which a piece bypasses the buffer.
    large: u64,
    /// The first byte of the request that no window has served.
    next: u64,
    /// Where the last window ended, if it was stretched over a hole to a multiple of the buffer.
    edge: Option<u64>,
}

impl Plan {
    /// The windows of a read from `offset` of the view into `memory`, if the file is long enough.
    pub fn read(
        view: &View,
        offset: u64,
        memory: &Layout,
        options: &Options,
    ) -> Result<Self, Error> {
        options.check()?;
        Ok(Self::new(Request::new(view, offset, memory, Direction::Read)?, options))
    }

    /// The windows of a write from `memory` to `offset` of the view, on a local file system.
    pub fn write(
        view: &View,
        offset: u64,
        memory: &Layout,
        options: &Options,
    ) -> Result<Self, Error> {
        options.check()?;
        Ok(Self::new(Request::new(view, offset, memory, Direction::Write)?, options))
    }

    pub(crate) fn new(request: Request, options: &Options) -> Self {
        let Tuning { mode, buffer, gap } = match request.direction {
            Direction::Read => options.read,
            Direction::Write => options.write,
        };
        let buffer = buffer as u64;
        // The threshold for gaps says what a system call costs, in bytes moved by the kernel.
        let large = gap.saturating_mul(4).max(LARGE_PIECE).min(buffer);
        let gap = (mode != Mode::Never).then_some(gap);
        Self { request, buffer, gap, large, next: 0, edge: None }
    }

    /// The first byte of the request that no window has served.
    pub(crate) fn served(&self) -> u64 {
        self.next
    }

    /// Plans from byte `next` of the request on without touching a hole.
    pub(crate) fn stop_sieving(&mut self, next: u64) {
        (self.gap, self.next, self.edge) = (None, next, None);
    }

    fn window(&mut self) -> Window {
        let (request, next, edge) = (&self.request, self.next, self.edge.take());
        // One byte more than the buffer tells whether the piece fits.
        let (offset, in_file) = request.in_file(next, self.buffer.saturating_add(1));
        if let Some(gap) = self.gap
            && in_file < self.large
            && next + in_file < request.len
        {
            if !request.file.layout.is_ascending() {
                return self.overlapping(offset..offset + in_file, gap);
            } else if request.offset(next + in_file) - (offset + in_file) <= gap {
                return self.sieved(offset, gap, edge);
            }
        }
        self.without_holes(offset, in_file)
    }

    /// A window at `offset`, where at least `in_file` bytes of the request are consecutive.
    fn without_holes(&self, offset: u64, in_file: u64) -> Window {
        let (request, next) = (&self.request, self.next);
        let piece = request.in_memory(next, in_file);
        let (len, route) = if piece > self.buffer {
            (self.long_piece(piece), Route::Direct)
        } else if piece == in_file || piece >= self.large {
            (piece, Route::Direct)
        } else {
            let len = if in_file > self.buffer { self.room_after(offset) } else { in_file };
            let large = request.memory.first_large(next + piece..next + len, self.large);
            let len = large.map_or(len, |large| large - next);
            (len, if len <= piece { Route::Direct } else { Route::Buffered })
        };
        let len = match (request.direction, route) {
            (Direction::Write, Route::Direct) if len > LOCK_SPAN => LOCK_SPAN - offset % LOCK_SPAN,
            _ => len,
        };
        Window { file: offset..offset + len, data: next..next + len, route }
    }

    /// The length of the next piece, which has at least `known` bytes, as far as it can be used.
    /// The search widens in steps, because a list may be walked to find where its piece ends.
    fn long_piece(&self, mut known: u64) -> u64 {
        let request = &self.request;
        while request.direction == Direction::Read || known <= LOCK_SPAN {
            let limit = known.saturating_mul(16);
            known = request.in_memory(self.next, request.in_file(self.next, limit).1);
            if known < limit {
                break;
            }
        }
        known
    }

    /// A window that starts with a small piece at `offset`, which has a close neighbour.
    fn sieved(&mut self, offset: u64, gap: u64, edge: Option<u64>) -> Window {
        let (request, next) = (&self.request, self.next);
        let start = edge.unwrap_or(offset);
        let limit = match request.span.end {
            end if end - start <= self.buffer => end,
            _ => start + self.room_after(start),
        };
        let full = request.first_reaching(next, limit);
        let stop = request.file.after_gap(next..full, gap).unwrap_or(full);
        let stop = request.file.first_large(next + 1..stop, self.large).unwrap_or(stop);
        let mut end = request.offset(stop - 1) + 1;
        if end - offset == stop - next {
            return self.without_holes(offset, stop - next);
        }
        // Writes that start and end on multiples of the buffer size fill whole pages and folios.
        if stop == full && stop < request.len {
            let following = request.offset(stop);
            if following - end <= gap && following - limit < self.buffer {
                (end, self.edge) = (limit, Some(limit));
            }
        }
        Window { file: start..end, data: next..stop, route: Route::Sieved }
    }

    /// A window that starts with the piece `first` of a view whose pieces overlap. An offset then
    /// says nothing about the position in the request, so this walks the pieces.
    fn overlapping(&self, first: Range<u64>, gap: u64) -> Window {
        let (request, next) = (&self.request, self.next);
        let second = next + (first.end - first.start);
        let (mut cursor, mut file, mut stop) = (request.file.cursor(second), first, second);
        while let Some(piece) = cursor.next_piece((request.len - stop).min(self.large)) {
            let offset = request.base + piece.displacement() as u64;
            let wider = file.start.min(offset)..file.end.max(offset + piece.size());
            let far = offset.saturating_sub(file.end) > gap;
            if far || piece.size() >= self.large || wider.end - wider.start > self.buffer {
                break;
            }
            (file, stop) = (wider, stop + piece.size());
        }
        if stop == second {
            return self.without_holes(file.start, stop - next);
        }
        Window { file, data: next..stop, route: Route::Sieved }
    }

    /// The distance to the next multiple of the buffer size.
    fn room_after(&self, offset: u64) -> u64 {
        self.buffer - offset % self.buffer
    }
}

impl Iterator for Plan {
    type Item = Window;

    fn next(&mut self) -> Option<Window> {
        (self.next < self.request.len).then(|| {
            let window = self.window();
            self.next = window.data.end;
            window
        })
    }
}

impl FusedIterator for Plan {}
