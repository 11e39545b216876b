//! The access patterns of the I/O suites.
//!
//! Each [`Form`] is described three times over, independently: as layouts for rankwire, as a plain
//! list of pieces for checking and, by the suites, as datatypes from MPI's own constructors.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use rankwire_sieve::layout::{Block, Layout, Selection};
use rankwire_sieve::{Decomposition, View};

/// Every pattern.
pub const NAMES: [&str; 9] =
    ["s8", "s64", "s512", "s4096", "s65536", "sparse", "sub3d", "map", "contig"];

/// The size of the file at 1 and 2 ranks. Each further rank adds half as much.
pub const FILE_BYTES: usize = 64 << 20;

/// All patterns move 8-byte words.
pub const WORD: usize = 8;

/// The rows of a plane of [`Form::Columns`].
pub const PLANE: usize = 256;

/// The ghost layers around its memory.
pub const GHOSTS: usize = 2;

/// The map in the file at `path`, or else a generated one.
pub fn map(path: Option<&Path>) -> Result<Decomposition> {
    let Some(path) = path else { return Ok(Decomposition::generate(1)) };
    let map = Decomposition::read(path)?;
    // A testbed fills and checks the whole array, whose size a map of a few bytes can claim.
    let (elements, owned) = (map.array_len(), map.indices(0, 1)?.iter().flatten().count());
    ensure!(
        elements <= 1 << 27 || elements / 1000 <= owned,
        "{}: the tasks own only {owned} of {elements} elements; are the dimensions {:?} right?",
        path.display(),
        map.dimensions()
    );
    Ok(map)
}

/// Words that are consecutive in both the file and memory.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    /// The first word in the file.
    pub file: usize,
    /// The first word in memory.
    pub memory: usize,
    /// The number of words.
    pub len: usize,
}

/// One rank's share of a file, in words. A single rank takes the first of two shares.
#[derive(Clone, Debug)]
pub struct Pattern {
    /// What repeats.
    pub form: Form,
    /// The blocks, planes or records.
    pub repeats: usize,
}

/// One repeat of a pattern.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "each variant explains its fields")]
pub enum Form {
    /// `len` words in every `stride`, from `start` on. Memory is contiguous.
    Strided { start: usize, len: usize, stride: usize },
    /// `width` columns from `start` on of planes of 256 rows, with ghost layers in memory.
    Columns { start: usize, width: usize, row: usize },
    /// Records of `elements`, of which `slots` names those in memory, and `pieces` lists them.
    Map { elements: usize, slots: Vec<Option<usize>>, pieces: Vec<Piece> },
}

impl Pattern {
    /// The share of `rank` among `ranks` in the pattern `name`, on a file of `1 / shrink` of the
    /// full size, as nearly as whole repeats allow.
    pub fn new(
        name: &str,
        map: &Decomposition,
        rank: usize,
        ranks: usize,
        shrink: usize,
    ) -> Result<Self> {
        let shares = ranks.max(2);
        let words = FILE_BYTES / WORD / 2 * shares / shrink;
        let blocks = |len: usize| Form::Strided { start: rank * len, len, stride: shares * len };
        let form = match name {
            "s8" | "s64" | "s512" | "s4096" | "s65536" => {
                blocks(name[1..].parse::<usize>()? / WORD)
            }
            "contig" => blocks((words / shares).max(1)),
            "sparse" => {
                let (len, stride) = (64 / WORD, (64 << 10) / WORD);
                ensure!(shares * len <= stride, "the pattern sparse has no room for {ranks} ranks");
                Form::Strided { start: rank * len, len, stride }
            }
            "sub3d" => {
                Form::Columns { start: rank * PLANE / 2, width: PLANE / 2, row: shares * PLANE / 2 }
            }
            "map" => {
                let slots = map.indices(rank, shares)?;
                Form::Map { elements: map.array_len(), pieces: merged(&slots), slots }
            }
            _ => bail!("there is no pattern {name:?}, only {}", NAMES.join(", ")),
        };
        Ok(Self { repeats: (words / form.period()).max(1), form })
    }

    /// The words in the file.
    pub fn file_len(&self) -> usize {
        self.repeats * self.form.period()
    }

