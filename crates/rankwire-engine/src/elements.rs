//! Elements as the bytes of a record. They keep their size there, and their padding is zeros.

use std::marker::PhantomData;

use rankwire_layout::{Element, Form, Shape};

/// A slice of elements of any type.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Elements<'a> {
    start: *const u8,
    size: usize,
    /// The struct that they are made of, if it has padding.
    padded: Option<&'static Shape>,
    borrow: PhantomData<&'a [u8]>,
}

impl<'a> Elements<'a> {
    #[inline(always)]
    pub(crate) fn of<T: Element>(elements: &'a [T]) -> Self {
        let padded = const { T::SHAPE.is_padded() }.then(|| T::SHAPE.innermost());
        let (start, size) = (elements.as_ptr().cast(), size_of_val(elements));
        Self { start, size, padded, borrow: PhantomData }
    }

    /// Their bytes, padding included.
    #[inline(always)]
    pub(crate) fn size(self) -> usize {
        self.size
    }

    /// Writes them to the start of `room`.
    #[inline(always)]
    pub(crate) fn copy_to(self, room: &mut [u8]) {
        let room = &mut room[..self.size];
        // SAFETY: `start` is that of a borrowed slice as long as `room`, with that shape.
        unsafe {
            match self.padded {
                None => room.copy_from_slice(std::slice::from_raw_parts(self.start, self.size)),
                Some(shape) => {
                    room.fill(0);
                    copy_fields(shape, self.start, room);
                }
            }
        }
    }
}

/// # Safety
///
/// `from` is the start of values of this shape, as many as fill `room`.
unsafe fn copy_fields(shape: &Shape, from: *const u8, room: &mut [u8]) {
    // SAFETY: only fields are read, and each lies within the values.
    unsafe {
        match shape.innermost() {
            item @ Shape { form: Form::Struct(fields), .. } if item.is_padded() => {
                for start in (0..room.len()).step_by(item.size) {
                    for field in *fields {
                        let at = start + field.offset;
                        copy_fields(field.shape, from.add(at), &mut room[at..][..field.shape.size]);
                    }
                }
            }
            _ => room.copy_from_slice(std::slice::from_raw_parts(from, room.len())),
        }
    }
}

/// Overwrites `elements` with the start of `bytes`.
#[inline(always)]
pub(crate) fn overwrite<T: Element>(elements: &mut [T], bytes: &[u8]) {
    let bytes = &bytes[..size_of_val(elements)];
    // SAFETY: the sizes are equal, and any bytes are a valid element.
    unsafe {
        elements.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
    }
}

/// Appends the elements that `bytes` hold.
#[inline(always)]
pub(crate) fn append<T: Element>(elements: &mut Vec<T>, bytes: &[u8]) {
    let (old, new) = (elements.len(), bytes.len() / size_of::<T>());
    elements.reserve(new);
    // SAFETY: there is room for them, and any bytes are a valid element.
    unsafe {
        let end = elements.as_mut_ptr().add(old).cast::<u8>();
        end.copy_from_nonoverlapping(bytes.as_ptr(), new * size_of::<T>());
        elements.set_len(old + new);
    }
}

/// Replaces `elements` with `count` shares of `len` each. A share comes as its index and its bytes.
///
/// # Safety
///
/// Unless `len` is 0, every index below `count` comes, and no other.
#[inline(always)]
pub(crate) unsafe fn place_all<'a, T: Element>(
    elements: &mut Vec<T>,
    count: usize,
    len: usize,
    shares: impl Iterator<Item = (usize, &'a [u8])>,
) {
    elements.clear();
    elements.reserve_exact(count * len);
    let (start, size) = (elements.as_mut_ptr().cast::<u8>(), len * size_of::<T>());
    // SAFETY: by the caller's promise all elements are written, and any bytes are valid ones.
    unsafe {
        for (index, share) in shares {
            start.add(index * size).copy_from_nonoverlapping(share[..size].as_ptr(), size);
        }
        elements.set_len(count * len);
    }
}
