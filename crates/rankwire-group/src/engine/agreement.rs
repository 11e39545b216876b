//! The agreement before a collective: one small non-blocking reduction that tells every member
//! whether all make the same call, and whether all can. Only if not do they exchange details.
//!
//! The reduction is a dissemination of maxima: in round k, each rank tells the one 2^k above it all
//! that it has heard. That takes ⌈log₂ size⌉ message times, half of what Open MPI's
//! `MPI_Iallreduce` takes to go up and down its tree.

use std::fmt;

use rankwire_layout::Shape;

use super::mismatch::{self, Stance};
use super::wire::Wire;
use crate::ErrorKind;
use crate::collectives::part;
use crate::failure::OrFail;
use crate::ffi::{Counts, Request, Span};

/// The arguments of a collective that must be the same on every member.
#[derive(Clone, Copy, Debug, Default)]
pub struct Call<'a> {
    /// The root, if there is one.
    pub root: Option<usize>,
    /// The type of the elements.
    pub element: Option<&'static Shape>,
    /// Their number, if it must be the same.
    pub len: Option<usize>,
    /// Anything else, as it should appear in an error.
    pub detail: &'a str,
}

/// One member's side of an agreement.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Proposal<'a> {
    pub(crate) operation: &'static str,
    pub(crate) call: Call<'a>,
    /// A number of which all learn the largest, or why this member cannot take part.
    pub(crate) offer: Result<u64, &'a str>,
}

impl Proposal<'_> {
    /// A positive hash that does not depend on the build.
    #[inline]
    fn signature(&self) -> i64 {
        let Call { root, element, len, detail } = self.call;
        let [root, len] = [root, len].map(|value| value.map_or(u64::MAX, |value| value as u64));
        let words = [root, len, element.map_or(0, |shape| shape.fingerprint)];
        (words.into_iter().fold(hash(hash(0, self.operation), detail), mix) >> 1) as i64
    }

    /// What the others are told if the agreement fails.
    fn text(&self, signatures_agree: bool) -> String {
        match self.offer {
            Err(cause) if signatures_agree => cause.to_owned(),
            _ => self.to_string(),
        }
    }
}

#[inline]
fn mix(hash: u64, word: u64) -> u64 {
    (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
}

#[inline]
fn hash(seed: u64, text: &str) -> u64 {
    text.bytes().map(u64::from).fold(mix(seed, text.len() as u64), mix)
}

impl fmt::Display for Proposal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Call { root, element, len, detail } = self.call;
        let data = element.map(|shape| match len {
            Some(len) => format!("{len} x {shape}"),
            None => shape.to_string(),
        });
        let detail = (!detail.is_empty()).then(|| detail.to_owned());
        let arguments: Vec<String> =
            [root.map(|root| format!("root {root}")), data, detail].into_iter().flatten().collect();
        f.write_str(self.operation)?;
        if arguments.is_empty() { Ok(()) } else { write!(f, "({})", arguments.join(", ")) }
    }
}

/// Why an agreement failed.
#[derive(Debug)]
pub(crate) struct Discord {
    pub(crate) kind: ErrorKind,
    pub(crate) same_operation: bool,
}

/// An agreement in flight. MPI uses its memory, so it must be polled to its end.
#[derive(Debug)]
pub(crate) struct Agreement {
    /// To the peers of the round in flight, or 0 before the first.
    distance: usize,
    request: Request,
    sending: Request,
    inquiry: Option<Box<Inquiry>>,
}

/// The two further rounds of a failed agreement: everyone's stance, then a few members' texts.
#[derive(Debug)]
struct Inquiry {
    own_text: String,
    stances: Vec<Stance>,
    texts: Option<Vec<u8>>,
    counts: Counts,
}

