//! Blocking sends.

use std::any::type_name;

use rankwire_codec::{Decode, Encode};
use rankwire_engine::{Envelope, Operation, SendMode, Source, Tag, Task, uninterrupted};

use crate::transfer::link::Encoded;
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
        let operation = Operation::begin(&self.endpoint.group, "send")?.with(dest, tag)?;
        if dest == self.rank() {
            return self.send_copy(&operation, tag, value);
        }
        let encoded = self
            .endpoint
            .link
            .encode(value)
            .map_err(|cause| Error::unencodable(&operation, cause))?;
        operation.trace(&type_name::<T>(), encoded.payload_len());
        self.send_encoded(&operation, dest, tag, encoded);
        Ok(())
    }

    /// [`send`](Self::send) that returns only when a receive has matched the message, as `MPI_Ssend`
    /// does. A probe is no receive.
    ///
    /// A message to this rank itself needs a receive that is pending already.
    pub fn ssend<T: Encode + ?Sized>(&self, dest: usize, tag: u32, value: &T) -> Result<(), Error> {
        let operation = Operation::begin(&self.endpoint.group, "ssend")?.with(dest, tag)?;
        let encoded = self
            .endpoint
            .link
            .encode(value)
            .map_err(|cause| Error::unencodable(&operation, cause))?;
        operation.trace(&type_name::<T>(), encoded.payload_len());
        self.send_in_phases(&operation, SendMode::Synchronous, dest, tag, encoded);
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
        let sending = Operation::begin(&self.endpoint.group, "send_recv")?.with(dest, tag)?;
        let receiving = sending.with(source, recv_tag)?;
        if dest == self.rank() {
            self.send_copy(&sending, tag, value)?;
            return self.receive_into(
                &receiving,
                self.endpoint.link.await_head(&receiving)?,
                target,
            );
        }
        let encoded = self
            .endpoint
            .link
            .encode(value)
            .map_err(|cause| Error::unencodable(&sending, cause))?;
        sending.trace(&type_name::<T>(), encoded.payload_len());
        uninterrupted(|| {
            // SAFETY: nothing returns or unwinds from here before the send is finished.
            let send = unsafe { self.endpoint.sends.start(dest, tag, encoded, None) };
            let received = self.endpoint.link.await_head(&receiving).map_err(Error::from);
            let received = received.and_then(|head| self.receive_into(&receiving, head, target));
            sending.wait(|_| send.advance().then_some(()));
            received
        })
    }

    #[inline(always)]
    fn send_encoded(&self, operation: &Operation<'_>, dest: usize, tag: u32, encoded: Encoded<'_>) {
        let link = &self.endpoint.link;
        if encoded.body_left() > 0 || !self.endpoint.sends.is_clear(dest) {
            return self.send_in_phases(operation, SendMode::Standard, dest, tag, encoded);
        }
        // SAFETY: the wait neither returns nor unwinds before the request is done.
        let request = unsafe { link.send_head(dest, tag, encoded.head()) };
        operation.finish(&request);
        link.tally.sent(encoded.payload_len(), false);
        link.recycle(encoded);
    }

    fn send_in_phases(
        &self,
        operation: &Operation<'_>,
        mode: SendMode,
        dest: usize,
        tag: u32,
        encoded: Encoded<'_>,
    ) {
        uninterrupted(|| {
            // SAFETY: nothing returns or unwinds from here before the send is finished.
            let send = unsafe { self.endpoint.sends.start_as(mode, dest, tag, encoded, None) };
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
        let encoded = self
            .endpoint
            .link
            .encode_copy(value)
            .map_err(|cause| Error::unencodable(operation, cause))?;
        operation.trace(&type_name::<T>(), encoded.payload_len());
        // SAFETY: the copy borrows nothing.
        unsafe { self.endpoint.sends.start(self.rank(), tag, encoded, None) };
        operation.step();
        Ok(())
    }
}
