//! The byte form of a layout.
//!
//! After a magic number and a version come the bounds, the displacement of the first byte, and a
//! table of nodes that ends with the root. A node names its children by their places in the
//! table, so a shared one is written once. Numbers are LEB128, and signed ones zigzag-encoded.
//! Offsets are written as the step from the one before. Decoding goes through the constructors,
//! so nothing in the bytes is trusted.

use std::collections::HashMap;

use crate::Layout;
use crate::error::{Error, Result};
use crate::tree::{Kind, Node, Runs, Tree};

const MAGIC: &[u8] = b"RWL";
const VERSION: u8 = 1;

const RUN: u64 = 0;
const REPEAT: u64 = 1;
const LIST: u64 = 2;
const RUNS: u64 = 3;
const SEQUENCE: u64 = 4;
const END: u64 = 5;

impl Layout {
    /// A compact, portable form of this layout, for [`from_bytes`](Self::from_bytes).
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut writer = Writer { bytes: [MAGIC, &[VERSION]].concat(), written: HashMap::new() };
        writer.signed(self.lower_bound());
        writer.signed(self.extent());
        writer.signed(self.tree.origin);
        writer.node(&self.tree.node);
        writer.number(END);
        writer.bytes
    }

    /// Rebuilds a layout from [`to_bytes`](Self::to_bytes), in time and memory proportional to
    /// the number of `bytes`.
    ///
    /// # Errors
    ///
    /// If the bytes are of another version, or are not those of a valid layout.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader { bytes, offset: 0, table: Vec::new() };
        if !bytes.starts_with(MAGIC) {
            return Err(reader.fault("it does not start like a layout"));
        }
        reader.offset = MAGIC.len();
        match reader.byte()? {
            VERSION => {}
            found => return Err(Error::UnknownVersion { found }),
        }
        let (lower_bound, extent, origin) = (reader.signed()?, reader.signed()?, reader.signed()?);
        while let Some(tree) = reader.node()? {
            reader.table.push(tree);
        }
        if reader.offset < bytes.len() {
            return Err(reader.fault("bytes follow its end"));
        }
        let root = reader.table.pop().ok_or(reader.fault("it has no nodes"))?;
        Self::new(root.shifted(origin)?, 0..0)?.resized(lower_bound, extent)
    }
}

struct Writer {
    bytes: Vec<u8>,
    written: HashMap<*const Node, u64>,
}

impl Writer {
    /// Writes a node after its children, unless it is in the table, and returns its place there.
    fn node(&mut self, node: &Node) -> u64 {
        if let Some(&place) = self.written.get(&std::ptr::from_ref(node)) {
            return place;
        }
        match &node.kind {
            Kind::Run => self.numbers([RUN, node.size()]),
            Kind::Repeat { count, stride, child } => {
                let child = self.node(child);
                self.numbers([REPEAT, child, *count]);
                self.signed(*stride);
            }
            Kind::List { offsets, child } => {
                let child = self.node(child);
                self.numbers([LIST, child]);
                self.offsets(offsets);
            }
            Kind::Runs { offsets, starts } => {
                self.number(RUNS);
                self.offsets(offsets);
                self.numbers(starts.windows(2).map(|pair| pair[1] - pair[0]));
            }
            Kind::Sequence { offsets, children, .. } => {
                let children: Vec<u64> = children.iter().map(|child| self.node(child)).collect();
                self.number(SEQUENCE);
                self.offsets(offsets);
                self.numbers(children);
            }
        }
        let place = self.written.len() as u64;
        self.written.insert(node, place);
        place
    }

    fn offsets(&mut self, offsets: &[i64]) {
        self.bytes.reserve(offsets.len());
        self.number(offsets.len() as u64 - 1);
        offsets.windows(2).for_each(|pair| self.signed(pair[1] - pair[0]));
    }

    fn numbers(&mut self, numbers: impl IntoIterator<Item = u64>) {
        numbers.into_iter().for_each(|number| self.number(number));
    }

    fn signed(&mut self, number: i64) {
        self.number(((number << 1) ^ (number >> 63)) as u64);
    }

    fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.bytes.push(number as u8);
    }
}

struct Reader<'a> {
    bytes: &'a [u8],
    offset: usize,
    table: Vec<Tree>,
}

impl Reader<'_> {
    fn node(&mut self) -> Result<Option<Tree>> {
        let tree = match self.number()? {
            RUN => Tree::run(0, self.number()?),
            REPEAT => self.child()?.repeat(self.number()?, self.signed()?),
            LIST => self.child()?.list(self.offsets()?),
            RUNS => {
                let mut runs = Runs::default();
                self.offsets()?
                    .into_iter()
                    .try_for_each(|offset| runs.push(offset, self.number()?))?;
                runs.finish()
            }
            SEQUENCE => Tree::sequence(
                self.offsets()?.into_iter().map(|offset| self.child()?.shifted(offset)),
            ),
            END => return Ok(None),
            _ => Err(self.fault("a node is of an unknown kind")),
        };
        tree.map(Some)
    }

    fn child(&mut self) -> Result<Tree> {
        let place = self.number()? as usize;
        self.table
            .get(place)
            .cloned()
            .ok_or_else(|| self.fault("a node names a child that is not before it"))
    }

    fn offsets(&mut self) -> Result<Vec<i64>> {
        let steps = self.number()? as usize;
        if steps > self.bytes.len() - self.offset {
            return Err(self.fault("a list is longer than the bytes that are left"));
        }
        let mut offsets = vec![0i64; steps + 1];
        for at in 0..steps {
            let Some(next) = offsets[at].checked_add(self.signed()?) else {
                return Err(Error::Overflow);
            };
            offsets[at + 1] = next;
        }
        Ok(offsets)
    }

    #[inline]
    fn signed(&mut self) -> Result<i64> {
        self.number().map(|number| (number >> 1) as i64 ^ -((number & 1) as i64))
    }

    #[inline]
    fn number(&mut self) -> Result<u64> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.byte()?;
            if shift == 63 && byte > 1 {
                break;
            }
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(self.fault("a number has more than 64 bits"))
    }

    #[inline]
    fn byte(&mut self) -> Result<u8> {
        let byte = *self.bytes.get(self.offset).ok_or_else(|| self.fault("it ends early"))?;
        self.offset += 1;
        Ok(byte)
    }

    #[cold]
    fn fault(&self, problem: &'static str) -> Error {
        Error::Damaged { offset: self.offset, problem }
    }
}
