//! The reductions, and the types that they apply to.

use std::fmt;

use rankwire_layout::Plain;

/// How a reduction combines two numbers.
///
/// At every length, and on an unchecked handle too:
///
/// - All ranks of an all-reduce get the same bits. A NaN among those is the processor's own.
/// - Integer sums and products wrap.
/// - A NaN wins a minimum or a maximum, and -0.0 is less than 0.0.
///
/// The order of a floating-point sum depends on the ranks and their hosts, and for long data on the
/// MPI. An [`ExactSum`](crate::ExactSum) depends on neither.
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

/// A single [`Number`] that has an order: an integer of up to 64 bits, or a float. The trait is
/// sealed.
pub trait Real: Number + sealed::Ordered {}

pub(crate) mod sealed {
    use rankwire_layout::Plain;

    use super::Op;

    pub trait Arithmetic: Sized {
        /// What an array is made of.
        #[doc(hidden)]
        type Item: Scalar;
    }

    pub trait Scalar: Plain {
        /// The value that changes nothing under `op`, if `op` is defined for the type.
        fn neutral_under(op: Op) -> Option<Self>;

        /// An `op` that is not defined gives `left`.
        fn apply(op: Op, left: Self, right: Self) -> Self;

        /// Whether every MPI's own `op` gives the results of `apply`.
        fn suits_mpi(op: Op) -> bool;

        /// Gives all NaNs the bits that the processor gives to inf - inf, so that arithmetic keeps
        /// them alike. Which of two different ones a sum keeps depends on their order.
        #[inline]
        fn unify_nans(_: &mut [Self]) {}
    }

    pub trait Ordered {
        /// A number that is larger the more the value wins under `op`, a minimum or a maximum.
        #[doc(hidden)]
        fn standing_under(self, op: Op) -> u64;
    }
}

use sealed::Scalar;

/// The numbers in `values`, which may be arrays of them or words of a record.
#[inline(always)]
pub(crate) fn items_mut<T: Plain, S: Scalar>(values: &mut [T]) -> &mut [S] {
    let (start, len) = (values.as_mut_ptr().cast::<S>(), size_of_val(values) / size_of::<S>());
    // SAFETY: they are aligned and within `values`, and any bytes are valid for both types.
    if start.is_aligned() { unsafe { std::slice::from_raw_parts_mut(start, len) } } else { &mut [] }
}

/// Combines each of `results` with the term at its place, on the right.
#[inline(always)]
pub(crate) fn combine<S: Scalar>(op: Op, results: &mut [S], terms: &[S]) {
    results.iter_mut().zip(terms).for_each(|(left, &right)| *left = S::apply(op, *left, right));
}

/// [`combine`] for the words of two records.
#[inline(always)]
pub(crate) fn combiner<S: Scalar>(op: Op) -> fn(&mut [u64], &[u64]) {
    #[inline(always)]
    fn of_words<S: Scalar>(op: Op, results: &mut [u64], terms: &[u64]) {
        const { assert!(align_of::<S>() <= align_of::<u64>()) };
        let len = size_of_val(terms) / size_of::<S>();
        // SAFETY: they are aligned and within `terms`, and any bytes are a valid number.
        let terms = unsafe { std::slice::from_raw_parts(terms.as_ptr().cast::<S>(), len) };
        combine(op, items_mut(results), terms);
    }
    match op {
        Op::Sum => |results, terms| of_words::<S>(Op::Sum, results, terms),
        Op::Product => |results, terms| of_words::<S>(Op::Product, results, terms),
        Op::Min => |results, terms| of_words::<S>(Op::Min, results, terms),
        Op::Max => |results, terms| of_words::<S>(Op::Max, results, terms),
        Op::BitAnd => |results, terms| of_words::<S>(Op::BitAnd, results, terms),
        Op::BitOr => |results, terms| of_words::<S>(Op::BitOr, results, terms),
        Op::BitXor => |results, terms| of_words::<S>(Op::BitXor, results, terms),
    }
}

macro_rules! scalars {
    ($($type:ty),* => $items:tt) => {$(
        impl Number for $type {}
        impl sealed::Arithmetic for $type {
            type Item = Self;
        }
        impl Scalar for $type $items
    )*};
}

scalars!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize => {
    #[inline]
    fn neutral_under(op: Op) -> Option<Self> {
        Some(match op {
            Op::Sum | Op::BitOr | Op::BitXor => 0,
            Op::Product => 1,
            Op::Min => Self::MAX,
            Op::Max => Self::MIN,
            Op::BitAnd => !0,
        })
    }

    #[inline(always)]
    fn apply(op: Op, left: Self, right: Self) -> Self {
        match op {
            Op::Sum => left.wrapping_add(right),
            Op::Product => left.wrapping_mul(right),
            Op::Min => left.min(right),
            Op::Max => left.max(right),
            Op::BitAnd => left & right,
            Op::BitOr => left | right,
            Op::BitXor => left ^ right,
        }
    }

    /// Open MPI saturates narrow sums, and MPICH 4.0 compares unsigned integers as signed.
    #[inline]
    fn suits_mpi(op: Op) -> bool {
        match op {
            Op::Sum | Op::Product => Self::BITS >= 32,
            Op::Min | Op::Max => Self::MIN != 0,
            Op::BitAnd | Op::BitOr | Op::BitXor => true,
        }
    }
});

