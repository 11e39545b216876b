//! Which way values move, and what becomes of them where they arrive.

use std::marker::PhantomData;

use rankwire_layout::{Element, Layout};

use super::pattern::Side;
use crate::error::ErrorKind;
use crate::number::sealed::Scalar;
use crate::number::{Number, Op};

/// Combines the terms with a layout's numbers, from a position of its stream on.
///
/// # Safety
///
/// That of [`Layout::unpack_raw`], and the range holds whole, aligned numbers of the right type.
pub(super) type Combine = unsafe fn(&Layout, *mut u8, u64, &[u8]);

/// A [`Flow`] without its type.
#[derive(Clone, Copy, Debug)]
pub(super) struct Course {
    pub(super) from: Side,
    pub(super) to: Side,
    pub(super) reduction: Option<(Op, Combine)>,
}

/// What an exchange does with elements of `T`.
#[derive(Clone, Copy, Debug)]
pub struct Flow<T> {
    pub(super) course: Course,
    element: PhantomData<fn(&mut [T])>,
}

impl<T: Element> Flow<T> {
    /// Each leaf gets the value of its root.
    pub const FORWARD: Self = Self::new(Side::Roots, Side::Leaves, None);
    /// Each root gets the value of one of its leaves.
    pub const BACKWARD: Self = Self::new(Side::Leaves, Side::Roots, None);
    /// The leaves of all roots arrive end to end, in the order in which the pattern lists the roots.
    pub const GATHER: Self = Self::new(Side::Leaves, Side::Gathered, None);

    const fn new(from: Side, to: Side, reduction: Option<(Op, Combine)>) -> Self {
        Self { course: Course { from, to, reduction }, element: PhantomData }
    }
}

impl<T: Number> Flow<T> {
    /// Each root is combined with its leaves, in the order in which the pattern lists them.
    ///
    /// # Errors
    ///
    /// If `op` is not defined for `T`.
    pub fn accumulate(op: Op) -> Result<Self, ErrorKind> {
        if T::Item::neutral_under(op).is_none() {
            return Err(ErrorKind::InvalidOp { op, element: T::SHAPE.to_string() });
        }
        // A loop of its own for each reduction.
        macro_rules! of {
            ($($name:ident),*) => {
                match op {$(
                    Op::$name => |layout, base, position, terms| {
                        let apply = |left, right| T::Item::apply(Op::$name, left, right);
                        // SAFETY: by the promise that a `Combine` asks for.
                        unsafe { combine(layout, base, position, terms, apply) }
                    },
                )*}
            };
        }
        let combine: Combine = of!(Sum, Product, Min, Max, BitAnd, BitOr, BitXor);
        Ok(Self::new(Side::Leaves, Side::Roots, Some((op, combine))))
    }
}

/// # Safety
///
/// That of a [`Combine`].
#[inline(always)]
unsafe fn combine<S: Scalar>(
    layout: &Layout,
    base: *mut u8,
    position: u64,
    terms: &[u8],
    apply: impl Fn(S, S) -> S,
) {
    let (range, mut terms) = (position..position + terms.len() as u64, terms.as_ptr().cast::<S>());
    // SAFETY: by the caller's promise each run is whole numbers, and together they are as many as
    // the terms.
    layout.for_each_run(range, move |displacement, size| unsafe {
        let results = base.offset(displacement as isize).cast::<S>();
        let one =
            |at: usize| *results.add(at) = apply(*results.add(at), terms.add(at).read_unaligned());
        if size == size_of::<S>() {
            one(0)
        } else {
            (0..size / size_of::<S>()).for_each(one)
        }
        terms = terms.byte_add(size);
    });
}
