//! A value as a head and body parts.

use rankwire_format::{Carries, Head, Sizes};

use crate::{Encode, Encoder, Error, Limits, fingerprint};

/// How a sender cuts values up. Receivers learn all that they need from the head.
#[derive(Clone, Copy, Debug)]
pub struct Framing {
    /// The most payload that a head carries. No head is longer than this plus `Head::LONG_LEN`.
    pub threshold: usize,
    /// The most bytes in a body part, clamped to `1..=i32::MAX`.
    pub part: usize,
    /// Plain arrays of at least so many bytes are lent, and smaller ones copied into the skeleton.
    /// With `usize::MAX`, the encoded message borrows nothing from the value.
    pub lend_from: usize,
    /// Only the nesting limit binds a sender.
    pub limits: Limits,
}

impl Default for Framing {
    fn default() -> Self {
        Self { threshold: 32 << 10, part: 8 << 20, lend_from: 4 << 10, limits: Limits::new() }
    }
}

/// An encoded value, in buffers that serve the next one too.
///
/// The head and the parts lie on the heap or in the value, so moving this does not move them.
#[derive(Debug)]
pub struct Outgoing<'a> {
    /// Its skeleton buffer holds a short head, the skeleton and the region lengths.
    encoder: Encoder<'a>,
    /// Empty if the short head is the message.
    long_head: Vec<u8>,
    /// In place of the encoder's regions, if nothing may be borrowed. Only a received event that is
    /// sent on has regions then.
    copies: Vec<Vec<u8>>,
    payload_len: usize,
    body_left: usize,
    part: usize,
    /// The next part: in the front (0) or a region (from 1), and how far into that.
    next: (usize, usize),
}

impl Default for Outgoing<'_> {
    #[inline]
    fn default() -> Self {
        let encoder = Encoder::appending(Vec::new(), Limits::new());
        let (long_head, copies) = (Vec::new(), Vec::new());
        Self { encoder, long_head, copies, payload_len: 0, body_left: 0, part: 0, next: (0, 0) }
    }
}

impl<'a> Outgoing<'a> {
    /// Encodes `value` in place of the previous one. After an error, there is nothing to send.
    #[inline]
    pub fn encode<T: Encode + ?Sized>(
        &mut self,
        value: &'a T,
        framing: &Framing,
    ) -> Result<(), Error> {
        let fingerprint = fingerprint::of(T::describe);
        self.long_head.clear();
        self.body_left = 0;
        self.encoder.reset(framing.lend_from, framing.limits);
        Head::put_short(fingerprint, &mut self.encoder.output.skeleton);
        value.encode(&mut self.encoder)?;
        self.payload_len = self.encoder.output.skeleton.len() - Head::SHORT_LEN;
        if !self.encoder.regions.is_empty() || self.payload_len > framing.threshold {
            self.frame_long(fingerprint, framing);
        }
        Ok(())
    }

    fn frame_long(&mut self, fingerprint: u64, framing: &Framing) {
        let Encoder { output, regions, .. } = &mut self.encoder;
        output.skeleton.extend(regions.iter().flat_map(|region| region.len().to_le_bytes()));
        let front = &output.skeleton[Head::SHORT_LEN..];
        let region_bytes = regions.iter().map(|region| region.len()).sum();
        let skeleton = std::mem::replace(&mut self.payload_len, front.len() + region_bytes);

        self.part = framing.part.clamp(1, i32::MAX as usize);
        let (carries, part, segments) = if self.payload_len <= framing.threshold {
            (Carries::Payload, 0, 1 + regions.len())
        } else if front.len() <= framing.threshold {
            (Carries::Front, self.part, 1)
        } else {
            (Carries::Nothing, self.part, 0)
        };
        let sizes = Sizes { skeleton, regions: regions.len(), region_bytes, part };
        Head::put_long(fingerprint, carries, sizes, &mut self.long_head);
        for segment in [front].iter().chain(regions.iter()).take(segments) {
            self.long_head.extend_from_slice(segment);
        }
        self.body_left = self.payload_len - (self.long_head.len() - Head::LONG_LEN);
        self.next = (segments, 0);
        if framing.lend_from == usize::MAX {
            self.copies = regions.drain(..).map(Vec::from).collect();
        }
    }

    /// The first MPI message.
    #[inline]
    pub fn head(&self) -> &[u8] {
        if self.long_head.is_empty() { &self.encoder.output.skeleton } else { &self.long_head }
    }

    /// The size of the message, as `Head::payload_len` gives it.
    #[inline]
    pub fn payload_len(&self) -> usize {
        self.payload_len
    }

    /// The bytes that [`next_part`](Self::next_part) has yet to give: 0 from the start if the head
    /// is the whole message, and otherwise once it has given the last part.
    #[inline]
    pub fn body_left(&self) -> usize {
        self.body_left
    }

    /// Names the body's ticket in the head. A message without a body has none.
    pub fn set_ticket(&mut self, ticket: u32) {
        if !self.long_head.is_empty() {
            Head::set_ticket(&mut self.long_head, ticket);
        }
    }

    /// The next part of the body. None is empty, and none spans two regions, or the front and a
    /// region. Its bytes stay in place until `self` encodes again, is cleared or is dropped.
    pub fn next_part(&mut self) -> Option<&[u8]> {
        if self.body_left == 0 {
            return None;
        }
        let (index, offset) = self.next;
        let rest = match index.checked_sub(1) {
            None => &self.encoder.output.skeleton[Head::SHORT_LEN + offset..],
            Some(region) if self.encoder.regions.is_empty() => &self.copies[region][offset..],
            Some(region) => &self.encoder.regions[region][offset..],
        };
        let len = rest.len().min(self.part);
        self.next = if len == rest.len() { (index + 1, 0) } else { (index, offset + len) };
        self.body_left -= len;
        Some(&rest[..len])
    }

    /// The memory that the buffers hold, for deciding whether to keep them.
    #[inline]
    pub fn capacity(&self) -> usize {
        let Encoder { output, regions, .. } = &self.encoder;
        let buffers = [&output.skeleton, &output.spare[0], &output.spare[1], &self.long_head];
        buffers.map(Vec::capacity).iter().sum::<usize>() + regions.capacity() * size_of::<&[u8]>()
    }

    /// Forgets the value's regions and any unsent parts, and keeps the buffers.
    #[inline]
    pub fn clear(&mut self) {
        self.encoder.regions.clear();
        self.copies.clear();
        self.body_left = 0;
    }

    /// The same message for another destination, which shares the regions.
    pub fn duplicate(&self) -> Self {
        let mut encoder = Encoder::appending(self.encoder.output.skeleton.clone(), Limits::new());
        encoder.regions.clone_from(&self.encoder.regions);
        Self { encoder, long_head: self.long_head.clone(), copies: self.copies.clone(), ..*self }
    }
}
