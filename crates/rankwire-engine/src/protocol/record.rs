//! What travels in an agreement: a header that compares the calls, and the data of small ones.
//!
//! | Words | Hold | Two records combine by |
//! |---|---|---|
//! | 0, 1 | The signature of the call, and its length in the clear | Comparison |
//! | 2, 3 | A number from each member, twice | Maximum; sum |
//! | 4 | Flags | Bitwise or |
//! | 5 on | The terms of a reduction; or pieces, each a word for its rank and size, and its bytes | The reduction; joining |
//!
//! Bytes are padded to whole words with zeros. Data that would pass the limit is left out.

use rankwire_layout::{as_bytes, as_bytes_mut};

use super::proposal::{Payload, Proposal, Totals};

pub(crate) const HEADER: usize = 5;
const FLAGS: usize = 4;

const CALLS_DIFFER: u64 = 1;
const FAILED: u64 = 2;
const RECLAIM: u64 = 4;
const TOO_LONG: u64 = 8;

/// A record in a buffer whose length is the limit.
#[derive(Clone, Debug, Default)]
pub(crate) struct Record {
    pub(super) words: Vec<u64>,
    pub(super) len: usize,
}

impl Record {
    /// The words of the longest record with so many bytes of data.
    pub(crate) fn capacity(bytes: usize) -> usize {
        HEADER + bytes / size_of::<u64>()
    }

    pub(super) fn zeros(len: usize) -> Self {
        Self { words: vec![0; len], len }
    }

    #[inline]
    pub(super) fn used(&self) -> &[u64] {
        &self.words[..self.len]
    }

    /// Makes it the record of `rank` alone.
    #[inline(always)]
    pub(super) fn write(&mut self, rank: usize, proposal: &Proposal<'_>) {
        let (header, data) = self.words.split_at_mut(HEADER);
        let len = match proposal.payload {
            Payload::Nothing => Some(0),
            Payload::TooLong => None,
            Payload::Terms(bytes, _) => words_for(data, bytes.len()).map(|words| {
                as_bytes_mut(words)[..bytes.len()].copy_from_slice(bytes);
                words.len()
            }),
            Payload::Piece(ends, elements) if ends.is_empty() && elements.size() == 0 => Some(0),
            Payload::Piece(ends, elements) => {
                let size = size_of_val(ends) + elements.size();
                words_for(data, size_of::<u64>() + size).map(|words| {
                    words[0] = (rank as u64) << 32 | size as u64;
                    words[1..].iter_mut().zip(ends).for_each(|(word, &end)| *word = end as u64);
                    elements.copy_to(as_bytes_mut(&mut words[1 + ends.len()..]));
                    words.len()
                })
            }
        };
        let Totals { largest, sum, reclaim } = proposal.terms.unwrap_or_default();
        let flags = FAILED * u64::from(proposal.terms.is_err())
            + RECLAIM * u64::from(reclaim)
            + TOO_LONG * u64::from(len.is_none());
        let stated = proposal.call.len.map_or(u64::MAX, |len| len as u64);
        header.copy_from_slice(&[proposal.signature(), stated, largest, sum as u64, flags]);
        self.len = HEADER + len.unwrap_or(0);
    }

    /// Combines it with the record of other ranks. `payload` is this rank's own.
    #[inline]
    pub(super) fn absorb(&mut self, other: &Self, payload: &Payload<'_>) {
        let (Some((own, room)), Some((heard, data))) = (
            self.words.split_first_chunk_mut::<HEADER>(),
            other.used().split_first_chunk::<HEADER>(),
        ) else {
            unreachable!("every record has a header")
        };
        let differ = (own[0], own[1]) != (heard[0], heard[1]);
        own[FLAGS] |= heard[FLAGS] | (CALLS_DIFFER * u64::from(differ));
        own[2] = own[2].max(heard[2]);
        own[3] = own[3].wrapping_add(heard[3]);
        let (used, free) = room.split_at_mut(self.len - HEADER);
        match payload {
            _ if own[FLAGS] & (CALLS_DIFFER | FAILED | TOO_LONG) != 0 => self.len = HEADER,
            _ if data.is_empty() => {}
            Payload::Terms(_, combine) => combine(used, data),
            _ if data.len() <= free.len() => {
                free[..data.len()].copy_from_slice(data);
                self.len += data.len();
            }
            _ => (own[FLAGS], self.len) = (own[FLAGS] | TOO_LONG, HEADER),
        }
    }

    /// The totals, unless a call differs or a member has failed.
    #[inline]
    pub(super) fn totals(&self) -> Option<Totals> {
        let &[_, _, largest, sum, flags] = self.words.first_chunk()?;
        let totals = Totals { largest, sum: sum as i64, reclaim: flags & RECLAIM != 0 };
        (flags & (CALLS_DIFFER | FAILED) == 0).then_some(totals)
    }

    pub(super) fn calls_differ(&self) -> bool {
        self.words[FLAGS] & CALLS_DIFFER != 0
    }

    /// The data of all members, unless it was too long.
    #[inline]
    pub(crate) fn fused(&self) -> Option<Fused<'_>> {
        (self.words[FLAGS] & TOO_LONG == 0).then(|| Fused(&self.words[HEADER..self.len]))
    }
}

/// The words at the start of `room` that hold so many bytes, with their padding zeroed.
#[inline(always)]
fn words_for(room: &mut [u64], bytes: usize) -> Option<&mut [u64]> {
    let words = room.get_mut(..bytes.div_ceil(size_of::<u64>()))?;
    words.last_mut().into_iter().for_each(|last| *last = 0);
    Some(words)
}

/// The data that has travelled with an agreement.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fused<'a>(&'a [u64]);

impl<'a> Fused<'a> {
    /// The result of a reduction, and its padding.
    #[inline]
    pub(crate) fn terms(self) -> &'a [u8] {
        as_bytes(self.0)
    }

    /// The pieces that are not empty, each with its rank. They are in the order of the schedule.
    #[inline]
    pub(crate) fn pieces(mut self) -> impl Iterator<Item = (usize, &'a [u8])> + Clone {
        std::iter::from_fn(move || {
            let (&head, rest) = self.0.split_first()?;
            let size = head as u32 as usize;
            let words;
            (words, self.0) = rest.split_at(size.div_ceil(size_of::<u64>()));
            Some(((head >> 32) as usize, &as_bytes(words)[..size]))
        })
    }

    /// The piece of a call in which only the root gives one.
    #[inline]
    pub(crate) fn only_piece(self) -> &'a [u8] {
        self.pieces().next().map_or(&[], |(_, piece)| piece)
    }
}
