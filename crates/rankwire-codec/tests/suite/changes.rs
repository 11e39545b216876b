//! A type reads what its earlier versions stored, as far as its attributes say and no further.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use rankwire_codec::hooks::{Conversion, append_record, description};
use rankwire_codec::{Decode, Encode, Error, Limits, to_bytes};

/// Declares types that can be stored and compared.
macro_rules! types {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode)]
        $item
    )*};
}
pub(crate) use types;

pub fn record<T: Encode>(value: &T) -> Vec<u8> {
    let mut bytes = Vec::new();
    append_record(value, &mut bytes, Limits::new()).unwrap();
    bytes
}

#[track_caller]
pub fn convert<Old: Encode, New: Decode>(old: &Old) -> Result<New, Error> {
    let mut input = &record(old)[..];
    let new = Conversion::new(&description::<Old>())?.read_record(&mut input, Limits::new())?;
    assert_eq!(input, [0_u8; 0]);
    Ok(new)
}

#[track_caller]
pub fn opens<Old: Encode, New: Decode + Debug + PartialEq>(old: Old, new: New) {
    assert_eq!(convert::<Old, New>(&old).unwrap_or_else(|error| panic!("{error}")), new);
}

/// The types are refused without a look at any value.
#[track_caller]
pub fn refused<Old: Encode, New: Decode + Debug>(phrases: &[&str]) {
    let text = Conversion::<New>::new(&description::<Old>()).unwrap_err().to_string();
    assert!(phrases.iter().all(|phrase| text.contains(phrase)), "{phrases:?} are not in: {text}");
}

types! {
    struct A { a: u8 }
    struct B { b: u8 }
    struct Ab { a: u8, b: u8 }
    struct Ba { b: u8, a: u8 }
    enum Shape { Dot, Line(u8), Box { w: u8, h: u8 } }
}

#[test]
fn a_field_is_added_removed_renamed_and_moved() {
    types! {
        struct Old { id: u64, label: String, hits: Vec<u16>, flags: BTreeMap<String, Option<u8>> }
        #[rankwire(removed = "flags")]
        struct New {
            #[rankwire(default)] charge: i8,
            hits: Vec<u16>,
            #[rankwire(was = "label")] name: String,
            #[rankwire(default = Self::weight)] weight: u32,
            #[rankwire(skip)] cache: u8,
            #[rankwire(default = u64::default)] id: u64,
        }
    }
    impl New {
        fn weight() -> u32 {
            11
        }
    }
    let flags = [("a".into(), Some(1)), ("b".into(), None)].into();
    opens(
        (Old { id: 7, label: "μ".into(), hits: vec![1, 2], flags }, 9_u8),
        (New { charge: 0, hits: vec![1, 2], name: "μ".into(), weight: 11, cache: 0, id: 7 }, 9_u8),
    );
}

