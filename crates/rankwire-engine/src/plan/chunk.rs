//! The messages of a link, and the private memory that they pass through.

use rankwire_shm::RingWriter;

use crate::channel::side::SideComm;

/// How many chunks a blocking exchange has in flight each way.
pub(super) const DEPTH: usize = RingWriter::DEPTH;
/// The stamp of the last chunk of a link. All others are odd.
pub(super) const END: u64 = 0;
/// The bytes of the stamp, which comes first in a buffer.
pub(super) const STAMP: usize = size_of::<u64>();

/// The tags of a plan's side communicator.
pub(super) const CHUNK_TAG: u32 = 0;
pub(super) const HANDSHAKE_TAG: u32 = 1;
/// This one and the next.
pub(super) const MAIL_TAG: u32 = 2;

/// What both partners know of a chunk without looking at it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Label {
    pub(super) exchange: u64,
    pub(super) stamp: u64,
    pub(super) len: usize,
}

/// Why a link carries no more exchanges.
#[derive(Clone, Copy, Debug)]
pub(super) enum Fault {
    /// The partner has sent its last chunk.
    Left,
    /// It has sent a chunk of another exchange.
    Mismatch,
}

/// One direction of a link: where it leads, and its spare buffers.
#[derive(Debug)]
pub(super) struct Port {
    pub(super) side: SideComm,
    pub(super) peer: usize,
    /// The most bytes of a chunk.
    pub(super) capacity: usize,
    spare: Vec<Vec<u8>>,
}

impl Port {
    pub(super) fn new(side: SideComm, peer: usize, capacity: usize) -> Self {
        Self { side, peer, capacity, spare: Vec::new() }
    }

    /// Makes sure that so many buffers are spare.
    #[inline]
    pub(super) fn reserve(&mut self, count: usize) {
        while self.spare.len() < count {
            self.spare.push(vec![0; STAMP + self.capacity]);
        }
    }

    /// Room for a stamp and the longest chunk.
    pub(super) fn buffer(&mut self) -> Vec<u8> {
        self.spare.pop().unwrap_or_else(|| vec![0; STAMP + self.capacity])
    }

    pub(super) fn recycle(&mut self, buffer: Vec<u8>) {
        self.spare.push(buffer);
    }
}
