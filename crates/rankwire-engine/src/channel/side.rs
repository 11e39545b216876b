//! The way in and out for messages whose size the receiver knows.

use std::rc::Rc;

use super::background::send_empty;
use crate::ffi::comm::Comm;
use crate::ffi::message::SendMode;
use crate::ffi::request::Request;
use crate::ffi::span::Span;
use crate::lifecycle::failure::OrFail;

/// The second communicator of a channel. No user's tag reaches it, and MPI does its matching.
///
/// The close does not count its messages. So whoever sends here makes sure that each is received,
/// under a [`Hold`](crate::Hold) or within a collective. If a call fails, the job ends.
#[derive(Clone, Debug)]
pub struct SideComm {
    comm: Rc<Comm>,
    tag_bound: u32,
}

impl SideComm {
    pub(super) fn new(comm: Rc<Comm>, tag_bound: u32) -> Self {
        Self { comm, tag_bound }
    }

    /// The highest tag that is free. The engine keeps two above it.
    pub fn highest_tag(&self) -> u32 {
        self.tag_bound - 2
    }

    fn acknowledgement_tag(&self) -> u32 {
        self.tag_bound - 1
    }

    pub(crate) fn agreement_tag(&self) -> u32 {
        self.tag_bound
    }

    /// Starts a send, by `MPI_Isend` or `MPI_Issend`.
    ///
    /// # Safety
    ///
    /// `bytes` stay valid and unchanged until the request is done.
    #[inline]
    pub unsafe fn start_send(
        &self,
        dest: usize,
        tag: u32,
        bytes: *const [u8],
        mode: SendMode,
    ) -> Request {
        let span = Span::bytes(bytes.cast(), bytes.len());
        // SAFETY: by the caller's promise.
        unsafe { self.comm.start_send(dest, tag, &span, mode) }.or_fail()
    }

    /// Starts a receive, by `MPI_Irecv`.
    ///
    /// # Safety
    ///
    /// `room` is left to MPI until the request is done, and the message is no longer than it.
    #[inline]
    pub unsafe fn start_receive(&self, source: usize, tag: u32, room: *mut [u8]) -> Request {
        // SAFETY: by the caller's promise.
        unsafe { self.comm.start_receive(Some(source), Some(tag), room) }.or_fail()
    }

    /// The size of the next message from `source` with `tag`, if it has come.
    pub fn probe(&self, source: usize, tag: u32) -> Option<usize> {
        self.comm.probe(source, tag).or_fail()
    }

    /// Lets MPI advance all its requests.
    #[cold]
    pub(crate) fn make_progress(&self) {
        // No rank sends records to itself, and a probe that finds nothing makes progress.
        self.probe(self.comm.rank, self.agreement_tag());
    }

    /// Tells `sender` that one of its messages has been taken out of the mailbox. This stands in for
    /// a synchronous send, which a matched receive does not complete on every MPI.
    pub fn acknowledge(&self, sender: usize) {
        send_empty(&self.comm, sender, self.acknowledgement_tag());
    }

    /// Starts to receive one acknowledgement from `rank`.
    pub fn start_acknowledged_by(&self, rank: usize) -> Request {
        // SAFETY: an acknowledgement is empty.
        unsafe { self.start_receive(rank, self.acknowledgement_tag(), &mut []) }
    }

    /// Starts `MPI_Ibarrier`.
    pub fn start_barrier(&self) -> Request {
        self.comm.start_barrier().or_fail()
    }
}
