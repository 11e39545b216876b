//! Values that release 0.1.0 stored. Every release must read them, so never write them again.
//!
//! Together they have each row of the table of skeletons in `docs/wire-format.md`.

use std::borrow::Cow;
use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, VecDeque};
use std::fmt::Debug;
use std::marker::PhantomData;
use std::num::{NonZero, Wrapping};
use std::ops::{Range, RangeFrom, RangeInclusive, RangeTo};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rankwire_codec::layout::{Element, Plain};
use rankwire_codec::{
    Decode, Decoder, Encode, Encoder, Error, Filtered, Products, Schema, from_bytes, to_bytes,
};

fn stored(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored").join(name)).unwrap()
}

/// Checks that the file `name` reads as `value`, and that `value` is still written the same.
#[track_caller]
fn check<T: Encode + Decode + Debug>(name: &str, value: &T) {
    let bytes = stored(name);
    // A heap has no `PartialEq`.
    assert_eq!(format!("{:?}", from_bytes::<T>(&bytes).unwrap()), format!("{value:?}"));
    assert_eq!(to_bytes(value).unwrap(), bytes);
}

#[derive(Clone, Copy, Debug, Element, Plain, Encode, Decode)]
#[repr(C)]
struct Hit {
    time: f32,
    channel: u32,
}

#[derive(Debug, Encode, Decode)]
enum Shape {
    Dot,
    #[rankwire(rename = "Line")]
    Segment(u8, u8),
    Disc {
        radius: f32,
    },
}

#[derive(Debug, Encode, Decode)]
struct Chain {
    #[rankwire(rename = "id")]
    number: u16,
    #[rankwire(skip)]
    _cache: u64,
    next: Option<Box<Chain>>,
}

#[derive(Debug)]
struct Celsius(f32);

impl Encode for Celsius {
    fn describe() -> Schema {
        Schema::custom("°C", [Schema::of::<f32>()])
    }

    fn encode<'a>(&'a self, encoder: &mut Encoder<'a>) -> Result<(), Error> {
        self.0.encode(encoder)
    }
}

impl Decode for Celsius {
    fn describe() -> Schema {
        Schema::of::<Self>()
    }

    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Error> {
        decoder.whole().map(Self)
    }
}

#[derive(Debug, Encode, Decode)]
#[rankwire(trivial_copy)]
struct Columns(u8, String, Vec<Hit>, Vec<bool>);

#[derive(Debug, Products)]
struct Event {
    missing: Option<u8>,
    serialized: BTreeMap<u8, String>,
    trivial: Columns,
}

