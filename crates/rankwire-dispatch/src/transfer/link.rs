//! A channel, with the buffers that its transfers share.

use std::rc::Rc;

use rankwire_codec::hooks::{Framing, Outgoing};
use rankwire_codec::{Encode, Error};
use rankwire_engine::{Mailbox, Operation, OrFail, Request, SideComm, TypeCode};

use super::pool::BufferPool;
use crate::counters::Tally;

/// An encoded value, which borrows the value's large arrays.
pub(crate) type Encoded<'a> = Box<Outgoing<'a>>;

/// Heads go through the mailbox, and bodies through the side communicator.
///
/// It does not keep the channel from closing. The mailbox keeps it until the close is over.
pub(crate) struct Link {
    pub(crate) mailbox: Rc<Mailbox>,
    pub(crate) side: SideComm,
    pub(crate) framing: Framing,
    pub(crate) tally: Rc<Tally>,
    encoded: BufferPool<Encoded<'static>>,
    pub(crate) heads: BufferPool<Vec<u8>>,
    pub(crate) fronts: BufferPool<Vec<u8>>,
}

impl Link {
    pub(super) fn new(operation: &Operation<'_>, framing: Framing, tally: Rc<Tally>) -> Self {
        let (mailbox, side) = (Rc::clone(operation.mailbox()), operation.side().clone());
        let (encoded, heads, fronts) = Default::default();
        Self { mailbox, side, framing, tally, encoded, heads, fronts }
    }

    /// A buffer of at least `len` bytes.
    #[inline]
    pub(crate) fn head_buffer(&self, len: usize) -> Vec<u8> {
        let buffer = self.heads.take();
        if buffer.len() < len { vec![0; len] } else { buffer }
    }

    /// # Safety
    ///
    /// `head` stays valid and unchanged until the request is done.
    #[inline]
    pub(crate) unsafe fn send_head(&self, dest: usize, tag: u32, head: &[u8]) -> Request {
        // SAFETY: by the caller's promise.
        unsafe { self.mailbox.start_send(dest, tag, TypeCode::UNTYPED, head) }.or_fail()
    }

    #[inline]
    pub(crate) fn encode<'a, T: Encode + ?Sized>(
        &self,
        value: &'a T,
    ) -> Result<Encoded<'a>, Error> {
        self.encode_as(value, &self.framing)
    }

    /// Encodes `value` with all of its arrays copied.
    pub(crate) fn encode_copy<T: Encode + ?Sized>(
        &self,
        value: &T,
    ) -> Result<Encoded<'static>, Error> {
        let encoded = self.encode_as(value, &Framing { lend_from: usize::MAX, ..self.framing })?;
        // SAFETY: no array is that long, so the result holds no region, and borrows nothing.
        Ok(unsafe { erase_lifetime(encoded) })
    }

    #[inline]
    fn encode_as<'a, T: Encode + ?Sized>(
        &self,
        value: &'a T,
        framing: &Framing,
    ) -> Result<Encoded<'a>, Error> {
        let mut encoded: Encoded<'a> = self.encoded.take();
        encoded.encode(value, framing)?;
        Ok(encoded)
    }

    #[inline]
    pub(crate) fn recycle(&self, mut encoded: Encoded<'_>) {
        encoded.clear();
        let capacity = encoded.capacity();
        // SAFETY: a cleared value borrows nothing.
        self.encoded.put(unsafe { erase_lifetime(encoded) }, capacity);
    }
}

/// # Safety
///
/// What the value borrows stays valid and unchanged until it is cleared or dropped.
#[inline]
pub(crate) unsafe fn erase_lifetime(encoded: Encoded<'_>) -> Encoded<'static> {
    // SAFETY: the types differ only in the lifetime, which the caller answers for.
    unsafe { std::mem::transmute::<Encoded<'_>, Encoded<'static>>(encoded) }
}
