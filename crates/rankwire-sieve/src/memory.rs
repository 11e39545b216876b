//! The caller's memory. Its elements may be padded, so it is no byte slice, and only the bytes of
//! the memory layout are ever touched.
//!
//! Each function checks what its proof needs, so that a mistake in planning cannot corrupt memory.

#![allow(unsafe_code)]

use std::ops::Range;
use std::slice;

use rankwire_layout::Element;

use crate::error::Error;
use crate::request::Request;

/// Memory whose fields hold every byte of the request's memory layout, to be written to the file.
pub(crate) struct Source<'a, T> {
    request: &'a Request,
    data: &'a [T],
}

impl<'a, T: Element> Source<'a, T> {
    pub(crate) fn new(request: &'a Request, data: &'a [T]) -> Result<Self, Error> {
        request.memory.layout.check_fits::<T>(data.len())?;
        Ok(Self { request, data })
    }

    /// The bytes at `positions`, which are consecutive in memory.
    pub(crate) fn piece(&self, positions: Range<u64>) -> &[u8] {
        let (start, len) = locate(self.request, positions);
        // SAFETY: a piece of the memory layout lies within fields of `data`, which are initialised.
        unsafe { slice::from_raw_parts(self.data.as_ptr().cast::<u8>().add(start), len) }
    }

    /// Copies the bytes at `positions` to their places in `window`, which starts at `offset`.
    pub(crate) fn copy_to(&self, positions: Range<u64>, offset: u64, window: &mut [u8]) {
        let Request { file, memory, .. } = self.request;
        let shift = shift(self.request, &positions, offset, window.len());
        let (from, to) = (self.data.as_ptr().cast(), window.as_mut_ptr().wrapping_offset(shift));
        let (start, len) = (positions.start, (positions.end - positions.start) as usize);
        // SAFETY: `shift` checked that the positions are within both streams and land in `window`.
        // The memory layout covers only fields of `data`, which cannot overlap an exclusive borrow.
        unsafe { memory.layout.copy_raw(from, start, &file.layout, to, file.skip + start, len) }
    }
}

/// Like a [`Source`], to be filled from the file.
pub(crate) struct Target<'a, T> {
    request: &'a Request,
    data: &'a mut [T],
}

impl<'a, T: Element> Target<'a, T> {
    pub(crate) fn new(request: &'a Request, data: &'a mut [T]) -> Result<Self, Error> {
        request.memory.layout.check_fits::<T>(data.len())?;
        Ok(Self { request, data })
    }

    /// The bytes at `positions`, which are consecutive in memory.
    pub(crate) fn piece(&mut self, positions: Range<u64>) -> &mut [u8] {
        let (start, len) = locate(self.request, positions);
        // SAFETY: a piece of the memory layout lies within fields of `data`, which are initialised
        // and valid for any bytes.
        unsafe { slice::from_raw_parts_mut(self.data.as_mut_ptr().cast::<u8>().add(start), len) }
    }

    /// Fills the bytes at `positions` from their places in `window`, which starts at `offset`.
    pub(crate) fn copy_from(&mut self, positions: Range<u64>, offset: u64, window: &[u8]) {
        let Request { file, memory, .. } = self.request;
        let shift = shift(self.request, &positions, offset, window.len());
        let (from, to) = (window.as_ptr().wrapping_offset(shift), self.data.as_mut_ptr().cast());
        let (start, len) = (positions.start, (positions.end - positions.start) as usize);
        // SAFETY: as in `Source::copy_to`, and an element is valid for any bytes.
        unsafe { file.layout.copy_raw(from, file.skip + start, &memory.layout, to, start, len) }
    }
}

/// The start and length of a piece of the memory layout.
fn locate(request: &Request, positions: Range<u64>) -> (usize, usize) {
    let (start, len) = request.memory.piece(positions.clone());
    assert_eq!(len, positions.end - positions.start, "a direct window is one piece");
    (start as usize, len as usize)
}

/// The distance from a window of `len` bytes at `offset` to displacement 0 of the file's layout.
fn shift(request: &Request, positions: &Range<u64>, offset: u64, len: usize) -> isize {
    assert!(positions.start < positions.end && positions.end <= request.len);
    let (shift, reach) =
        (request.base as i64 - offset as i64, request.file.span(positions.clone()));
    assert!(reach.start + shift >= 0 && reach.end + shift <= len as i64, "a window holds its data");
    shift as isize
}
