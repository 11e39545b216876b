//! What one member brings to an agreement.

use std::fmt;

use rankwire_layout::Shape;

use crate::elements::Elements;

/// The arguments of a collective that must be the same on every member.
#[derive(Clone, Copy, Debug, Default)]
pub struct Call<'a> {
    /// The root, if there is one.
    pub root: Option<usize>,
    /// The type of the elements.
    pub element: Option<&'static Shape>,
    /// Their number, if it must be the same.
    pub len: Option<usize>,
    /// Anything else, as it should appear in an error.
    pub detail: &'a str,
}

impl<'a> Call<'a> {
    /// A call whose arguments are this text.
    pub fn detailed(detail: &'a str) -> Self {
        Self { detail, ..Self::default() }
    }
}

/// Why a member cannot do its part of a collective.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LocalError<'a> {
    pub(crate) text: &'a str,
    /// The kind of the error, in the numbering of whichever crate has it.
    pub(crate) code: u32,
}

/// The numbers that an agreement combines over all members.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Totals {
    pub(crate) largest: u64,
    pub(crate) sum: i64,
    /// Whether any member asks to free spare communicators.
    pub(crate) reclaim: bool,
}

/// Combines the terms of other ranks with those on the left, in place.
pub(crate) type Combine = fn(&mut [u64], &[u64]);

/// The data that a member sends with its proposal.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Payload<'a> {
    Nothing,
    /// Its terms of a reduction.
    Terms(&'a [u8], Combine),
    /// Elements for all to see, behind the ends of their parts if they have any.
    Piece(&'a [usize], Elements<'a>),
    /// None, as the data of all members is known to be too long.
    TooLong,
}

/// One member's side of an agreement. It prints as its call.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Proposal<'a> {
    pub(crate) operation: &'static str,
    pub(crate) call: Call<'a>,
    /// This member's terms of the totals, or why it cannot take part.
    pub(crate) terms: Result<Totals, LocalError<'a>>,
    pub(crate) payload: Payload<'a>,
}

impl<'a> Proposal<'a> {
    /// A proposal without data.
    pub(crate) fn new(
        operation: &'static str,
        call: Call<'a>,
        terms: Result<Totals, LocalError<'a>>,
    ) -> Self {
        Self { operation, call, terms, payload: Payload::Nothing }
    }

    /// A hash of the operation and its arguments.
    #[inline(always)]
    pub(super) fn signature(&self) -> u64 {
        let Call { root, element, len, detail } = self.call;
        let [root, len] = [root, len].map(|value| value.map_or(u64::MAX, |value| value as u64));
        let words = [root, len, element.map_or(0, |shape| shape.fingerprint)];
        words.into_iter().fold(hash(hash(0, self.operation), detail), mix)
    }
}

#[inline]
fn mix(hash: u64, word: u64) -> u64 {
    (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
}

/// A hash that, unlike those of `std`, is the same in every build.
#[inline]
pub(crate) fn hash(seed: u64, text: &str) -> u64 {
    let (words, rest) = text.as_bytes().as_chunks();
    let rest = rest.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
    words.iter().copied().map(u64::from_le_bytes).fold(mix(mix(seed, text.len() as u64), rest), mix)
}

impl fmt::Display for Proposal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Call { root, element, len, detail } = self.call;
        let data = element.map(|shape| match len {
            Some(len) => format!("{len} x {shape}"),
            None => shape.to_string(),
        });
        let detail = (!detail.is_empty()).then(|| detail.to_owned());
        let arguments: Vec<String> =
            [root.map(|root| format!("root {root}")), data, detail].into_iter().flatten().collect();
        f.write_str(self.operation)?;
        if arguments.is_empty() { Ok(()) } else { write!(f, "({})", arguments.join(", ")) }
    }
}
