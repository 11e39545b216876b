//! The type of a plain message, carried in the bits of its MPI tag that users' tags leave free.
//!
//! The matcher probes for any tag, so these bits cost nothing and take no part in matching.

use rankwire_layout::{Form, Scalar, Shape};

use crate::MAX_TAG;

/// The code of a message that any receive may take.
pub const UNTYPED: u32 = 0;
/// The code of the library's own empty messages.
pub(super) const SIGNAL: u32 = 1;
const FIRST_SCALAR: u32 = 2;
const FIRST_STRUCT: u32 = FIRST_SCALAR + Scalar::ALL.len() as u32;
const TAG_BITS: u32 = MAX_TAG.count_ones();

/// The codes that fit the tags of one MPI.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TypeCodes {
    count: u32,
}

impl TypeCodes {
    pub(super) fn new(tag_bound: u32) -> Self {
        Self { count: (tag_bound + 1) >> TAG_BITS }
    }

    pub(super) fn has_signals(self) -> bool {
        self.count > SIGNAL
    }

    /// Arrays count as their items, so that rows can be received as numbers and the reverse.
    /// Structs share the remaining codes by their fingerprint.
    #[inline]
    pub(crate) fn of(self, shape: &Shape) -> u32 {
        let Some(struct_codes @ 1..) = self.count.checked_sub(FIRST_STRUCT) else { return UNTYPED };
        match shape.innermost() {
            Shape { form: Form::Scalar(scalar), .. } => FIRST_SCALAR + *scalar as u32,
            Shape { fingerprint, .. } => FIRST_STRUCT + (fingerprint >> 32) as u32 % struct_codes,
        }
    }
}

/// What a message with this code holds.
pub(crate) fn describe(code: u32) -> String {
    let scalar = Scalar::ALL.get(code.wrapping_sub(FIRST_SCALAR) as usize);
    scalar.map_or_else(|| "another struct".to_owned(), Scalar::to_string)
}

#[inline]
pub(super) fn join(tag: u32, code: u32) -> u32 {
    code << TAG_BITS | tag
}

/// The user's tag and the code.
#[inline]
pub(super) fn split(mpi_tag: u32) -> (u32, u32) {
    (mpi_tag & MAX_TAG, mpi_tag >> TAG_BITS)
}

#[cfg(test)]
mod tests {
    use rankwire_layout::Element;

    use super::*;

    #[test]
    fn no_tag_passes_the_bound_of_any_mpi() {
        const STRUCT: Shape = Shape::structure(0, &[]);
        for bound in [MAX_TAG, 65_535, (1 << 19) - 1, 1_000_000, (1 << 23) - 1, i32::MAX as u32] {
            for shape in [f64::SHAPE, <[u8; 3]>::SHAPE, &STRUCT] {
                let code = TypeCodes::new(bound).of(shape);
                assert!(join(MAX_TAG, code) <= bound);
                assert_eq!(split(join(MAX_TAG, code)), (MAX_TAG, code));
                assert_eq!(code == UNTYPED, bound < 1_000_000);
            }
        }
    }
}
