//! Foreign serde types.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::net::IpAddr;

use rankwire_codec::hooks::read_record;
use rankwire_codec::{Decode, Encode, Error, Limits, Products, Serde, from_bytes, to_bytes};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::ser::SerializeSeq;
use serde::{Deserialize, Serialize, Serializer};

use crate::{golden::pin, limits::is_too_deep};

#[track_caller]
fn exact<T: Serialize + DeserializeOwned + Debug + PartialEq>(value: T) {
    assert_eq!(from_bytes(&to_bytes(&Serde(&value)).unwrap()), Ok(Serde(value)));
}

fn message_pack(value: &impl Serialize) -> Vec<u8> {
    let stored = to_bytes(&Serde(value)).unwrap();
    stored[28..stored.len() - 4].to_vec()
}

fn read<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    let record = [&bytes.len().to_le_bytes(), bytes].concat();
    read_record(&mut record.as_slice(), Limits::new()).map(|Serde(value)| value)
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Chain(Option<Box<Chain>>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Fields {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rarely_set: Option<u8>,
    always_set: Option<u8>,
    #[serde(skip)]
    cache: u8,
    #[serde(rename = "n", alias = "count")]
    number: i64,
    #[serde(default, skip_serializing)]
    derived: u8,
    #[serde(with = "as_text")]
    port: u16,
    host: Option<IpAddr>,
}

mod as_text {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(number: &u16, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(number)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(input: D) -> Result<u16, D::Error> {
        String::deserialize(input)?.parse().map_err(D::Error::custom)
    }
}

fn fields() -> Fields {
    let host = Some([10, 0, 0, 1].into());
    Fields { always_set: Some(2), number: -70_000, port: 80, host, ..Fields::default() }
}

/// Checks each kind of variant, after one that is skipped, under an attribute of the enum.
macro_rules! variants {
    ($(#[$tagging:meta])?) => {{
        #[derive(Debug, PartialEq, Serialize, Deserialize)]
        $(#[$tagging])?
        enum Kind {
            #[serde(skip)]
            #[expect(dead_code, reason = "it is there to shift the indices")]
            Skipped,
            Unit,
            #[serde(rename = "renamed")]
            Struct { depth: Option<Option<u8>>, chain: Chain, scale: f32 },
            Newtype(Fields),
        }
        let chain = Chain(Some(Box::new(Chain(None))));
        let record = Kind::Struct { depth: Some(None), chain, scale: 0.1 };
        exact([Kind::Unit, record, Kind::Newtype(fields())]);
    }};
}

#[test]
fn attributes_of_fields_work() {
    exact(fields());
    exact(Fields { rarely_set: Some(1), always_set: None, ..fields() });

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Flat {
        id: Option<()>,
        #[serde(flatten)]
        fields: Fields,
        #[serde(flatten)]
        rest: BTreeMap<String, Vec<Option<()>>>,
    }
    exact(Flat {
        id: Some(()),
        fields: fields(),
        rest: [("x".into(), vec![None, Some(())])].into(),
    });
}

#[test]
fn attributes_of_enums_and_containers_work() {
    variants!();
    variants!(#[serde(tag = "kind")]);
    variants!(#[serde(tag = "kind", content = "data")]);
    variants!(#[serde(untagged)]);

    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(transparent)]
    struct Transparent(Option<u8>);
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Unit;
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum Tuple {
        Pair(u8, Option<Unit>),
    }
    exact((Some(Transparent(None)), Tuple::Pair(1, Some(Unit))));
}

#[test]
fn options_of_nothing_and_extreme_numbers_arrive_exactly() {
    exact([None, Some(None), Some(Some(None)), Some(Some(Some(())))]);
    exact([None, Some(serde_json::Value::Null), Some(serde_json::json!({"a": [null, -1, 0.5]}))]);
    exact((i128::MIN, -1_i128, u128::MAX, 1_u128, i64::MIN, u64::MAX, f32::MIN_POSITIVE, '\0'));
    exact((String::from("\t\n\u{b}\u{c}\r \0"), std::ffi::CString::new([9, 13, 32]).unwrap()));
}

#[test]
fn a_serde_field_or_product_may_be_generic() {
    #[derive(Debug, PartialEq, Encode, Decode)]
    struct Host<T>(#[rankwire(serde)] T, Vec<u8>);
    #[derive(Debug, PartialEq, Products)]
    struct Event<T>(Option<Serde<T>>);
    let value = (Host(fields(), vec![1]), Event(Some(Serde(fields()))));
    assert_eq!(from_bytes(&to_bytes(&value).unwrap()), Ok(value));
}

#[test]
fn the_bytes_are_pinned() {
    #[derive(Serialize, Deserialize)]
    enum Kind {
        A,
        B(u8),
        C(i8, f32),
        D { x: char },
    }
    let kinds = Serde([Kind::A, Kind::B(200), Kind::C(-1, 2.0), Kind::D { x: 'y' }]);
    let hex = "1a00000000000000 94 a141 81a142ccc8 81a14392ffca40000000 81a14481a178a179";
    pin(kinds, "serde", hex);
    pin(Serde((None::<u8>, (), Some(true))), "serde", "0400000000000000 93 c0 c0 c3");
    pin(Serde(Some(Some(()))), "serde", "0600000000000000 d600 00000002");
    pin(Serde(i128::MIN), "serde", "1200000000000000 d801 8000000000000000 0000000000000000");
    pin(Serde(1_u128 << 64), "serde", "1200000000000000 d802 0000000000000001 0000000000000000");
}

#[test]
fn another_implementation_of_message_pack_agrees() {
    let lengths = [0, 15, 16, 31, 32, 255, 256, 65_536];
    let value = (
        Fields { host: None, ..fields() },
        (0..63).flat_map(|bits| [1_i64 << bits, (1 << bits) - 1, -1 << bits]).collect::<Vec<_>>(),
        lengths.map(|len| {
            ("x".repeat(len), vec![(); len], std::ffi::CString::new(vec![1; len]).unwrap())
        }),
        lengths.map(|len| (0..len).map(|key| (key, 0.5)).collect::<BTreeMap<_, _>>()),
    );
    let theirs = rmp_serde::to_vec_named(&value).unwrap();
    assert!(message_pack(&value) == theirs);
    assert!(read(&theirs) == Ok(value));
}

#[test]
fn a_sequence_may_have_an_unknown_length_but_not_a_wrong_one() {
    struct Announces(Option<usize>);
    impl Serialize for Announces {
        fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
            let mut items = out.serialize_seq(self.0)?;
            items.serialize_element(&7).and_then(|()| items.end())
        }
    }
    assert_eq!(message_pack(&Announces(None)), [0xdd, 0, 0, 0, 1, 7]);
    let error = to_bytes(&Serde(Announces(Some(2)))).unwrap_err();
    assert!(error.to_string().contains("announces 2 items and writes 1"));
}

#[test]
fn every_kind_of_recursion_meets_the_nesting_limit() {
    #[derive(Deserialize)]
    struct Endless(#[expect(dead_code, reason = "it never ends")] Box<Endless>);
    #[derive(Deserialize)]
    enum Variant {
        V(#[expect(dead_code, reason = "it never ends")] Box<Variant>),
    }
    assert!(is_too_deep(read::<Chain>(&[1])));
    assert!(is_too_deep(read::<Endless>(&[1])));
    assert!(is_too_deep(read::<Variant>(&b"\x81\xa1V".repeat(100_000))));
    for bytes in [&[0x91; 100_000][..], &[0x81; 100_000], &[0xd6, 0, 0xff, 0xff, 0xff, 0xff]] {
        assert!(is_too_deep(read::<IgnoredAny>(bytes)));
    }

    let chain = |boxes| (0..boxes).fold(Chain(None), |next, _| Chain(Some(Box::new(next))));
    exact(chain(63));
    assert!(is_too_deep(to_bytes(&Serde(chain(64)))));
}

#[test]
fn damaged_message_pack_is_refused() {
    for (bytes, cause) in [
        (&[0xdd, 0xff, 0xff, 0xff, 0xff][..], "are left"),
        (&[0xa1, 0xff], "utf-8"),
        (&[0xd4, 9, 0], "unknown extension"),
        (&[1, 1], "follow a serde value"),
    ] {
        assert!(read::<IgnoredAny>(bytes).unwrap_err().to_string().contains(cause), "{cause}");
    }
    assert!(read::<(u8,)>(&[0x92, 1, 2]).unwrap_err().to_string().contains("invalid length 2"));
}
