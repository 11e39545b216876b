//! The cases `remap`: a cube `[z][y][x]` goes from a split along z to one along x. In `transposed`
//! it also becomes `[x][y][z]`.

use std::ffi::c_int;
use std::hint::black_box;

use anyhow::{Result, ensure};
use mpi::datatype::{Partition, PartitionMut, UncommittedUserDatatype, UserDatatype};
use mpi::raw::AsRaw;
use mpi::traits::{CommunicatorCollectives, Equivalence};
use rankwire_benches::subarray;
use rankwire_benches::{Suite, Target};
use rankwire_datatype::{call, ffi};
use rankwire_exchange::{Remap, RemapOptions};
use rankwire_layout::{Selection, Slicer};

use crate::bare::Bare;

/// The side of a tile of the peer's transposes.
const TILE: usize = 16;

struct Field<'a> {
    bare: &'a Bare,
    /// The cube's side, and a rank's share of it.
    side: usize,
    share: usize,
    transposes: bool,
    step: usize,
    source: Vec<f64>,
    target: Vec<f64>,
    /// The peer's buffers, and the count and the displacement of each rank's part in them.
    packed: [Vec<f64>; 2],
    counts: [Vec<c_int>; 2],
}

pub fn measure(suite: &Suite<'_>, bare: &Bare) -> Result<()> {
    for (name, transposes) in [("remap/pencils", false), ("remap/transposed", true)] {
        if !suite.wants(name) {
            continue;
        }
        let share = if suite.tiny() { 12_usize } else { 160 }.div_ceil(bare.size);
        let side = share * bare.size;
        let slab = |axis: usize| {
            let block = Slicer::along([side; 3], axis, bare.size)?.block(bare.rank);
            Selection::subarray::<f64>([side; 3], block)
        };
        let (to, axes) = if transposes { (slab(0)?, [2, 1, 0]) } else { (slab(2)?, [0, 1, 2]) };
        let options = RemapOptions::new().with_axes(axes);
        let remap = Remap::with_options(suite.world(), &slab(0)?, &to, options)?;

        let (part, ranks) = ((share * side * share) as c_int, 0..bare.size);
        let counts = [
            ranks.clone().map(|rank| if rank == bare.rank { 0 } else { part }).collect(),
            ranks.map(|rank| rank as c_int * part).collect(),
        ];
        let [source, target, sent, received] = [(); 4].map(|()| vec![0.0; to.len()]);
        let packed = [sent, received];
        let mut field =
            Field { bare, side, share, transposes, step: 0, source, target, packed, counts };
        let types = Types::new(&field)?;
        suite
            .case(name, 8 * side.pow(3) as u64, &mut field)
            .budgets(2)
            .before(Field::sweep)
            .verify(|field| field.verify())
            .rankwire(|field| Ok(remap.run(&field.source, &mut field.target)?))
            .peer("hand", Field::by_hand)
            .peer("hand-w", |field| types.all_to_all(field))
            .target(Target::speedup(1.1))
            .run()?;
    }
    Ok(())
}

