//! The reductions, and the types that they apply to.

use std::fmt;

use rankwire_layout::{Element, Plain, Shape};

/// How a reduction combines two numbers.
///
/// The result of an integer sum or product that overflows is up to the MPI. So is the order of a
/// floating-point sum, and the minimum or maximum of a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Op {
    /// The sum.
    Sum,
    /// The product.
    Product,
    /// The smallest. Not for complex numbers.
    Min,
    /// The largest. Not for complex numbers.
    Max,
    /// Bitwise and, for integers.
    BitAnd,
    /// Bitwise or, for integers.
    BitOr,
    /// Bitwise exclusive or, for integers.
    BitXor,
}

impl Op {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Sum => "sum",
            Self::Product => "product",
            Self::Min => "min",
            Self::Max => "max",
            Self::BitAnd => "bitwise and",
            Self::BitOr => "bitwise or",
            Self::BitXor => "bitwise xor",
        }
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A type that MPI can reduce: an integer of up to 64 bits, a float, a complex number (feature
/// `num-complex-0_4`), or an array of those, which is reduced item by item.
///
/// The trait is sealed. A struct is no number:
///
/// ```compile_fail,E0277
/// use rankwire_group::{Group, Op, layout::Element};
///
/// #[derive(Clone, Copy, Element)]
/// struct Point { x: f64, y: f64 }
///
/// fn sum(world: &Group, points: &mut [Point]) {
///     world.all_reduce(points, Op::Sum);
/// }
/// ```
pub trait Number: Plain + sealed::Arithmetic {}

pub(crate) mod sealed {
    pub trait Arithmetic: Sized {
        /// For an unsigned integer, the signed one of its width.
        #[doc(hidden)]
        const SIGNED_TWIN: Option<&'static super::Shape> = None;

        /// The value that changes nothing under `op`, if `op` is defined for the type.
        #[doc(hidden)]
        fn neutral_under(op: super::Op) -> Option<Self>;

        /// Maps an unsigned integer to its twin, or back, in a way that keeps the order.
        #[doc(hidden)]
        fn flip_top_bit(&mut self) {}
    }
}

macro_rules! numbers {
    ($($type:ty $(as $twin:ty)?),* => |$op:ident| $identity:expr) => {$(
        impl Number for $type {}
        impl sealed::Arithmetic for $type {
            #[inline]
            fn neutral_under($op: Op) -> Option<Self> {
                $identity
            }
            $(
                const SIGNED_TWIN: Option<&'static Shape> = Some(<$twin>::SHAPE);

                #[inline]
                fn flip_top_bit(&mut self) {
                    *self ^= <$twin>::MIN as Self;
                }
            )?
        }
    )*};
}

numbers!(
    i8, i16, i32, i64, isize, u8 as i8, u16 as i16, u32 as i32, u64 as i64, usize as isize
    => |op| Some(match op {
        Op::Sum | Op::BitOr | Op::BitXor => 0,
        Op::Product => 1,
        Op::Min => Self::MAX,
        Op::Max => Self::MIN,
        Op::BitAnd => !0,
    })
);

numbers!(f32, f64 => |op| match op {
    Op::Sum => Some(0.0),
    Op::Product => Some(1.0),
    Op::Min => Some(Self::INFINITY),
    Op::Max => Some(Self::NEG_INFINITY),
    Op::BitAnd | Op::BitOr | Op::BitXor => None,
});

#[cfg(feature = "num-complex-0_4")]
numbers!(num_complex::Complex32, num_complex::Complex64 => |op| match op {
    Op::Sum => Some(Self::new(0.0, 0.0)),
    Op::Product => Some(Self::new(1.0, 0.0)),
    _ => None,
});

impl<T: Number, const N: usize> Number for [T; N] {}

impl<T: Number, const N: usize> sealed::Arithmetic for [T; N] {
    const SIGNED_TWIN: Option<&'static Shape> = T::SIGNED_TWIN;

    #[inline]
    fn neutral_under(op: Op) -> Option<Self> {
        T::neutral_under(op).map(|item| [item; N])
    }

    #[inline]
    fn flip_top_bit(&mut self) {
        self.iter_mut().for_each(T::flip_top_bit);
    }
}