#[derive(Debug, Encode, Decode)]
struct Everything {
    unsigned: (u8, u16, u32, u64, u128, usize),
    signed: (i8, i16, i32, i64, i128, isize),
    floats: (f32, f64),
    checked: (bool, char, NonZero<u16>, Duration),
    texts: (String, PathBuf, Cow<'static, str>),
    arrays: ([i16; 3], [bool; 2]),
    /// Large enough that a message would lend it.
    plain: Vec<Hit>,
    sequences: (Vec<Vec<u8>>, Vec<()>, VecDeque<u16>, bytes::Bytes),
    collections: (BTreeMap<String, i8>, BTreeSet<u32>, BinaryHeap<u8>),
    ranges: (Range<u8>, RangeFrom<u8>, RangeTo<u8>, RangeInclusive<u8>),
    wrappers: (Wrapping<u8>, Reverse<u8>, PhantomData<u8>),
    pointers: (Box<u8>, Arc<[u16]>, RefCell<u8>),
    shapes: Vec<Shape>,
    results: [Result<u8, String>; 2],
    recursive: Chain,
    custom: Celsius,
    events: [Filtered<Event>; 2],
}

fn everything() -> Everything {
    let hit = |channel: u32| Hit { time: channel as f32 / 4.0, channel };
    let link = |number, next| Chain { number, _cache: 0, next };
    let event = Event {
        missing: None,
        serialized: [(1, "one".into())].into(),
        trivial: Columns(9, "μ".into(), vec![hit(5), hit(6)], vec![true, false]),
    };
    Everything {
        unsigned: (1, 2 << 8, 3 << 24, 4 << 56, 5 << 120, 6 << 40),
        signed: (-1, -2 << 8, -3 << 24, -4 << 56, -5 << 120, -6 << 40),
        floats: (-0.0, std::f64::consts::PI),
        checked: (true, '€', NonZero::<u16>::MAX, Duration::new(3, 4)),
        texts: ("é\r\n".into(), "/a/b".into(), "".into()),
        arrays: ([-1, 0, 1], [false, true]),
        plain: (0..520).map(hit).collect(),
        sequences: (vec![vec![1], vec![]], vec![(); 3], [7, 8].into(), vec![9, 10].into()),
        collections: ([("a".into(), -1), ("b".into(), 1)].into(), [2, 3].into(), [4, 4].into()),
        ranges: (1..2, 3.., ..4, 5..=6),
        wrappers: (Wrapping(7), Reverse(8), PhantomData),
        pointers: (Box::new(9), [10, 11].into(), RefCell::new(12)),
        shapes: vec![Shape::Dot, Shape::Segment(1, 2), Shape::Disc { radius: 0.5 }],
        results: [Ok(1), Err("no".into())],
        recursive: link(1, Some(Box::new(link(2, None)))),
        custom: Celsius(-40.0),
        events: [Filtered::Kept(event), Filtered::Out],
    }
}

#[test]
fn a_value_of_every_built_in_kind() {
    check("version-1.value", &everything());
}

#[test]
fn stored_values_are_of_version_1_and_others_are_refused() {
    let mut bytes = to_bytes(&7_u8).unwrap();
    assert_eq!(bytes[..4], *b"RWV\x01");
    bytes[3] = 2;
    let error = from_bytes::<u8>(&bytes).unwrap_err().to_string();
    assert!(error.contains("version 2 is unknown: this release reads version 1"), "{error}");
}

#[cfg(feature = "num-complex-0_4")]
#[test]
fn complex_numbers() {
    use num_complex::{Complex32, Complex64};

    check("version-1-complex.value", &(Complex32::new(1.0, -2.0), vec![Complex64::new(3.0, 0.5)]));
}

#[cfg(feature = "ndarray-0_17")]
#[test]
fn ndarrays() {
    let grid = ndarray::array![[1_i16, 2, 3], [4, 5, 6]];
    check("version-1-ndarray.value", &(grid.clone(), grid.into_dyn()));
}

#[cfg(feature = "serde")]
#[test]
fn serde_values() {
    use std::ffi::CString;

    use serde::{Deserialize, Serialize};

    #[derive(Debug, Serialize, Deserialize)]
    struct Newtype(u8);
    #[derive(Debug, Serialize, Deserialize)]
    enum Variant {
        Unit,
        Newtype(u8),
        Tuple(u8, u8),
        Struct { field: u8 },
    }
    #[derive(Debug, Serialize, Deserialize)]
    struct Foreign {
        integers: (u8, u16, u32, u64, u128, i8, i16, i32, i64, i128),
        scalars: (bool, f32, f64, char, String, CString),
        nothings: ((), Option<u8>, Option<Option<u8>>),
        wrapped: (Option<u8>, Newtype),
        variants: Vec<Variant>,
        /// Makes this a map whose length is not known beforehand.
        #[serde(flatten)]
        rest: BTreeMap<String, BTreeMap<u8, bool>>,
    }
    let value = Foreign {
        integers: (1, 300, 1 << 20, 1 << 40, 1 << 100, -1, -300, -1 << 20, -1 << 40, -1 << 100),
        scalars: (true, 0.5, 0.1, '€', "é".into(), c"bytes".into()),
        nothings: ((), None, Some(None)),
        wrapped: (Some(2), Newtype(3)),
        variants: vec![
            Variant::Unit,
            Variant::Newtype(4),
            Variant::Tuple(5, 6),
            Variant::Struct { field: 7 },
        ],
        rest: [("more".into(), [(8, false)].into())].into(),
    };
    check("version-1-serde.value", &rankwire_codec::Serde(value));
}
