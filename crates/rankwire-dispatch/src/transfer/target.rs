//! Where a received value goes.

use std::cell::{Cell, RefCell};

use rankwire_codec::hooks::{self, Head, Incoming, Parts};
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

    /// Completes a value whose parts are filled. After `decode_whole` it does nothing.
    fn finish(&self) -> Result<(), Error>;
}

/// The place for one value.
pub(crate) struct ValueTarget<'a, T> {
    incoming: RefCell<Incoming<'a, T>>,
    has_lent: Cell<bool>,
}

impl<'a, T> ValueTarget<'a, T> {
    /// A place for a new value, or one that reuses the allocations of `old`.
    pub(crate) fn owning(old: Option<T>) -> Self {
        Self { incoming: RefCell::new(Incoming::owning(old)), has_lent: Cell::new(false) }
    }

    pub(crate) fn borrowing(value: &'a mut T) -> Self {
        Self { incoming: RefCell::new(Incoming::borrowing(value)), has_lent: Cell::new(false) }
    }

    /// The value of an owning target whose receive has succeeded.
    pub(crate) fn take(&self) -> T {
        self.incoming.borrow_mut().take().expect("a receive that succeeds fills its target")
    }
}

impl<T: Decode> Target for ValueTarget<'_, T> {
    fn accept(&self, head: &Head<'_>, limits: Limits) -> Result<(), Error> {
        hooks::accept::<T>(head, limits)
    }

    fn decode_whole(&self, head: &Head<'_>, limits: Limits) -> Result<(), Error> {
        self.incoming.borrow_mut().decode_whole(head, limits)
    }

    unsafe fn decode(
        &self,
        head: &Head<'_>,
        front: &[u8],
        limits: Limits,
    ) -> Result<Parts<'static>, Error> {
        let mut incoming = self.incoming.borrow_mut();
        let parts = incoming.decode(head, front, limits)?;
        self.has_lent.set(true);
        // SAFETY: the caller leaves the value alone for as long as it uses the parts.
        Ok(unsafe { std::mem::transmute::<Parts<'_>, Parts<'static>>(parts) })
    }

    fn finish(&self) -> Result<(), Error> {
        if self.has_lent.take() { self.incoming.borrow_mut().finish() } else { Ok(()) }
    }
}
