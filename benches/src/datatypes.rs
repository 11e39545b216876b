//! An access pattern as MPI's own datatypes.

use anyhow::Result;
use rankwire_cases::patterns::{Form, GHOSTS, PLANE, Pattern, Piece, WORD};

use crate::mpi_type::MpiType;

/// A pattern as the arguments of `MPI_File_set_view` and of a read or a write.
#[derive(Debug)]
pub(crate) struct Datatypes {
    pub(crate) displacement: usize,
    pub(crate) file: MpiType,
    /// Memory is `count` of these, or else of plain words.
    pub(crate) item: Option<MpiType>,
    pub(crate) count: usize,
    /// The word at which the first item starts.
    pub(crate) first: usize,
    /// The words that an item spans.
    pub(crate) stride: usize,
    /// The words that it moves.
    pub(crate) useful: usize,
}

impl Datatypes {
    pub(crate) fn of(pattern: &Pattern) -> Result<Self> {
        let (mut displacement, mut first, mut count) = (0, 0, pattern.repeats);
        let (file, item, stride) = match &pattern.form {
            &Form::Strided { start, len, stride } => {
                (displacement, count) = (start * WORD, pattern.memory_len());
                (MpiType::words(len)?.resized(stride * WORD)?, None, 1)
            }
            &Form::Columns { start, width, row } => {
                let [_, rows, columns] = pattern.framed(width);
                first = GHOSTS * rows * columns;
                let file = MpiType::subarray([PLANE, row], [PLANE, width], [0, start])?;
                let plane = MpiType::subarray([rows, columns], [PLANE, width], [GHOSTS; 2])?;
                (file, Some(plane), rows * columns)
            }
            Form::Map { elements, slots, pieces } => {
                let side = |start: fn(&Piece) -> usize, extent: usize| {
                    MpiType::indexed(pieces.iter().map(|piece| (start(piece), piece.len)))?
                        .resized(extent * WORD)
                };
                let record = side(|piece| piece.memory, slots.len())?;
                (side(|piece| piece.file, *elements)?, Some(record), slots.len())
            }
        };
        let useful = pattern.useful_bytes() / WORD / count;
        Ok(Self { displacement, file, item, count, first, stride, useful })
    }
}
