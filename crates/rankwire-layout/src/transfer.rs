//! Moving bytes between slices: the checks, and the door to the engine.

use crate::engine::{self, Level, Pack, Unpack};
use crate::error::{Error, Result};
use crate::{Element, Layout, Plain};

impl Layout {
    /// Gathers this layout's bytes of `source` into `packed` (`MPI_Pack`).
    ///
    /// # Errors
    ///
    /// If `packed` does not have exactly this layout's size, or the layout reaches outside
    /// `source` or covers padding of `T`.
    pub fn pack<T: Element, P: Plain>(&self, source: &[T], packed: &mut [P]) -> Result<()> {
        same_size(self.size(), size_of_val(packed) as u64)?;
        self.cursor().pack(source, packed).map(drop)
    }

    /// Scatters `packed` to this layout's bytes of `target`, and leaves the others alone
    /// (`MPI_Unpack`). Where pieces overlap, the later one wins.
    ///
    /// # Errors
    ///
    /// If `packed` does not have exactly this layout's size, or the layout reaches outside
    /// `target` or covers padding of `T`.
    pub fn unpack<P: Plain, T: Element>(&self, packed: &[P], target: &mut [T]) -> Result<()> {
        same_size(size_of_val(packed) as u64, self.size())?;
        self.cursor().unpack(packed, target).map(drop)
    }

    /// Copies this layout's bytes of `source` to the bytes `to` of `target`. It is a pack and an
    /// unpack without the packed buffer.
    ///
    /// # Errors
    ///
    /// If the layouts differ in size, or either reaches outside its buffer or covers padding.
    pub fn copy<S: Element, T: Element>(
        &self,
        source: &[S],
        to: &Self,
        target: &mut [T],
    ) -> Result<()> {
        same_size(self.size(), to.size())?;
        self.check_fits::<S>(source.len())?;
        to.check_fits::<T>(target.len())?;
        let (source, target) = (source.as_ptr().cast(), target.as_mut_ptr().cast());
        // SAFETY: each layout covers only fields of its buffer, the streams are equally long, a
        // shared and an exclusive borrow do not overlap, and any bytes make a valid element.
        unsafe { self.copy_raw(source, 0, to, target, 0, self.size() as usize) };
        Ok(())
    }
}

/// Hooks for buffers that are not slices of the whole layout.
///
/// A `base` is the address that displacement 0 would have. It may lie outside the buffer: for a
/// window that starts at displacement `d`, it is `window.as_ptr().wrapping_offset(-d)`. Only the
/// bytes of the given range of the stream are touched, never the gaps between them.
#[doc(hidden)]
impl Layout {
    /// Checks that every byte of this layout is in a field of one of `len` values of `T`.
    #[inline]
    pub fn check_fits<T: Element>(&self, len: usize) -> Result<()> {
        let len = len.saturating_mul(size_of::<T>());
        let reach = self.true_lower_bound()..self.true_upper_bound();
        if reach.start < 0 || reach.end as u64 > len as u64 {
            return Err(Error::OutOfBounds { reach, len });
        }
        if T::SHAPE.is_padded()
            && let Some(displacement) = self.first_padding(T::SHAPE)
        {
            return Err(Error::Padding { displacement, element: std::any::type_name::<T>() });
        }
        Ok(())
    }

    /// Packs the `len` bytes of the stream from `position` on.
    ///
    /// # Safety
    ///
    /// Those bytes are within the stream, and readable and initialised at their displacements
    /// from `base`. `packed` is writable for `len` bytes, and overlaps none of them.
    #[inline]
    pub unsafe fn pack_raw(&self, base: *const u8, position: u64, packed: *mut u8, len: usize) {
        let first = base.cast_mut().wrapping_offset(self.tree.origin as isize);
        let level = Level::of(&self.tree.node);
        // SAFETY: the caller's promise. Packing does not write through `first`.
        unsafe { engine::transfer::<Pack>(&self.tree.node, first, position, packed, len, level) }
    }

    /// Unpacks the `len` bytes of the stream from `position` on.
    ///
    /// # Safety
    ///
    /// Those bytes are within the stream, and writable at their displacements from `base`.
    /// `packed` is readable and initialised for `len` bytes, and overlaps none of them.
    #[inline]
    pub unsafe fn unpack_raw(&self, base: *mut u8, position: u64, packed: *const u8, len: usize) {
        let first = base.wrapping_offset(self.tree.origin as isize);
        let level = Level::of(&self.tree.node);
        // SAFETY: the caller's promise. Unpacking does not write through `packed`.
        unsafe {
            engine::transfer::<Unpack>(
                &self.tree.node,
                first,
                position,
                packed.cast_mut(),
                len,
                level,
            )
        }
    }

    /// Copies `len` bytes from `position` on in this stream to `to_position` on in that of `to`.
    ///
    /// # Safety
    ///
    /// The source's bytes are as for [`pack_raw`](Self::pack_raw), the target's are as for
    /// [`unpack_raw`](Self::unpack_raw), and no byte is both. They may interleave.
    pub unsafe fn copy_raw(
        &self,
        base: *const u8,
        position: u64,
        to: &Self,
        to_base: *mut u8,
        to_position: u64,
        len: usize,
    ) {
        let source = engine::Side::new(&self.tree, base.cast_mut(), position);
        let target = engine::Side::new(&to.tree, to_base, to_position);
        // SAFETY: the caller's promise.
        unsafe { engine::copy(source, target, len) }
    }
}

fn same_size(from: u64, to: u64) -> Result<()> {
    if from == to { Ok(()) } else { Err(Error::SizeMismatch { from, to }) }
}
