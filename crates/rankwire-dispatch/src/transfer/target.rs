//! Where a received value goes.

use std::cell::RefCell;

use rankwire_codec::hooks::{self, Head, Parts};
use rankwire_codec::{Decode, Error, Limits};

/// The steps of decoding, for a receive that does not know the type.
pub(crate) trait Target {
    /// Checks the type and the size, and touches nothing.
    fn accept(&self, head: &Head<'_>, limits: Limits) -> Result<(), Error>;

    /// All steps at once, for a message without a body.
    fn decode_whole(&self, head: &Head<'_>, limits: Limits) -> Result<(), Error>;

    /// Builds the value, and lends the memory for the rest of the body.
    ///
    /// # Safety
    ///
    /// The target is kept, and not used, for as long as any of the parts is.
    unsafe fn decode(
        &self,
        head: &Head<'_>,
        front: &[u8],
        limits: Limits,
    ) -> Result<Parts<'static>, Error>;

    fn finish(&self) -> Result<(), Error>;
}

/// The place for one value.
pub(crate) struct Slot<'a, T>(RefCell<Place<'a, T>>);

enum Place<'a, T> {
    Empty,
    Owned(T),
    Borrowed(&'a mut T),
}

impl<'a, T> Slot<'a, T> {
    /// A place for a new value, or one that reuses the allocations of `old`.
    pub(crate) fn owning(old: Option<T>) -> Self {
        Self(RefCell::new(old.map_or(Place::Empty, Place::Owned)))
    }

    pub(crate) fn borrowing(value: &'a mut T) -> Self {
        Self(RefCell::new(Place::Borrowed(value)))
    }

    /// The value of an owning slot whose receive has succeeded.
    pub(crate) fn take(&self) -> T {
        match self.0.replace(Place::Empty) {
            Place::Owned(value) => value,
            _ => unreachable!("a receive that succeeds fills its slot"),
        }
    }
}

impl<T> Place<'_, T> {
    fn value(&mut self) -> Option<&mut T> {
        match self {
            Self::Empty => None,
            Self::Owned(value) => Some(value),
            Self::Borrowed(value) => Some(value),
        }
    }
}

impl<T: Decode> Target for Slot<'_, T> {
    fn accept(&self, head: &Head<'_>, limits: Limits) -> Result<(), Error> {
        hooks::accept::<T>(head, limits)
    }

    fn decode_whole(&self, head: &Head<'_>, limits: Limits) -> Result<(), Error> {
        let place = &mut *self.0.borrow_mut();
        match place.value() {
            Some(value) => hooks::decode_whole_into(value, head, limits),
            None => hooks::decode_whole(head, limits).map(|value| *place = Place::Owned(value)),
        }
    }

    unsafe fn decode(
        &self,
        head: &Head<'_>,
        front: &[u8],
        limits: Limits,
    ) -> Result<Parts<'static>, Error> {
        let place = &mut *self.0.borrow_mut();
        let pending = match place.value() {
            Some(value) => hooks::decode_into(value, head, front, limits)?,
            None => {
                let (value, pending) = hooks::decode(head, front, limits)?;
                *place = Place::Owned(value);
                pending
            }
        };
        let Some(value) = place.value() else { unreachable!("the place has just been filled") };
        // SAFETY: the caller leaves the value alone for as long as it uses the parts.
        Ok(unsafe { std::mem::transmute::<Parts<'_>, Parts<'static>>(pending.lend(value)?) })
    }

    fn finish(&self) -> Result<(), Error> {
        self.0.borrow_mut().value().map_or(Ok(()), T::finish)
    }
}
