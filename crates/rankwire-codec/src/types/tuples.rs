//! Tuples, ranges and wrappers, which equal structs with the same fields.

use std::cmp::Reverse;
use std::num::Wrapping;
use std::ops::{Range, RangeFrom, RangeTo};

use crate::changes::{Outline, Plan, Target, was_stored};
use crate::{Decode, Decoder, Encode, Encoder, Error, Regions, Schema};

macro_rules! structs {
    ($(<$($generic:ident),*> $type:ty { $($field:tt $local:ident: $item:ident),* } => $build:expr;)*) => {$(
        #[allow(unused_variables, reason = "the empty tuple has no fields")]
        impl<$($generic: Encode),*> Encode for $type {
            fn describe() -> Schema {
                Schema::structure::<Self>(|| vec![$((stringify!($field), $item::describe())),*])
            }

            #[inline]
            fn encode<'a>(&'a self, encoder: &mut Encoder<'a>) -> Result<(), Error> {
                $(self.$field.encode(encoder)?;)*
                Ok(())
            }
        }

        #[allow(unused_variables, unused_mut, reason = "the empty tuple has no fields")]
        impl<$($generic: Decode),*> Decode for $type {
            fn describe() -> Schema {
                Schema::structure::<Self>(|| vec![$((stringify!($field), $item::describe())),*])
            }

            #[inline]
            fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Error> {
                $(let $local = $item::decode(decoder)?;)*
                Ok($build)
            }

            #[inline]
            fn decode_into(&mut self, decoder: &mut Decoder<'_>) -> Result<(), Error> {
                $(self.$field.decode_into(decoder)?;)*
                Ok(())
            }

            fn decode_outline() -> Outline {
                Outline::of_fields(&[$((stringify!($field), Target::of::<$item>())),*])
            }

            fn decode_converted(decoder: &mut Decoder<'_>, plan: Plan<'_>) -> Result<Self, Error> {
                let mut parts = (0..).map(|index| plan.part(index));
                $(let $local = was_stored(parts.next()).read::<$item>(decoder)?;)*
                Ok($build)
            }

            #[inline]
            fn lend_regions<'a>(&'a mut self, regions: &mut Regions<'a>) {
                $(self.$field.lend_regions(regions);)*
            }

            #[inline]
            fn finish_decode(&mut self) -> Result<(), Error> {
                $(self.$field.finish_decode()?;)*
                Ok(())
            }
        }
    )*};
}

structs! {
    <T> Range<T> { start start: T, end end: T } => start..end;
    <T> RangeFrom<T> { start start: T } => start..;
    <T> RangeTo<T> { end end: T } => ..end;
    <T> Reverse<T> { 0 inner: T } => Reverse(inner);
    <T> Wrapping<T> { 0 number: T } => Wrapping(number);
}

/// Implements the tuple of the items in brackets, and each longer one.
macro_rules! tuples {
    ([$($index:tt $local:ident $item:ident)*]) => {
        structs!(<$($item),*> ($($item,)*) { $($index $local: $item),* } => ($($local,)*););
    };
    ([$($done:tt)*] $index:tt $local:ident $item:ident $($rest:tt)*) => {
        tuples!([$($done)*]);
        tuples!([$($done)* $index $local $item] $($rest)*);
    };
}

tuples!([] 0 a A 1 b B 2 c C 3 d D 4 e E 5 f F 6 g G 7 h H 8 i I 9 j J 10 k K 11 l L);
