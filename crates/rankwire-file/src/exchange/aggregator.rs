//! An aggregator's side of the exchange: the shares of its domain, round by round.

use std::collections::VecDeque;

use rankwire_sieve::hooks::Direction;
use rankwire_sieve::{self as sieve, Stats};

use super::collective_buffer::CollectiveBuffer;
use super::context::{ExchangeContext, or_fail};
use super::descriptor::{self, DescriptorDecoder};
use super::memory::UserBuffer;
use super::message::{RecvRequest, SendRequest};
use super::pool::MessagePool;
use crate::plan::{AggregatorSchedule, RoundSummary, Share};

pub(super) struct Aggregator<'a> {
    context: &'a ExchangeContext<'a>,
    schedule: AggregatorSchedule,
    decoder: &'a mut DescriptorDecoder,
    buffer: CollectiveBuffer<'a>,
    /// The rounds that have been drawn from the schedule and not begun.
    rounds: VecDeque<RoundSummary>,
    /// How many shares of the current round are still to be served.
    left_in_round: usize,
    /// The shares of those rounds for which no receive is posted yet, each with its rank.
    unposted: VecDeque<(usize, Share)>,
    /// The shares whose receives are posted, in the order in which they are served.
    posted: VecDeque<PostedShare>,
    /// The data messages of a read that are being sent.
    replies: VecDeque<Reply>,
    /// The bytes of this rank's own part that have been copied.
    own_bytes: u64,
}

/// The data that answers a descriptor in a read.
struct Reply {
    bytes: u64,
    send: SendRequest,
}

/// A share whose receives are posted, until it is served. This rank's own share has no messages.
struct PostedShare {
    rank: usize,
    share: Share,
    descriptor: Option<RecvRequest>,
    data: Option<RecvRequest>,
    /// Whether the rank's next share is in the schedule.
    announced: bool,
    /// Whether all its messages have arrived.
    complete: bool,
}

impl<'a> Aggregator<'a> {
    pub(super) fn new(
        context: &'a ExchangeContext<'a>,
        schedule: AggregatorSchedule,
        decoder: &'a mut DescriptorDecoder,
        buffer: CollectiveBuffer<'a>,
    ) -> Self {
        Self {
            context,
            schedule,
            decoder,
            buffer,
            rounds: VecDeque::new(),
            left_in_round: 0,
            unposted: VecDeque::new(),
            posted: VecDeque::new(),
            replies: VecDeque::new(),
            own_bytes: 0,
        }
    }

    pub(super) fn is_done(&self) -> bool {
        let queued = self.unposted.len() + self.posted.len() + self.replies.len();
        queued == 0 && self.schedule.is_empty()
    }

    pub(super) fn own_bytes(&self) -> u64 {
        self.own_bytes
    }

    /// The system calls made, or the first error of the file system.
    pub(super) fn finish(self) -> Result<Stats, sieve::Error> {
        self.buffer.finish()
    }

    /// Advances the messages. Returns whether it made progress, or has a share to serve.
    pub(super) fn advance(&mut self, pool: &mut MessagePool) -> bool {
        let mut progressed = self.post(pool) | self.poll(pool);
        while let Some(reply) = self.replies.front()
            && reply.send.is_done()
        {
            self.replies.pop_front().into_iter().for_each(|reply| reply.send.recycle(pool));
            progressed = true;
        }
        progressed || self.can_serve()
    }

    fn can_serve(&self) -> bool {
        let reply_bytes = self.replies.iter().map(|reply| reply.bytes).sum();
        self.posted.front().is_some_and(|posted| posted.complete)
            && self.context.has_room(self.replies.len(), reply_bytes)
    }

    /// Serves the next share, if it is here. This may wait for the disk, or for a lock.
    pub(super) fn serve_next(&mut self, memory: &mut UserBuffer<'_>, pool: &mut MessagePool) {
        if self.can_serve()
            && let Some(posted) = self.posted.pop_front()
        {
            self.serve(posted, memory, pool);
        }
    }

    /// Posts the receives of as many shares as there is room for.
    fn post(&mut self, pool: &mut MessagePool) -> bool {
        let (context, before) = (self.context, self.posted.len());
        let remote = self.posted.iter().filter(|posted| posted.rank != context.rank());
        let mut bytes: u64 = remote.map(|posted| posted.share.bytes).sum();
        while context.has_room(self.posted.len(), bytes) {
            if self.unposted.is_empty() && self.posted.iter().all(|posted| posted.announced) {
                let round =
                    self.schedule.next_round(|rank, share| self.unposted.push_back((rank, share)));
                self.rounds.extend(round);
            }
            let Some((rank, share)) = self.unposted.pop_front() else { break };
            let own = rank == context.rank();
            if own {
                self.schedule.announce(rank, context.part.share_after(&share, &context.domains));
            } else {
                bytes += share.bytes;
            }
            let sends_data = !own && context.direction == Direction::Write;
            let data = sends_data
                .then(|| RecvRequest::buffered(context, rank, share.bytes as usize, pool));
            self.posted.push_back(PostedShare {
                rank,
                share,
                descriptor: None,
                data,
                announced: own,
                complete: own,
            });
        }
        self.posted.len() > before
    }

    fn poll(&mut self, pool: &mut MessagePool) -> bool {
        let mut progressed = false;
        for posted in self.posted.iter_mut().filter(|posted| !posted.complete) {
            // A rank's next share is posted only after this descriptor, so no other can be taken.
            if posted.descriptor.is_none() {
                posted.descriptor = RecvRequest::descriptor(self.context, posted.rank, pool);
            }
            if let Some(descriptor) = &mut posted.descriptor
                && !posted.announced
                && descriptor.poll()
            {
                self.schedule.announce(posted.rank, descriptor::next_share(descriptor.bytes()));
                (posted.announced, progressed) = (true, true);
            }
            let has_data = posted.data.as_mut().is_none_or(RecvRequest::poll);
            posted.complete = posted.announced && has_data;
            progressed |= posted.complete;
        }
        progressed
    }

    fn serve(&mut self, posted: PostedShare, memory: &mut UserBuffer<'_>, pool: &mut MessagePool) {
        let (context, PostedShare { rank, share, descriptor, data, .. }) = (self.context, posted);
        if self.left_in_round == 0
            && let Some(round) = self.rounds.pop_front()
        {
            self.left_in_round = round.shares;
            self.buffer.begin(&round);
        }
        if let Some(descriptor) = descriptor {
            let part = or_fail(self.decoder.decode(rank, descriptor.bytes(), share.bytes));
            descriptor.recycle(pool);
            if let Some(data) = data {
                self.buffer.stage(&part).unpack(&part, data.bytes());
                data.recycle(pool);
            } else {
                let (part, image) = self.buffer.fetch(&part);
                let (mut packed, len) = (pool.take(part.len() as usize), part.len() as usize);
                image.pack(&part, &mut packed);
                let send = SendRequest::owned(context, rank, packed, len);
                self.replies.push_back(Reply { bytes: part.len(), send });
            }
        } else {
            let position = context.part.bytes_before(share.start);
            let part = context.part.slice(position, share.bytes);
            if context.direction == Direction::Write {
                memory.copy_to(position, &part, self.buffer.stage(&part));
                self.own_bytes += part.len();
            } else {
                let (part, image) = self.buffer.fetch(&part);
                memory.copy_from(position, &part, image);
                self.own_bytes += part.len();
            }
        }
        self.left_in_round -= 1;
        if self.left_in_round == 0 && context.direction == Direction::Write {
            self.buffer.flush();
        }
    }
}