impl Field<'_> {
    fn sweep(&mut self) -> Result<()> {
        black_box(self.target.iter().fold(0, |all, value| all ^ value.to_bits()));
        self.step += 1;
        let first = self.bare.rank * self.source.len() + self.step;
        self.source.iter_mut().zip(first..).for_each(|(cell, value)| *cell = value as f64);
        Ok(())
    }

    fn verify(&self) -> Result<()> {
        let Self { side, share, .. } = *self;
        let due = (0..self.target.len()).map(|at| {
            let [z, y, x] = match self.transposes {
                true => [at % side, at / side % side, at / side / side],
                false => [at / share / side, at / share % side, at % share],
            };
            ((z * side + y) * side + self.bare.rank * share + x + self.step) as f64
        });
        ensure!(due.eq(self.target.iter().copied()), "a value is wrong");
        Ok(())
    }

    /// A rank's own part is copied directly. Without a transpose, the others arrive in place.
    fn by_hand(&mut self) -> Result<()> {
        let Self { bare, side, share, transposes, .. } = *self;
        let (Self { source, target, packed: [sent, received], counts: [counts, starts], .. }, part) =
            (self, share * side * share);
        for (at, row) in source.chunks_exact(side).enumerate() {
            for (rank, piece) in row.chunks_exact(share).enumerate() {
                let to = if rank == bare.rank { &mut *target } else { &mut *sent };
                if rank != bare.rank || !transposes {
                    to[rank * part + at * share..][..share].copy_from_slice(piece);
                }
            }
        }
        let room = if transposes { &mut received[..] } else { &mut target[..] };
        bare.communicator.all_to_all_varcount_into(
            &Partition::new(&sent[..], &counts[..], &starts[..]),
            &mut PartitionMut::new(room, &counts[..], &starts[..]),
        );
        for rank in (0..bare.size).filter(|_| transposes) {
            let (from, row) = match rank == bare.rank {
                true => (&source[rank * share..], side),
                false => (&received[rank * part..], share),
            };
            for y in 0..side {
                let to = &mut target[y * side + rank * share..];
                transpose(share, (&from[y * row..], side * row), (to, side * side));
            }
        }
        Ok(())
    }
}

/// Transposes a square in tiles. Each slice comes with the distance between its rows.
fn transpose(side: usize, (from, from_row): (&[f64], usize), (to, to_row): (&mut [f64], usize)) {
    assert!(from.len() >= (side - 1) * from_row + side);
    for columns in (0..side).step_by(TILE) {
        for rows in (0..side).step_by(TILE) {
            for row in rows..side.min(rows + TILE) {
                let cells = &mut to[row * to_row..][columns..side.min(columns + TILE)];
                for (cell, column) in cells.iter_mut().zip(columns..) {
                    // SAFETY: the row and the column are below `side`.
                    *cell = unsafe { *from.get_unchecked(column * from_row + row) };
                }
            }
        }
    }
}

/// The arguments of `MPI_Alltoallw`. Each side has one datatype, at a displacement for each rank.
struct Types {
    _owned: [UserDatatype; 2],
    raw: [Vec<ffi::MPI_Datatype>; 2],
    starts: [Vec<c_int>; 2],
    ones: Vec<c_int>,
}

impl Types {
    fn new(field: &Field<'_>) -> Result<Self> {
        let Field { bare, side, share, .. } = *field;
        let part = [share, side, share];
        let (received, step) = if field.transposes {
            let (count, double) = (share as c_int, f64::equivalent_datatype());
            let x = UncommittedUserDatatype::vector(count, 1, (side * side) as c_int, &double);
            let y = UncommittedUserDatatype::heterogeneous_vector(
                side as c_int,
                1,
                8 * side as isize,
                &x,
            );
            (UserDatatype::heterogeneous_vector(count, 1, 8, &y), share)
        } else {
            (subarray([side, side, share], part, [0; 3])?, share * side * share)
        };
        let owned = [subarray([share, side, side], part, [0; 3])?, received];
        let starts = |step: usize| (0..bare.size).map(|rank| (8 * rank * step) as c_int).collect();
        Ok(Self {
            raw: owned.each_ref().map(|datatype| vec![datatype.as_raw(); bare.size]),
            _owned: owned,
            starts: [share, step].map(starts),
            ones: vec![1; bare.size],
        })
    }

    fn all_to_all(&self, field: &mut Field<'_>) -> Result<()> {
        let (source, target) = (field.source.as_ptr().cast(), field.target.as_mut_ptr().cast());
        let (ones, comm) = (self.ones.as_ptr(), field.bare.communicator.as_raw());
        let [from, to] = self.starts.each_ref().map(|starts| starts.as_ptr());
        let [sent, received] = self.raw.each_ref().map(|types| types.as_ptr());
        // SAFETY: each list has an entry for each rank, and each part lies within its array.
        Ok(unsafe {
            call!(MPI_Alltoallw(source, ones, from, sent, target, ones, to, received, comm))
        }?)
    }
}
