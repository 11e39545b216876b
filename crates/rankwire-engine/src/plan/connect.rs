//! The handshake in which partners agree on their links.

use std::rc::Rc;

use rankwire_layout::{as_bytes, as_bytes_mut};
use rankwire_shm::{RingReader, RingWriter, Ticket};

use super::chunk::{DEPTH, HANDSHAKE_TAG, Port};
use super::inbox::Inbox;
use super::links::{ChunkCounts, Link, Links};
use super::outbox::Outbox;
use super::pattern::{Buffering, Part};
use crate::ffi::message::SendMode;
use crate::operation::Operation;
use crate::process;

/// The most shared memory that a rank makes for one plan, and for all its open ones.
const RING_BYTES_OF_A_PLAN: usize = 16 << 20;
const RING_BYTES_OF_A_RANK: usize = 64 << 20;
/// Capacities are multiples of this, so that no number straddles two chunks.
const GRAIN: usize = 128;
/// A short chunk has room for so many times the planned bytes, for wider elements or more arrays,
const HEADROOM: usize = 16;
/// up to so many.
const SHORT_CHUNK: usize = 32 << 10;
/// The chunks of a bounded plan stay in the cache on a host, and are long between hosts.
const LONGEST_ON_HOST: usize = 128 << 10;
const LONGEST_BETWEEN_HOSTS: usize = 4 << 20;

/// The links for the `parts` of a plan. All partners are in this call.
pub(super) fn connect(
    operation: &Operation<'_>,
    parts: &[Part],
    buffering: Buffering,
) -> Rc<Links> {
    let (placement, hosts) = (&operation.channel.pair.placement, operation.hosts());
    let is_on_host = |peer: usize| hosts.of(peer) == hosts.of(operation.rank());
    let wish = |part: &Part| {
        let whole = part.size().max(SHORT_CHUNK.min(part.size().saturating_mul(HEADROOM)));
        let whole = whole.max(1).next_multiple_of(GRAIN);
        let Buffering::Bounded(bytes) = buffering else { return (part.peer, [whole as u64]) };
        let longest = if is_on_host(part.peer) { LONGEST_ON_HOST } else { LONGEST_BETWEEN_HOSTS };
        // A grain of each chunk's share is left for its head.
        let grains = (bytes / (2 * DEPTH * parts.len() * GRAIN)).saturating_sub(1).max(1);
        (part.peer, [whole.min(longest).min(grains * GRAIN) as u64])
    };
    let wishes = Vec::from_iter(parts.iter().map(wish));
    let agreed = wishes.iter().zip(swap(operation, &wishes));
    let agreed = Vec::from_iter(agreed.map(|(&(peer, [own]), [other])| (peer, own.min(other))));

    let shares_memory = placement.shares_memory && buffering != Buffering::Transient;
    let is_near = |peer: usize| shares_memory && is_on_host(peer);
    let near = Vec::from_iter(agreed.iter().copied().filter(|&(peer, _)| is_near(peer)));
    let (rings, ring_bytes) = share_rings(operation, &near);
    let mut rings = rings.into_iter();
    let link = |(peer, capacity): (usize, u64)| {
        let capacity = capacity as usize;
        let port = || Port::new(operation.side().clone(), peer, capacity);
        let (writer, reader) = is_near(peer).then(|| rings.next()).flatten().unwrap_or_default();
        let (inbox, outbox) = (Inbox::new(port(), reader), Outbox::new(port(), writer));
        Link { peer, capacity, inbox, outbox, fault: None, counts: ChunkCounts::default() }
    };
    Links::new(operation, agreed.into_iter().map(link).collect(), ring_bytes)
}

/// The ring to a partner and the ring from it. Without one, that way goes through MPI.
type Rings = (Option<RingWriter>, Option<RingReader>);

/// The rings for partners on this host, given with their capacities, and the bytes of this rank's.
fn share_rings(operation: &Operation<'_>, partners: &[(usize, u64)]) -> (Vec<Rings>, usize) {
    let used = process::with(|process| process.shared_memory.ring_bytes.get());
    let mut left = RING_BYTES_OF_A_PLAN.min(RING_BYTES_OF_A_RANK - used);
    let create = |&(_, capacity): &(usize, u64)| {
        let rest = left.checked_sub(RingWriter::size_for(capacity as usize))?;
        RingWriter::create(capacity as usize).ok().inspect(|_| left = rest)
    };
    let writers = Vec::from_iter(partners.iter().map(create));
    let peers = || partners.iter().map(|&(peer, _)| peer);
    let tickets = writers.iter().map(|ring| ring.as_ref().map(RingWriter::ticket));
    let offers = Vec::from_iter(peers().zip(tickets.map(|own| own.unwrap_or_default().to_words())));
    let attach = |ticket: Ticket| {
        // SAFETY: the partner has made this ring for this rank alone.
        (ticket != Ticket::default()).then(|| unsafe { RingReader::attach(ticket) }.ok())?
    };
    let offered = swap(operation, &offers).into_iter().map(Ticket::from_words);
    let readers = Vec::from_iter(offered.map(attach));
    let answers = Vec::from_iter(peers().zip(readers.iter().map(|ring| [ring.is_some().into()])));

    let (mut rings, mut bytes) = (Vec::new(), 0);
    let accepted = swap(operation, &answers).into_iter().zip(partners);
    for ((writer, reader), ([attached], &(_, capacity))) in
        writers.into_iter().zip(readers).zip(accepted)
    {
        let mut writer = writer.filter(|_| attached == 1);
        if let Some(writer) = &mut writer {
            writer.close();
            bytes += RingWriter::size_for(capacity as usize);
        }
        rings.push((writer, reader));
    }
    process::with(|process| {
        let used = &process.shared_memory.ring_bytes;
        used.set(used.get() + bytes);
    });
    (rings, bytes)
}

/// Sends each partner its words, and returns those that it sends.
fn swap<const N: usize>(operation: &Operation<'_>, own: &[(usize, [u64; N])]) -> Vec<[u64; N]> {
    let (side, mut theirs) = (operation.side(), vec![[0; N]; own.len()]);
    let mut requests = Vec::with_capacity(2 * own.len());
    for ((peer, words), room) in own.iter().zip(&mut theirs) {
        // SAFETY: the partner sends as many words, and nothing returns or unwinds before the wait
        // has seen all requests done.
        requests.extend(unsafe {
            [
                side.start_receive(*peer, HANDSHAKE_TAG, as_bytes_mut(room)),
                side.start_send(*peer, HANDSHAKE_TAG, as_bytes(words), SendMode::Standard),
            ]
        });
    }
    requests.iter().for_each(|request| operation.finish(request));
    theirs
}
