//! Stepping through a skeleton without regions, by its description alone.

use std::ops::Range;
use std::time::Duration;

use rankwire_format::{Entry, Metadata};

use super::graph::{Description, Kind};
use crate::decoder::{take, take_sized, take_u64, truncated};
use crate::{Error, varint};

/// The most parts that may enclose each other. Structs, enums and variants count too.
const DEEPEST: usize = 4096;
/// Parts can take no bytes, so a short description can promise any number of them. A walk visits
/// `FREE_PARTS`, and `PARTS_PER_BYTE` more for each byte that it has read.
const FREE_PARTS: usize = 4096;
const PARTS_PER_BYTE: usize = 256;

/// A value that has no parts.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Leaf<'a> {
    Unsigned(u128),
    Signed(i128),
    F32(f32),
    F64(f64),
    Complex32([f32; 2]),
    Complex64([f64; 2]),
    Bool(bool),
    Char(char),
    Str(&'a str),
    Duration(Duration),
    /// MessagePack, which has not been checked.
    Serde(&'a [u8]),
}

/// What a [`Walk`] meets. `node` is an index into its description.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Step<'a> {
    Leaf(Leaf<'a>),
    /// Parts follow, and then `End`. An enum has one part, its variant. A map has keys and values
    /// in turn. An `ndarray` array has a `shape`, of little-endian lengths.
    Begin {
        node: usize,
        shape: &'a [[u8; 8]],
    },
    End,
    /// A custom encoding or an event, which only its Rust type can read.
    Opaque {
        node: usize,
    },
    /// A part that cannot be found, because it follows a custom encoding.
    Unreached {
        node: usize,
    },
    /// Likewise, the last `count` items or entries of a collection.
    UnreachedItems {
        count: usize,
    },
}

/// Reads one value, without recursion, in time that is linear in its bytes.
#[derive(Debug)]
pub struct Walk<'a> {
    description: &'a Description<'a>,
    input: &'a [u8],
    /// The node to begin with, until the first step.
    root: Option<usize>,
    open: Vec<Frame>,
    /// Whether parts of a known size are passed over, as if they were opaque.
    skipping: bool,
    /// Whether a custom encoding has made the position unknown.
    lost: bool,
    visited: usize,
    /// The length of the input at the start, plus the items announced so far. Those may take no
    /// bytes, but each is paid for by padding later.
    paid: usize,
}

#[derive(Debug)]
struct Frame {
    node: usize,
    /// The parts that are left. Those of a collection repeat, so these count modulo their number.
    parts: Range<usize>,
    /// Of a sequence, the most input that may be left after it. The rest is padding.
    most_left: Option<usize>,
}

/// Moves `input` past a value of the type at `node`, which has no custom encoding in it.
#[inline]
pub(crate) fn skip(
    description: &Description<'_>,
    node: usize,
    input: &mut &[u8],
) -> Result<(), Error> {
    let size = match description.node(node).size {
        Some(size) => size,
        None => {
            let mut walk =
                Walk { root: Some(node), skipping: true, ..Walk::new(description, input) };
            while walk.next_part()?.is_some() {}
            input.len() - walk.input.len()
        }
    };
    take(input, size).map(drop)
}

impl<'a> Walk<'a> {
    /// A walk through the value that takes all of `input`.
    pub fn new(description: &'a Description<'a>, input: &'a [u8]) -> Self {
        let (root, open, paid) = (Some(Description::ROOT), Vec::new(), input.len());
        Self { description, input, root, open, skipping: false, lost: false, visited: 0, paid }
    }

    /// The next step, with the name of its field or variant if it is one.
    ///
    /// # Errors
    ///
    /// If the bytes are no value of the type, or it has too many levels or too many empty parts.
    pub fn step(&mut self) -> Result<Option<(&'a str, Step<'a>)>, Error> {
        match (self.next_part()?, self.input.len()) {
            (None, left @ 1..) if !self.lost => {
                Err(Error::damaged(format_args!("{left} bytes follow the value")))
            }
            (step, _) => Ok(step),
        }
    }

