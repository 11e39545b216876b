//! What the derives and their attributes do.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rankwire_codec::format::Head;
use rankwire_codec::layout::{Element, Plain};
use rankwire_codec::{Decode, Encode, Encoder, Error, ErrorKind, ProductList, Schema};
use rankwire_codec::{from_bytes, to_bytes};

use crate::wire::{receive, send};

/// The number of regions that `value` lends.
fn regions(value: &impl Encode) -> usize {
    let messages = send(value, 9999, 1);
    let head = Head::parse(&messages[0]).unwrap();
    (head.front_len() - head.skeleton_len()) / size_of::<u64>()
}

#[test]
fn names_and_order_of_fields_count_and_a_rename_keeps_them() {
    #[derive(Encode)]
    struct Old {
        x: u8,
        y: u8,
    }
    #[derive(Debug, PartialEq, Decode)]
    struct Renamed {
        #[rankwire(rename = "x")]
        east: u8,
        y: u8,
    }
    #[derive(Debug, PartialEq, Decode)]
    struct Swapped {
        y: u8,
        x: u8,
    }
    let bytes = to_bytes(&Old { x: 1, y: 2 }).unwrap();
    assert_eq!(from_bytes(&bytes), Ok(Renamed { east: 1, y: 2 }));
    let error = from_bytes::<Swapped>(&bytes).unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::WrongType { .. }));
    assert!(error.to_string().contains("{y:u8,x:u8}"));
}

