//! Two-phase collective I/O: messages between ranks, and an aggregator's file I/O.
//!
//! For each share, a *client* sends the aggregator a *descriptor*, which says where the bytes lie
//! in the file and announces the client's next share of that domain. The bytes travel in a *data*
//! message. A rank's share of its own domain is copied without a message.
//!
//! Every rank is a client, and may be an aggregator too. It alternates between the two roles and
//! keeps a few shares in flight in each, so that the network works while it waits for the disk.
//!
//! The steps between `====` are collectives of the whole group, which the caller of [`run`] makes.
//!
//! # Write
//!
//! ```text
//! client                             aggregator                           file
//!   |==== agree on the call =============|                                  |
//!   |==== all-gather: spans =============|  (fixes the file domains)        |
//!   |==== all-to-all: first shares ======|                                  |
//!   |                                    |                                  |
//!   |  for each round, and each client with a share in it, in rank order:   |
//!   |---- descriptor, next share ------->|                                  |
//!   |---- data (synchronous send) ------>|  unpack to the collective buffer |
//!   |                                    |                                  |
//!   |  after the last share of the round:|---- lock ----------------------->|
//!   |                                    |<--- read, only to fill holes ----|
//!   |                                    |---- write, unlock -------------->|
//!   |                                    |                                  |
//!   |  ranks that do not interleave write their own bytes ----------------->|
//!   |==== agree on the outcome ==========|                                  |
//! ```
//!
//! # Read
//!
//! ```text
//! client                             aggregator                           file
//!   |==== the same three collectives ====|                                  |
//!   |                                    |                                  |
//!   |  for each round, and each client with a share in it, in rank order:   |
//!   |---- descriptor, next share ------->|                                  |
//!   |                                    |<--- read: once for a dense round,|
//!   |                                    |     else for each share ---------|
//!   |<--- data (short at end of file) ---|  pack from the collective buffer |
//!   |                                    |                                  |
//!   |  ranks that read independently read their own bytes <-----------------|
//!   |==== agree on the outcome ==========|                                  |
//! ```

mod aggregator;
mod client;
mod collective_buffer;
mod context;
mod coverage;
mod descriptor;
mod memory;
mod message;
mod pool;
mod span_buffer;

use rankwire_engine::uninterrupted;
use rankwire_sieve::{self as sieve, SievedFile, Stats};

use self::aggregator::Aggregator;
use self::client::Client;
use self::collective_buffer::{CollectiveBuffer, RoundBuffers};
pub(crate) use self::context::ExchangeContext;
use self::descriptor::{DescriptorDecoder, DescriptorEncoder};
pub(crate) use self::memory::UserBuffer;
use self::pool::MessagePool;
use crate::plan::{AggregatorSchedule, ClientSchedule, Share};

/// The buffers and cached patterns that a file reuses from call to call.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    encoder: DescriptorEncoder,
    decoder: DescriptorDecoder,
    pool: MessagePool,
    buffers: RoundBuffers,
}

/// What one rank has done in an exchange.
pub(crate) struct Transferred {
    /// The system calls that it made as an aggregator.
    pub(crate) stats: Stats,
    /// The bytes of its own request that were read or written.
    pub(crate) bytes: u64,
}

/// Runs this rank's client and aggregator until both are done.
///
/// `firsts` holds this rank's first share of each domain, with the domain's index. `expected` holds
/// each rank's first share of the domain that this rank aggregates.
///
/// After an error of the file system, all messages are still exchanged, so no rank hangs.
pub(crate) fn run(
    context: &ExchangeContext<'_>,
    firsts: Vec<(usize, Share)>,
    expected: Vec<Share>,
    mut memory: UserBuffer<'_>,
    file: &mut SievedFile,
    Scratch { encoder, decoder, pool, buffers }: &mut Scratch,
) -> Result<Transferred, sieve::Error> {
    let remote =
        firsts.into_iter().filter(|&(domain, _)| context.aggregators[domain] != context.rank());
    let schedule =
        ClientSchedule::new(context.part, context.domains, remote.map(|(_, share)| share));
    encoder.begin(context.part.layout(), context.domains.buffer(), context.operation.size());
    pool.set_limit(4 * context.domains.buffer() as usize);
    let buffer = CollectiveBuffer::new(file, context.direction, buffers);
    let mut client = Client::new(context, schedule, encoder);
    let mut aggregator = Aggregator::new(
        context,
        AggregatorSchedule::new(context.domains, expected),
        decoder,
        buffer,
    );
    // MPI uses `memory` until both are done, and a `Storage` is a user's code.
    uninterrupted(|| {
        while !(client.is_done() && aggregator.is_done()) {
            context.operation.wait(|_| {
                (client.advance(&mut memory, pool) | aggregator.advance(pool)).then_some(())
            });
            // One share at a time, so that the client gets its turn in between.
            aggregator.serve_next(&mut memory, pool);
            context.operation.step();
        }
    });
    let bytes = client.transferred() + aggregator.own_bytes();
    aggregator.finish().map(|stats| Transferred { stats, bytes })
}