    fn next_part(&mut self) -> Result<Option<(&'a str, Step<'a>)>, Error> {
        if let Some(root) = self.root.take() {
            return Ok(Some(("", self.enter(root)?)));
        }
        let Some(frame) = self.open.last_mut() else { return Ok(None) };
        if frame.parts.is_empty() {
            let most_left = frame.most_left.filter(|_| !self.lost);
            self.open.pop();
            most_left.map_or(Ok(()), |most_left| self.padding(most_left))?;
            return Ok(Some(("", Step::End)));
        }
        let node = self.description.node(frame.node);
        let position = frame.parts.start % node.parts.len();
        let is_collection = frame.most_left.is_some() || matches!(node.kind, Kind::Array(_));
        if self.lost && is_collection && position == 0 {
            let count = std::mem::take(&mut frame.parts).len() / node.parts.len();
            return Ok(Some(("", Step::UnreachedItems { count })));
        }
        frame.parts.start += 1;
        let part = &node.parts[position];
        Ok(Some((part.name, self.enter(part.node)?)))
    }

    fn enter(&mut self, index: usize) -> Result<Step<'a>, Error> {
        if self.lost {
            return Ok(Step::Unreached { node: index });
        }
        self.count_part()?;
        let (node, opaque) = (self.description.node(index), Step::Opaque { node: index });
        if let Some(size) = node.size.filter(|_| self.skipping) {
            return take(&mut self.input, size).map(|_| opaque);
        }
        let mut shape = &[][..];
        let (parts, most_left) = match node.kind {
            Kind::Struct | Kind::Variant | Kind::NonZero => (0..node.parts.len(), None),
            Kind::Array(len) => (0..len, None),
            Kind::Inclusive => (0..2, None),
            Kind::Enum => {
                let variant = varint::take_variant(&mut self.input, node.parts.len())?;
                (variant..variant + 1, None)
            }
            Kind::Sequence | Kind::Map | Kind::Set | Kind::Heap => self.items(index)?,
            Kind::Ndarray { axes } => {
                shape = self.shape(axes)?;
                self.items(index)?
            }
            Kind::Event => return self.pass_event().map(|()| opaque),
            Kind::Custom => {
                self.pass_custom();
                return Ok(opaque);
            }
            kind => return self.leaf(kind).map(Step::Leaf),
        };
        if self.open.len() == DEEPEST {
            return Err(Error::custom(format_args!("the value nests more than {DEEPEST} parts")));
        }
        self.open.push(Frame { node: index, parts, most_left });
        Ok(Step::Begin { node: index, shape })
    }

    fn count_part(&mut self) -> Result<(), Error> {
        self.visited += 1;
        let earned = (self.paid - self.input.len()).saturating_mul(PARTS_PER_BYTE);
        if self.visited <= earned.saturating_add(FREE_PARTS) {
            return Ok(());
        }
        Err(Error::custom(format_args!(
            "the value has too many parts that take no bytes: the limit is {FREE_PARTS} parts, \
             and {PARTS_PER_BYTE} more for each byte"
        )))
    }

    /// Reads the prefix of a sequence: its parts, and the most input that may be left after it.
    fn items(&mut self, index: usize) -> Result<(Range<usize>, Option<usize>), Error> {
        let len = self.length()?;
        let left = self.input.len();
        let most_left = left.checked_sub(len).ok_or_else(|| truncated(len, left))?;
        self.paid = self.paid.saturating_add(len);
        let parts = &self.description.node(index).parts;
        let count = match self.size_of(parts.iter().map(|part| part.node)) {
            Some(size) if self.skipping => {
                take(&mut self.input, size.saturating_mul(len)).map(|_| 0)?
            }
            _ => len * parts.len(),
        };
        Ok((0..count, Some(most_left)))
    }

    fn length(&mut self) -> Result<usize, Error> {
        match varint::take(&mut self.input)? {
            prefix if prefix & 1 == 0 => Ok(prefix >> 1),
            _ => Err(Error::damaged("a stored sequence is marked as a region")),
        }
    }

    fn padding(&mut self, most_left: usize) -> Result<(), Error> {
        let len = self.input.len().saturating_sub(most_left);
        match take(&mut self.input, len)?.iter().all(|&byte| byte == 0) {
            true => Ok(()),
            false => Err(Error::damaged("the padding of a sequence is not zero")),
        }
    }

    fn shape(&mut self, expected: Option<usize>) -> Result<&'a [[u8; 8]], Error> {
        let axes = varint::take(&mut self.input)?;
        if expected.is_some_and(|expected| expected != axes) {
            return Err(Error::damaged("an array has the wrong number of axes"));
        }
        Ok(take(&mut self.input, axes.saturating_mul(size_of::<u64>()))?.as_chunks().0)
    }

    fn pass_event(&mut self) -> Result<(), Error> {
        let input = &mut self.input;
        take_sized(input)?;
        let metadata = Metadata::parse(take_sized(input)?)?;
        if metadata.is_filtered() {
            return Ok(());
        }
        take_u64(input)?;
        for _ in metadata.entries().filter(|entry| !matches!(entry, Entry::Missing)) {
            take_u64(input)?;
            take_sized(input)?;
            take_u64(input)?;
        }
        Ok(())
    }

    /// Finds the end of a custom encoding from the end of the value, if all that lies between has
    /// a fixed size.
    fn pass_custom(&mut self) {
        let after = self.open.iter().try_fold(0_usize, |sum, frame| {
            let parts = &self.description.node(frame.node).parts;
            let left = if frame.parts.is_empty() { 0..0 } else { frame.parts.clone() };
            let parts = parts.get(left).filter(|_| frame.most_left.is_none())?;
            Some(sum.saturating_add(self.size_of(parts.iter().map(|part| part.node))?))
        });
        match after.and_then(|after| self.input.len().checked_sub(after)) {
            Some(len) => self.input = &self.input[len..],
            None => self.lost = true,
        }
    }

    fn size_of(&self, mut nodes: impl Iterator<Item = usize>) -> Option<usize> {
        nodes.try_fold(0_usize, |sum, node| {
            Some(sum.saturating_add(self.description.node(node).size?))
        })
    }

    fn leaf(&mut self, kind: Kind) -> Result<Leaf<'a>, Error> {
        let invalid = |what: &str| Error::damaged(format_args!("an invalid {what}"));
        Ok(match kind {
            Kind::Unsigned(size) => Leaf::Unsigned(self.unsigned(size)?),
            Kind::Signed(size) => {
                let unused = 128 - 8 * size;
                Leaf::Signed((self.unsigned(size)? << unused).cast_signed() >> unused)
            }
            Kind::F32 => Leaf::F32(self.f32()?),
            Kind::F64 => Leaf::F64(self.f64()?),
            Kind::Complex32 => Leaf::Complex32([self.f32()?, self.f32()?]),
            Kind::Complex64 => Leaf::Complex64([self.f64()?, self.f64()?]),
            Kind::Bool => match self.unsigned(1)? {
                byte @ ..2 => Leaf::Bool(byte == 1),
                _ => return Err(invalid("bool")),
            },
            Kind::Char => {
                Leaf::Char(char::from_u32(self.unsigned(4)? as u32).ok_or_else(|| invalid("char"))?)
            }
            Kind::Duration => match (self.unsigned(8)? as u64, self.unsigned(4)? as u32) {
                (seconds, nanos @ ..1_000_000_000) => Leaf::Duration(Duration::new(seconds, nanos)),
                _ => return Err(invalid("Duration")),
            },
            Kind::Str => {
                let bytes = self.length().and_then(|len| take(&mut self.input, len))?;
                Leaf::Str(str::from_utf8(bytes).map_err(|_| invalid("string"))?)
            }
            Kind::Serde => Leaf::Serde(take_sized(&mut self.input)?),
            _ => unreachable!("`enter` takes the kinds that have parts"),
        })
    }

    fn unsigned(&mut self, size: usize) -> Result<u128, Error> {
        let mut bytes = [0; size_of::<u128>()];
        bytes[..size].copy_from_slice(take(&mut self.input, size)?);
        Ok(u128::from_le_bytes(bytes))
    }

    fn f32(&mut self) -> Result<f32, Error> {
        Ok(f32::from_bits(self.unsigned(4)? as u32))
    }

    fn f64(&mut self) -> Result<f64, Error> {
        take_u64(&mut self.input).map(f64::from_bits)
    }
}
