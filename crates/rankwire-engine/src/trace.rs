//! The event that an operation emits.

use std::fmt;

use crate::address::{Envelope, Source, Tag};
use crate::operation::Operation;
use crate::progress::wait::uninterrupted;

impl Operation<'_> {
    /// Emits the operation's `tracing` event.
    #[inline]
    pub fn trace(&self, element: &dyn fmt::Display, bytes: usize) {
        if tracing::level_enabled!(tracing::Level::DEBUG) {
            // A subscriber is a user's code, and this may be the middle of a collective.
            uninterrupted(|| self.emit(element, bytes));
        }
    }

    /// Emits the event of a receive, with the sender and the tag that it got.
    #[inline]
    pub fn trace_received(&self, element: &dyn fmt::Display, envelope: Envelope) {
        let peer = Some((envelope.source().into(), envelope.tag().into()));
        Self { peer, ..*self }.trace(element, envelope.size());
    }

    #[cold]
    fn emit(&self, element: &dyn fmt::Display, bytes: usize) {
        let (peer, tag) = self.peer();
        tracing::debug!(
            target: "rankwire",
            group = self.group.members().name(),
            operation = self.name,
            peer = if let Source::Rank(rank) = peer { Some(rank) } else { None },
            tag = if let Tag::Only(tag) = tag { Some(tag) } else { None },
            element = %element,
            bytes,
            label = self.group.label.as_deref(),
        );
    }
}