scalars!(f32, f64 => {
    #[inline]
    fn neutral_under(op: Op) -> Option<Self> {
        match op {
            Op::Sum => Some(0.0),
            Op::Product => Some(1.0),
            Op::Min => Some(Self::INFINITY),
            Op::Max => Some(Self::NEG_INFINITY),
            Op::BitAnd | Op::BitOr | Op::BitXor => None,
        }
    }

    #[inline(always)]
    fn apply(op: Op, left: Self, right: Self) -> Self {
        // Where two numbers tie, the two choices differ at most in the sign of a zero.
        let choose = |wins: fn(Self, Self) -> bool| {
            [(left, right), (right, left)].map(|(a, b)| if wins(a, b) { a } else { b }.to_bits())
        };
        let extreme = match op {
            Op::Sum => return left + right,
            Op::Product => return left * right,
            Op::Min => choose(|a, b| a < b).into_iter().fold(0, |all, one| all | one),
            Op::Max => choose(|a, b| a > b).into_iter().fold(!0, |all, one| all & one),
            Op::BitAnd | Op::BitOr | Op::BitXor => return left,
        };
        if left.is_nan() | right.is_nan() { Self::NAN } else { Self::from_bits(extreme) }
    }

    /// The MPIs lose numbers or NaNs beside each other in a minimum or a maximum.
    #[inline]
    fn suits_mpi(op: Op) -> bool {
        matches!(op, Op::Sum | Op::Product)
    }

    #[inline]
    fn unify_nans(values: &mut [Self]) {
        if any(values, Self::is_nan) {
            let own = std::hint::black_box(Self::INFINITY) - Self::INFINITY;
            values.iter_mut().filter(|value| value.is_nan()).for_each(|nan| *nan = own);
        }
    }
});

#[cfg(feature = "num-complex-0_4")]
scalars!(num_complex::Complex32, num_complex::Complex64 => {
    #[inline]
    fn neutral_under(op: Op) -> Option<Self> {
        match op {
            Op::Sum => Some(Self::new(0.0, 0.0)),
            Op::Product => Some(Self::new(1.0, 0.0)),
            _ => None,
        }
    }

    #[inline(always)]
    fn apply(op: Op, left: Self, right: Self) -> Self {
        match op {
            Op::Sum => left + right,
            Op::Product => left * right,
            _ => left,
        }
    }

    /// A product with fused multiply-adds depends on the order of its factors.
    #[inline]
    fn suits_mpi(op: Op) -> bool {
        op == Op::Sum
    }

    #[inline]
    fn unify_nans(values: &mut [Self]) {
        for value in values {
            let mut parts = [value.re, value.im];
            Scalar::unify_nans(&mut parts);
            *value = Self::new(parts[0], parts[1]);
        }
    }
});

impl<T: Number, const N: usize> Number for [T; N] {}

impl<T: Number, const N: usize> sealed::Arithmetic for [T; N] {
    type Item = T::Item;
}

macro_rules! reals {
    ($($type:ty),* => |$value:ident| $ascending:expr) => {$(
        impl Real for $type {}
        impl sealed::Ordered for $type {
            #[inline]
            fn standing_under(self, op: Op) -> u64 {
                let $value = self;
                let ascending: Option<u64> = $ascending;
                ascending.map_or(u64::MAX, |number| if op == Op::Min { !number } else { number })
            }
        }
    )*};
}

reals!(u8, u16, u32, u64, usize => |value| Some(value as u64));
reals!(i8, i16, i32, i64, isize => |value| Some(value as u64 ^ 1 << 63));
reals!(f32, f64 => |value| {
    let bits = (value as f64).to_bits();
    (!value.is_nan()).then_some(if value.is_sign_negative() { !bits } else { bits | 1 << 63 })
});

/// Whether `test` holds for one of the `values`, at the speed of the cache.
#[inline]
fn any<S: Copy>(values: &[S], test: impl Fn(S) -> bool + Copy) -> bool {
    /// One vector instruction tests both halves for NaN.
    #[inline(always)]
    fn in_halves<S: Copy>(values: &[S], test: impl Fn(S) -> bool) -> bool {
        let (front, back) = values.split_at(values.len() / 2);
        let masks = front.iter().zip(back).map(|(&a, &b)| if test(a) | test(b) { !0 } else { 0 });
        masks.fold(0_u64, |any, mask| any | mask) != 0 || back.last().is_some_and(|&b| test(b))
    }

    #[cfg(target_arch = "x86_64")]
    if values.len() >= 64 && is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2<S: Copy>(values: &[S], test: impl Fn(S) -> bool) -> bool {
            in_halves(values, test)
        }
        // SAFETY: the processor has the feature.
        return unsafe { with_avx2(values, test) };
    }
    in_halves(values, test)
}
