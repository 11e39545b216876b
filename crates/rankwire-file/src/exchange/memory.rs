//! Copying between the caller's memory, bodies and windows.
//!
//! Elements may be padded, so the caller's memory is no byte slice, and only the bytes of its layout
//! are ever touched. Each function checks what its proof needs, so that neither a mistake in
//! planning nor a damaged head can corrupt memory.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ptr::NonNull;

use rankwire_layout::{self as layout, Element, Layout};
use rankwire_sieve::hooks::Direction;

use super::Job;
use super::message::{Incoming, Kind, Outgoing};
use super::pool::Pool;
use crate::plan::Part;

/// The caller's memory, whose fields hold every byte of the layout. A *position* counts those.
///
/// A message that it starts may use it directly, so it must outlive that message.
pub(crate) struct Memory<'a> {
    base: NonNull<u8>,
    layout: Layout,
    /// Only in a read may the memory be written.
    direction: Direction,
    borrow: PhantomData<&'a mut [u8]>,
}

impl<'a> Memory<'a> {
    /// Memory to be written to the file.
    pub(crate) fn source<T: Element>(
        layout: &Layout,
        data: &'a [T],
    ) -> Result<Self, layout::Error> {
        Self::new(layout, NonNull::from(data), Direction::Write)
    }

    /// Memory to be filled from the file.
    pub(crate) fn target<T: Element>(
        layout: &Layout,
        data: &'a mut [T],
    ) -> Result<Self, layout::Error> {
        Self::new(layout, NonNull::from(data), Direction::Read)
    }

    fn new<T: Element>(
        layout: &Layout,
        data: NonNull<[T]>,
        direction: Direction,
    ) -> Result<Self, layout::Error> {
        layout.check_fits::<T>(data.len())?;
        Ok(Self { base: data.cast(), layout: layout.clone(), direction, borrow: PhantomData })
    }

    pub(crate) fn direction(&self) -> Direction {
        self.direction
    }

    /// Starts to send `len` bytes from `position` on as a body, without a copy if they are one piece.
    pub(super) fn send(
        &self,
        job: &Job<'_>,
        dest: usize,
        (position, len): (u64, usize),
        pool: &mut Pool,
    ) -> Outgoing {
        self.check(position, len, Direction::Write);
        if let Some(piece) = self.piece(position, len) {
            // SAFETY: the memory is borrowed and never written, and outlives the message.
            return unsafe { Outgoing::borrowed(job, (dest, Kind::Body), piece) };
        }
        let mut buffer = pool.take(len);
        let packed = buffer[..len].as_mut_ptr();
        // SAFETY: the bytes are within the layout, so in fields, and the buffer is another's.
        unsafe { self.layout.pack_raw(self.base.as_ptr(), position, packed, len) };
        Outgoing::owned(job, (dest, Kind::Body), buffer, len)
    }

    /// Starts to receive a body of at most `len` bytes for `position`, to be [`unpack`]ed.
    ///
    /// [`unpack`]: Self::unpack
    pub(super) fn receive(
        &mut self,
        job: &Job<'_>,
        source: usize,
        (position, len): (u64, usize),
    ) -> Incoming {
        self.check(position, len, Direction::Read);
        // Where the layout names a byte twice, two messages could be writing it at once.
        match self.piece(position, len).filter(|_| self.layout.is_ascending()) {
            // SAFETY: the memory is borrowed exclusively and outlives the message, no other
            // position has these bytes, and an element is valid for any bytes.
            Some(piece) => unsafe { Incoming::placed(job, (source, Kind::Body), piece) },
            None => Incoming::buffered(job, (source, Kind::Body)),
        }
    }

    /// Stores `packed` from `position` on.
    pub(super) fn unpack(&mut self, position: u64, packed: &[u8]) {
        self.check(position, packed.len(), Direction::Read);
        // SAFETY: the bytes are in fields of memory that is borrowed exclusively.
        unsafe {
            self.layout.unpack_raw(self.base.as_ptr(), position, packed.as_ptr(), packed.len())
        }
    }

