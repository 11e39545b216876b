//! The type of a plain message, carried in the bits of its MPI tag that users' tags leave free.
//!
//! The matcher probes for any tag, so these bits cost nothing and take no part in matching.

use std::fmt;

use rankwire_layout::{Form, Scalar, Shape};

use crate::address::MAX_TAG;

/// The numbers in the order of their codes. Where tags are too short for all, the first ones get one.
#[rustfmt::skip]
const SCALARS: [Scalar; Scalar::ALL.len()] = [
    Scalar::F64, Scalar::I64, Scalar::F32, Scalar::I32, Scalar::U64, Scalar::U8, Scalar::U32,
    Scalar::Complex64, Scalar::Complex32, Scalar::I16, Scalar::U16, Scalar::I8, Scalar::I128,
    Scalar::U128,
];
const FIRST_SCALAR: u32 = 2;
const FIRST_STRUCT: u32 = FIRST_SCALAR + Scalar::ALL.len() as u32;
const TAG_BITS: u32 = MAX_TAG.count_ones();

/// The type of a message's elements, as far as a tag has room for it. It prints as that type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypeCode(u32);

impl TypeCode {
    /// The code of a message that any receive may take, or of a receive that takes any message.
    pub const UNTYPED: Self = Self(0);
    /// The code of the engine's own empty messages.
    pub(crate) const SIGNAL: Self = Self(1);

    /// Whether a receive with this code takes a message with the code `sent`.
    #[inline]
    pub fn accepts(self, sent: Self) -> bool {
        self == sent || self == Self::UNTYPED || sent == Self::UNTYPED
    }

    /// The MPI tag for this code and a user's tag.
    #[inline]
    pub(crate) fn join(self, tag: u32) -> u32 {
        self.0 << TAG_BITS | tag
    }

    /// The code and the user's tag in an MPI tag.
    #[inline]
    pub(crate) fn split(mpi_tag: u32) -> (Self, u32) {
        (Self(mpi_tag >> TAG_BITS), mpi_tag & MAX_TAG)
    }
}

impl fmt::Display for TypeCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match SCALARS.get(self.0.wrapping_sub(FIRST_SCALAR) as usize) {
            Some(scalar) => scalar.fmt(f),
            None => f.write_str("another struct"),
        }
    }
}

/// The codes that fit the tags of one MPI.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TypeCodes {
    count: u32,
}

impl TypeCodes {
    pub(crate) fn new(tag_bound: u32) -> Self {
        Self { count: (tag_bound + 1) >> TAG_BITS }
    }

    pub(crate) fn has_signals(self) -> bool {
        self.count > TypeCode::SIGNAL.0
    }

    /// Arrays count as their items, so that rows can be received as numbers and the reverse.
    /// Structs share by their fingerprint the codes that numbers leave, if they leave any.
    #[inline]
    pub(crate) fn of(self, shape: &Shape) -> TypeCode {
        match (shape.innermost(), self.count.checked_sub(FIRST_STRUCT)) {
            (Shape { form: Form::Scalar(scalar), .. }, _) => {
                let mut codes = (FIRST_SCALAR..self.count).zip(SCALARS);
                codes
                    .find(|(_, own)| own == scalar)
                    .map_or(TypeCode::UNTYPED, |(code, _)| TypeCode(code))
            }
            (Shape { fingerprint, .. }, Some(left @ 1..)) => {
                TypeCode(FIRST_STRUCT + (fingerprint >> 32) as u32 % left)
            }
            _ => TypeCode::UNTYPED,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_numbers_need_18_bits_all_19_and_structs_20_and_no_tag_passes_the_bound() {
        const STRUCT: Shape = Shape::structure(0, &[]);
        assert!(Scalar::ALL.iter().all(|scalar| SCALARS.contains(scalar)));
        let (common, last) = (Shape::scalar(Scalar::U8), Shape::scalar(Scalar::U128));
        for bound in [
            MAX_TAG,
            65_535,
            (1 << 18) - 1,
            (1 << 19) - 1,
            1_000_000,
            (1 << 23) - 1,
            i32::MAX as u32,
        ] {
            for (shape, least) in
                [(&common, (1 << 18) - 1), (&last, (1 << 19) - 1), (&STRUCT, 1_000_000)]
            {
                let code = TypeCodes::new(bound).of(shape);
                assert!(code.join(MAX_TAG) <= bound);
                assert_eq!(TypeCode::split(code.join(MAX_TAG)), (code, MAX_TAG));
                assert_eq!(code == TypeCode::UNTYPED, bound < least);
            }
        }
    }
}
