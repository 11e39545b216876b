//! Collectives of values.
//!
//! Each member encodes what it gives, and all agree on the call and on the longest head. Small
//! values then travel in one MPI collective, padded to that length. Others travel as messages, on a
//! link of their own, where the agreements keep one collective's apart from the next one's.

mod broadcast;
mod exchange;
mod gather;
mod padded;
mod reduce;
mod round;
mod scatter;

use std::any::type_name;
use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use rankwire_codec::Encode;
use rankwire_codec::hooks::{description, fingerprint};
use rankwire_group::Group;
use rankwire_group::hooks::{Call, Operation};
use rustc_hash::FxHashMap;

use crate::transfer::{Link, Parcel};
use crate::{Dispatcher, Error, ErrorKind, dispatcher};

/// How much of a type's description a mismatch spells out.
const DESCRIPTION_CHARS: usize = 60;
/// The offer of a member whose value has a body.
const TWO_PHASE: u64 = i64::MAX as u64;

/// What the collectives of one dispatcher share.
pub(crate) struct Collectives {
    /// The same on all members, and different for any two dispatchers that share a member.
    number: u64,
    /// By fingerprint, the text that members compare.
    details: RefCell<FxHashMap<u64, Rc<str>>>,
    /// Opened by the first collective that sends messages.
    private: OnceCell<(Group, Rc<Link>)>,
}

impl Collectives {
    pub(crate) fn new(number: u64) -> Self {
        Self { number, details: RefCell::default(), private: OnceCell::new() }
    }

    fn detail<T: Encode + ?Sized>(&self) -> Rc<str> {
        let fingerprint = fingerprint::<T>();
        let known = self.details.borrow().get(&fingerprint).cloned();
        known.unwrap_or_else(|| {
            let mut text = description::<T>();
            if let Some((end, _)) = text.char_indices().nth(DESCRIPTION_CHARS) {
                text.replace_range(end.., &format!("... ({fingerprint:#018x})"));
            }
            let detail: Rc<str> = format!("{text} on dispatcher {}", self.number).into();
            self.details.borrow_mut().insert(fingerprint, Rc::clone(&detail));
            detail
        })
    }
}

/// One collective call.
struct Collective<'a> {
    post: &'a Dispatcher,
    operation: Operation<'a>,
    name: &'static str,
    root: Option<usize>,
}

impl<'a> Collective<'a> {
    fn begin(post: &'a Dispatcher, name: &'static str, root: Option<usize>) -> Result<Self, Error> {
        Ok(Self { post, operation: Operation::begin(&post.group, name)?, name, root })
    }

    fn is_root(&self) -> bool {
        self.root == Some(self.post.rank())
    }

    /// Encodes a value, or says to the others why that fails.
    fn encode<'v, T: Encode + ?Sized>(&self, value: &'v T) -> Result<Parcel<'v>, String> {
        self.post.link.encode(value).map_err(|cause| ErrorKind::Encode(cause).to_string())
    }

    /// Agrees on the call and the type, and returns the largest offer.
    fn agree<T: Encode + ?Sized>(&mut self, offer: Result<u64, &str>) -> Result<u64, Error> {
        let detail = &self.post.collectives.detail::<T>();
        Ok(self.operation.agree(Call { root: self.root, detail, ..Call::default() }, offer)?)
    }

    /// Agrees that every member has encoded what it gives. Returns this member's parcels, and the
    /// length of the longest head of all, unless one of them has a body.
    fn offer<'v, T: Encode + ?Sized>(
        &mut self,
        parcels: Result<Vec<Parcel<'v>>, String>,
    ) -> Result<(Vec<Parcel<'v>>, Option<usize>), Error> {
        let offer = |parcel: &Parcel<'_>| match parcel.body_left() {
            0 => parcel.head().len() as u64,
            _ => TWO_PHASE,
        };
        let offers = parcels.as_ref().map(|parcels| parcels.iter().map(offer).max().unwrap_or(0));
        let longest = self.agree::<T>(offers.map_err(String::as_str))?;
        let parcels = parcels.unwrap_or_default();
        self.trace::<T>(parcels.iter().map(|parcel| parcel.payload_len()).sum());
        Ok((parcels, (longest != TWO_PHASE).then_some(longest as usize)))
    }

    /// Agrees that no member has failed since the last agreement. One that has keeps its own error.
    fn confirm<T: Encode + ?Sized, R>(&mut self, result: Result<R, Error>) -> Result<R, Error> {
        let cause = result.as_ref().err().map(|error| error.kind().to_string());
        let agreed = self.agree::<T>(cause.as_deref().map_or(Ok(0), Err));
        result.and_then(|result| agreed.map(|_| result))
    }

    fn trace<T: ?Sized>(&self, bytes: usize) {
        self.operation.trace(&type_name::<T>(), bytes);
    }

    /// The link for the messages of collectives. Every member asks for it in the same collective.
    fn private_link(&self) -> Result<&'a Rc<Link>, Error> {
        let (post, private) = (self.post, &self.post.collectives.private);
        if let Some((_, link)) = private.get() {
            return Ok(link);
        }
        let tally = Rc::clone(&post.link.tally);
        let opened = dispatcher::open(&post.group, self.name, &post.options(), tally)?;
        Ok(&private.get_or_init(|| opened).1)
    }
}
