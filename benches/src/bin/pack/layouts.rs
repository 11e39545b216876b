//! The layouts of the suite, each written three times: for rankwire, for MPI, and as plain loops.

use std::ops::Range;

use anyhow::{Result, bail};
use mpi::datatype::{DatatypeRef, UncommittedDatatypeRef, UncommittedUserDatatype, UserDatatype};
use mpi::traits::Equivalence;
use rankwire_benches::subarray;
use rankwire_layout::{Block, Layout, Order};

#[rustfmt::skip]
pub const NAMES: [&str; 13] = [
    "vec4", "vec8", "vec24", "vec64", "vec1024", "face_x", "face_y", "face_z",
    "fields", "particles", "varlen", "nested", "transpose",
];

#[derive(Clone, Copy)]
pub enum Size {
    Tiny,
    L2,
    Big,
}

/// Calls its argument with each piece.
type Pieces = Box<dyn Fn(&mut dyn FnMut(Range<usize>))>;

pub struct Subject {
    pub layout: Layout,
    /// As a C programmer would write it, with the widest basic types that fit.
    pub datatype: UserDatatype,
    pub pieces: Pieces,
    /// The bytes of the scattered buffer.
    pub memory: usize,
}

impl Subject {
    pub fn new(name: &str, size: Size) -> Result<Self> {
        let (packed, cube, square) = match size {
            Size::Tiny => (4 << 10, 10, 24),
            Size::L2 => (128 << 10, 66, 136),
            Size::Big => (32 << 20, 258, 2056),
        };
        match name {
            "face_x" => face(cube, 2),
            "face_y" => face(cube, 1),
            "face_z" => face(cube, 0),
            "fields" => fields(packed / 29),
            "particles" => particles(packed / 24),
            "varlen" => varlen(packed / 8),
            "nested" => nested(packed / 96),
            "transpose" => transpose(square),
            _ => match name.strip_prefix("vec") {
                Some(block) => vector(block.parse()?, packed),
                None => bail!("there is no layout {name}"),
            },
        }
    }
}

fn double() -> DatatypeRef<'static> {
    f64::equivalent_datatype()
}

/// Pieces of `len` bytes, the i-th of `count` at `start(i)`.
fn evenly(count: usize, len: usize, start: impl Fn(usize) -> usize + 'static) -> Pieces {
    Box::new(move |visit| (0..count).map(&start).for_each(|at| visit(at..at + len)))
}

/// `block` bytes in every `2 * block`.
fn vector(block: usize, packed: usize) -> Result<Subject> {
    let count = packed / block;
    let (basic, len) =
        if block == 4 { (f32::equivalent_datatype(), 1) } else { (double(), block as i32 / 8) };
    Ok(Subject {
        layout: Layout::bytes(block).vector(count, 1, 2)?,
        datatype: UserDatatype::vector(count as i32, len, 2 * len, &basic),
        pieces: evenly(count, block, move |index| 2 * block * index),
        memory: 2 * block * count,
    })
}

/// The face of a cube of `side`, one cell in from its ghost cells, across the dimension `normal`.
fn face(side: usize, normal: usize) -> Result<Subject> {
    let mut shape = [side - 2; 3];
    shape[normal] = 1;
    let datatype = subarray([side; 3], shape, [1; 3])?;
    let cell = move |index: usize| {
        let [z, y, x] =
            [index / shape[2] / shape[1], index / shape[2] % shape[1], index % shape[2]];
        8 * (((z + 1) * side + y + 1) * side + x + 1)
    };
    Ok(Subject {
        layout: Layout::of::<f64>().subarray([side; 3], &Block::new([1; 3], shape)?, Order::C)?,
        datatype,
        pieces: evenly(shape.iter().product(), 8, cell),
        memory: 8 * side.pow(3),
    })
}

/// Three fields of each of `count` structs of 64 bytes.
fn fields(count: usize) -> Result<Subject> {
    const FIELDS: [(usize, usize); 3] = [(0, 24), (48, 4), (56, 1)];
    let item = Layout::structure(FIELDS.map(|(at, len)| (at as i64, Layout::bytes(len))))?;
    let basic = [double(), i32::equivalent_datatype(), u8::equivalent_datatype()];
    let members = UncommittedUserDatatype::structured(
        &[3, 1, 1],
        &[0, 48, 56],
        &basic.map(UncommittedDatatypeRef::from),
    );
    Ok(Subject {
        layout: item.resized(0, 64)?.contiguous(count)?,
        datatype: UserDatatype::heterogeneous_vector(count as i32, 1, 64, &members),
        pieces: Box::new(move |visit| {
            for start in (0..count).map(|index| 64 * index) {
                FIELDS.iter().for_each(|(at, len)| visit(start + at..start + at + len));
            }
        }),
        memory: 64 * count,
    })
}

/// A random half of `2 * count` items of 24 bytes, in random order.
fn particles(count: usize) -> Result<Subject> {
    let mut chosen: Vec<usize> = (0..2 * count).collect();
    fastrand::Rng::with_seed(3).shuffle(&mut chosen);
    chosen.truncate(count);
    let doubles: Vec<i32> = chosen.iter().map(|&item| 3 * item as i32).collect();
    Ok(Subject {
        layout: Layout::of::<[f64; 3]>()
            .indexed_block(1, chosen.iter().map(|&item| item as i64))?,
        datatype: UserDatatype::indexed_block(3, &doubles, &double()),
        pieces: evenly(count, 24, move |index| 24 * chosen[index]),
        memory: 48 * count,
    })
}

/// About `doubles` values, in runs of 1 to 16 after gaps of 1 to 16.
fn varlen(doubles: usize) -> Result<Subject> {
    let mut random = fastrand::Rng::with_seed(4);
    let (mut runs, mut end, mut total) = (Vec::new(), 0, 0);
    while total < doubles {
        let (start, len) = (end + random.usize(1..=16), random.usize(1..=16));
        runs.push((start, len));
        (end, total) = (start + len, total + len);
    }
    let (starts, lens): (Vec<i32>, Vec<i32>) =
        runs.iter().map(|&(start, len)| (start as i32, len as i32)).unzip();
    Ok(Subject {
        layout: Layout::of::<f64>()
            .indexed(runs.iter().map(|&(start, len)| (start as i64, len)))?,
        datatype: UserDatatype::indexed(&lens, &starts, &double()),
        pieces: Box::new(move |visit| {
            runs.iter().for_each(|(start, len)| visit(8 * start..8 * (start + len)))
        }),
        memory: 8 * end,
    })
}

/// 4 times 24 bytes at a stride of 48, `count` times at a stride of 256.
fn nested(count: usize) -> Result<Subject> {
    let inner = UncommittedUserDatatype::vector(4, 3, 6, &double());
    Ok(Subject {
        layout: Layout::of::<f64>().vector(4, 3, 6)?.hvector(count, 1, 256)?,
        datatype: UserDatatype::heterogeneous_vector(count as i32, 1, 256, &inner),
        pieces: evenly(4 * count, 24, |index| index / 4 * 256 + index % 4 * 48),
        memory: 256 * count,
    })
}

/// A square matrix by columns.
fn transpose(side: usize) -> Result<Subject> {
    let column = UncommittedUserDatatype::vector(side as i32, 1, side as i32, &double());
    Ok(Subject {
        layout: Layout::of::<f64>().vector(side, 1, side as i64)?.hvector(side, 1, 8)?,
        datatype: UserDatatype::heterogeneous_vector(side as i32, 1, 8, &column),
        pieces: evenly(side * side, 8, move |index| 8 * (index % side * side + index / side)),
        memory: 8 * side * side,
    })
}
