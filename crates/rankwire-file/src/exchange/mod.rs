//! The two phases of a collective call: messages between ranks, and an aggregator's file I/O.
//!
//! For each share, a rank sends its aggregator a *head*, which says where the bytes lie. The *body*
//! holds the bytes, and follows the head in a write or answers it in a read. A rank's share of its
//! own domain is copied without a message. Every rank is a client and an aggregator in turn, and
//! keeps a few messages in flight as each, so that the network works while it waits for the disk.

mod aggregator;
mod buffer;
mod client;
mod coverage;
mod head;
mod memory;
mod message;
mod pool;
mod window;

use std::fmt::Display;

use rankwire_group::hooks::{Operation, fail, step};
use rankwire_sieve::hooks::Direction;
use rankwire_sieve::{self as sieve, SievedFile, Stats};

use self::aggregator::Aggregator;
use self::client::Client;
use self::head::{HeadReader, HeadWriter};
pub(crate) use self::memory::Memory;
use self::pool::Pool;
use self::window::{Window, WindowBuffers};
use crate::plan::{Domains, Itinerary, Part, Schedule, Share};

/// The most shares that a client or an aggregator has in flight.
const SHARES_IN_FLIGHT: usize = 32;
/// It starts no more of them once they fill this many buffers: one in use, and one on its way.
const BUFFERS_IN_FLIGHT: u64 = 2;

/// What a file keeps from call to call to save work.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    writer: HeadWriter,
    reader: HeadReader,
    pool: Pool,
    window: WindowBuffers,
}

/// What stays the same throughout one exchange.
pub(crate) struct Job<'a> {
    pub(crate) operation: Operation<'a>,
    pub(crate) direction: Direction,
    pub(crate) aggregators: &'a [usize],
    pub(crate) domains: Domains,
    /// This rank's bytes of the file.
    pub(crate) part: &'a Part,
}

impl Job<'_> {
    fn rank(&self) -> usize {
        self.operation.wire().rank()
    }

    /// Whether one more share may join so many, of so many bytes, in flight.
    fn has_room(&self, shares: usize, bytes: u64) -> bool {
        shares < SHARES_IN_FLIGHT && bytes < BUFFERS_IN_FLIGHT * self.domains.buffer()
    }
}

/// Serves this rank's `firsts` and all that follow them, and as an aggregator the shares that are
/// `expected` of each rank. Returns the system calls made, and the bytes of its part transferred.
///
/// After an error of the file system, the messages still run their course, so nobody hangs.
pub(crate) fn run(
    job: &Job<'_>,
    (firsts, expected): (Vec<(usize, Share)>, Vec<Share>),
    mut memory: Memory<'_>,
    file: &mut SievedFile,
    Scratch { writer, reader, pool, window }: &mut Scratch,
) -> Result<(Stats, u64), sieve::Error> {
    let remote = firsts.into_iter().filter(|&(domain, _)| job.aggregators[domain] != job.rank());
    let itinerary = Itinerary::new(job.part, job.domains, remote.map(|(_, share)| share));
    writer.begin(job.part.layout(), job.domains.buffer(), job.operation.wire().size());
    pool.keep(4 * job.domains.buffer() as usize);
    let window = Window::new(file, job.direction, window);
    let mut client = Client::new(job, itinerary, writer);
    let mut aggregator = Aggregator::new(job, Schedule::new(job.domains, expected), reader, window);
    // MPI uses `memory` until both are done. Only their `advance` can panic, and within a wait that
    // ends the job without unwinding.
    while !(client.is_done() && aggregator.is_done()) {
        job.operation.wait(|_| {
            let moved = client.advance(&mut memory, pool) | aggregator.advance(&mut memory, pool);
            moved.then_some(())
        });
        step();
    }
    aggregator.finish().map(|(stats, own)| (stats, own + client.transferred()))
}

/// Ends the job on a failure of MPI or of the protocol, after which peers would wait for ever.
fn or_fail<T>(result: Result<T, impl Display>) -> T {
    result.unwrap_or_else(|cause| fail(&format_args!("collective I/O: {cause}")))
}