    /// Copies from `position` on to the bytes `part` of a frame.
    pub(super) fn copy_to(&self, position: u64, part: &Part, frame: Frame<'_>) {
        let (from, len) = (self.base.as_ptr(), part.len() as usize);
        self.check(position, len, Direction::Write);
        let (to, start) = (frame.base_of(part), part.stream().start);
        // SAFETY: both sides have been checked, and a frame is an exclusive borrow.
        unsafe { self.layout.copy_raw(from, position, part.layout(), to, start, len) }
    }

    /// Fills from `position` on with the bytes `part` of a frame.
    pub(super) fn copy_from(&mut self, position: u64, part: &Part, frame: Frame<'_>) {
        let (to, len) = (self.base.as_ptr(), part.len() as usize);
        self.check(position, len, Direction::Read);
        let (from, start) = (frame.base_of(part), part.stream().start);
        // SAFETY: as in `copy_to`, and an element is valid for any bytes.
        unsafe { part.layout().copy_raw(from, start, &self.layout, to, position, len) }
    }

    /// The `len` bytes from `position` on, if they are consecutive.
    fn piece(&self, position: u64, len: usize) -> Option<NonNull<[u8]>> {
        let whole = self.layout.pieces_in(position..position + len as u64) == 1;
        let displacement = self.layout.displacement_at(position).filter(|_| whole)?;
        // SAFETY: every byte of the layout lies in the memory.
        let start = unsafe { self.base.add(displacement as usize) };
        Some(NonNull::slice_from_raw_parts(start, len))
    }

    fn check(&self, position: u64, len: usize, direction: Direction) {
        assert!(direction == self.direction && position + len as u64 <= self.layout.size());
    }
}

/// Bytes that stand for those of the file from `offset` on.
pub(super) struct Frame<'a> {
    pub(super) offset: u64,
    pub(super) bytes: &'a mut [u8],
}

impl Frame<'_> {
    /// Gathers the bytes of `part` at the start of `packed`.
    pub(super) fn pack(self, part: &Part, packed: &mut [u8]) {
        let (len, start) = (part.len() as usize, part.stream().start);
        // SAFETY: `base_of` has checked that the part lies in the frame, and `packed` has room.
        unsafe {
            part.layout().pack_raw(self.base_of(part), start, packed[..len].as_mut_ptr(), len)
        }
    }

    /// Scatters `packed` to the bytes of `part`.
    pub(super) fn unpack(self, part: &Part, packed: &[u8]) {
        assert_eq!(part.len(), packed.len() as u64, "a body is as long as its share");
        let (base, start) = (self.base_of(part), part.stream().start);
        // SAFETY: as in `pack`.
        unsafe { part.layout().unpack_raw(base, start, packed.as_ptr(), packed.len()) }
    }

    /// Sets every byte of `part` to `0xFF`.
    pub(super) fn mark(self, part: &Part) {
        static ONES: [u8; 16 << 10] = [0xFF; _];
        let (base, stream) = (self.base_of(part), part.stream());
        for start in stream.clone().step_by(ONES.len()) {
            let len = ONES.len().min((stream.end - start) as usize);
            // SAFETY: as in `pack`.
            unsafe { part.layout().unpack_raw(base, start, ONES.as_ptr(), len) }
        }
    }

    /// The address of displacement 0 of a part that lies in the frame.
    fn base_of(self, part: &Part) -> *mut u8 {
        let (span, end) = (part.span(), self.offset + self.bytes.len() as u64);
        let inside = self.offset <= span.start && span.start <= span.end && span.end <= end;
        assert!(inside || part.len() == 0, "a window holds its shares");
        self.bytes.as_mut_ptr().wrapping_add(part.base().wrapping_sub(self.offset) as usize)
    }
}
