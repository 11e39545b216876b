//! Particles drift through a periodic 3-D grid heat it and deposit their charge on it. A run goes
//! on from its last checkpoint, and ends with the same checksum on any number of ranks, however
//! often it was stopped.
//!
//! ```text
//! cargo build --release --example particles
//! mpiexec -n 3 target/release/examples/particles --steps 20
//! mpiexec -n 4 target/release/examples/particles --steps 40   # restarts from step 20
//! ```
//!
//! Built with `--features hdf5`, it takes `--series run.h5`.

#[cfg(feature = "hdf5")]
#[path = "particles/series.rs"]
mod series;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::num::NonZeroU64;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;
use rankwire::prelude::*;

/// Primes, so that the blocks are uneven.
const SHAPE: [usize; 3] = [23, 19, 17];

type Cell = [usize; 3];

/// Particles in a periodic grid, with checkpoints.
#[derive(Parser)]
pub(crate) struct Options {
    /// The step at which to stop.
    #[arg(long, default_value = "40")]
    steps: u64,
    /// The steps from one checkpoint to the next.
    #[arg(long, default_value = "10")]
    every: NonZeroU64,
    /// The checkpoint's folder.
    #[arg(long, default_value = "particles.checkpoint")]
    checkpoint: PathBuf,
    /// An HDF5 file that gets every step.
    #[cfg(feature = "hdf5")]
    #[arg(long)]
    series: Option<PathBuf>,
}

#[derive(Hash, Encode, Decode)]
struct Particle {
    name: String,
    cell: Cell,
    /// The axes along which it has moved lately.
    moves: Vec<u8>,
}

fn main() -> ExitCode {
    let options = Options::parse();
    rankwire::run(|world| simulate(world, &options).map(drop))
}

