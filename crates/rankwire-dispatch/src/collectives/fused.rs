//! Heads that travel with the agreement. A member's piece of it is a row of entries: the rank that a
//! head is for, its length, and the head.

use rankwire_codec::hooks::{Head, decode_whole};
use rankwire_codec::{Decode, Encode};
use rankwire_engine::{Call, OrFail};

use super::call::Collective;
use crate::Error;
use crate::transfer::link::Encoded;

/// The offer of a member whose value has a body.
const TWO_PHASE: u64 = i64::MAX as u64;
const FOR_ALL: u32 = u32::MAX;
const ENTRY: usize = 2 * size_of::<u32>();

/// How the values of a collective travel. It is the same on all members.
pub(super) enum Route<'v> {
    /// They have come with the agreement.
    Arrived(Pieces),
    /// This member's values must follow. The longest head of all is known unless one has a body.
    Follow(Vec<Encoded<'v>>, Option<usize>),
}

/// The members' pieces, in rank order.
pub(super) struct Pieces(rankwire_engine::Pieces);

impl Pieces {
    /// The heads for `rank`, each with its source.
    fn heads_for(&self, rank: usize) -> impl Iterator<Item = (usize, &[u8])> {
        self.0.iter().flat_map(move |(source, piece)| {
            let mut rest = &piece[..];
            let next = move || {
                let (dest, after) = rest.split_first_chunk()?;
                let (len, after) = after.split_first_chunk()?;
                let head;
                (head, rest) = after.split_at(u32::from_le_bytes(*len) as usize);
                Some((u32::from_le_bytes(*dest), head))
            };
            let own = std::iter::from_fn(next)
                .filter(move |&(dest, _)| dest == FOR_ALL || dest as usize == rank);
            own.map(|(_, head)| (*source, head))
        })
    }
}

impl Collective<'_> {
    /// Agrees that every member has encoded what it gives. `dest` tells by its index which rank a
    /// value is for, or that it is for all. Without it, values always follow.
    pub(super) fn offer<'v, T: Encode + ?Sized>(
        &mut self,
        encoded: Result<Vec<Encoded<'v>>, String>,
        dest: Option<&dyn Fn(usize) -> Option<usize>>,
    ) -> Result<Route<'v>, Error> {
        let (link, values) = (self.link(), encoded.as_deref().unwrap_or_default());
        let offer = |encoded: &Encoded<'_>| match encoded.body_left() {
            0 => encoded.head().len() as u64,
            _ => TWO_PHASE,
        };
        let longest = values.iter().map(offer).max().unwrap_or(0);
        let size: usize = values.iter().map(|encoded| ENTRY + encoded.head().len()).sum();
        let dest = dest.filter(|_| longest != TWO_PHASE && size <= self.operation.fused_bytes());
        let piece = dest.map(|dest| {
            let mut piece: Vec<u8> = Vec::with_capacity(size);
            for (index, head) in values.iter().map(|encoded| encoded.head()).enumerate() {
                piece.extend(dest(index).map_or(FOR_ALL, |rank| rank as u32).to_le_bytes());
                piece.extend((head.len() as u32).to_le_bytes());
                piece.extend_from_slice(head);
            }
            piece
        });
        let detail = &self.post.collectives.detail::<T>();
        let call = Call { root: self.root, detail, ..Call::default() };
        let own = encoded.as_ref().map(|_| longest).map_err(String::as_str);
        let (longest, pieces) = self.operation.agree_and_gather(call, own, piece.as_deref())?;
        let encoded = encoded.unwrap_or_default();
        self.trace::<T>(encoded.iter().map(|encoded| encoded.payload_len()).sum());
        let Some(pieces) = pieces else {
            return Ok(Route::Follow(encoded, (longest != TWO_PHASE).then_some(longest as usize)));
        };
        for encoded in encoded {
            link.tally.sent(encoded.payload_len(), false);
            link.recycle(encoded);
        }
        Ok(Route::Arrived(Pieces(pieces)))
    }

    /// The values for this rank, each beside its source.
    pub(super) fn decode_addressed<T: Decode>(
        &self,
        pieces: &Pieces,
    ) -> Result<Vec<(usize, T)>, Error> {
        let decode = |(source, head): (usize, &[u8])| Ok((source, self.decode(source, head)?));
        pieces.heads_for(self.post.rank()).map(decode).collect()
    }

    /// The values for this rank, in the order of their sources.
    pub(super) fn decode_all<T: Decode>(&self, pieces: &Pieces) -> Result<Vec<T>, Error> {
        pieces.heads_for(self.post.rank()).map(|(source, head)| self.decode(source, head)).collect()
    }

    /// The value in a head without a body.
    pub(super) fn decode<T: Decode>(&self, source: usize, head: &[u8]) -> Result<T, Error> {
        let (link, head) = (self.link(), Head::parse(head).or_fail());
        decode_whole(&head, link.framing.limits)
            .inspect(|_| link.tally.received(head.payload_len(), false))
            .map_err(|cause| {
                Error::refused_share(&self.operation, source, head.payload_len(), cause)
            })
    }
}
