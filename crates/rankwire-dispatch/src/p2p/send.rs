//! Blocking sends.

use std::any::type_name;

use rankwire_codec::{Decode, Encode};
use rankwire_group::hooks::{Operation, Task, as_step, step};
use rankwire_group::{Envelope, Source, Tag};

use crate::transfer::{Mode, Parcel, Sending};
use crate::{Dispatcher, Error};

impl Dispatcher {
    /// Sends `value` to the rank `dest`.
    ///
    /// A small value may be on its way before the receiver asks for it. For one over the threshold,
    /// this returns only when the receiver has taken it. Other pending operations advance
    /// meanwhile. A message to this rank itself is copied and queued.
    ///
    /// A slice is received as a `Vec`, and a `str` as a `String`.
    ///
    /// # Errors
    ///
    /// If the value cannot be encoded. A receiver that refuses it causes no error here.
    #[inline]
    pub fn send<T: Encode + ?Sized>(&self, dest: usize, tag: u32, value: &T) -> Result<(), Error> {
        let operation = Operation::begin(&self.twin, "send")?.with(dest, tag)?;
        if dest == self.rank() {
            return self.send_copy(&operation, tag, value);
        }
        let parcel =
            self.link.encode(value).map_err(|cause| Error::unencodable(&operation, cause))?;
        operation.trace(&type_name::<T>(), parcel.payload_len());
        self.send_parcel(&operation, (dest, tag), parcel);
        Ok(())
    }

    /// Sends `value` to `dest` and receives from `source` into `target` at the same time. Ranks in
    /// a ring can all call it at once.
    ///
    /// The arguments are those of [`send`](Self::send), then those of [`recv_into`](Self::recv_into).
    ///
    /// # Errors
    ///
    /// As for [`send`](Self::send), and then nothing is received. As for
    /// [`recv_into`](Self::recv_into), and then the send is finished all the same.
    pub fn send_recv<T: Encode + ?Sized, U: Decode>(
        &self,
        dest: usize,
        tag: u32,
        value: &T,
        target: &mut U,
        source: impl Into<Source>,
        recv_tag: impl Into<Tag>,
    ) -> Result<Envelope, Error> {
        let sending = Operation::begin(&self.twin, "send_recv")?.with(dest, tag)?;
        let receiving = sending.with(source, recv_tag)?;
        if dest == self.rank() {
            self.send_copy(&sending, tag, value)?;
            return self.receive_into(&receiving, self.link.await_head(&receiving)?, target);
        }
        let parcel =
            self.link.encode(value).map_err(|cause| Error::unencodable(&sending, cause))?;
        sending.trace(&type_name::<T>(), parcel.payload_len());
        as_step(|| {
            // SAFETY: nothing returns or unwinds from here before the send is finished.
            let send =
                unsafe { Sending::start(&self.link, (dest, tag), parcel, None, Mode::Standard) };
            let received = self.link.await_head(&receiving).map_err(Error::from);
            let received = received.and_then(|head| self.receive_into(&receiving, head, target));
            sending.wait(|_| send.advance().then_some(()));
            received
        })
    }

    #[inline]
    fn send_parcel(&self, operation: &Operation<'_>, to: (usize, u32), parcel: Parcel<'_>) {
        let link = &self.link;
        if parcel.body_left() > 0 || !link.outbox.borrow().is_clear(to.0) {
            return self.send_in_phases(operation, to, parcel);
        }
        link.tally.sent(parcel.payload_len(), false);
        // SAFETY: the wait neither returns nor unwinds before the request is done.
        let request = unsafe { link.start_head(to, parcel.head(), Mode::Standard) };
        operation.wait(|_| request.test().then_some(()));
        link.recycle(parcel);
    }

    fn send_in_phases(&self, operation: &Operation<'_>, to: (usize, u32), parcel: Parcel<'_>) {
        as_step(|| {
            // SAFETY: nothing returns or unwinds from here before the send is finished.
            let send = unsafe { Sending::start(&self.link, to, parcel, None, Mode::Standard) };
            operation.wait(|_| send.advance().then_some(()));
        });
    }

    #[cold]
    fn send_copy<T: Encode + ?Sized>(
        &self,
        operation: &Operation<'_>,
        tag: u32,
        value: &T,
    ) -> Result<(), Error> {
        let parcel =
            self.link.encode_copy(value).map_err(|cause| Error::unencodable(operation, cause))?;
        operation.trace(&type_name::<T>(), parcel.payload_len());
        // SAFETY: the parcel borrows nothing.
        unsafe { Sending::start(&self.link, (self.rank(), tag), parcel, None, Mode::Standard) };
        step();
        Ok(())
    }
}
