//! Looking for a message before waiting for one.

use std::time::Duration;

use rankwire_codec::Decode;
use rankwire_engine::{self as engine, Envelope, Operation, Source, Tag};

use crate::transfer::head::MatchedHead;
use crate::{Dispatcher, Error};

impl Dispatcher {
    /// Waits for a message that no pending receive takes, and tells its source, its tag and its
    /// size. It stays in its place: the next receive with that source and tag gets that very
    /// message.
    ///
    /// ```no_run
    /// # fn serve(post: &rankwire_dispatch::Dispatcher) -> anyhow::Result<()> {
    /// use rankwire_dispatch::group::{Source, Tag};
    ///
    /// const NAME: u32 = 1;
    /// let next = post.probe(Source::Any, Tag::Any)?;
    /// match next.tag() {
    ///     NAME => println!("{}", post.recv::<String>(next.source(), NAME)?.0),
    ///     tag => println!("{:?}", post.recv::<Vec<f64>>(next.source(), tag)?.0),
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// If every rank that could send the message has finished or dropped the dispatcher.
    pub fn probe(&self, source: impl Into<Source>, tag: impl Into<Tag>) -> Result<Envelope, Error> {
        let operation = Operation::begin(&self.endpoint.group, "probe")?.with(source, tag)?;
        let first = operation.probe()?;
        let (source, tag) = (first.source().into(), first.tag().into());
        let envelope = operation.wait(|_| self.endpoint.link.peek(source, tag));
        operation.trace_received(&"u8", envelope);
        Ok(envelope)
    }

    /// [`probe`](Self::probe) for at most `timeout`.
    pub fn probe_timeout(
        &self,
        source: impl Into<Source>,
        tag: impl Into<Tag>,
        timeout: Duration,
    ) -> Result<Option<Envelope>, Error> {
        let operation =
            Operation::begin(&self.endpoint.group, "probe_timeout")?.with(source, tag)?;
        let found =
            operation.probe_timeout(timeout, |source, tag| self.endpoint.link.peek(source, tag))?;
        Ok(found.inspect(|&envelope| operation.trace_received(&"u8", envelope)))
    }

    /// [`probe`](Self::probe) without waiting.
    pub fn try_probe(
        &self,
        source: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<Option<Envelope>, Error> {
        let operation = Operation::begin(&self.endpoint.group, "try_probe")?.with(source, tag)?;
        Ok(self.look(&operation).inspect(|&envelope| operation.trace_received(&"u8", envelope)))
    }

    /// [`recv`](Self::recv) if [`try_probe`](Self::try_probe) finds a message. It then waits for
    /// the rest of that message, which may take until its sender next calls the library.
    pub fn try_recv<T: Decode>(
        &self,
        source: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<Option<(T, Envelope)>, Error> {
        let (operation, head) = self.try_match("try_recv", source.into(), tag.into())?;
        head.map(|head| self.receive(&operation, head)).transpose()
    }

    /// [`try_recv`](Self::try_recv) into a value, as [`recv_into`](Self::recv_into) does.
    pub fn try_recv_into<T: Decode>(
        &self,
        value: &mut T,
        source: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<Option<Envelope>, Error> {
        let (operation, head) = self.try_match("try_recv_into", source.into(), tag.into())?;
        head.map(|head| self.receive_into(&operation, head, value)).transpose()
    }

    fn try_match(
        &self,
        name: &'static str,
        source: Source,
        tag: Tag,
    ) -> Result<(Operation<'_>, Option<MatchedHead>), engine::Error> {
        let operation = Operation::begin(&self.endpoint.group, name)?.with(source, tag)?;
        let message =
            self.look(&operation).and_then(|_| self.endpoint.link.mailbox.take_queued(source, tag));
        Ok((operation, message.map(|message| self.endpoint.link.receive_head(&operation, message))))
    }

    fn look(&self, operation: &Operation<'_>) -> Option<Envelope> {
        let (source, tag) = operation.peer();
        operation.poll(|_| self.endpoint.link.peek(source, tag))
    }
}
