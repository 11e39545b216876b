//! Values whose every byte can be checked, and the ways in which they can travel.

use rankwire_dispatch::codec::{self, Decode, Encode};
use rankwire_dispatch::{Error, ErrorKind, Options};

pub const MIB: usize = 1 << 20;

/// Bytes that differ from those of any other seed, and from themselves at any other offset.
pub fn bytes(seed: usize, len: usize) -> Vec<u8> {
    // A prime period, doubled by copying, keeps large samples fast in a debug build.
    const PERIOD: usize = 1009;
    let byte = |at: usize| ((at + 1) * (2 * seed + 7919) % 65_521) as u8;
    let mut bytes = Vec::with_capacity(len);
    bytes.extend((0..len.min(PERIOD)).map(byte));
    while bytes.len() < len {
        bytes.extend_from_within(..bytes.len().min(len - bytes.len()));
    }
    bytes
}

/// A value that says who sent it, with a part for the skeleton and parts for regions.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub struct Stamped {
    pub sender: usize,
    pub serial: usize,
    pub text: String,
    pub arrays: Vec<Vec<u8>>,
}

/// The sizes of a [`Stamped`]: its text, the number of its arrays, and their length.
pub type Form = (usize, usize, usize);

pub const SMALL: Form = (3, 1, 5);
pub const LARGE: Form = (3, 1, 300_000);
/// One head with no regions, one with a region, a body of skeleton, of regions, and of both.
pub const FORMS: [Form; 5] =
    [SMALL, (3, 1, 4096), (70_000, 1, 5), (3, 3, 30_000), (70_000, 2, 5000)];

impl Stamped {
    pub fn new(sender: usize, serial: usize, (text, arrays, len): Form) -> Self {
        let letter = char::from(b'a' + (serial % 26) as u8);
        let arrays = (0..arrays).map(|index| bytes(sender + 10 * serial + 1000 * index, len));
        Self { sender, serial, text: letter.to_string().repeat(text), arrays: arrays.collect() }
    }
}

/// Parts so short that modest values take many windows of them.
pub fn short_parts() -> Options {
    Options::new().with_threshold(8 << 10).with_part(700)
}

/// Why a message was refused.
pub fn refusal(error: &Error) -> &codec::ErrorKind {
    match error.kind() {
        ErrorKind::Refused { cause, .. } => cause.kind(),
        _ => panic!("not a refusal: {error}"),
    }
}
