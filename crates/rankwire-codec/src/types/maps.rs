//! Maps, sets and heaps. The receiver's may iterate in another order, so they lend nothing.

use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet};
use std::hash::{BuildHasher, Hash};

use crate::changes::{Outline, Plan, Target};
use crate::description::Kind;
use crate::{Decode, Decoder, Encode, Encoder, Error, Schema};

/// The slots that an entry is charged, as tables and tree nodes have spare ones.
pub(super) const SLOTS_PER_ENTRY: usize = 3;
/// The slots of a tree's first node, which even one entry takes.
pub(super) const FIRST_SLOTS: usize = 11;

/// Decodes entries and gives them to `insert`, which says whether the key was new.
fn entries<T: Decode>(
    decoder: &mut Decoder<'_>,
    insert: impl FnMut(T) -> bool,
) -> Result<(), Error> {
    let repeated = || Error::damaged("a map or set has the same key twice");
    read_entries(decoder, |decoder| decoder.whole(), repeated, insert)
}

/// Keys that differed only in a field that has been removed are equal now.
fn merged() -> Error {
    Error::custom("two keys of a map or set are equal in the new version of their type")
}

fn read_entries<T>(
    decoder: &mut Decoder<'_>,
    read: impl Fn(&mut Decoder<'_>) -> Result<T, Error>,
    repeated: impl Fn() -> Error,
    mut insert: impl FnMut(T) -> bool,
) -> Result<(), Error> {
    let slot = size_of::<T>() + size_of::<usize>();
    decoder.entries(SLOTS_PER_ENTRY * slot, |decoder, len| {
        decoder.charge(len.min(1) * FIRST_SLOTS * slot)?;
        (0..len).try_for_each(|_| match insert(read(decoder)?) {
            true => Ok(()),
            false => Err(repeated()),
        })
    })
}

macro_rules! maps {
    ($($map:ident<K, V $(, $hasher:ident)?> where K: $key:ident $(+ $more:ident)?;)*) => {$(
        impl<K: Encode, V: Encode $(, $hasher)?> Encode for $map<K, V $(, $hasher)?> {
            fn describe() -> Schema {
                Schema::list("map[", [("", K::describe()), ("", V::describe())], "]")
            }

            fn encode(&self, encoder: &mut Encoder<'_>) -> Result<(), Error> {
                encoder.entries(self.iter(), |(key, value), encoder| {
                    key.encode(encoder)?;
                    value.encode(encoder)
                })
            }
        }

        impl<K: Decode + $key $(+ $more)?, V: Decode $(, $hasher: BuildHasher + Default)?> Decode
            for $map<K, V $(, $hasher)?>
        {
            fn describe() -> Schema {
                Schema::list("map[", [("", K::describe()), ("", V::describe())], "]")
            }

            fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Error> {
                let mut map = Self::default();
                map.decode_into(decoder).map(|()| map)
            }

            fn decode_into(&mut self, decoder: &mut Decoder<'_>) -> Result<(), Error> {
                self.clear();
                entries(decoder, |(key, value)| self.insert(key, value).is_none())
            }

            fn decode_outline() -> Outline {
                Outline::Container(Kind::Map, vec![Target::of::<K>(), Target::of::<V>()])
            }

            fn decode_converted(decoder: &mut Decoder<'_>, plan: Plan<'_>) -> Result<Self, Error> {
                let (mut map, keys, values) = (Self::default(), plan.part(0), plan.part(1));
                read_entries(
                    decoder,
                    |decoder| Ok((keys.whole(decoder)?, values.whole(decoder)?)),
                    merged,
                    |(key, value)| map.insert(key, value).is_none(),
                )?;
                Ok(map)
            }
        }
    )*};
}

maps! {
    HashMap<K, V, S> where K: Eq + Hash;
    BTreeMap<K, V> where K: Ord;
}

macro_rules! sets {
    ($($name:literal $kind:ident $set:ident<T $(, $hasher:ident)?> where T: $key:ident $(+ $more:ident)?, $insert:expr;)*) => {$(
        impl<T: Encode $(, $hasher)?> Encode for $set<T $(, $hasher)?> {
            fn describe() -> Schema {
                Schema::around(concat!($name, "["), T::describe(), "]")
            }

            fn encode(&self, encoder: &mut Encoder<'_>) -> Result<(), Error> {
                encoder.entries(self.iter(), T::encode)
            }
        }

        impl<T: Decode + $key $(+ $more)? $(, $hasher: BuildHasher + Default)?> Decode
            for $set<T $(, $hasher)?>
        {
            fn describe() -> Schema {
                Schema::around(concat!($name, "["), T::describe(), "]")
            }

            fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Error> {
                let mut set = Self::default();
                set.decode_into(decoder).map(|()| set)
            }

            fn decode_into(&mut self, decoder: &mut Decoder<'_>) -> Result<(), Error> {
                self.clear();
                entries(decoder, |item| $insert(self, item))
            }

            fn decode_outline() -> Outline {
                Outline::Container(Kind::$kind, vec![Target::of::<T>()])
            }

            fn decode_converted(decoder: &mut Decoder<'_>, plan: Plan<'_>) -> Result<Self, Error> {
                let (mut set, plan) = (Self::default(), plan.part(0));
                read_entries(decoder, |decoder| plan.whole(decoder), merged, |item| $insert(&mut set, item))?;
                Ok(set)
            }
        }
    )*};
}

sets! {
    "set" Set HashSet<T, S> where T: Eq + Hash, HashSet::insert;
    "set" Set BTreeSet<T> where T: Ord, BTreeSet::insert;
    "heap" Heap BinaryHeap<T> where T: Ord, push;
}

fn push<T: Ord>(heap: &mut BinaryHeap<T>, item: T) -> bool {
    heap.push(item);
    true
}
