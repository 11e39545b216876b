//! The client's side of the exchange: a rank's shares of the domains that other ranks aggregate.

use std::collections::VecDeque;

use rankwire_sieve::hooks::Direction;

use super::context::{ExchangeContext, or_fail};
use super::descriptor::DescriptorEncoder;
use super::memory::UserBuffer;
use super::message::{RecvRequest, SendRequest};
use super::pool::MessagePool;
use crate::plan::{ClientSchedule, ScheduledShare, Share};

pub(super) struct Client<'a> {
    context: &'a ExchangeContext<'a>,
    schedule: ClientSchedule<'a>,
    encoder: &'a mut DescriptorEncoder,
    pending: VecDeque<PendingShare>,
    bytes_in_flight: u64,
    transferred: u64,
}

/// A share whose messages are in flight.
struct PendingShare {
    position: u64,
    bytes: u64,
    descriptor: SendRequest,
    data: DataRequest,
}

/// The data message of a share: sent in a write, and received in a read.
enum DataRequest {
    Send(SendRequest),
    Recv(RecvRequest),
}

impl<'a> Client<'a> {
    pub(super) fn new(
        context: &'a ExchangeContext<'a>,
        schedule: ClientSchedule<'a>,
        encoder: &'a mut DescriptorEncoder,
    ) -> Self {
        Self {
            context,
            schedule,
            encoder,
            pending: VecDeque::new(),
            bytes_in_flight: 0,
            transferred: 0,
        }
    }

    pub(super) fn is_done(&self) -> bool {
        self.pending.is_empty() && self.schedule.is_empty()
    }

    /// The bytes that have reached an aggregator, or come from one.
    pub(super) fn transferred(&self) -> u64 {
        self.transferred
    }

    /// Finishes the shares whose messages are done, and starts as many as there is room for.
    /// Returns whether it made progress.
    pub(super) fn advance(&mut self, memory: &mut UserBuffer<'_>, pool: &mut MessagePool) -> bool {
        let mut progressed = false;
        for _ in 0..self.pending.len() {
            let Some(mut share) = self.pending.pop_front() else { break };
            let arrived = match &mut share.data {
                DataRequest::Send(data) => data.is_done(),
                DataRequest::Recv(data) => data.poll(),
            };
            if arrived && share.descriptor.is_done() {
                self.finish_share(share, memory, pool);
                progressed = true;
            } else {
                self.pending.push_back(share);
            }
        }
        while self.context.has_room(self.pending.len(), self.bytes_in_flight)
            && let Some(scheduled) = self.schedule.next()
        {
            self.start_share(scheduled, memory, pool);
            progressed = true;
        }
        progressed
    }

    fn start_share(
        &mut self,
        scheduled: ScheduledShare,
        memory: &mut UserBuffer<'_>,
        pool: &mut MessagePool,
    ) {
        let ScheduledShare { domain, share: Share { start, bytes, .. }, next } = scheduled;
        let context = self.context;
        let aggregator = context.aggregators[domain];
        let position = context.part.bytes_before(start);
        let descriptor =
            or_fail(self.encoder.encode(aggregator, &context.part.slice(position, bytes), next));
        let descriptor = SendRequest::descriptor(context, aggregator, descriptor);
        let len = bytes as usize;
        let data = match context.direction {
            Direction::Write => {
                DataRequest::Send(memory.send(context, aggregator, position, len, pool))
            }
            Direction::Read => {
                DataRequest::Recv(memory.receive(context, aggregator, position, len, pool))
            }
        };
        self.bytes_in_flight += bytes;
        self.pending.push_back(PendingShare { position, bytes, descriptor, data });
    }

    fn finish_share(
        &mut self,
        share: PendingShare,
        memory: &mut UserBuffer<'_>,
        pool: &mut MessagePool,
    ) {
        self.bytes_in_flight -= share.bytes;
        match share.data {
            DataRequest::Send(data) => {
                self.transferred += share.bytes;
                data.recycle(pool);
            }
            // The message is shorter than the share if the file ends within it.
            DataRequest::Recv(data) => {
                self.transferred += data.len() as u64;
                memory.unpack(share.position, data.bytes());
                data.recycle(pool);
            }
        }
    }
}
