//! What one call asks for, checked and ready to be planned.

use std::ops::Range;

use rankwire_layout::{Element, Layout, Selection};

use crate::error::Error;
use crate::stream::Stream;
use crate::view::View;

/// Which way the bytes go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the file to memory.
    Read,
    /// From memory to the file.
    Write,
}

/// The caller's elements in a read or a write, so that one function can serve both.
#[derive(Debug)]
pub enum Data<'a, T> {
    /// To be filled from the file.
    Read(&'a mut [T]),
    /// To be written to the file.
    Write(&'a [T]),
}

impl<T> Data<'_, T> {
    /// Which way the elements go.
    pub fn direction(&self) -> Direction {
        match self {
            Self::Read(_) => Direction::Read,
            Self::Write(_) => Direction::Write,
        }
    }

    /// The elements.
    pub fn as_slice(&self) -> &[T] {
        match self {
            Self::Read(data) => data,
            Self::Write(data) => data,
        }
    }
}

/// Two streams of the same length. A *position* is the number of a byte in both.
#[derive(Clone, Debug)]
pub struct Request {
    pub(crate) direction: Direction,
    /// The layout of the view.
    pub(crate) view: Layout,
    /// As many repeats of the view as the request touches.
    pub(crate) file: Stream,
    pub(crate) memory: Stream,
    /// The offset in the file of displacement 0 of `file`.
    pub(crate) base: u64,
    pub(crate) len: u64,
    /// From the first byte in the file to the last.
    pub(crate) span: Range<u64>,
}

impl Request {
    /// The request for `memory`, from `offset` of `view` on.
    pub fn new(
        view: &View,
        offset: u64,
        memory: &Layout,
        direction: Direction,
    ) -> Result<Self, Error> {
        if direction == Direction::Write && view.overlaps() {
            return Err(Error::OverlappingView);
        }
        let (layout, len) = (view.layout(), memory.size());
        let memory = Stream { layout: memory.clone(), skip: 0 };
        if layout.is_empty() || len == 0 {
            let file = Stream { layout: layout.clone(), skip: 0 };
            return Ok(Self {
                direction,
                view: layout.clone(),
                file,
                memory,
                base: 0,
                len: 0,
                span: 0..0,
            });
        }
        let (repeat, skip) = (offset / layout.size(), offset % layout.size());
        let repeats = usize::try_from((skip + len).div_ceil(layout.size()));
        let repeated = repeats.ok().and_then(|repeats| layout.contiguous(repeats).ok());
        let file = Stream { layout: repeated.ok_or(Error::Overflow)?, skip };
        let reach = file.span(0..len);
        let base = u128::from(view.displacement()) + u128::from(repeat) * layout.extent() as u128;
        if base + reach.end as u128 > i64::MAX as u128 {
            return Err(Error::Overflow);
        }
        let base = base as u64;
        let span = base + reach.start as u64..base + reach.end as u64;
        Ok(Self { direction, view: layout.clone(), file, memory, base, len, span })
    }

    /// The request for a selection of the array at `start`, with `data` as its memory.
    pub fn selected<T: Element>(
        start: u64,
        selection: &Selection,
        data: &[T],
        direction: Direction,
    ) -> Result<Self, Error> {
        if selection.element().fingerprint != T::SHAPE.fingerprint {
            let [selected, mut given] = [selection.element(), T::SHAPE].map(ToString::to_string);
            if selected == given {
                given += " with another size or other offsets";
            }
            return Err(Error::WrongElement { selection: selected, data: given });
        } else if data.len() != selection.memory_len() {
            return Err(Error::WrongLength { selection: selection.memory_len(), data: data.len() });
        }
        Self::new(&View::new(start, selection.file())?, 0, selection.memory(), direction)
    }

    /// The repeats of the view that the request touches, and their bytes that come before it.
    pub fn file(&self) -> (&Layout, u64) {
        (&self.file.layout, self.file.skip)
    }

    /// The layout of memory.
    pub fn memory(&self) -> &Layout {
        &self.memory.layout
    }

    /// The offset in the file of displacement 0 of [`file`](Self::file).
    pub fn base(&self) -> u64 {
        self.base
    }

    /// From the first byte in the file to the last. It is empty if the request is.
    pub fn span(&self) -> Range<u64> {
        self.span.clone()
    }

    /// The file offset of `position`, and how many bytes are consecutive there, up to `limit`.
    pub(crate) fn in_file(&self, position: u64, limit: u64) -> (u64, u64) {
        let (displacement, len) = self.file.piece(self.clipped(position, limit));
        (self.base + displacement as u64, len)
    }

    /// How many bytes are consecutive in memory at `position`, up to `limit`.
    pub(crate) fn in_memory(&self, position: u64, limit: u64) -> u64 {
        if self.memory.layout.is_contiguous() {
            return limit.min(self.len - position);
        }
        self.memory.piece(self.clipped(position, limit)).1
    }

    /// The file offset of `position`.
    pub(crate) fn offset(&self, position: u64) -> u64 {
        let displacement = self.file.layout.displacement_at(self.file.skip + position);
        self.base + displacement.expect("a request lies within its layouts") as u64
    }

    /// The first position from `from` on whose byte is at `offset` of the file or above.
    pub(crate) fn first_reaching(&self, from: u64, offset: u64) -> u64 {
        let (layout, skip) = (&self.file.layout, self.file.skip);
        let displacement = offset as i64 - self.base as i64;
        (layout.position_reaching(skip + from, displacement) - skip).min(self.len)
    }

    fn clipped(&self, position: u64, limit: u64) -> Range<u64> {
        position..position.saturating_add(limit).min(self.len)
    }
}

/// Where array number `record` starts, in a file that repeats the array of `selection`.
pub fn record_start(record: u64, selection: &Selection) -> Result<u64, Error> {
    record.checked_mul(selection.file().extent() as u64).ok_or(Error::Overflow)
}

/// The fields of every element of `data`.
pub fn whole<T: Element>(data: &[T]) -> Result<Layout, Error> {
    Ok(Layout::of::<T>().contiguous(data.len())?)
}
