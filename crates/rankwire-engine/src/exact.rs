//! Sums of floats without rounding errors.
//!
//! Every finite `f64` is a whole multiple of 2^-1074, so a sum of them is one long integer. It is
//! kept as digits of 32 bits in words of 64, whose spare bits put the carries off.

use std::fmt;
use std::iter::Sum;
use std::marker::PhantomData;
use std::ops::AddAssign;

use crate::number::Real;

/// Enough for 2^64 terms of the largest size. The last digit has the sign.
const DIGITS: usize = 68;
/// The digits, and how many terms were +inf, -inf and NaN.
pub(crate) const WORDS: usize = DIGITS + 3;
/// Additions that a digit has room for between two carries.
const HEADROOM: u32 = 1 << 30;
/// From so many terms on, bins are worth clearing and reading.
const BINNED_FROM: usize = 1024;
const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
const NOT_FINITE: usize = 0x7ff;

/// `f32` or `f64`. The trait is sealed.
pub trait Float: Real + Into<f64> + sealed::Rounding {}

mod sealed {
    pub trait Rounding {
        /// The nearest to `bits` times `scale`. The lowest bit stands for all that are cut off.
        #[doc(hidden)]
        fn nearest(bits: u64, scale: impl Fn(f64) -> f64) -> Self;
    }
}

impl Float for f64 {}
impl sealed::Rounding for f64 {
    fn nearest(bits: u64, scale: impl Fn(f64) -> f64) -> Self {
        scale(bits as f64)
    }
}

impl Float for f32 {}
impl sealed::Rounding for f32 {
    fn nearest(bits: u64, scale: impl Fn(f64) -> f64) -> Self {
        // Cut to what an `f64` holds exactly, so that only the last step rounds.
        let cut = (1 << (u64::BITS - f64::MANTISSA_DIGITS)) - 1;
        let sticky = if bits & cut == 0 { 0 } else { cut + 1 };
        scale((bits & !cut | sticky) as f64) as f32
    }
}

/// A sum of floats that is rounded only once, when its [`value`](Self::value) is read.
///
/// So the value does not depend on the order of the terms, or on how they are split among ranks and
/// threads. Add terms with `+=`, or several times as fast with `extend`, `collect` or `sum`. Merge two
/// sums with `+=`, and those of all ranks with `Group::all_reduce_exact`.
///
/// ```
/// use rankwire_group::ExactSum;
///
/// let mut sum: ExactSum = [1e16, 1.0].into_iter().collect();
/// sum += std::thread::spawn(|| ExactSum::from_iter([-1e16, 1.0])).join().unwrap();
/// assert_eq!(sum.value(), 2.0);
/// ```
#[derive(Clone)]
pub struct ExactSum<T = f64> {
    words: [i64; WORDS],
    additions: u32,
    terms: PhantomData<T>,
}

impl<T: Float> ExactSum<T> {
    /// The sum of no terms.
    pub const fn new() -> Self {
        Self { words: [0; WORDS], additions: 0, terms: PhantomData }
    }

    /// The nearest `T`, and the even one in a tie.
    ///
    /// It is NaN if a term was, or if there were infinities of both signs. Otherwise it is infinite
    /// if a term was, or if the sum itself is too large. A sum of exactly zero is 0.0.
    pub fn value(&self) -> T {
        let special = |value: f64| T::nearest(0, |_| value);
        match self.words[DIGITS..] {
            [0, 0, 0] => {}
            [_, 0, 0] => return special(f64::INFINITY),
            [0, _, 0] => return special(f64::NEG_INFINITY),
            _ => return special(f64::NAN),
        }
        let mut words = self.to_digits();
        let sign = if words[DIGITS - 1] < 0 { -1 } else { 1 };
        words.iter_mut().for_each(|word| *word *= sign);
        carry(&mut words);
        let Some(top) = words.iter().rposition(|&digit| digit != 0) else { return special(0.0) };
        let (rest, leading) = words[..=top].split_at(top.saturating_sub(2));
        let wide = leading.iter().rfold(0_u128, |wide, &digit| wide << 32 | digit as u128);
        let (shifted, zeros) = (wide << wide.leading_zeros(), wide.leading_zeros() as i32);
        let is_cut = shifted as u64 != 0 || rest.iter().any(|&digit| digit != 0);
        let exponent = 32 * rest.len() as i32 + 64 - zeros - 1074;
        // Neither factor rounds: a sum below the smallest normal number has few enough bits.
        let power = |exponent: i32| f64::from_bits(((1023 + exponent) as u64) << FRACTION_BITS);
        let scale =
            |bits: f64| sign as f64 * bits * power(exponent / 2) * power(exponent - exponent / 2);
        T::nearest((shifted >> 64) as u64 | u64::from(is_cut), scale)
    }

