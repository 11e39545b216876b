//! One collective call: its agreements, and its channel.

use std::any::type_name;
use std::rc::Rc;

use rankwire_codec::Encode;
use rankwire_engine::{Call, Operation};

use crate::transfer::endpoint::Endpoint;
use crate::transfer::link::{Encoded, Link};
use crate::{Dispatcher, Error, ErrorKind};

/// The offer of a member whose value has a body.
const TWO_PHASE: u64 = i64::MAX as u64;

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

    /// Agrees on the call and the type, and returns the largest offer.
    pub(super) fn agree<T: Encode + ?Sized>(
        &mut self,
        offer: Result<u64, &str>,
    ) -> Result<u64, Error> {
        let detail = &self.post.collectives.detail::<T>();
        Ok(self.operation.agree(Call { root: self.root, detail, ..Call::default() }, offer)?)
    }

    /// Agrees that every member has encoded what it gives. Returns this member's values, and the
    /// length of the longest head of all, unless one of them has a body.
    pub(super) fn offer<'v, T: Encode + ?Sized>(
        &mut self,
        encoded: Result<Vec<Encoded<'v>>, String>,
    ) -> Result<(Vec<Encoded<'v>>, Option<usize>), Error> {
        let offer = |encoded: &Encoded<'_>| match encoded.body_left() {
            0 => encoded.head().len() as u64,
            _ => TWO_PHASE,
        };
        let offers = encoded.as_ref().map(|encoded| encoded.iter().map(offer).max().unwrap_or(0));
        let longest = self.agree::<T>(offers.map_err(String::as_str))?;
        let encoded = encoded.unwrap_or_default();
        self.trace::<T>(encoded.iter().map(|encoded| encoded.payload_len()).sum());
        Ok((encoded, (longest != TWO_PHASE).then_some(longest as usize)))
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
