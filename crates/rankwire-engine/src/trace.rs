//! What an operation tells a `tracing` subscriber, and prints under `RANKWIRE_TRACE`.

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::address::{Envelope, Source, Tag};
use crate::error::ErrorKind;
use crate::ffi::query;
use crate::lifecycle::failure;
use crate::operation::Operation;
use crate::progress::wait::uninterrupted;
use crate::settings::is_on;

static PRINTS: AtomicBool = AtomicBool::new(false);

/// Reads `RANKWIRE_TRACE`.
pub(crate) fn read_switch() -> Result<(), ErrorKind> {
    is_on("RANKWIRE_TRACE").map(|prints| PRINTS.store(prints, Ordering::Relaxed))
}

#[cold]
fn print(text: fmt::Arguments<'_>) {
    match query::world_rank() {
        Ok(rank) => failure::print(&format!("rank {rank}: trace: {text}")),
        Err(_) => failure::print(&format!("trace: {text}")),
    }
}

/// Under `RANKWIRE_TRACE`, prints that this rank reads or writes `bytes` of a file.
#[inline]
pub fn trace_window(path: &Path, operation: &'static str, bytes: Range<u64>) {
    if PRINTS.load(Ordering::Relaxed) {
        print(format_args!("file {path:?}, {operation}: bytes {bytes:?}"));
    }
}

/// The name of what an operation is on.
#[derive(Clone, Copy)]
pub(crate) enum Scope<'a> {
    Group(&'a str),
    Link(&'a str),
}

/// The other end of an operation, with the tag of a message.
#[derive(Clone, Copy)]
pub(crate) enum Peer {
    All,
    Root(usize),
    To(usize, u32),
    From(usize, u32),
}

pub(crate) struct Event<'a> {
    pub(crate) scope: Scope<'a>,
    pub(crate) operation: &'static str,
    pub(crate) label: Option<&'a str>,
    pub(crate) peer: Peer,
    pub(crate) element: &'a dyn fmt::Display,
    pub(crate) bytes: usize,
}

impl Event<'_> {
    #[inline]
    pub(crate) fn is_wanted() -> bool {
        PRINTS.load(Ordering::Relaxed) | tracing::level_enabled!(tracing::Level::DEBUG)
    }

    #[cold]
    pub(crate) fn emit(&self) {
        if PRINTS.load(Ordering::Relaxed) {
            print(format_args!("{self}"));
        }
        let (group, link) = match self.scope {
            Scope::Group(name) => (Some(name), None),
            Scope::Link(name) => (None, Some(name)),
        };
        let (peer, tag) = match self.peer {
            Peer::All => (None, None),
            Peer::Root(rank) => (Some(rank), None),
            Peer::To(rank, tag) | Peer::From(rank, tag) => (Some(rank), Some(tag)),
        };
        let Self { operation, label, element, bytes, .. } = *self;
        // A subscriber is a user's code, and this may be the middle of a collective.
        uninterrupted(|| {
            tracing::debug!(
                target: "rankwire", group, link, operation, peer, tag, element = %element, bytes, label,
            );
        });
    }
}

impl fmt::Display for Event<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scope {
            Scope::Group(name) => write!(f, "group {name:?}, {}", self.operation)?,
            Scope::Link(name) => write!(f, "link {name:?}, {}", self.operation)?,
        }
        self.label.iter().try_for_each(|label| write!(f, " ({label})"))?;
        write!(f, ": {} bytes of {}", self.bytes, self.element)?;
        match self.peer {
            Peer::All => Ok(()),
            Peer::Root(rank) => write!(f, ", root {rank}"),
            Peer::To(rank, tag) => write!(f, " to rank {rank}, tag {tag}"),
            Peer::From(rank, tag) => write!(f, " from rank {rank}, tag {tag}"),
        }
    }
}

impl Operation<'_> {
    /// Emits the event of a send or a collective.
    #[inline]
    pub fn trace(&self, element: &dyn fmt::Display, bytes: usize) {
        if Event::is_wanted() {
            self.emit(None, element, bytes);
        }
    }

    /// Emits the event of a receive, with the sender and the tag that it got.
    #[inline]
    pub fn trace_received(&self, element: &dyn fmt::Display, envelope: Envelope) {
        if Event::is_wanted() {
            self.emit(Some(envelope), element, envelope.size());
        }
    }

    #[cold]
    fn emit(&self, received: Option<Envelope>, element: &dyn fmt::Display, bytes: usize) {
        let peer = match (received, self.peer()) {
            (Some(envelope), _) => Peer::From(envelope.source(), envelope.tag()),
            (None, (Source::Rank(rank), Tag::Only(tag))) => Peer::To(rank, tag),
            (None, (Source::Rank(rank), Tag::Any)) => Peer::Root(rank),
            (None, (Source::Any, _)) => Peer::All,
        };
        let (scope, label) =
            (Scope::Group(self.group.members().name()), self.group.label.as_deref());
        Event { scope, operation: self.name, label, peer, element, bytes }.emit();
    }
}