    /// The words in memory, with ghost cells and unused slots.
    pub fn memory_len(&self) -> usize {
        match &self.form {
            Form::Strided { len, .. } => self.repeats * len,
            Form::Columns { width, .. } => self.framed(*width).iter().product(),
            Form::Map { slots, .. } => self.repeats * slots.len(),
        }
    }

    /// The bytes that this rank moves.
    pub fn useful_bytes(&self) -> usize {
        let per_repeat = match &self.form {
            Form::Strided { len, .. } => *len,
            Form::Columns { width, .. } => PLANE * width,
            Form::Map { pieces, .. } => pieces.iter().map(|piece| piece.len).sum(),
        };
        self.repeats * per_repeat * WORD
    }

    /// The view of the file, to be used from offset 0, and the layout of memory.
    pub fn layouts(&self) -> Result<(View, Layout)> {
        let word = Layout::of::<u64>();
        Ok(match &self.form {
            &Form::Strided { start, len, stride } => {
                let block = word.contiguous(len)?.resized(0, (stride * WORD) as i64)?;
                (View::new((start * WORD) as u64, &block)?, word.contiguous(self.memory_len())?)
            }
            &Form::Columns { start, width, row } => {
                let block = Block::new([0, 0, start], [self.repeats, PLANE, width])?;
                let part = Selection::subarray::<u64>([self.repeats, PLANE, row], block)?;
                let part = part.with_ghosts(GHOSTS)?;
                (View::new(0, part.file())?, part.memory().clone())
            }
            Form::Map { elements, slots, .. } => {
                let part = Selection::indexed::<u64>(*elements, slots.iter().copied())?;
                (View::new(0, part.file())?, part.memory().contiguous(self.repeats)?)
            }
        })
    }

    /// Calls `visit` on every piece, in the order of the file.
    #[inline]
    pub fn for_each_piece(&self, mut visit: impl FnMut(Piece)) {
        let repeats = 0..self.repeats;
        match &self.form {
            &Form::Strided { start, len, stride } => repeats.for_each(|nth| {
                visit(Piece { file: start + nth * stride, memory: nth * len, len })
            }),
            &Form::Columns { start, width, row } => {
                let [_, rows, columns] = self.framed(width);
                for (plane, line) in repeats.flat_map(|plane| (0..PLANE).map(move |y| (plane, y))) {
                    let memory = ((plane + GHOSTS) * rows + line + GHOSTS) * columns + GHOSTS;
                    visit(Piece { file: (plane * PLANE + line) * row + start, memory, len: width });
                }
            }
            Form::Map { elements, slots, pieces } => {
                for record in repeats {
                    let (file, memory) = (record * elements, record * slots.len());
                    for piece in pieces {
                        visit(Piece {
                            file: file + piece.file,
                            memory: memory + piece.memory,
                            ..*piece
                        });
                    }
                }
            }
        }
    }

    /// The shape of the memory of [`Form::Columns`], with its ghost layers.
    pub fn framed(&self, width: usize) -> [usize; 3] {
        [self.repeats, PLANE, width].map(|len| len + 2 * GHOSTS)
    }
}

impl Form {
    /// The words of the file in one repeat.
    fn period(&self) -> usize {
        match self {
            Self::Strided { stride, .. } => *stride,
            Self::Columns { row, .. } => PLANE * row,
            Self::Map { elements, .. } => *elements,
        }
    }
}

/// The pieces of one record of a map.
fn merged(slots: &[Option<usize>]) -> Vec<Piece> {
    let used = slots.iter().enumerate().filter_map(|(slot, index)| Some(((*index)?, slot)));
    let mut used: Vec<(usize, usize)> = used.collect();
    used.sort_unstable();
    let runs = used.chunk_by(|a, b| (a.0 + 1, a.1 + 1) == *b);
    runs.map(|run| Piece { file: run[0].0, memory: run[0].1, len: run.len() }).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_map_may_leave_most_of_its_array_unowned_unless_that_is_huge() -> anyhow::Result<()> {
        let file = tempfile::NamedTempFile::new()?;
        for (elements, is_taken) in [(1_000_000_u64, true), (10_000_000_000, false)] {
            std::fs::write(&file, format!("version 2001 npes 1 ndims 1 {elements} 0 1 1"))?;
            assert_eq!(super::map(Some(file.path())).is_ok(), is_taken);
        }
        Ok(())
    }
}
