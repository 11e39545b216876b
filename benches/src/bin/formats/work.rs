//! What a case moves: some arrays of one shape, and this rank's share of each.

use std::path::Path;

use anyhow::{Result, ensure};
use rankwire_cases::patterns::Piece;
use rankwire_group::Group;
use rankwire_layout::{Selection, Slicer};
use rankwire_sieve::Decomposition;

/// What memory holds outside the share.
const BACKGROUND: f64 = -1.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
}

/// A library, with its settings.
pub trait Format {
    /// Creates or opens a file, moves all of the work, and closes it. Collective.
    fn transfer(&self, path: &Path, work: &mut Work, direction: Direction) -> Result<()>;

    /// All arrays of a file, one after the other. Collective.
    fn contents(&self, path: &Path, work: &Work) -> Result<Vec<f64>>;

    /// Whether it is given the elements of a map in the order of the file.
    fn is_sorted(&self) -> bool;
}

pub struct Work {
    pub part: Selection,
    pub arrays: usize,
    /// Whether the arrays are the records of one variable, and not a variable each.
    pub is_records: bool,
    memory: Memory,
    /// That of a map, without unused slots and in the order of the file.
    sorted: Option<Memory>,
}

struct Memory {
    /// Those of one array, in the order of the file.
    pieces: Vec<Piece>,
    /// The slots for one array.
    len: usize,
    values: Vec<f64>,
}

impl Memory {
    fn new(pieces: Vec<Piece>, len: usize, arrays: usize) -> Self {
        Self { pieces, len, values: vec![BACKGROUND; len * arrays] }
    }

    /// The pieces of all arrays, which have `array_len` elements each.
    fn all_pieces(&self, arrays: usize, array_len: usize) -> impl Iterator<Item = Piece> {
        (0..arrays).flat_map(move |array| {
            self.pieces.iter().map(move |&Piece { file, memory, len }| Piece {
                file: array * array_len + file,
                memory: array * self.len + memory,
                len,
            })
        })
    }
}

impl Work {
    /// Cubes that are split along their last axis, with one layer of ghost cells.
    pub fn cubes(world: &Group, side: usize, arrays: usize) -> Result<Self> {
        let block = Slicer::along([side; 3], 2, world.size())?.block(world.rank()?);
        let (start, len) = (block.start()[2], block.shape()[2]);
        let part = Selection::subarray::<f64>([side; 3], block)?.with_ghosts(1)?;
        let row = |row: usize| {
            let memory = ((row / side + 1) * (side + 2) + row % side + 1) * (len + 2) + 1;
            Piece { file: row * side + start, memory, len }
        };
        let memory = Memory::new((0..side * side).map(row).collect(), part.memory_len(), arrays);
        Ok(Self { part, arrays, is_records: false, memory, sorted: None })
    }

    pub fn records(world: &Group, map: &Decomposition, arrays: usize) -> Result<Self> {
        let slots = map.indices(world.rank()?, world.size())?;
        let piece = |(memory, index): (usize, &Option<usize>)| {
            Some(Piece { file: (*index)?, memory, len: 1 })
        };
        let mut pieces: Vec<Piece> = slots.iter().enumerate().filter_map(piece).collect();
        pieces.sort_unstable_by_key(|piece| piece.file);
        let mut used = 0;
        let join = |run: &[Piece]| {
            used += run.len();
            Piece { file: run[0].file, memory: used - run.len(), len: run.len() }
        };
        let runs = pieces.chunk_by(|a, b| a.file + 1 == b.file).map(join).collect();
        let sorted = Some(Memory::new(runs, used, arrays));
        let memory = Memory::new(pieces, slots.len(), arrays);
        let part = Selection::indexed::<f64>(map.array_len(), slots)?;
        Ok(Self { part, arrays, is_records: true, memory, sorted })
    }

    /// The bytes that this rank moves.
    pub fn bytes(&self) -> u64 {
        (8 * self.arrays * self.part.len()) as u64
    }

    /// The names and the shape of the variables in the peers' files.
    pub fn variables(&self) -> (Vec<String>, Vec<usize>) {
        let count = if self.is_records { 1 } else { self.arrays };
        let records = self.is_records.then_some(self.arrays);
        let shape = records.into_iter().chain(self.part.shape().iter().copied());
        ((0..count).map(|number| format!("v{number}")).collect(), shape.collect())
    }

    fn memory(&self, is_sorted: bool) -> &Memory {
        self.sorted.as_ref().filter(|_| is_sorted).unwrap_or(&self.memory)
    }

    fn memory_mut(&mut self, is_sorted: bool) -> &mut Memory {
        self.sorted.as_mut().filter(|_| is_sorted).unwrap_or(&mut self.memory)
    }

    /// The runs of one record of a map, in the order of the file.
    pub fn runs(&self) -> &[Piece] {
        &self.memory(true).pieces
    }

    /// The memory of one array.
    pub fn array(&mut self, array: usize, is_sorted: bool) -> &mut [f64] {
        let Memory { len, values, .. } = self.memory_mut(is_sorted);
        &mut values[array * *len..][..*len]
    }

    /// Puts into memory what is to be written: each element's place among all arrays.
    pub fn load(&mut self, is_sorted: bool) {
        let (arrays, array_len) = (self.arrays, self.part.array_len());
        let memory = self.memory_mut(is_sorted);
        let mut values = std::mem::take(&mut memory.values);
        for Piece { file, memory, len } in memory.all_pieces(arrays, array_len) {
            values[memory..][..len].iter_mut().zip(file..).for_each(|(slot, at)| *slot = at as f64);
        }
        memory.values = values;
    }

    pub fn scrub(&mut self, is_sorted: bool) {
        self.memory_mut(is_sorted).values.fill(BACKGROUND);
    }

    pub fn verify_memory(&self, is_sorted: bool) -> Result<()> {
        let memory = self.memory(is_sorted);
        let touched = memory.values.iter().filter(|&&value| value != BACKGROUND).count();
        ensure!(8 * touched as u64 == self.bytes(), "{touched} slots of memory were written");
        self.verify(memory, &memory.values, |piece| piece.memory)
    }

    pub fn verify_file(&self, contents: &[f64]) -> Result<()> {
        self.verify(&self.memory, contents, |piece| piece.file)
    }

    fn verify(&self, memory: &Memory, values: &[f64], start: fn(Piece) -> usize) -> Result<()> {
        for piece in memory.all_pieces(self.arrays, self.part.array_len()) {
            let found = values.iter().skip(start(piece)).take(piece.len).copied();
            let due = (piece.file..piece.file + piece.len).map(|at| at as f64);
            ensure!(found.eq(due), "the piece at element {} is wrong", piece.file);
        }
        Ok(())
    }
}
