//! A wire with the state that its transfers share.

use std::cell::RefCell;
use std::rc::Rc;

use rankwire_codec::hooks::{Framing, Outgoing};
use rankwire_codec::{Encode, Error};
use rankwire_group::hooks::{Message, Receiver, Wire};
use rustc_hash::FxHashMap;

use super::arrival::Arrival;
use super::pool::Pool;
use super::pump::Pump;
use super::{Receiving, Sending};
use crate::Options;
use crate::counters::Tally;
use crate::protocol::{Outbox, Turns};

/// An encoded value, which borrows the value's large arrays.
pub(crate) type Parcel<'a> = Box<Outgoing<'a>>;

/// Heads go through the wire's matcher, and bodies through its side communicator.
///
/// It does not keep the wire from closing. The wire keeps it until the close is over.
pub(crate) struct Link {
    pub(crate) wire: Rc<Wire>,
    pub(crate) framing: Framing,
    pub(crate) tally: Rc<Tally>,
    pub(crate) outbox: RefCell<Outbox<Rc<Sending>>>,
    pub(super) turns: RefCell<Turns<Rc<Receiving>>>,
    pub(super) pump: Rc<Pump>,
    /// The heads that probes have read, by source and tag. Each has a stand-in in the matcher,
    /// which is the first message there with that source and tag.
    pub(super) probed: RefCell<FxHashMap<(usize, u32), Arrival>>,
    parcels: Pool<Parcel<'static>>,
    pub(crate) heads: Pool<Vec<u8>>,
    pub(crate) fronts: Pool<Vec<u8>>,
}

impl Link {
    pub(crate) fn new(wire: &Rc<Wire>, options: &Options, tally: Rc<Tally>) -> Rc<Self> {
        let link = Rc::new(Self {
            wire: Rc::clone(wire),
            framing: options.framing(),
            tally,
            outbox: RefCell::new(Outbox::new(options.tickets.min(wire.highest_ticket()))),
            turns: RefCell::new(Turns::new()),
            pump: Rc::default(),
            probed: RefCell::default(),
            parcels: Pool::default(),
            heads: Pool::default(),
            fronts: Pool::default(),
        });
        wire.on_leftover(link.clone());
        link
    }

    #[inline]
    pub(crate) fn encode<'a, T: Encode + ?Sized>(&self, value: &'a T) -> Result<Parcel<'a>, Error> {
        self.encode_as(value, &self.framing)
    }

    /// Encodes `value` with all of its arrays copied.
    pub(crate) fn encode_copy<T: Encode + ?Sized>(
        &self,
        value: &T,
    ) -> Result<Parcel<'static>, Error> {
        let parcel = self.encode_as(value, &Framing { lend_from: usize::MAX, ..self.framing })?;
        // SAFETY: no array is that long, so the parcel holds no region, and borrows nothing.
        Ok(unsafe { unbound(parcel) })
    }

    #[inline]
    fn encode_as<'a, T: Encode + ?Sized>(
        &self,
        value: &'a T,
        framing: &Framing,
    ) -> Result<Parcel<'a>, Error> {
        let mut parcel: Parcel<'a> = self.parcels.take();
        parcel.encode(value, framing)?;
        Ok(parcel)
    }

    #[inline]
    pub(crate) fn recycle(&self, mut parcel: Parcel<'_>) {
        parcel.clear();
        let capacity = parcel.capacity();
        // SAFETY: a cleared parcel borrows nothing.
        self.parcels.put(unsafe { unbound(parcel) }, capacity);
    }
}

/// # Safety
///
/// What the parcel borrows stays valid and unchanged until it is cleared or dropped.
#[inline]
pub(super) unsafe fn unbound(parcel: Parcel<'_>) -> Parcel<'static> {
    // SAFETY: the types differ only in the lifetime, which the caller answers for.
    unsafe { std::mem::transmute::<Parcel<'_>, Parcel<'static>>(parcel) }
}

/// At the close, a head that nobody received still has a body to be discarded.
impl Receiver for Link {
    fn matched(self: Rc<Self>, message: Message) {
        Receiving::discarding(&self).matched(message);
    }
}
