//! A checkpoint with an entry of each kind, whose contents follow from a step number.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use rankwire_checkpoint::codec::{Decode, Encode};
use rankwire_checkpoint::group::Group;
use rankwire_checkpoint::layout::{Selection, Slicer};
use rankwire_checkpoint::{Checkpoint, CheckpointWriter, Error};

/// The array takes a little more than one block of checksums.
pub const SHAPE: [usize; 3] = [13, 17, 38];
pub const TRACKS: usize = 23;

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct Track {
    id: u64,
    label: String,
    hits: Vec<f32>,
    parent: Option<u32>,
}

pub fn track(id: usize, step: u64) -> Track {
    Track {
        id: id as u64 + step,
        label: "μ".repeat(id % 4),
        hits: (0..id % 7).map(|hit| hit as f32 / 2.0).collect(),
        parent: (id % 3 == 1).then_some(id as u32 / 3),
    }
}

fn units() -> BTreeMap<String, f64> {
    [("length".into(), 0.5), ("time".into(), 1e-9)].into()
}

/// This rank's block with its ghost cells, which hold −1.
pub fn density(world: &Group, step: u64) -> Result<(Selection, Vec<f64>)> {
    let block = Slicer::balanced(SHAPE, world.size())?.block(world.rank()?);
    let part = Selection::subarray::<f64>(SHAPE, block)?.with_ghosts(1)?;
    let whole: Vec<f64> = (step..).take(part.array_len()).map(|value| value as f64).collect();
    let (mut packed, mut grid) = (vec![0.0_f64; part.len()], vec![-1.0; part.memory_len()]);
    part.file().pack(&whole, &mut packed)?;
    part.memory().unpack(&packed, &mut grid)?;
    Ok((part, grid))
}

/// Writes every entry. Rank 0 has no records, unless it is alone.
pub fn fill(world: &Group, save: &mut CheckpointWriter, step: u64) -> Result<(), Error> {
    let (part, grid) = density(world, step).unwrap();
    let holders = Slicer::along([TRACKS], 0, (world.size() - 1).max(1)).unwrap();
    let own = holders.block((world.rank().unwrap() + world.size() - 1) % world.size());
    let tracks: Vec<Track> = own.ranges().flatten().map(|id| track(id, step)).collect();
    save.write_value("step", &step)?;
    save.write_array("rho", &part, &grid)?;
    save.write_records("tracks", &tracks)?;
    save.write_value("units/SI", &units())
}

pub fn save(world: &Group, path: &Path, step: u64) -> Result<(), Error> {
    let mut save = CheckpointWriter::create(world, path)?;
    fill(world, &mut save, step)?;
    save.commit()
}

/// Reads every entry, checks that all are of one step, and returns that.
pub fn check(world: &Group, path: &Path) -> Result<u64> {
    let saved = Checkpoint::open(world, path)?;
    let step = saved.read_value("step")?;
    let (part, due) = density(world, step)?;
    let mut grid = vec![-1.0; due.len()];
    let outcome = saved.read_array("rho", &part, &mut grid);
    let right_or_untouched = |(&got, &due): (&f64, &f64)| got == due || got == -1.0;
    assert!(grid.iter().zip(&due).all(right_or_untouched), "wrong data after {outcome:?}");
    outcome?;
    ensure!(grid == due);
    let own = Slicer::along([TRACKS], 0, world.size())?.block(world.rank()?);
    let due: Vec<Track> = own.ranges().flatten().map(|id| track(id, step)).collect();
    assert_eq!(saved.read_records::<Track>("tracks")?, due);
    assert_eq!(saved.read_value::<BTreeMap<String, f64>>("units/SI")?, units());
    Ok(step)
}