#[test]
fn a_skipped_field_is_reset_when_the_value_is_reused() {
    #[derive(Encode, Decode)]
    struct Cached(u8, #[rankwire(skip)] Option<fn()>);
    let mut received = Cached(0, Some(|| ()));
    receive(&mut received, &send(&Cached(1, Some(|| ())), 99, 99)).unwrap();
    assert!(received.0 == 1 && received.1.is_none());
}

#[test]
fn a_generic_struct_is_lent_once_it_is_marked_plain() {
    #[derive(Clone, Copy, Debug, PartialEq, Element, Plain, Encode, Decode)]
    #[rankwire(plain)]
    #[repr(C)]
    struct Marked<T>(#[rankwire(rename = "0")] T, T);
    #[derive(Clone, Copy, Element, Plain, Encode)]
    #[repr(C)]
    struct Unmarked<T>(T, T);
    assert_eq!(regions(&vec![Marked(1_u16, 2)]), 1);
    assert_eq!(regions(&vec![Unmarked(1_u16, 2)]), 0);
    assert_eq!(
        from_bytes(&to_bytes(&vec![Unmarked(1_u16, 2)]).unwrap()),
        Ok(vec![Marked(1_u16, 2)])
    );
}

#[test]
fn padding_is_never_sent() {
    #[derive(Clone, Copy, Element, Encode)]
    #[repr(C)]
    struct Padded(u8, u32);
    assert_eq!(send(&vec![Padded(1, 2)], 99, 1)[0][16..], [2, 1, 2, 0, 0, 0]);
}

#[test]
fn a_packed_struct_is_sent_and_lent() {
    #[derive(Clone, Copy, Debug, PartialEq, Element, Plain, Encode, Decode)]
    #[repr(C, packed)]
    struct Packed(u8, f64);
    let value = (Packed(1, 0.5), vec![Packed(2, 1.5); 9]);
    let mut received = (Packed(0, 0.0), Vec::new());
    receive(&mut received, &send(&value, 0, 1)).unwrap();
    assert_eq!((regions(&value), received), (1, value));
}

#[test]
fn a_plain_struct_does_not_bypass_the_checks_of_its_fields() {
    #[derive(Clone, Copy, Debug, Element, Plain, Encode, Decode)]
    #[rankwire(finish = Self::check)]
    #[repr(C)]
    struct Percent(u8);
    impl Percent {
        fn check(&self) -> Result<(), Error> {
            if self.0 <= 100 { Ok(()) } else { Err(Error::custom("over 100")) }
        }
    }
    #[derive(Clone, Copy, Debug, Element, Plain, Encode, Decode)]
    #[repr(C)]
    struct Load(Percent);
    let bytes = to_bytes(&vec![Load(Percent(101))]).unwrap();
    assert_eq!(from_bytes::<Vec<Load>>(&bytes).unwrap_err().to_string(), "over 100");
}

#[test]
fn a_plain_struct_does_not_bypass_the_encoding_of_its_fields() {
    #[derive(Clone, Copy, Element, Plain)]
    #[repr(C)]
    struct Doubled(u8);
    impl Encode for Doubled {
        fn describe() -> Schema {
            <u16 as Encode>::describe()
        }
        fn encode(&self, encoder: &mut Encoder<'_>) -> Result<(), Error> {
            encoder.copy(&(2 * u16::from(self.0)))
        }
    }
    #[derive(Clone, Copy, Element, Plain, Encode)]
    #[repr(C)]
    struct Outer(Doubled);
    assert_eq!(from_bytes(&to_bytes(&vec![Outer(Doubled(200))]).unwrap()), Ok(vec![(400_u16,)]));
}

#[test]
fn bounds_are_inferred_or_stated() {
    /// It has neither trait.
    struct Unit;
    #[derive(Encode, Decode)]
    struct Inferred<I: Iterator, K, U, const N: usize>(
        [I::Item; N],
        HashMap<K, u8>,
        PhantomData<U>,
    );
    #[derive(Encode, Decode)]
    #[rankwire(encode_bound = "", decode_bound = "S: BuildHasher + Default")]
    struct Stated<S>(HashMap<u8, u8, S>);

    type Both = (Inferred<std::ops::Range<u8>, char, Unit, 1>, Stated<RandomState>);
    let value: Both = (Inferred([7], [('a', 1)].into(), PhantomData), Stated([(2, 3)].into()));
    let (inferred, stated): Both = from_bytes(&to_bytes(&value).unwrap()).unwrap();
    assert_eq!((inferred.0, inferred.1[&'a'], stated.0[&2]), ([7], 1, 3));
}

#[test]
fn types_that_contain_each_other_arrive_equal() {
    #[derive(Debug, PartialEq, Encode, Decode)]
    struct Folder<T>(Vec<Item<T>>);
    #[derive(Debug, PartialEq, Encode, Decode)]
    enum Item<T> {
        File(T),
        Folder(Folder<T>),
        Never(Never),
    }
    #[derive(Debug, PartialEq, Encode, Decode)]
    enum Never {}
    let value = Folder(vec![Item::File(1_u8), Item::Folder(Folder(vec![Item::File(2)]))]);
    assert_eq!(from_bytes(&to_bytes(&value).unwrap()), Ok(value));
}

#[test]
#[allow(dead_code, non_camel_case_types, reason = "the names are there to be in the way")]
fn the_derives_ignore_local_names_and_follow_a_stated_path() {
    mod engine {
        pub use rankwire_codec::{self as codec, layout};
    }
    struct Result;
    struct Option;
    struct Ok;
    struct bool;
    #[derive(Clone, Copy, Element, Plain, Encode, Decode)]
    #[rankwire(crate = engine)]
    #[repr(C)]
    struct Hit(u8);
    assert_eq!(regions(&vec![Hit(1)]), 1);
}

#[test]
fn two_schemas_under_one_marker_keep_their_fields() {
    let schema = Schema::structure::<()>(|| {
        vec![("place", Schema::structure::<()>(|| vec![("x", <f64 as Encode>::describe())]))]
    });
    assert_eq!(schema.to_string(), "{place:{x:f64}}");
}

#[test]
fn a_panic_that_an_encode_catches_leaves_the_message_whole() {
    struct Panics;
    impl Encode for Panics {
        fn describe() -> Schema {
            <() as Encode>::describe()
        }
        fn encode<'a>(&'a self, _: &mut Encoder<'a>) -> Result<(), Error> {
            panic!("on purpose")
        }
    }
    /// Goes on with a 7 after its contents have panicked.
    struct Catches<T>(T);
    impl<T: Encode> Encode for Catches<T> {
        const TRIVIAL_COPY: bool = true;
        fn describe() -> Schema {
            <u8 as Encode>::describe()
        }
        fn encode<'a>(&'a self, encoder: &mut Encoder<'a>) -> Result<(), Error> {
            assert!(catch_unwind(AssertUnwindSafe(|| encoder.copy(&self.0))).is_err());
            encoder.copy(&7_u8)
        }
    }
    assert_eq!(to_bytes(&Catches(Panics)), to_bytes(&7_u8));

    let mut event = ProductList::new();
    event.push(Catches(HashMap::from([(0_u8, Panics)])));
    assert!(to_bytes(&event).unwrap_err().to_string().contains("caught a panic"));
}

/// A method of the trait is found on the box before one of the type inside it.
#[test]
fn the_traits_hide_no_common_method_of_a_boxed_value() {
    #[derive(Default, Encode, Decode)]
    struct Run {
        finished: bool,
    }
    impl Run {
        fn finish(&mut self) -> Result<(), Error> {
            self.finished = true;
            Ok(())
        }
    }
    let mut run = Box::<Run>::default();
    run.finish().unwrap();
    assert!(run.finished);
}
