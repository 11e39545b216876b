//! One collective call: its agreements, and its channel.

use std::any::type_name;
use std::rc::Rc;

use rankwire_codec::Encode;
use rankwire_engine::{Call, Operation};

use crate::transfer::endpoint::Endpoint;
use crate::transfer::link::{Encoded, Link};
use crate::{Dispatcher, Error, ErrorKind};

/// One collective call.
pub(super) struct Collective<'a> {
    pub(super) post: &'a Dispatcher,
    pub(super) operation: Operation<'a>,
    pub(super) root: Option<usize>,
}

impl<'a> Collective<'a> {
    pub(super) fn begin(
        post: &'a Dispatcher,
        name: &'static str,
        root: Option<usize>,
    ) -> Result<Self, Error> {
        Ok(Self { post, operation: Operation::begin(&post.group, name)?, root })
    }

    pub(super) fn is_root(&self) -> bool {
        self.root == Some(self.post.rank())
    }

    /// Encodes a value, or says to the others why that fails.
    pub(super) fn encode<'v, T: Encode + ?Sized>(
        &self,
        value: &'v T,
    ) -> Result<Encoded<'v>, String> {
        self.link().encode(value).map_err(|cause| ErrorKind::Encode(cause).to_string())
    }

    /// Agrees that no member has failed since the last agreement. One that has keeps its own error.
    pub(super) fn confirm<T: Encode + ?Sized, R>(
        &mut self,
        result: Result<R, Error>,
    ) -> Result<R, Error> {
        let detail = &self.post.collectives.detail::<T>();
        self.operation.share(Call { root: self.root, detail, ..Call::default() }, result)
    }

    pub(super) fn trace<T: ?Sized>(&self, bytes: usize) {
        self.operation.trace(&type_name::<T>(), bytes);
    }

    /// The dispatcher's own link, whose buffers and counters collectives use too.
    pub(super) fn link(&self) -> &'a Link {
        &self.post.endpoint.link
    }

    /// Where the messages of collectives travel. Every member asks for it in the same collective.
    pub(super) fn private_endpoint(&self) -> Result<&'a Endpoint, Error> {
        let private = &self.post.collectives.private;
        if let Some(endpoint) = private.get() {
            return Ok(endpoint);
        }
        let copy = { self.operation }.duplicate("", Ok(()))?;
        let opened = Endpoint::on(copy, &self.post.options(), Rc::clone(&self.link().tally))?;
        Ok(private.get_or_init(|| opened))
    }
}
