//! Copying between the user buffer, data messages and the collective buffer.
//!
//! Elements may be padded, so the caller's memory is no byte slice, and only the bytes of its layout
//! are ever touched. Each function checks what its proof needs, so that neither a mistake in
//! planning nor a damaged descriptor can corrupt memory.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ptr::NonNull;

use rankwire_layout::{self as layout, Element, Layout};
use rankwire_sieve::hooks::{Data, Direction};

use super::context::ExchangeContext;
use super::message::{RecvRequest, SendRequest};
use super::pool::MessagePool;
use crate::plan::FilePart;

/// The caller's memory and its layout, which touches only fields of the elements, never padding.
/// A *position* counts the packed bytes of that layout.
///
/// A message that it starts may use it directly, so it must outlive that message.
pub(crate) struct UserBuffer<'a> {
    base: NonNull<u8>,
    layout: Layout,
    /// Only in a read may the memory be written.
    direction: Direction,
    borrow: PhantomData<&'a mut [u8]>,
}

impl<'a> UserBuffer<'a> {
    pub(crate) fn new<T: Element>(
        layout: &Layout,
        data: &'a mut Data<'_, T>,
    ) -> Result<Self, layout::Error> {
        let (data, direction) = match data {
            Data::Read(data) => (NonNull::from(&mut **data), Direction::Read),
            Data::Write(data) => (NonNull::from(*data), Direction::Write),
        };
        layout.check_fits::<T>(data.len())?;
        Ok(Self { base: data.cast(), layout: layout.clone(), direction, borrow: PhantomData })
    }

    pub(crate) fn direction(&self) -> Direction {
        self.direction
    }

    /// Starts to send `len` bytes from `position` on, without a copy if they are contiguous.
    pub(super) fn send(
        &self,
        context: &ExchangeContext<'_>,
        dest: usize,
        position: u64,
        len: usize,
        pool: &mut MessagePool,
    ) -> SendRequest {
        self.check(position, len, Direction::Write);
        if let Some(piece) = self.piece(position, len) {
            // SAFETY: the memory is borrowed and never written, and outlives the message.
            return unsafe { SendRequest::borrowed(context, dest, piece) };
        }
        let mut buffer = pool.take(len);
        let packed = buffer[..len].as_mut_ptr();
        // SAFETY: the bytes are within the layout, so in fields, and the buffer is separate memory.
        unsafe { self.layout.pack_raw(self.base.as_ptr(), position, packed, len) };
        SendRequest::owned(context, dest, buffer, len)
    }

    /// Starts to receive at most `len` bytes for `position`, to be [`unpack`]ed.
    ///
    /// [`unpack`]: Self::unpack
    pub(super) fn receive(
        &mut self,
        context: &ExchangeContext<'_>,
        source: usize,
        position: u64,
        len: usize,
        pool: &mut MessagePool,
    ) -> RecvRequest {
        self.check(position, len, Direction::Read);
        // Where the layout names a byte twice, two messages could be writing it at once.
        match self.piece(position, len).filter(|_| self.layout.is_ascending()) {
            // SAFETY: the memory is borrowed exclusively and outlives the message, no other
            // position has these bytes, and an element is valid for any bytes.
            Some(piece) => unsafe { RecvRequest::in_place(context, source, piece) },
            None => RecvRequest::buffered(context, source, len, pool),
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

    /// Copies from `position` on to where `part` lies in `image`.
    pub(super) fn copy_to(&self, position: u64, part: &FilePart, image: FileImage<'_>) {
        let (from, len) = (self.base.as_ptr(), part.len() as usize);
        self.check(position, len, Direction::Write);
        let (to, start) = (image.base_of(part), part.stream().start);
        // SAFETY: both sides have been checked, and an image is an exclusive borrow.
        unsafe { self.layout.copy_raw(from, position, part.layout(), to, start, len) }
    }

    /// Fills from `position` on with the bytes of `part` in `image`.
    pub(super) fn copy_from(&mut self, position: u64, part: &FilePart, image: FileImage<'_>) {
        let (to, len) = (self.base.as_ptr(), part.len() as usize);
        self.check(position, len, Direction::Read);
        let (from, start) = (image.base_of(part), part.stream().start);
        // SAFETY: as in `copy_to`, and an element is valid for any bytes.
        unsafe { part.layout().copy_raw(from, start, &self.layout, to, position, len) }
    }

    /// The `len` bytes from `position` on, if they are contiguous.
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

/// An image in memory of the bytes of the file from `offset` on.
pub(super) struct FileImage<'a> {
    pub(super) offset: u64,
    pub(super) bytes: &'a mut [u8],
}

impl FileImage<'_> {
    /// Gathers the bytes of `part` at the start of `packed`.
    pub(super) fn pack(self, part: &FilePart, packed: &mut [u8]) {
        let (len, start) = (part.len() as usize, part.stream().start);
        // SAFETY: `base_of` has checked that the part lies in the image, and `packed` has room.
        unsafe {
            part.layout().pack_raw(self.base_of(part), start, packed[..len].as_mut_ptr(), len)
        }
    }

    /// Scatters `packed` to the bytes of `part`.
    pub(super) fn unpack(self, part: &FilePart, packed: &[u8]) {
        assert_eq!(part.len(), packed.len() as u64, "a data message is as long as its share");
        let (base, start) = (self.base_of(part), part.stream().start);
        // SAFETY: as in `pack`.
        unsafe { part.layout().unpack_raw(base, start, packed.as_ptr(), packed.len()) }
    }

    /// Sets every byte of `part` to `0xFF`.
    pub(super) fn mark(self, part: &FilePart) {
        static ONES: [u8; 16 << 10] = [0xFF; _];
        let (base, stream) = (self.base_of(part), part.stream());
        for start in stream.clone().step_by(ONES.len()) {
            let len = ONES.len().min((stream.end - start) as usize);
            // SAFETY: as in `pack`.
            unsafe { part.layout().unpack_raw(base, start, ONES.as_ptr(), len) }
        }
    }

    /// The address of displacement 0 of a part that lies in the image.
    fn base_of(self, part: &FilePart) -> *mut u8 {
        let (span, end) = (part.span(), self.offset + self.bytes.len() as u64);
        let inside = self.offset <= span.start && span.start <= span.end && span.end <= end;
        assert!(inside || part.len() == 0, "a window holds its shares");
        self.bytes.as_mut_ptr().wrapping_add(part.base().wrapping_sub(self.offset) as usize)
    }
}
