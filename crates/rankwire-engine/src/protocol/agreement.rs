//! The agreement that begins a collective: it tells every member whether all make the same call,
//! and whether all can.
//!
//! It is one all-reduce of a 32-byte record. Only if that shows a difference or an error do two more
//! follow: one gathers a summary from every member, and one the texts of a few. All three are
//! point-to-point messages on one [`Schedule`], since members that disagree must not be in an MPI
//! collective, which could not be cancelled.

use super::mismatch::{self, Rejection, Summary};
use super::proposal::{Proposal, Totals};
use super::schedule::{Round, Schedule};

/// The words of a record: a signature, flags, and the terms of a maximum and of a sum.
const RECORD: usize = 4;
const CALLS_DIFFER: u64 = 1;
const FAILED: u64 = 2;
const RECLAIM: u64 = 4;

/// How an agreement ends. It is the same on all members.
pub(crate) type Verdict = Result<Totals, Box<Rejection>>;

/// What the driver of an agreement does next.
#[derive(Debug)]
pub(crate) enum Next {
    /// It exchanges the [`buffers`](Agreement::buffers), and then calls [`Agreement::resume`].
    Exchange(Round),
    Done(Verdict),
}

/// One member's agreements, one after another. A successful one allocates nothing.
#[derive(Debug)]
pub(crate) struct Agreement {
    rank: usize,
    size: usize,
    schedule: Schedule,
    stage: Stage,
    rounds_done: u32,
    /// The value so far, and room of the same length for a peer's.
    own: Vec<u64>,
    heard: Vec<u64>,
}

/// What is being reduced. To gather, each member fills its own place among zeros, and the values
/// are combined by bitwise or.
#[derive(Debug)]
enum Stage {
    Records,
    Summaries { own_text: String },
    Texts { summaries: Vec<Summary> },
}

impl Agreement {
    pub(crate) fn new(rank: usize, size: usize) -> Self {
        let (own, heard) = (vec![0; RECORD], vec![0; RECORD]);
        let schedule = Schedule::new(rank, size);
        Self { rank, size, schedule, stage: Stage::Records, rounds_done: 0, own, heard }
    }

    /// What to send, and where to receive. Both stay in place until the next call of `resume`.
    #[inline]
    pub(crate) fn buffers(&mut self) -> (&[u64], &mut [u64]) {
        (&self.own, &mut self.heard)
    }

    /// Begins an agreement, once the last one is done.
    #[inline]
    pub(crate) fn start(&mut self, proposal: &Proposal<'_>) -> Next {
        let Totals { largest, sum, reclaim } = proposal.terms.unwrap_or_default();
        let flags = FAILED * u64::from(proposal.terms.is_err()) + RECLAIM * u64::from(reclaim);
        self.own.copy_from_slice(&[proposal.signature(), flags, largest, sum as u64]);
        self.rounds_done = 0;
        self.next(proposal)
    }

    /// Goes on after the messages of a round.
    #[inline]
    pub(crate) fn resume(&mut self, proposal: &Proposal<'_>) -> Next {
        let round = self.schedule.round(self.rounds_done).unwrap_or_default();
        if round.receives_result {
            self.own.copy_from_slice(&self.heard);
        } else if round.receive_from.is_some() {
            self.combine();
        }
        self.rounds_done += 1;
        self.next(proposal)
    }

    #[inline]
    fn combine(&mut self) {
        match (&self.stage, &mut self.own[..], &self.heard[..]) {
            (Stage::Records, [signature, flags, largest, sum], heard @ [_, _, _, _]) => {
                *flags |= heard[1] | (CALLS_DIFFER * u64::from(*signature != heard[0]));
                *largest = heard[2].max(*largest);
                *sum = heard[3].wrapping_add(*sum);
            }
            (_, own, heard) => own.iter_mut().zip(heard).for_each(|(own, heard)| *own |= heard),
        }
    }

    #[inline]
    fn next(&mut self, proposal: &Proposal<'_>) -> Next {
        if let Some(round) = self.schedule.round(self.rounds_done) {
            return Next::Exchange(round);
        }
        match (&self.stage, &self.own[..]) {
            (Stage::Records, &[_, flags, largest, sum]) if flags & (CALLS_DIFFER | FAILED) == 0 => {
                Next::Done(Ok(Totals { largest, sum: sum as i64, reclaim: flags & RECLAIM != 0 }))
            }
            _ => self.explain(proposal),
        }
    }

    /// Enters the next stage of an agreement that has failed.
    #[cold]
    fn explain(&mut self, proposal: &Proposal<'_>) -> Next {
        match std::mem::replace(&mut self.stage, Stage::Records) {
            Stage::Records => {
                let own_text = mismatch::text_of(proposal, self.own[1] & CALLS_DIFFER != 0);
                self.reset(self.size * Summary::WORDS);
                let summary = Summary::of(proposal, &own_text).to_words();
                self.own[self.rank * Summary::WORDS..][..Summary::WORDS].copy_from_slice(&summary);
                self.stage = Stage::Summaries { own_text };
            }
            Stage::Summaries { own_text } => {
                let summaries: Vec<Summary> =
                    self.own.as_chunks().0.iter().map(Summary::from_words).collect();
                let places = mismatch::text_places(&summaries);
                self.reset(places[self.size - 1].end.div_ceil(size_of::<u64>()));
                let place = places[self.rank].clone();
                let text = &own_text.as_bytes()[..place.len()];
                rankwire_layout::as_bytes_mut(&mut self.own)[place].copy_from_slice(text);
                self.stage = Stage::Texts { summaries };
            }
            Stage::Texts { summaries } => {
                let rejection = mismatch::explain(&summaries, rankwire_layout::as_bytes(&self.own));
                self.reset(RECORD);
                return Next::Done(Err(Box::new(rejection)));
            }
        }
        self.next(proposal)
    }

    fn reset(&mut self, words: usize) {
        (self.own, self.heard, self.rounds_done) = (vec![0; words], vec![0; words], 0);
    }
}
