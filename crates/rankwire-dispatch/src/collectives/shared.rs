//! What the collectives of one dispatcher share.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use rankwire_codec::Encode;
use rankwire_codec::hooks::{description, fingerprint};
use rustc_hash::FxHashMap;

use crate::transfer::endpoint::Endpoint;

/// How much of a type's description a mismatch spells out.
const DESCRIPTION_CHARS: usize = 60;

pub(crate) struct Collectives {
    /// The same on all members, and different for any two dispatchers that share a member.
    number: u64,
    /// By fingerprint, the text that members compare.
    details: RefCell<FxHashMap<u64, Rc<str>>>,
    /// Opened by the first collective that sends messages.
    pub(super) private: OnceCell<Endpoint>,
}

impl Collectives {
    pub(crate) fn new(number: u64) -> Self {
        Self { number, details: RefCell::default(), private: OnceCell::new() }
    }

    /// The type and the dispatcher, as an agreement compares them.
    pub(super) fn detail<T: Encode + ?Sized>(&self) -> Rc<str> {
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
