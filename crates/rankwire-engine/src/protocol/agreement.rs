//! The agreement that begins a collective: it tells every member whether all make the same call,
//! and whether all can. A small collective needs nothing more, as its data travels along.
//!
//! It is one all-reduce of a [`Record`]. Only if that shows a difference or an error do two more
//! follow: one gathers a summary from every member, and one the texts of a few. All three follow
//! one [`Schedule`], and are no collectives of MPI: members that disagree must not be in one of
//! those, which could not be cancelled.

use std::mem::{replace, swap};

use super::mismatch::{self, Rejection, Summary};
use super::proposal::{Proposal, Totals};
use super::record::Record;
use super::schedule::{Lane, Schedule, Step};

/// How an agreement ends. It is the same on all members.
pub(crate) type Verdict = Result<Totals, Box<Rejection>>;

/// How records move. What is not `short` does not fit a slot. A call that says no is made again.
pub(crate) trait Carrier {
    /// Offers `words` to these ranks, unless it is still busy with the last ones.
    fn post(&mut self, readers: &[usize], lane: Option<Lane>, words: &[u64]) -> bool;

    /// Puts the record of the schedule's writer at that index in `room`, and gives its length.
    fn read(&mut self, writer: usize, is_short: bool, room: &mut [u64]) -> Option<usize>;

    /// Ends an agreement, if all that was posted reaches its readers without this rank.
    fn finish(&mut self) -> bool;
}

/// One member's agreements, one after another. Only the first and those that fail allocate.
#[derive(Debug)]
pub(crate) struct Agreement {
    rank: usize,
    size: usize,
    capacity: usize,
    stage: Stage,
    steps_done: usize,
    /// The value so far, the one that was set aside, and room for a peer's.
    value: Record,
    aside: Record,
    heard: Record,
}

/// What is being reduced. To explain a failure, each member fills its own place among zeros, and
/// the values are combined by bitwise or.
#[derive(Debug)]
enum Stage {
    Records,
    Summaries { own_text: String },
    Texts { summaries: Vec<Summary> },
    Rejected(Box<Rejection>),
}

impl Agreement {
    /// `capacity` is the words of the longest record.
    pub(crate) fn new(rank: usize, size: usize, capacity: usize) -> Self {
        let (value, aside, heard) = Default::default();
        Self { rank, size, capacity, stage: Stage::Records, steps_done: 0, value, aside, heard }
    }

    /// Begins an agreement, once the last one is done.
    #[inline(always)]
    pub(crate) fn start(&mut self, proposal: &Proposal<'_>) {
        if self.value.words.len() != self.capacity {
            self.reset(self.capacity);
        }
        self.value.write(self.rank, proposal);
        self.steps_done = 0;
    }

    /// Goes on as far as the other members allow.
    #[inline]
    pub(crate) fn advance(
        &mut self,
        schedule: &Schedule,
        proposal: &Proposal<'_>,
        carrier: &mut impl Carrier,
    ) -> Option<Verdict> {
        loop {
            let is_short = matches!(self.stage, Stage::Records);
            while let Some(step) = schedule.steps.get(self.steps_done) {
                self.take(step, is_short, proposal, carrier)?;
                self.steps_done += 1;
            }
            if is_short && let Some(totals) = self.value.totals() {
                return carrier.finish().then_some(Ok(totals));
            }
            if let Some(verdict) = self.explain(proposal, carrier) {
                return verdict;
            }
        }
    }

    /// The record of all members, from an agreement's success until the next one starts.
    #[inline]
    pub(crate) fn result(&self) -> &Record {
        &self.value
    }

    /// Puts back an earlier [`result`](Self::result).
    pub(crate) fn restore(&mut self, result: Record) {
        self.value = result;
    }

    #[inline(always)]
    fn take(
        &mut self,
        step: &Step,
        is_short: bool,
        proposal: &Proposal<'_>,
        carrier: &mut impl Carrier,
    ) -> Option<()> {
        let Self { value, aside, heard, .. } = self;
        let other = match *step {
            Step::Post(ref readers, lane) => {
                return carrier
                    .post(readers, lane.filter(|_| is_short), value.used())
                    .then_some(());
            }
            Step::Absorb(writer) | Step::Adopt(writer) => {
                heard.len = carrier.read(writer, is_short, &mut heard.words)?;
                if let Step::Adopt(_) = step {
                    swap(aside, value);
                    swap(value, heard);
                    return Some(());
                }
                heard
            }
            Step::AbsorbOwn => aside,
        };
        if is_short {
            value.absorb(other, &proposal.payload);
        } else {
            value.words.iter_mut().zip(other.used()).for_each(|(own, other)| *own |= other);
        }
        Some(())
    }

    /// Enters the next stage of an agreement that has failed. After the last, it gives what
    /// [`advance`](Self::advance) returns.
    #[cold]
    fn explain(
        &mut self,
        proposal: &Proposal<'_>,
        carrier: &mut impl Carrier,
    ) -> Option<Option<Verdict>> {
        self.stage = match replace(&mut self.stage, Stage::Records) {
            Stage::Records => {
                let own_text = mismatch::text_of(proposal, self.value.calls_differ());
                self.reset(self.size * Summary::WORDS);
                let place = &mut self.value.words[self.rank * Summary::WORDS..][..Summary::WORDS];
                place.copy_from_slice(&Summary::of(proposal, &own_text).to_words());
                Stage::Summaries { own_text }
            }
            Stage::Summaries { own_text } => {
                let summaries: Vec<Summary> =
                    self.value.words.as_chunks().0.iter().map(Summary::from_words).collect();
                let places = mismatch::text_places(&summaries);
                self.reset(places[self.size - 1].end.div_ceil(size_of::<u64>()));
                let place = places[self.rank].clone();
                let text = &own_text.as_bytes()[..place.len()];
                rankwire_layout::as_bytes_mut(&mut self.value.words)[place].copy_from_slice(text);
                Stage::Texts { summaries }
            }
            Stage::Texts { summaries } => {
                let texts = rankwire_layout::as_bytes(&self.value.words);
                Stage::Rejected(Box::new(mismatch::explain(&summaries, texts)))
            }
            Stage::Rejected(rejection) if carrier.finish() => return Some(Some(Err(rejection))),
            waiting @ Stage::Rejected(_) => {
                self.stage = waiting;
                return Some(None);
            }
        };
        None
    }

    #[cold]
    fn reset(&mut self, words: usize) {
        [self.value, self.aside, self.heard] = [words; 3].map(Record::zeros);
        self.steps_done = 0;
    }
}