#[test]
fn another_order_needs_an_attribute() {
    types! { #[rankwire(by_name)] struct New { b: u8, a: u8 } }
    opens(Ab { a: 1, b: 2 }, New { a: 1, b: 2 });
    refused::<Ab, Ba>(&["`a` was stored at position 0, and is now at 1", "#[rankwire(by_name)]"]);
    // The attribute of one type does not speak for those inside it, or around it.
    types! {
        struct Outer { x: Ab, y: u8 }
        #[rankwire(by_name)] struct Lenient { y: u8, x: Ba }
        struct Strict { y: u8, x: New }
    }
    refused::<Outer, Lenient>(&["`x.a` was stored at position 0"]);
    refused::<Outer, Strict>(&["`x` was stored at position 0"]);
}

#[test]
fn nothing_is_dropped_or_invented_unless_the_type_says_so() {
    types! {
        #[rankwire(by_name)] struct Fewer { a: u8 }
        #[rankwire(by_name)] struct More { a: u8, b: u8, c: Option<u8> }
        struct Renamed { #[rankwire(default)] b: u8 }
        #[rankwire(removed = "b" as u16)] struct OtherType { a: u8 }
    }
    let lost = ["`b` was stored as u8", "was = \"b\"", "removed = \"b\""];
    refused::<Ab, A>(&lost);
    refused::<Ab, Fewer>(&lost);
    refused::<A, Ab>(&["`b` is now u8, and the stored type lacks it", "#[rankwire(default)]"]);
    refused::<B, Ab>(&["`a` is now u8"]);
    refused::<Ab, More>(&["`c` is now <None:(),Some:(0:u8)>"]);
    refused::<A, Renamed>(&["`a` was stored as u8"]);
    refused::<Ab, OtherType>(&["`removed` lists it, but with another type"]);
    refused::<(u8,), (u8, u8)>(&["`1` is now u8", "standard type cannot change"]);
}

#[test]
fn another_type_is_refused_with_its_path_and_both_sides() {
    types! {
        struct Old { run: BTreeMap<u8, Vec<Option<A>>>, later: u8 }
        struct Wide { #[rankwire(default, was = "a")] time: u16 }
        struct New { run: BTreeMap<u8, Vec<Option<Wide>>>, later: u16 }
    }
    refused::<Old, New>(&["`run[value][]::Some.0.time` was stored as u8, and is now u16"]);
    refused::<[A; 2], [A; 3]>(&["it was stored as [{a:u8};2], and is now [{a:u8};3]"]);
    refused::<Vec<A>, BTreeSet<A>>(&["as [{a:u8}], and is now set[{a:u8}]"]);
    refused::<(A, A), (A, Option<A>)>(&["`1` was stored as {a:u8}, and is now <None"]);
}

#[test]
fn variants_are_added_renamed_and_changed() {
    types! {
        #[rankwire(by_name)]
        enum Added { Ring, Box { h: u8, w: u8 }, Line(u8), Dot }
        enum Changed {
            #[rankwire(was = "Dot")] Point { #[rankwire(default)] size: u8 },
            #[rankwire(removed = "0")] Line,
            #[rankwire(removed = "h")] Box { #[rankwire(was = "w")] side: u8 },
        }
        enum Unmarked { Dot, Line(u8), Box { w: u8, h: u8 }, Ring }
        #[rankwire(by_name)]
        enum Fewer { Dot, Box { w: u8, h: u8 } }
    }
    let old = [Shape::Dot, Shape::Line(3), Shape::Box { w: 4, h: 5 }];
    opens(old.clone(), [Added::Dot, Added::Line(3), Added::Box { w: 4, h: 5 }]);
    opens(old, [Changed::Point { size: 0 }, Changed::Line, Changed::Box { side: 4 }]);
    refused::<Shape, Unmarked>(&["now has the variant `Ring`", "#[rankwire(by_name)]"]);
    refused::<Shape, Fewer>(&["has the variant `Line`, and the type now lacks it"]);
}

#[test]
fn a_damaged_index_does_not_become_a_new_variant() {
    types! { enum Old { A } #[rankwire(by_name)] enum New { A, B } }
    let read = Conversion::<New>::new("<A:()>").unwrap().read_record(&mut &[1][..], Limits::new());
    assert!(read.unwrap_err().to_string().contains("variant 1 of an enum that has 1"));
    opens(Old::A, New::A);
}

#[test]
fn a_field_that_was_renamed_twice_opens_from_each_generation() {
    types! { struct New { #[rankwire(was = ["a", "b"])] c: u8 } }
    opens(A { a: 1 }, New { c: 1 });
    opens(B { b: 2 }, New { c: 2 });
    opens(New { c: 3 }, New { c: 3 });
    refused::<Ab, New>(&["both `a` and `b` for `c`"]);

    // A new `a` came while the first was called `b`.
    types! { struct Both { #[rankwire(default)] a: u8, #[rankwire(was = ["a", "b"])] c: u8 } }
    opens(A { a: 1 }, Both { a: 0, c: 1 });
    opens(Ab { a: 1, b: 2 }, Both { a: 1, c: 2 });
}

#[test]
fn a_name_that_passed_to_another_field_keeps_its_old_meaning_in_old_data() {
    types! {
        struct Second { #[rankwire(was = "a")] b: u8, #[rankwire(was = "b")] c: u8 }
        struct Third {
            #[rankwire(default)] a: u8,
            #[rankwire(was = "a")] b: u8,
            #[rankwire(was = "b")] c: u8,
        }
    }
    opens(Ab { a: 1, b: 2 }, Second { b: 1, c: 2 });
    opens(Ab { a: 1, b: 2 }, Third { a: 0, b: 1, c: 2 });
    opens(Second { b: 1, c: 2 }, Third { a: 0, b: 1, c: 2 });
}

#[test]
fn a_removed_name_is_used_again() {
    types! {
        struct Third { a: String }
        #[rankwire(removed = "a" as u8)]
        struct Fourth { #[rankwire(default)] a: String, #[rankwire(default)] z: u8 }
        #[rankwire(removed = "a")]
        struct SameType { #[rankwire(rename = "a2", default)] a: u8 }
        #[rankwire(removed = "a" as Box<u8>)]
        struct Ambiguous { #[rankwire(default)] a: u8, #[rankwire(default)] z: u8 }
        struct Unknown { a: u16 }
    }
    opens(A { a: 1 }, Fourth { a: String::new(), z: 0 });
    opens((), Fourth { a: String::new(), z: 0 });
    opens(Third { a: "kept".into() }, Fourth { a: "kept".into(), z: 0 });
    refused::<Unknown, Fourth>(&["`a` was stored as u16, and is now str"]);
    opens(A { a: 1 }, SameType { a: 0 });
    refused::<A, Ambiguous>(&["nothing tells them apart"]);
}

#[test]
fn fields_swap_names_and_tuples_shrink_by_keeping_their_stored_names() {
    types! {
        #[rankwire(by_name)]
        struct Swapped { #[rankwire(rename = "b")] a: u8, #[rankwire(rename = "a")] b: u8 }
        #[rankwire(removed = "1")]
        struct Ends(u8, #[rankwire(rename = "2")] u8);
    }
    opens(Ab { a: 1, b: 2 }, Swapped { a: 2, b: 1 });
    opens((1_u8, 2_u8, 3_u8), Ends(1, 3));
}

#[test]
fn attributes_change_neither_description_nor_bytes() {
    types! {
        #[rankwire(by_name, removed = ["x", "y" as u8])]
        struct Marked { #[rankwire(default)] a: u8, #[rankwire(was = "c")] b: u8 }
    }
    assert_eq!(description::<Marked>(), "{a:u8,b:u8}");
    assert_eq!(to_bytes(&Marked { a: 1, b: 2 }), to_bytes(&Ab { a: 1, b: 2 }));
    assert!(Conversion::<Marked>::unless_same("{a:u8,b:u8}").unwrap().is_none());
    assert!(rankwire_codec::from_bytes::<Marked>(&to_bytes(&B { b: 1 }).unwrap()).is_err());
}

#[test]
fn keys_that_become_equal_are_an_error() {
    types! { #[rankwire(removed = "b")] struct Key { a: u8 } }
    let old = BTreeSet::from([Ab { a: 1, b: 1 }, Ab { a: 1, b: 2 }]);
    let error = convert::<_, BTreeSet<Key>>(&old).unwrap_err();
    assert!(error.to_string().contains("equal in the new version"), "{error}");
}

#[test]
fn finish_runs_once_and_sees_the_defaults() {
    types! {
        #[rankwire(finish = Self::add)]
        struct Sum { a: u8, #[rankwire(default)] sum: u8 }
    }
    impl Sum {
        fn add(&mut self) -> Result<(), Error> {
            self.sum = self.sum.checked_add(self.a).ok_or_else(|| Error::custom("overflow"))?;
            Ok(())
        }
    }
    let (old, new) = (A { a: 3 }, Sum { a: 3, sum: 3 });
    opens(vec![old.clone()], vec![new.clone()]);
    opens(BTreeMap::from([(old.clone(), old)]), BTreeMap::from([(new.clone(), new)]));
}