impl Agreement {
    /// # Safety
    ///
    /// No other agreement is in flight on `wire`, which outlives this one.
    #[inline]
    pub(crate) unsafe fn start(wire: &Wire, proposal: &Proposal<'_>) -> Self {
        // The largest of a number and of its negation are opposites only if all are equal.
        let signature = proposal.signature();
        let offer = proposal.offer.map_or(0, |offer| offer.min(i64::MAX as u64) as i64);
        wire.words.set([signature, -signature, i64::from(proposal.offer.is_err()), offer]);
        wire.heard.set([i64::MIN; 4]);
        Self {
            distance: 0,
            request: Request::default(),
            sending: Request::default(),
            inquiry: None,
        }
    }

    /// Advances the rounds, and says whether `wire.words` holds the maxima.
    #[inline]
    fn disseminate(&mut self, wire: &Wire) -> Result<bool, ErrorKind> {
        let (rank, size, tag) = (wire.rank(), wire.size(), wire.tag_bound);
        while self.sending.test() && self.request.test() {
            let (words, heard) = (wire.words.get(), wire.heard.get());
            wire.words.set(std::array::from_fn(|index| words[index].max(heard[index])));
            self.distance = (2 * self.distance).clamp(1, size);
            if self.distance == size {
                return Ok(true);
            }
            let (above, below) =
                ((rank + self.distance) % size, (rank + size - self.distance) % size);
            let (words, heard) = (wire.words.as_ptr(), wire.heard.as_ptr());
            // SAFETY: the wire keeps both buffers, which are not touched before both requests are
            // done. Every message under this tag has their size.
            unsafe {
                self.sending =
                    wire.side.start_send(above, tag, &Span::elements(words, 1)?, false)?;
                self.request = wire.side.start_receive(below, tag, &Span::elements(heard, 1)?)?;
            }
        }
        Ok(false)
    }

    /// The largest offer, once all have agreed.
    #[inline]
    pub(crate) fn poll(
        &mut self,
        wire: &Wire,
        proposal: &Proposal<'_>,
    ) -> Option<Result<u64, Discord>> {
        if !self.disseminate(wire).or_fail() {
            return None;
        }
        let [highest, negated_lowest, failed, offer] = wire.words.get();
        if highest == -negated_lowest && failed == 0 {
            return Some(Ok(offer as u64));
        }
        self.inquire(wire, proposal, highest == -negated_lowest).map(Err)
    }

    #[cold]
    fn inquire(&mut self, wire: &Wire, proposal: &Proposal<'_>, agree: bool) -> Option<Discord> {
        let Some(inquiry) = &mut self.inquiry else {
            let mut own_text = proposal.text(agree);
            mismatch::shorten(&mut own_text);
            let mut stances = vec![Stance::default(); wire.size()];
            stances[wire.rank()] = Stance {
                signature: proposal.signature(),
                operation: hash(0, proposal.operation),
                failed: u64::from(proposal.offer.is_err()),
                text_len: own_text.len(),
            };
            let inquiry = Inquiry { own_text, stances, texts: None, counts: Counts::default() };
            let Inquiry { stances, counts, .. } = &mut **self.inquiry.insert(Box::new(inquiry));
            counts.set::<Stance>(&(1..=wire.size()).collect::<Vec<usize>>());
            // SAFETY: all members saw the same result, so all make this call. We keep the buffers.
            self.request = unsafe { wire.comm.start_all_gather(stances, counts) }.or_fail();
            return None;
        };
        let Inquiry { own_text, stances, texts, counts } = &mut **inquiry;
        if let Some(texts) = texts {
            return Some(mismatch::explain(stances, texts));
        }
        let ends = mismatch::text_ends(stances);
        let texts = texts.insert(vec![0; ends[wire.size() - 1]]);
        let own = part(&ends, wire.rank());
        texts[own.clone()].copy_from_slice(&own_text.as_bytes()[..own.len()]);
        counts.set::<u8>(&ends);
        // SAFETY: all members derive the same counts from the same stances. We keep the buffers.
        self.request = unsafe { wire.comm.start_all_gather(texts, counts) }.or_fail();
        None
    }
}
