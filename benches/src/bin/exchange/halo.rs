//! The cases `halo`: a periodic cube on each rank, with one ghost layer and its corners.

use std::hint::black_box;

use anyhow::{Result, ensure};
use rankwire_benches::{Suite, Target};
use rankwire_group::Halo;
use rankwire_layout::{Selection, Slicer};

use crate::bare::Bare;

struct Cube<'a> {
    bare: &'a Bare,
    /// The side without ghost cells, and the axis along which the cubes lie in a row.
    side: usize,
    split: usize,
    cells: Vec<f64>,
    step: f64,
    /// Two faces to send, and two received.
    faces: [Vec<f64>; 4],
}

pub fn measure(suite: &Suite<'_>, bare: &Bare) -> Result<()> {
    for side in [16, 64] {
        for (split, across) in [(0, "slowest"), (2, "fastest")] {
            let name = format!("halo/{side}/{across}");
            if !suite.wants(&name) {
                continue;
            }
            let side = if suite.tiny() { side / 8 } else { side };
            let mut shape = [side; 3];
            shape[split] *= bare.size;
            let slicer = Slicer::along(shape, split, bare.size)?.with_periodic([true; 3])?;
            let part =
                Selection::subarray::<f64>(shape, slicer.block(bare.rank))?.with_ghosts(1)?;
            let halo = Halo::new(suite.world(), &slicer, &part)?;
            let (cells, faces) =
                (vec![0.0; part.memory_len()], [(); 4].map(|()| vec![0.0; side * side]));
            let bytes = 8 * (part.memory_len() - part.len()) * bare.size;
            suite
                .case(&name, bytes as u64, &mut Cube { bare, side, split, cells, step: 0.0, faces })
                .before(Cube::sweep)
                .verify(|cube| cube.verify())
                .rankwire(|cube| Ok(halo.exchange(&mut cube.cells)?))
                .peer("hand", |cube| cube.by_hand(true))
                .peer("hand-sendrecv", |cube| cube.by_hand(false))
                .target(Target::speedup(1.0))
                .run()?;
        }
    }
    Ok(())
}

impl Cube<'_> {
    /// What the cell at a local index holds in this step.
    fn value(&self, local: [usize; 3]) -> f64 {
        let global = |axis: usize| {
            let (rank, size) =
                if axis == self.split { (self.bare.rank, self.bare.size) } else { (0, 1) };
            (local[axis] + (rank + size) * self.side - 1) % (size * self.side)
        };
        self.step + (global(0) << 40 | global(1) << 30 | global(2) << 10) as f64
    }

    fn sweep(&mut self) -> Result<()> {
        black_box(self.cells.iter().fold(0, |all, cell| all ^ cell.to_bits()));
        let (side, row) = (self.side, self.side + 2);
        self.step += 1.0;
        for (z, y) in (1..=side).flat_map(|z| (1..=side).map(move |y| (z, y))) {
            let first = self.value([z, y, 1]);
            let cells = self.cells[(z * row + y) * row + 1..][..side].iter_mut();
            cells.zip(0..).for_each(|(cell, x)| *cell = first + f64::from(x << 10));
        }
        Ok(())
    }

    fn verify(&self) -> Result<()> {
        let row = self.side + 2;
        let due =
            (0..self.cells.len()).map(|at| self.value([at / row / row, at / row % row, at % row]));
        ensure!(due.eq(self.cells.iter().copied()), "a cell is wrong");
        Ok(())
    }

    /// Axis by axis, the fastest first, so that the planes of the slowest are whole and need no packing.
    fn by_hand(&mut self, at_once: bool) -> Result<()> {
        let Self { bare, side, split, cells, faces, .. } = self;
        let (side, row) = (*side, *side + 2);
        let plane = row * row;
        let swap = |[low, high]: [&[f64]; 2], [below, above]: [&mut [f64]; 2]| {
            let sends = [(bare.previous, low), (bare.next, high)];
            let receives = [(bare.next, above), (bare.previous, below)];
            match at_once {
                true => bare.all_at_once(sends, receives),
                false => {
                    sends.into_iter().zip(receives).try_for_each(|(a, b)| bare.send_recv(a, b))
                }
            }
        };
        if *split == 2 {
            let [low, high, below, above] = faces;
            for_each_row(cells, side, |at, row| (low[at], high[at]) = (row[1], row[side]));
            swap([low, high], [below, above])?;
            for_each_row(cells, side, |at, row| (row[0], row[side + 1]) = (below[at], above[at]));
        } else {
            for_each_row(cells, side, |_, row| (row[0], row[side + 1]) = (row[side], row[1]));
        }
        for cells in cells[plane..].chunks_exact_mut(plane).take(side) {
            cells.copy_within(side * row..(side + 1) * row, 0);
            cells.copy_within(row..2 * row, (side + 1) * row);
        }
        let (below, rest) = cells.split_at_mut(plane);
        let (inner, above) = rest.split_at_mut(side * plane);
        let (low, high) = (&inner[..plane], &inner[(side - 1) * plane..]);
        if *split == 0 {
            return swap([low, high], [below, above]);
        }
        below.copy_from_slice(high);
        above.copy_from_slice(low);
        Ok(())
    }
}

/// Gives `visit` the number and the cells of each row of the block, with its two ghost cells.
#[inline(always)]
fn for_each_row(cells: &mut [f64], side: usize, mut visit: impl FnMut(usize, &mut [f64])) {
    let row = side + 2;
    for (z, plane) in cells[row * row..].chunks_exact_mut(row * row).take(side).enumerate() {
        let rows = plane[row..(side + 1) * row].chunks_exact_mut(row);
        rows.enumerate().for_each(|(y, cells)| visit(z * side + y, cells));
    }
}
