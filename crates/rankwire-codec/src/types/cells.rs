//! Cells and locks, which equal their contents but cannot lend them past a guard.

use std::cell::{Cell, RefCell};
use std::sync::{Mutex, RwLock};

use crate::changes::{Outline, Plan};
use crate::{Decode, Decoder, Encode, Encoder, Error, ErrorKind, Schema};

macro_rules! cells {
    ($($cell:ident $(where T: $bound:ident)?, $this:ident => $read:expr, $fault:literal;)*) => {$(
        impl<T: Encode $(+ $bound)?> Encode for $cell<T> {
            fn describe() -> Schema {
                T::describe()
            }

            fn encode(&self, encoder: &mut Encoder<'_>) -> Result<(), Error> {
                let $this = self;
                encoder.copy::<T>(&*$read.ok_or(ErrorKind::Unreadable { what: $fault })?)
            }
        }

        impl<T: Decode> Decode for $cell<T> {
            fn describe() -> Schema {
                T::describe()
            }

            // The sender may hold a bare `T`, which lends, so a receiver takes regions too.
            fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Error> {
                T::decode(decoder).map(Self::new)
            }

            fn decode_into(&mut self, decoder: &mut Decoder<'_>) -> Result<(), Error> {
                match self.contents() {
                    Some(value) => value.decode_into(decoder),
                    None => Self::decode(decoder).map(|new| *self = new),
                }
            }

            fn decode_outline() -> Outline {
                T::decode_outline()
            }

            fn decode_converted(decoder: &mut Decoder<'_>, plan: Plan<'_>) -> Result<Self, Error> {
                T::decode_converted(decoder, plan).map(Self::new)
            }

            fn lend_regions<'a>(&'a mut self, regions: &mut crate::Regions<'a>) {
                if let Some(value) = self.contents() {
                    value.lend_regions(regions);
                }
            }

            fn finish_decode(&mut self) -> Result<(), Error> {
                self.contents().map_or(Ok(()), T::finish_decode)
            }
        }
    )*};
}

cells! {
    Cell where T: Copy, cell => Some(&cell.get()), "`Cell`";
    RefCell, cell => cell.try_borrow().ok(), "`RefCell` that is mutably borrowed";
    Mutex, lock => lock.try_lock().ok(), "`Mutex` that is locked or poisoned";
    RwLock, lock => lock.try_read().ok(), "`RwLock` that is write-locked or poisoned";
}

/// The contents of a cell or lock that nobody else can reach, unless it is poisoned.
trait Contents<T> {
    fn contents(&mut self) -> Option<&mut T>;
}

macro_rules! contents {
    ($($cell:ident, $wrap:path;)*) => {$(
        impl<T> Contents<T> for $cell<T> {
            fn contents(&mut self) -> Option<&mut T> {
                $wrap(self.get_mut())
            }
        }
    )*};
}

contents! { Cell, Some; RefCell, Some; Mutex, Result::ok; RwLock, Result::ok; }
