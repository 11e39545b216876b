//! The types that can be moved as bytes.

use crate::shape::{Scalar, Shape};

/// A type that is valid for any bytes, and whose fields are known: a number, an array of
/// elements, or a struct of elements with `#[derive(Element)]`.
///
/// A struct may be generic, padded and over-aligned. Its padding is never read or sent.
/// `#[rankwire(rename = "name")]` gives a field another name in type checks and `.npy` files.
///
/// A field cannot be a `bool`, a `char`, a reference or anything else with invalid values:
///
/// ```compile_fail,E0277
/// # use rankwire_layout::{Element, Plain};
/// #[derive(Clone, Copy, Element)]
/// struct Cell { alive: bool }
/// ```
///
/// Nor can an enum be an element:
///
/// ```compile_fail,E0277
/// # use rankwire_layout::{Element, Plain};
/// #[derive(Clone, Copy, Element)]
/// enum Spin { Up, Down }
/// # rankwire_layout::Layout::of::<Spin>();
/// ```
///
/// # Safety
///
/// Derive this trait; its items are hidden, and may change in any release.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an element: a type that is valid for any bytes",
    note = "numbers, arrays of elements and structs with `#[derive(Element)]` are elements",
    note = "`bool` and `char` are not: send them as integers, or through a `Dispatcher`"
)]
pub unsafe trait Element: Copy + Send + Sync + 'static {
    #[doc(hidden)]
    const SHAPE: &'static Shape;
}

/// An [`Element`] without padding, so that its memory can be viewed as bytes.
///
/// `#[derive(Plain)]` needs `#[repr(C)]` and refuses a struct with padding at compile time.
///
/// ```
/// # use rankwire_layout::{Element, Plain};
/// #[derive(Clone, Copy, Element, Plain)]
/// #[repr(C)]
/// struct Hit<T> { time: T, channel: u32 }
/// assert_eq!(rankwire_layout::as_bytes(&[Hit { time: 0.5_f32, channel: 1 }]).len(), 8);
/// ```
///
/// Without `repr(C)`, two builds could order the fields differently:
///
/// ```compile_fail,E0277
/// # use rankwire_layout::{Element, Plain};
/// #[derive(Clone, Copy, Element, Plain)]
/// struct Hit { time: f32, channel: u32 }
/// # rankwire_layout::as_bytes::<Hit>(&[]);
/// ```
///
/// This one has four bytes of padding at its end:
///
/// ```compile_fail,E0080
/// # use rankwire_layout::{Element, Plain};
/// #[derive(Clone, Copy, Element, Plain)]
/// #[repr(C)]
/// struct Hit { time: f64, channel: u32 }
/// ```
///
/// A generic struct is refused where it is used with arguments that pad it:
///
/// ```compile_fail,E0080
/// # use rankwire_layout::{Element, Plain};
/// #[derive(Clone, Copy, Element, Plain)]
/// #[repr(C)]
/// struct Hit<T> { time: T, channel: u32 }
/// rankwire_layout::as_bytes(&[Hit { time: 0.5_f64, channel: 1 }]);
/// ```
///
/// # Safety
///
/// Derive this trait; its items are hidden, and may change in any release.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not plain: an element without padding",
    note = "a `#[repr(C)]` struct without padding can `#[derive(Element, Plain)]`"
)]
pub unsafe trait Plain: Element {
    /// Fails to compile for a padded type. A generic struct can only be checked once its
    /// arguments are known, so all code that relies on this trait must evaluate this constant.
    #[doc(hidden)]
    const NO_PADDING: () = assert!(!Self::SHAPE.is_padded(), "a plain type cannot have padding");
}

/// The memory of `values`.
#[inline]
pub fn as_bytes<T: Plain>(values: &[T]) -> &[u8] {
    let () = T::NO_PADDING;
    // SAFETY: without padding, every byte of the slice is initialised.
    unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) }
}

/// The memory of `values`, to be overwritten.
#[inline]
pub fn as_bytes_mut<T: Plain>(values: &mut [T]) -> &mut [u8] {
    let () = T::NO_PADDING;
    // SAFETY: every byte is initialised, and an element is valid whatever is written to it.
    unsafe { std::slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size_of_val(values)) }
}

/// The element whose fields are all zero.
#[inline]
pub const fn zeroed<T: Element>() -> T {
    // SAFETY: an element is valid for any bytes.
    unsafe { std::mem::zeroed() }
}

macro_rules! scalars {
    ($($type:ty => $scalar:expr),* $(,)?) => {$(
        // SAFETY: every bit pattern is a number.
        unsafe impl Element for $type {
            const SHAPE: &'static Shape = &Shape::scalar($scalar);
        }
        // SAFETY: a number has no padding.
        unsafe impl Plain for $type {}
    )*};
}

scalars! {
    i8 => Scalar::I8, i16 => Scalar::I16, i32 => Scalar::I32, i64 => Scalar::I64,
    u8 => Scalar::U8, u16 => Scalar::U16, u32 => Scalar::U32, u64 => Scalar::U64,
    i128 => Scalar::I128, u128 => Scalar::U128, f32 => Scalar::F32, f64 => Scalar::F64,
}
#[cfg(target_pointer_width = "64")]
scalars!(isize => Scalar::I64, usize => Scalar::U64);
#[cfg(feature = "num-complex-0_4")]
scalars!(num_complex::Complex32 => Scalar::Complex32, num_complex::Complex64 => Scalar::Complex64);

// SAFETY: an array is its items and nothing else.
unsafe impl<T: Element, const N: usize> Element for [T; N] {
    const SHAPE: &'static Shape = &Shape::array(T::SHAPE, N);
}

// SAFETY: an array adds no padding to its items.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}
