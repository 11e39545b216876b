//! The second pass over a received value, which borrows the arrays that wait for contents.

use std::any::TypeId;

use crate::plain::IsPlain;
use crate::{Error, ErrorKind};

/// Where an array that waits for a region was when it was sized.
///
/// The address is only compared, to tell that array from others. It is never written through: the
/// memory that gets filled is what the finished value lends, under the borrow checker's eye.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Claim {
    address: usize,
    len: usize,
    /// A vector can change its item type and keep its memory.
    item: TypeId,
}

impl Claim {
    #[inline]
    pub(crate) fn of<T>(items: &[T]) -> Self {
        Self { address: items.as_ptr().addr(), len: size_of_val(items), item: typeid::of::<T>() }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }
}

/// Collects the arrays that a value [lends](crate::Decode::lend_regions) for filling, for as long as `'a`.
#[derive(Debug)]
pub struct Regions<'a> {
    claims: Vec<Claim>,
    lent: Vec<&'a mut [u8]>,
}

impl<'a> Regions<'a> {
    #[inline]
    pub(crate) fn new(claims: Vec<Claim>) -> Self {
        Self { lent: Vec::with_capacity(claims.len()), claims }
    }

    /// The memory of each claim, in order, or an error if some were not offered.
    #[inline]
    pub(crate) fn finish(self) -> Result<Vec<&'a mut [u8]>, Error> {
        if self.lent.len() == self.claims.len() {
            Ok(self.lent)
        } else {
            Err(ErrorKind::NotLent.into())
        }
    }

    /// Takes `items` if they are the next array that waits. Others came with the skeleton.
    #[inline]
    pub(crate) fn offer<T>(&mut self, plain: IsPlain<T>, items: &'a mut [T]) {
        if self.claims.get(self.lent.len()) == Some(&Claim::of(items)) {
            self.lent.push(plain.bytes_mut(items));
        }
    }
}
