//! An aggregator's side of the exchange: the shares of its domain, round by round.

use std::collections::VecDeque;

use rankwire_sieve::hooks::Direction;
use rankwire_sieve::{self as sieve, Stats};

use super::head::{self, HeadReader};
use super::message::{Incoming, Kind, Outgoing};
use super::pool::Pool;
use super::window::Window;
use super::{Job, Memory, or_fail};
use crate::plan::{Round, Schedule, Share};

pub(super) struct Aggregator<'a> {
    job: &'a Job<'a>,
    schedule: Schedule,
    reader: &'a mut HeadReader,
    window: Window<'a>,
    /// The rounds that have been drawn from the schedule and not begun.
    rounds: VecDeque<Round>,
    /// The shares that the current round still lacks.
    left_in_round: usize,
    /// The shares of those rounds for which no receive is posted yet, after their ranks.
    waiting: VecDeque<(usize, Share)>,
    /// The shares before them.
    arrivals: VecDeque<Arrival>,
    /// The bodies of a read that are on their way, after their lengths.
    replies: VecDeque<(u64, Outgoing)>,
    /// The bytes of this rank's own part that have been copied.
    own_bytes: u64,
}

/// A share that is expected, or has arrived and awaits its turn. This rank's own has no messages.
struct Arrival {
    rank: usize,
    share: Share,
    head: Option<Incoming>,
    body: Option<Incoming>,
    /// Whether the rank's next share is in the schedule.
    announced: bool,
    complete: bool,
}

impl<'a> Aggregator<'a> {
    pub(super) fn new(
        job: &'a Job<'a>,
        schedule: Schedule,
        reader: &'a mut HeadReader,
        window: Window<'a>,
    ) -> Self {
        Self {
            job,
            schedule,
            reader,
            window,
            rounds: VecDeque::new(),
            left_in_round: 0,
            waiting: VecDeque::new(),
            arrivals: VecDeque::new(),
            replies: VecDeque::new(),
            own_bytes: 0,
        }
    }

    pub(super) fn is_done(&self) -> bool {
        let queued = self.waiting.len() + self.arrivals.len() + self.replies.len();
        queued == 0 && self.schedule.is_empty()
    }

    /// The system calls made, and the bytes of this rank's own part that were transferred.
    pub(super) fn finish(self) -> Result<(Stats, u64), sieve::Error> {
        self.window.finish().map(|stats| (stats, self.own_bytes))
    }

    /// Advances the messages and serves at most one share, so that the client gets its turn in
    /// between. Says whether anything changed.
    pub(super) fn advance(&mut self, memory: &mut Memory<'_>, pool: &mut Pool) -> bool {
        let mut moved = self.post() | self.poll(pool);
        while let Some((_, reply)) = self.replies.front()
            && reply.is_done()
        {
            self.replies.pop_front().into_iter().for_each(|(_, reply)| reply.recycle(pool));
            moved = true;
        }
        if self.arrivals.front().is_some_and(|arrival| arrival.complete)
            && self.job.has_room(self.replies.len(), self.replies.iter().map(|reply| reply.0).sum())
            && let Some(arrival) = self.arrivals.pop_front()
        {
            self.serve(arrival, memory, pool);
            moved = true;
        }
        moved
    }

    /// Posts the receives of as many shares as there is room for.
    fn post(&mut self) -> bool {
        let (job, before) = (self.job, self.arrivals.len());
        let remote = self.arrivals.iter().filter(|arrival| arrival.head.is_some());
        let mut bytes: u64 = remote.map(|arrival| arrival.share.bytes).sum();
        while job.has_room(self.arrivals.len(), bytes) {
            if self.waiting.is_empty() && self.arrivals.iter().all(|arrival| arrival.announced) {
                let round =
                    self.schedule.next_round(|rank, share| self.waiting.push_back((rank, share)));
                self.rounds.extend(round);
            }
            let Some((rank, share)) = self.waiting.pop_front() else { break };
            let own = rank == job.rank();
            if own {
                self.schedule.announce(rank, job.part.share_after(&share, &job.domains));
            } else {
                bytes += share.bytes;
            }
            let head = (!own).then(|| Incoming::buffered(job, (rank, Kind::Head)));
            let sends_body = !own && job.direction == Direction::Write;
            let body = sends_body.then(|| Incoming::buffered(job, (rank, Kind::Body)));
            self.arrivals.push_back(Arrival {
                rank,
                share,
                head,
                body,
                announced: own,
                complete: own,
            });
        }
        self.arrivals.len() > before
    }

    fn poll(&mut self, pool: &mut Pool) -> bool {
        let mut moved = false;
        for arrival in self.arrivals.iter_mut().filter(|arrival| !arrival.complete) {
            if let Some(head) = &mut arrival.head
                && !arrival.announced
                && head.poll(self.job, pool)
            {
                self.schedule.announce(arrival.rank, head::announced(head.bytes()));
                (arrival.announced, moved) = (true, true);
            }
            let has_body = arrival.body.as_mut().is_none_or(|body| body.poll(self.job, pool));
            arrival.complete = arrival.announced && has_body;
            moved |= arrival.complete;
        }
        moved
    }

    fn serve(&mut self, arrival: Arrival, memory: &mut Memory<'_>, pool: &mut Pool) {
        let (job, Arrival { rank, share, head, body, .. }) = (self.job, arrival);
        if self.left_in_round == 0
            && let Some(round) = self.rounds.pop_front()
        {
            self.left_in_round = round.shares;
            self.window.begin(&round);
        }
        if let Some(head) = head {
            let part = or_fail(self.reader.read(rank, head.bytes(), share.bytes));
            head.recycle(pool);
            if let Some(body) = body {
                self.window.claim(&part).unpack(&part, body.bytes());
                body.recycle(pool);
            } else {
                let (part, frame) = self.window.fetch(&part);
                let (mut buffer, len) = (pool.take(part.len() as usize), part.len() as usize);
                frame.pack(&part, &mut buffer);
                let reply = Outgoing::owned(job, (rank, Kind::Body), buffer, len);
                self.replies.push_back((part.len(), reply));
            }
        } else {
            let position = job.part.bytes_before(share.start);
            let part = job.part.slice(position, share.bytes);
            if job.direction == Direction::Write {
                memory.copy_to(position, &part, self.window.claim(&part));
                self.own_bytes += part.len();
            } else {
                let (part, frame) = self.window.fetch(&part);
                memory.copy_from(position, &part, frame);
                self.own_bytes += part.len();
            }
        }
        self.left_in_round -= 1;
        if self.left_in_round == 0 && job.direction == Direction::Write {
            self.window.store();
        }
    }
}
