//! The layouts that are packed and unpacked.
//!
//! Each [`Form`] is described three times over, independently: as a layout for rankwire, as plain
//! loops for checking and, by the suite `pack`, as a datatype from MPI's own constructors.

use std::ops::Range;

use anyhow::{Result, bail};
use rankwire_layout::{Block, Layout, Order};

/// Every layout.
#[rustfmt::skip]
pub const NAMES: [&str; 13] = [
    "vec4", "vec8", "vec24", "vec64", "vec1024", "face_x", "face_y", "face_z",
    "fields", "particles", "varlen", "nested", "transpose",
];

/// The sizes that are measured, with their names.
pub const SIZES: [(&str, Size); 2] = [("l2", Size::L2), ("big", Size::Big)];

/// The offset and the length of each field of [`Form::Fields`].
const FIELDS: [(usize, usize); 3] = [(0, 24), (48, 4), (56, 1)];

/// How much a layout packs.
#[derive(Clone, Copy, Debug)]
pub enum Size {
    /// Enough to check the result.
    Tiny,
    /// What fits the second cache.
    L2,
    /// What fits no cache.
    Big,
}

/// Where the pieces of a layout lie.
#[derive(Debug)]
#[expect(missing_docs, reason = "each variant explains its fields")]
pub enum Form {
    /// `block` bytes in every `2 * block`, `count` times.
    Vector { block: usize, count: usize },
    /// A block of `shape` in a cube of `side` doubles, one cell in from its corner.
    Face { side: usize, shape: [usize; 3] },
    /// Three doubles at byte 0, an `i32` at 48 and a byte at 56, of `count` structs of 64 bytes.
    Fields { count: usize },
    /// The `chosen` half of an array of items of three doubles.
    Particles { chosen: Vec<usize> },
    /// Ascending `runs` of doubles, each as its start and length.
    Varlen { runs: Vec<(usize, usize)> },
    /// 4 times three doubles at a stride of 48 bytes, `count` times at a stride of 256.
    Nested { count: usize },
    /// A matrix of `side` by `side` doubles, by columns.
    Transpose { side: usize },
}

impl Form {
    /// The layout `name`, which is one of [`NAMES`].
    pub fn new(name: &str, size: Size) -> Result<Self> {
        let (packed, cube, square) = match size {
            Size::Tiny => (4 << 10, 10, 24),
            Size::L2 => (128 << 10, 66, 136),
            Size::Big => (32 << 20, 258, 2056),
        };
        Ok(match name {
            "face_x" => face(cube, 2),
            "face_y" => face(cube, 1),
            "face_z" => face(cube, 0),
            "fields" => Self::Fields { count: packed / 29 },
            "particles" => particles(packed / 24),
            "varlen" => varlen(packed / 8),
            "nested" => Self::Nested { count: packed / 96 },
            "transpose" => Self::Transpose { side: square },
            _ => {
                let Some(Ok(block)) = name.strip_prefix("vec").map(str::parse) else {
                    bail!("there is no layout {name}")
                };
                Self::Vector { block, count: packed / block }
            }
        })
    }

    /// As rankwire describes it.
    pub fn layout(&self) -> Result<Layout> {
        let double = Layout::of::<f64>();
        Ok(match *self {
            Self::Vector { block, count } => Layout::bytes(block).vector(count, 1, 2)?,
            Self::Face { side, shape } => {
                double.subarray([side; 3], &Block::new([1; 3], shape)?, Order::C)?
            }
            Self::Fields { count } => {
                let fields = FIELDS.map(|(at, len)| (at as i64, Layout::bytes(len)));
                Layout::structure(fields)?.resized(0, 64)?.contiguous(count)?
            }
            Self::Particles { ref chosen } => {
                Layout::of::<[f64; 3]>().indexed_block(1, chosen.iter().map(|&item| item as i64))?
            }
            Self::Varlen { ref runs } => {
                double.indexed(runs.iter().map(|&(start, len)| (start as i64, len)))?
            }
            Self::Nested { count } => double.vector(4, 3, 6)?.hvector(count, 1, 256)?,
            Self::Transpose { side } => double.vector(side, 1, side as i64)?.hvector(side, 1, 8)?,
        })
    }

    /// The bytes of the scattered buffer.
    pub fn memory_len(&self) -> usize {
        match *self {
            Self::Vector { block, count } => 2 * block * count,
            Self::Face { side, .. } => 8 * side.pow(3),
            Self::Fields { count } => 64 * count,
            Self::Particles { ref chosen } => 48 * chosen.len(),
            Self::Varlen { ref runs } => runs.last().map_or(0, |(start, len)| 8 * (start + len)),
            Self::Nested { count } => 256 * count,
            Self::Transpose { side } => 8 * side * side,
        }
    }

    /// Calls `visit` on the bytes of every piece, in the order of packing.
    pub fn for_each_piece(&self, mut visit: impl FnMut(Range<usize>)) {
        let mut piece = |start: usize, len: usize| visit(start..start + len);
        match *self {
            Self::Vector { block, count } => (0..count).for_each(|i| piece(2 * block * i, block)),
            Self::Face { side, shape: [planes, rows, columns] } => {
                for i in 0..planes * rows * columns {
                    let [z, y, x] = [i / columns / rows, i / columns % rows, i % columns];
                    piece(8 * (((z + 1) * side + y + 1) * side + x + 1), 8);
                }
            }
            Self::Fields { count } => (0..count)
                .for_each(|i| FIELDS.iter().for_each(|&(at, len)| piece(64 * i + at, len))),
            Self::Particles { ref chosen } => chosen.iter().for_each(|item| piece(24 * item, 24)),
            Self::Varlen { ref runs } => runs.iter().for_each(|(at, len)| piece(8 * at, 8 * len)),
            Self::Nested { count } => {
                (0..4 * count).for_each(|i| piece(i / 4 * 256 + i % 4 * 48, 24))
            }
            Self::Transpose { side } => {
                (0..side * side).for_each(|i| piece(8 * (i % side * side + i / side), 8))
            }
        }
    }
}

/// The face of a cube of `side`, one cell in from its ghost cells, across the dimension `normal`.
fn face(side: usize, normal: usize) -> Form {
    let mut shape = [side - 2; 3];
    shape[normal] = 1;
    Form::Face { side, shape }
}

/// A random half of `2 * count` items, in random order.
fn particles(count: usize) -> Form {
    let mut chosen: Vec<usize> = (0..2 * count).collect();
    fastrand::Rng::with_seed(3).shuffle(&mut chosen);
    chosen.truncate(count);
    Form::Particles { chosen }
}

/// About `doubles` values, in runs of 1 to 16 after gaps of 1 to 16.
fn varlen(doubles: usize) -> Form {
    let mut random = fastrand::Rng::with_seed(4);
    let (mut runs, mut end, mut total) = (Vec::new(), 0, 0);
    while total < doubles {
        let (start, len) = (end + random.usize(1..=16), random.usize(1..=16));
        runs.push((start, len));
        (end, total) = (start + len, total + len);
    }
    Form::Varlen { runs }
}
