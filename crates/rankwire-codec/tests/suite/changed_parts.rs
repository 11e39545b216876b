//! A change at any depth, and beside or in place of any other kind of part.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, VecDeque};
use std::marker::PhantomData;
use std::num::NonZero;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use rankwire_codec::hooks::{Conversion, description};
use rankwire_codec::layout::{Element, Plain};
use rankwire_codec::{
    Decode, Decoder, Encode, Encoder, Error, ErrorKind, Filtered, Limits, Products, Schema,
};

use crate::changes::{convert, opens, record, refused, types};

types! {
    struct Old { gone: String, id: u8 }
    #[rankwire(removed = "gone")]
    struct New { #[rankwire(default)] fresh: u16, #[rankwire(was = "id")] key: u8 }
    struct Holder<T> { gone: T, kept: u8 }
    #[rankwire(removed = "gone")]
    struct Rest { kept: u8 }
}

fn old(id: u8) -> Old {
    Old { gone: "x".repeat(id.into()), id }
}

fn new(key: u8) -> New {
    New { fresh: 0, key }
}

#[test]
fn a_change_is_found_inside_every_standard_type() {
    macro_rules! inside {
        ($item:ident: $($value:expr),* $(,)?) => {$(
            opens({ let $item = old; $value }, { let $item = new; $value });
        )*};
    }
    inside! { item:
        vec![vec![item(1), item(2)], vec![]],
        VecDeque::from([item(1), item(2)]),
        [[item(1)], [item(2)]],
        (1_u8, item(2), "text".to_owned(), item(3)),
        [Some(item(1)), None],
        [Ok(item(1)), Err((item(2),))],
        (Box::new(item(1)), Rc::new(item(2)), Arc::new(item(3))),
        Arc::<[_]>::from([item(1), item(2)]),
        RefCell::new(item(1)),
        (item(1)..item(2), item(3)..=item(4)),
        BTreeMap::from([(item(1), 5_u8), (item(2), 6)]),
        HashMap::from([(5_u8, item(1)), (6, item(2))]),
        (BTreeSet::from([item(1), item(2)]), HashSet::from([item(3)])),
        Holder { gone: vec![item(1)], kept: 2 },
    }
    opens(vec![old(1)], Cow::<[New]>::Owned(vec![new(1)]));
    let heap: BinaryHeap<New> = convert(&BinaryHeap::from([old(1), old(1), old(2)])).unwrap();
    assert_eq!(heap.into_sorted_vec(), [new(1), new(1), new(2)]);
    #[cfg(feature = "ndarray-0_17")]
    inside!(item: ndarray::Array2::from_shape_fn([2, 3], |(row, column)| item((3 * row + column) as u8)));
}

#[test]
fn items_that_took_no_bytes_gain_a_field() {
    types! { struct Grown { #[rankwire(default)] n: u8 } }
    opens((vec![(); 3], 7_u8), (vec![Grown { n: 0 }; 3], 7_u8));
}

#[test]
fn a_removed_field_may_be_of_any_described_type() {
    #[track_caller]
    fn dropped<T: Encode>(gone: T) {
        opens((Holder { gone, kept: 7 }, 8_u8), (Rest { kept: 7 }, 8_u8));
    }
    #[derive(Products)]
    struct Event {
        hits: Vec<f32>,
        none: Option<u8>,
        names: Vec<String>,
    }
    dropped((1_u128, -1_i16, 0.5_f32, true, 'μ', Duration::MAX, NonZero::<u32>::MAX, 1_u8..=2));
    dropped((vec![0.5_f64; 300], vec![(); 100_000], vec![vec![(); 3], vec![]], [[0_u8; 0]; 9]));
    dropped([(); 100_000]);
    dropped((PhantomData::<u8>, [old(1), old(2)], old(3)..=old(4), BinaryHeap::from([old(5)])));
    dropped(BTreeMap::from([(1_u8, Ok(old(2))), (2, Err(Some(Box::new(3_u8))))]));
    dropped(Event { hits: vec![1.0; 9], none: None, names: vec!["a".into()] });
    dropped(Filtered::<Event>::Out);
    #[cfg(feature = "ndarray-0_17")]
    dropped((ndarray::Array2::<u8>::ones([2, 3]), ndarray::arr1(&[old(1)]).into_dyn()));
    #[cfg(feature = "num-complex-0_4")]
    dropped((num_complex::Complex32::I, num_complex::Complex64::I));
    #[cfg(feature = "serde")]
    dropped(rankwire_codec::Serde(vec![Some("text")]));
}

#[test]
fn recursive_and_generic_types_convert_up_to_the_nesting_limit() {
    types! {
        struct List<T> { item: T, next: Option<Box<List<T>>> }
        #[rankwire(removed = "never" as Vec<T>)]
        struct Chain<T, U> {
            #[rankwire(was = "next")] rest: Option<Box<Chain<T, U>>>,
            #[rankwire(default)] note: U,
            item: T,
        }
    }
    let (mut list, mut chain) = (None, None);
    for id in 0..Limits::new().depth() as u8 {
        list = Some(Box::new(List { item: old(id), next: list }));
        chain = Some(Box::new(Chain { rest: chain, note: String::new(), item: new(id) }));
    }
    opens(list.clone(), chain);
    opens(Holder { gone: list, kept: 1 }, Rest { kept: 1 });

    types! { struct Endless { next: Box<Endless>, #[rankwire(default)] id: u8 } }
    let conversion = Conversion::<Endless>::new("{next:#0}").unwrap();
    let error = conversion.read_record(&mut &[][..], Limits::new()).unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::TooDeep { .. }), "{error}");
}

#[derive(Clone, Copy, Debug, PartialEq, Element, Plain, Encode, Decode)]
#[repr(C)]
struct OldHit {
    x: u16,
    y: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Element, Plain, Encode, Decode)]
#[repr(C)]
#[rankwire(removed = "x")]
struct Hit {
    #[rankwire(default = u16::max_value)]
    z: u16,
    y: u16,
}

#[test]
fn plain_and_packed_structs_are_converted_and_not_copied() {
    #[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
    #[repr(C, packed)]
    struct Packed {
        #[rankwire(default)]
        flag: u8,
        gone: Hit,
        kept: u8,
    }
    let (old, new) = (OldHit { x: 1, y: 2 }, Hit { z: u16::MAX, y: 2 });
    opens(
        (vec![old; 3], [old; 2], Box::new(old), vec![[old; 2]]),
        (vec![new; 3], [new; 2], Box::new(new), vec![[new; 2]]),
    );
    opens(Holder { gone: old, kept: 3 }, Packed { flag: 0, gone: new, kept: 3 });
}

#[test]
fn a_plain_value_that_is_larger_than_the_stack_is_converted_in_place() {
    const LEN: usize = 1 << 20;
    #[derive(Clone, Copy, Element, Plain, Encode, Decode)]
    #[repr(C)]
    struct Frame {
        hits: [Hit; LEN],
    }
    let stored = format!("{{hits:[{};{LEN}]}}", description::<OldHit>());
    let bytes = [1, 0, 2, 0].repeat(LEN);
    let conversion = Conversion::<Box<Frame>>::new(&stored).unwrap();
    let frame = conversion.read_record(&mut &bytes[..], Limits::new()).unwrap();
    assert!(frame.hits.iter().all(|hit| *hit == Hit { z: u16::MAX, y: 2 }));

    let stored = format!("[{stored}]");
    let conversion = Conversion::<Vec<Frame>>::new(&stored).unwrap();
    let one = [&[2], &bytes[..]].concat();
    let frames = conversion.read_record(&mut &one[..], Limits::new()).unwrap();
    assert!(frames.len() == 1 && frames[0].hits == frame.hits);
}

/// Its bytes are not what its parts suggest.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Framed<T>(T);

impl<T: Encode> Encode for Framed<T> {
    fn describe() -> Schema {
        Schema::custom("framed, [sic]", [T::describe()])
    }

    fn encode(&self, encoder: &mut Encoder<'_>) -> Result<(), Error> {
        encoder.copy(&(0xABCD_u16, &self.0))
    }
}

impl<T: Decode> Decode for Framed<T> {
    fn describe() -> Schema {
        Schema::custom("framed, [sic]", [T::describe()])
    }

    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Error> {
        decoder.whole::<(u16, T)>().map(|(_, value)| Self(value))
    }
}

#[test]
fn an_unchanged_custom_part_opens_beside_a_change() {
    types! {
        struct Moved { kept: u8, #[rankwire(was = "gone")] part: Framed<(Rest, Rest)> }
    }
    // Its description has `#N`, with other numbers in the two types.
    let part = Framed((Rest { kept: 1 }, Rest { kept: 2 }));
    opens((old(1), Holder { gone: part.clone(), kept: 3 }), (new(1), Moved { kept: 3, part }));
    opens(BTreeMap::from([(Framed(1_u8), old(2))]), BTreeMap::from([(Framed(1_u8), new(2))]));
    refused::<(Framed<Old>,), (Framed<New>,)>(&["`0` was stored as @13:framed", "hand-written"]);
}

#[test]
fn a_custom_part_is_removed_only_with_its_type() {
    types! { #[rankwire(removed = "gone" as Vec<Framed<u8>>)] struct Typed { kept: u8 } }
    opens(Holder { gone: vec![Framed(1_u8)], kept: 2 }, Typed { kept: 2 });
    refused::<Holder<Vec<Framed<u8>>>, Rest>(&["`gone`", "removed = \"gone\" as Type"]);
}

#[cfg(feature = "serde")]
#[test]
fn a_serde_part_is_kept_or_added_but_not_converted() {
    types! {
        struct Foreign {
            kept: u8,
            #[rankwire(serde, was = "gone")] part: Vec<u8>,
            #[rankwire(serde, default)] more: String,
        }
    }
    let old = Holder { gone: rankwire_codec::Serde(vec![1_u8]), kept: 2 };
    opens(old, Foreign { kept: 2, part: vec![1], more: String::new() });
    refused::<Holder<Vec<u8>>, Foreign>(&["`part` was stored as [u8], and is now serde"]);
}

#[test]
fn a_record_that_is_cut_short_is_an_error() {
    let bytes = record(&vec![Some(old(3)), None, Some(old(200))]);
    let stored = description::<Vec<Option<Old>>>();
    let conversion = Conversion::<Vec<Option<New>>>::new(&stored).unwrap();
    for len in 0..bytes.len() {
        let error = conversion.read_record(&mut &bytes[..len], Limits::new()).unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::Damaged { .. }), "{len}: {error}");
    }
}