    /// Words that can be added to those of 2^31 other sums.
    pub(crate) fn to_digits(&self) -> [i64; WORDS] {
        let mut words = self.words;
        carry(&mut words);
        words
    }

    pub(crate) fn from_digits(mut words: [i64; WORDS]) -> Self {
        carry(&mut words);
        Self { words, ..Self::new() }
    }

    /// Adds `magnitude` units of the floats whose sign and exponent are `bin`.
    #[inline]
    fn add_to_digits(&mut self, bin: usize, magnitude: u64) {
        let (place, sign) = ((bin & NOT_FINITE).max(1) - 1, 1 - 2 * (bin >> 11) as i64);
        let shifted = u128::from(magnitude) << (place % 32);
        for (digit, shift) in self.words[place / 32..].iter_mut().zip([0, 32, 64]) {
            *digit += sign * i64::from((shifted >> shift) as u32);
        }
        self.additions += 1;
        if self.additions == HEADROOM {
            *self = Self::from_digits(self.words);
        }
    }

    #[cold]
    fn count_not_finite(&mut self, term: f64) {
        self.words[DIGITS + if term.is_nan() { 2 } else { usize::from(term < 0.0) }] = 1;
    }

    /// Adds the terms of each sign and exponent as plain integers first.
    #[inline(never)]
    fn extend_by_bins(&mut self, terms: impl Iterator<Item = T>) {
        let mut bins = [0_u64; 1 << 12];
        for term in terms {
            let (bin, magnitude) = split(term.into());
            if bin & NOT_FINITE == NOT_FINITE {
                self.count_not_finite(term.into());
                continue;
            }
            bins[bin] += magnitude;
            if bins[bin] >> 63 != 0 {
                self.empty_bin(bin, &mut bins[bin]);
            }
        }
        let filled = bins.into_iter().enumerate().filter(|&(_, magnitude)| magnitude != 0);
        filled.for_each(|(bin, magnitude)| self.add_to_digits(bin, magnitude));
    }

    #[cold]
    fn empty_bin(&mut self, bin: usize, magnitude: &mut u64) {
        self.add_to_digits(bin, std::mem::take(magnitude));
    }
}

/// The sign and the exponent of `term`, and its significand as a whole number.
#[inline(always)]
fn split(term: f64) -> (usize, u64) {
    let (bits, leading_one) = (term.to_bits(), 1 << FRACTION_BITS);
    let bin = (bits >> FRACTION_BITS) as usize;
    (bin, bits & (leading_one - 1) | if bin & NOT_FINITE == 0 { 0 } else { leading_one })
}

/// Brings every digit but the last into 32 bits, and every count to 0 or 1.
fn carry(words: &mut [i64; WORDS]) {
    for index in 1..DIGITS {
        words[index] += words[index - 1] >> 32;
        words[index - 1] &= 0xffff_ffff;
    }
    words[DIGITS..].iter_mut().for_each(|count| *count = count.signum());
}

impl<T: Float> AddAssign<T> for ExactSum<T> {
    #[inline]
    fn add_assign(&mut self, term: T) {
        match split(term.into()) {
            (bin, _) if bin & NOT_FINITE == NOT_FINITE => self.count_not_finite(term.into()),
            (bin, magnitude) => self.add_to_digits(bin, magnitude),
        }
    }
}

impl<T: Float> AddAssign<&Self> for ExactSum<T> {
    fn add_assign(&mut self, other: &Self) {
        *self = Self::from_digits(std::array::from_fn(|at| self.words[at] + other.words[at]));
    }
}

impl<T: Float> AddAssign for ExactSum<T> {
    fn add_assign(&mut self, other: Self) {
        *self += &other;
    }
}

impl<T: Float> Extend<T> for ExactSum<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, terms: I) {
        let (mut terms, mut count) = (terms.into_iter(), 0);
        while count < BINNED_FROM && terms.size_hint().0 < BINNED_FROM {
            let Some(term) = terms.next() else { return };
            *self += term;
            count += 1;
        }
        self.extend_by_bins(terms);
    }
}

impl<T: Float> FromIterator<T> for ExactSum<T> {
    fn from_iter<I: IntoIterator<Item = T>>(terms: I) -> Self {
        let mut sum = Self::new();
        sum.extend(terms);
        sum
    }
}

impl<T: Float> Sum<T> for ExactSum<T> {
    fn sum<I: Iterator<Item = T>>(terms: I) -> Self {
        terms.collect()
    }
}

impl<T: Float> Sum for ExactSum<T> {
    fn sum<I: Iterator<Item = Self>>(sums: I) -> Self {
        let mut total = Self::new();
        sums.for_each(|sum| total += sum);
        total
    }
}

impl<T: Float> Default for ExactSum<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Float + fmt::Debug> fmt::Debug for ExactSum<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ExactSum").field(&self.value()).finish()
    }
}
