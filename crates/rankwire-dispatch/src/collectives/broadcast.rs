//! From one member to all.

use rankwire_codec::hooks::{self, Head};
use rankwire_codec::{self as codec, Decode, Encode};
use rankwire_engine::{Call, OrFail, uninterrupted};

use super::call::Collective;
use crate::transfer::link::Encoded;
use crate::{Dispatcher, Error};

impl Dispatcher {
    /// Makes `value` equal to the root's, reusing its allocations. Collective.
    ///
    /// Where the others have no value to start from, broadcast an `Option`. The root copies its
    /// arrays on their way out, 8 MiB at a time, which [`Group::broadcast`] does not need to.
    ///
    /// [`Group::broadcast`]: crate::group::Group::broadcast
    ///
    /// # Errors
    ///
    /// If a member refuses a value that is over the threshold, all get an error. `value` is then
    /// valid, but may be partly overwritten.
    pub fn broadcast<T: Encode + Decode>(&self, root: usize, value: &mut T) -> Result<(), Error> {
        Collective::begin(self, "broadcast", Some(root))?.broadcast(root, value)
    }
}

impl Collective<'_> {
    pub(super) fn broadcast<T: Encode + Decode>(
        &mut self,
        root: usize,
        value: &mut T,
    ) -> Result<(), Error> {
        let detail = &self.post.collectives.detail::<T>();
        let call = Call { root: self.root, detail, ..Call::default() };
        if root == self.post.rank() {
            let encoded = self.encode(value);
            let head = encoded.as_ref().map(|encoded| encoded.head()).map_err(String::as_str);
            let offer = head.map(|head| head.len() as u64);
            let (_, pieces) = self.operation.agree_and_gather(call, offer, head.ok())?;
            let encoded = encoded.unwrap_or_default();
            if pieces.is_none() {
                self.send_piece(root, encoded.head())?;
            }
            return self.send_broadcast::<T>(root, encoded);
        }
        let (len, pieces) = self.operation.agree_and_gather(call, Ok(0), Some(&[]))?;
        let (len, fused) = (len as usize, pieces.and_then(|mut pieces| pieces.pop()));
        let is_fused = fused.is_some();
        let mut buffer = fused.map_or_else(|| self.link().head_buffer(len), |(_, head)| head);
        if !is_fused {
            self.share_piece(root, &mut buffer[..len])?;
        }
        // The root may wait for this member, which must not unwind or begin another call.
        uninterrupted(|| {
            self.receive_broadcast(root, &Head::parse(&buffer[..len]).or_fail(), value)
        })?;
        if !is_fused {
            self.link().heads.put_bytes(buffer);
        }
        Ok(())
    }

    /// The head has gone first. The front, if it is not in the head, and then the regions each follow
    /// an agreement that every member has made room for them. A last one tells that all have the value.
    fn send_broadcast<T: Encode>(
        &mut self,
        root: usize,
        mut encoded: Encoded<'_>,
    ) -> Result<(), Error> {
        let link = self.link();
        self.trace::<T>(encoded.payload_len());
        link.tally.sent(encoded.payload_len(), encoded.body_left() > 0);
        if encoded.body_left() > 0 {
            let head = Head::parse(encoded.head()).or_fail();
            let (body, regions) = (head.body_len(), head.payload_len() - head.front_len());
            if body > regions {
                self.confirm::<T, _>(Ok(()))?;
            }
            while encoded.body_left() > regions
                && let Some(part) = encoded.next_part()
            {
                self.send_piece(root, part)?;
            }
            self.confirm::<T, _>(Ok(()))?;
            while let Some(part) = encoded.next_part() {
                self.send_piece(root, part)?;
            }
            self.confirm::<T, _>(Ok(()))?;
        }
        link.recycle(encoded);
        Ok(())
    }

    fn receive_broadcast<T: Encode + Decode>(
        &mut self,
        root: usize,
        head: &Head<'_>,
        value: &mut T,
    ) -> Result<(), Error> {
        let (link, operation, size) = (self.link(), self.operation, head.payload_len());
        let refused = |cause: codec::Error| Error::refused_share(&operation, root, size, cause);
        let limits = link.framing.limits;
        self.trace::<T>(size);
        if head.body_len() == 0 {
            hooks::decode_whole_into(value, head, limits).map_err(refused)?;
        } else {
            let (mut front, accepted) = (link.fronts.take(), hooks::accept::<T>(head, limits));
            if head.front().is_none() {
                let sized = accepted.clone().and_then(|()| hooks::size_front(&mut front, head));
                self.confirm::<T, _>(sized.map_err(refused))?;
                for part in front.chunks_mut(head.part_len()) {
                    self.share_piece(root, part)?;
                }
            }
            let mut incoming = hooks::Incoming::borrowing(value);
            let parts = accepted
                .and_then(|()| incoming.decode(head, head.front().unwrap_or(&front), limits));
            link.fronts.put_bytes(front);
            for part in self.confirm::<T, _>(parts.map_err(refused))? {
                self.share_piece(root, part)?;
            }
            self.confirm::<T, _>(incoming.finish().map_err(refused))?;
        }
        link.tally.received(size, head.body_len() > 0);
        Ok(())
    }

    /// `MPI_Bcast` may write to the root's buffer too, as its scatter and all-gather does, and what
    /// a value lends may be read-only or shared with other threads.
    fn send_piece(&self, root: usize, piece: &[u8]) -> Result<(), Error> {
        let mut copy = self.link().fronts.take();
        piece.clone_into(&mut copy);
        self.share_piece(root, &mut copy).map(|()| self.link().fronts.put_bytes(copy))
    }

    fn share_piece(&self, root: usize, piece: &mut [u8]) -> Result<(), Error> {
        // SAFETY: all members have just agreed on this root, and cut the same pieces by its head.
        Ok(unsafe { self.operation.broadcast_agreed(root, piece) }?)
    }
}
