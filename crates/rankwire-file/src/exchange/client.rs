//! A rank's side of the exchange with other ranks' domains.

use std::collections::VecDeque;

use rankwire_sieve::hooks::Direction;

use super::head::HeadWriter;
use super::message::{Incoming, Kind, Outgoing};
use super::pool::Pool;
use super::{Job, Memory, or_fail};
use crate::plan::{Itinerary, Share};

pub(super) struct Client<'a> {
    job: &'a Job<'a>,
    itinerary: Itinerary<'a>,
    writer: &'a mut HeadWriter,
    flights: VecDeque<Flight>,
    bytes_in_flight: u64,
    transferred: u64,
}

/// A share on its way.
struct Flight {
    position: u64,
    bytes: u64,
    head: Outgoing,
    body: Body,
}

enum Body {
    Written(Outgoing),
    Read(Incoming),
}

impl<'a> Client<'a> {
    pub(super) fn new(
        job: &'a Job<'a>,
        itinerary: Itinerary<'a>,
        writer: &'a mut HeadWriter,
    ) -> Self {
        Self {
            job,
            itinerary,
            writer,
            flights: VecDeque::new(),
            bytes_in_flight: 0,
            transferred: 0,
        }
    }

    pub(super) fn is_done(&self) -> bool {
        self.flights.is_empty() && self.itinerary.is_empty()
    }

    /// The bytes that have reached an aggregator, or come from one.
    pub(super) fn transferred(&self) -> u64 {
        self.transferred
    }

    /// Ends the flights that are done, starts as many as there is room for, and says whether there
    /// were any.
    pub(super) fn advance(&mut self, memory: &mut Memory<'_>, pool: &mut Pool) -> bool {
        let mut moved = false;
        for _ in 0..self.flights.len() {
            let Some(mut flight) = self.flights.pop_front() else { break };
            let arrived = match &mut flight.body {
                Body::Written(body) => body.is_done(),
                Body::Read(body) => body.poll(self.job, pool),
            };
            if arrived && flight.head.is_done() {
                self.land(flight, memory, pool);
                moved = true;
            } else {
                self.flights.push_back(flight);
            }
        }
        while self.job.has_room(self.flights.len(), self.bytes_in_flight)
            && let Some((domain, share, next)) = self.itinerary.next()
        {
            self.launch(self.job.aggregators[domain], (share, next), memory, pool);
            moved = true;
        }
        moved
    }

    fn launch(
        &mut self,
        aggregator: usize,
        (Share { start, bytes, .. }, next): (Share, Share),
        memory: &mut Memory<'_>,
        pool: &mut Pool,
    ) {
        let job = self.job;
        let position = job.part.bytes_before(start);
        let head = or_fail(self.writer.write(aggregator, &job.part.slice(position, bytes), next));
        let (head_len, range) = (head.len(), (position, bytes as usize));
        let head = Outgoing::owned(job, (aggregator, Kind::Head), head, head_len);
        let body = match job.direction {
            Direction::Write => Body::Written(memory.send(job, aggregator, range, pool)),
            Direction::Read => Body::Read(memory.receive(job, aggregator, range)),
        };
        self.bytes_in_flight += bytes;
        self.flights.push_back(Flight { position, bytes, head, body });
    }

    fn land(&mut self, flight: Flight, memory: &mut Memory<'_>, pool: &mut Pool) {
        self.bytes_in_flight -= flight.bytes;
        match flight.body {
            Body::Written(body) => {
                self.transferred += flight.bytes;
                body.recycle(pool);
            }
            // It is short where the file ends.
            Body::Read(body) => {
                self.transferred += body.len() as u64;
                memory.unpack(flight.position, body.bytes());
                body.recycle(pool);
            }
        }
    }
}