/// All of the plumbing. Returns the checksum of the final state.
pub(crate) fn simulate(world: &Group, options: &Options) -> Result<u64> {
    let slicer = Slicer::balanced(SHAPE, world.size())?.with_periodic([true; 3])?;
    let block = slicer.block(world.rank()?);
    let part = Selection::subarray::<f64>(SHAPE, &block)?.with_ghosts(1)?;
    let halo = Halo::new(world, &slicer, &part)?;
    let post = Dispatcher::new(world)?;
    let owner = |particle: &Particle| slicer.owner(particle.cell).expect("it is in the grid");
    let timers = Timers::new();

    let mut grid = Grid { heat: vec![0.0; part.memory_len()], block };
    let (mut particles, mut step) = (grid.cells().filter_map(Particle::born_in).collect(), 0);
    if let Some(saved) = Checkpoint::open_if_exists(world, &options.checkpoint)? {
        saved.read_array("heat", &part, &mut grid.heat)?;
        particles = saved.read_records("particles")?;
        post.redistribute(&mut particles, owner)?;
        step = saved.read_value("step")?;
        ensure!(step <= options.steps, "the checkpoint is at step {step}, which is past --steps");
    }

    let deposit = |grid: &Grid, particles: &[Particle]| -> Result<Vec<f64>> {
        let mut charge = grid.spread(particles);
        halo.accumulate(&mut charge, Op::Sum)?;
        Ok(charge)
    };
    #[cfg(feature = "hdf5")]
    let mut output =
        options.series.as_ref().map(|path| series::resume(world, path, step)).transpose()?;
    let (first, mut charge) = (step, deposit(&grid, &particles)?);
    while step < options.steps {
        step += 1;
        timers.time("halo", || halo.exchange(&mut grid.heat))?;
        timers.time("compute", || grid.advance(&mut particles));
        timers.time("migrate", || post.redistribute(&mut particles, owner))?;
        charge = timers.time("deposit", || deposit(&grid, &particles))?;
        #[cfg(feature = "hdf5")]
        if let Some(output) = &mut output {
            let (fields, cells) = ([&*grid.heat, &charge], particles.iter().map(|it| it.cell));
            timers.time("series", || series::add_step(output, step, &part, fields, cells))?;
        }
        if step % options.every == 0 || step == options.steps {
            timers.time("checkpoint", || {
                let mut save = CheckpointWriter::create(world, &options.checkpoint)?;
                save.write_array("heat", &part, &grid.heat)?;
                save.write_array("charge", &part, &charge)?;
                save.write_records("particles", &particles)?;
                save.write_value("step", &step)?;
                save.commit()
            })?;
        }
    }

    let bits = |cell: Cell| [&grid.heat, &charge].map(|field| field[grid.slot(cell)].to_bits());
    let cells = grid.cells().map(|cell| hash((cell, bits(cell))));
    let mut checksum = [cells.chain(particles.iter().map(hash)).fold(0, |all, one| all ^ one)];
    world.all_reduce(&mut checksum, Op::BitXor)?;
    let mut report = Report::new(world, 0)?;
    report.add_timers(&timers)?;
    if world.rank()? == 0 {
        println!("{report}from step {first} to {step}: checksum {:016x}", checksum[0]);
    }
    Ok(checksum[0])
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Particle {
    fn born_in(cell: Cell) -> Option<Self> {
        let is_source = cell.iter().sum::<usize>().is_multiple_of(11);
        is_source.then(|| Self { name: format!("ion of {cell:?}"), cell, moves: Vec::new() })
    }
}

/// This rank's block of the grid, within one layer of ghost cells.
struct Grid {
    heat: Vec<f64>,
    block: Block,
}

impl Grid {
    fn cells(&self) -> impl Iterator<Item = Cell> {
        let along = |axis: usize| (self.block.start()[axis]..).take(self.block.shape()[axis]);
        along(0).flat_map(move |x| along(1).flat_map(move |y| along(2).map(move |z| [x, y, z])))
    }

    fn strides(&self) -> [usize; 3] {
        let shape = self.block.shape();
        [(shape[1] + 2) * (shape[2] + 2), shape[2] + 2, 1]
    }

    fn slot(&self, cell: Cell) -> usize {
        let (start, strides) = (self.block.start(), self.strides());
        (0..3).map(|axis| (cell[axis] - start[axis] + 1) * strides[axis]).sum()
    }

    /// Each particle's unit charge, spread over the 27 cells around it, ghost cells included. The
    /// weights are powers of two, so their sums are exact in any order.
    fn spread(&self, particles: &[Particle]) -> Vec<f64> {
        const WEIGHTS: [f64; 3] = [0.25, 0.5, 0.25];
        let (mut charge, [plane, row, _]) = (vec![0.0; self.heat.len()], self.strides());
        for corner in particles.iter().map(|particle| self.slot(particle.cell) - plane - row - 1) {
            for [x, y, z] in (0..27).map(|at| [at / 9, at / 3 % 3, at % 3]) {
                charge[corner + x * plane + y * row + z] += WEIGHTS[x] * WEIGHTS[y] * WEIGHTS[z];
            }
        }
        charge
    }

    /// Heat diffuses. Each particle warms its cell, and moves on to the coldest of the three ahead.
    fn advance(&mut self, particles: &mut [Particle]) {
        let (old, strides) = (&self.heat, self.strides());
        let mut new = old.clone();
        for at in self.cells().map(|cell| self.slot(cell)) {
            let around: f64 =
                strides.iter().map(|stride| old[at - stride] + old[at + stride]).sum();
            new[at] += 0.125 * (around - 6.0 * old[at]);
        }
        for particle in particles {
            let at = self.slot(particle.cell);
            new[at] += 1.0;
            let ahead = strides.map(|stride| old[at + stride]);
            let axis =
                (0..3).fold(0, |best, axis| if ahead[axis] < ahead[best] { axis } else { best });
            particle.cell[axis] = (particle.cell[axis] + 1) % SHAPE[axis];
            particle.moves.insert(0, axis as u8);
            particle.moves.truncate(4 + axis);
        }
        self.heat = new;
    }
}
