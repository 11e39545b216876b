//! Structs with padding, which travel as their fields alone.

use std::cell::RefCell;

use rankwire_datatype::Datatype;
use rankwire_layout::{Layout, Shape};

use crate::error::ErrorKind;

/// About so many bytes are unpacked at once, so that they stay in the first-level cache.
const CHUNK: usize = 8 << 10;

/// Where the fields of one padded struct lie.
#[derive(Debug)]
pub(crate) struct PaddedStruct {
    shape: &'static Shape,
    datatype: Datatype,
    /// The fields of as many structs as `scratch` holds.
    chunk: Layout,
    scratch: RefCell<Vec<u8>>,
}

impl PaddedStruct {
    pub(super) fn of(shape: &'static Shape) -> Result<Self, ErrorKind> {
        let (layout, mut members) = (Layout::of_shape(shape)?, Vec::new());
        for piece in layout.cursor() {
            let bytes = Datatype::byte().repeated(piece.size() as usize)?;
            members.push((piece.displacement() as isize, bytes));
        }
        let (datatype, count) =
            (Datatype::structure(&members, shape.size)?, CHUNK.div_ceil(shape.size));
        let scratch = RefCell::new(vec![0; count * shape.size]);
        Ok(Self { shape, datatype, chunk: layout.contiguous(count)?, scratch })
    }

    /// The fields as bytes. MPICH 4 reports a truncation when one of its own fragments ends inside
    /// a number of a derived datatype, which cannot happen to a byte.
    pub(super) fn datatype(&self) -> Datatype {
        self.datatype.clone()
    }

    /// Unpacks `count` structs in place. It goes from the last chunk to the first, because a struct
    /// only ever moves to a higher address.
    ///
    /// # Safety
    ///
    /// `start` has room for the structs, and begins with all their fields, end to end.
    pub(super) unsafe fn spread(&self, start: *mut u8, count: usize) -> Result<(), ErrorKind> {
        let (Shape { size, data_size, .. }, mut scratch) = (self.shape, self.scratch.borrow_mut());
        let per_chunk = scratch.len() / size;
        for first in (0..count).step_by(per_chunk).rev() {
            let len = per_chunk.min(count - first);
            // SAFETY: by the caller's promise. Later chunks have been written past these bytes.
            unsafe {
                let packed =
                    std::slice::from_raw_parts(start.add(first * data_size), len * data_size);
                self.chunk.cursor().unpack(packed, &mut scratch)?;
                start.add(first * size).copy_from_nonoverlapping(scratch.as_ptr(), len * size);
            }
        }
        Ok(())
    }
}
