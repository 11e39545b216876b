//! Data that is written under one split and read under another.

use std::fs;

use anyhow::Result;
use fastrand::Rng;
use rankwire_checkpoint::{Checkpoint, CheckpointWriter};
use rankwire_file::{Options, SharedFile};
use rankwire_layout::{Selection, Slicer};

use crate::data::{Key, Parcel, check};
use crate::stage::Stage;

/// One rank's part of a matrix of words, with the words that belong in it.
struct Part {
    selection: Selection,
    words: Vec<u64>,
}

impl Part {
    fn draw(stage: &Stage, plan: &mut Rng, shape: [usize; 2], key: Key) -> Result<Self> {
        let draw = if plan.bool() { Self::block } else { Self::scattered };
        draw(stage, plan, shape, key)
    }

    fn block(stage: &Stage, plan: &mut Rng, shape: [usize; 2], key: Key) -> Result<Self> {
        let slicer = match plan.usize(..3) {
            2 => Slicer::balanced(shape, stage.size)?,
            dimension => Slicer::along(shape, dimension, stage.size)?,
        };
        let block = slicer.block(stage.rank);
        let ranges: Vec<_> = block.ranges().collect();
        let row =
            |row: usize| ranges[1].clone().map(move |column| key.word(row * shape[1] + column));
        let words = ranges[0].clone().flat_map(row).collect();
        Ok(Self { selection: Selection::subarray::<u64>(shape, block)?, words })
    }

    /// Runs of the flattened matrix, in a random order.
    fn scattered(stage: &Stage, plan: &mut Rng, shape: [usize; 2], key: Key) -> Result<Self> {
        let (owners, run, len) = (Key::draw(plan), 1 << plan.u32(..10), shape[0] * shape[1]);
        let is_own = |at: &usize| owners.of(at / run).below(stage.size) == stage.rank;
        let mut indices: Vec<usize> = (0..len).filter(is_own).collect();
        plan.fork().shuffle(&mut indices);
        let words = indices.iter().map(|&at| key.word(at)).collect();
        Ok(Self { selection: Selection::indexed::<u64>(len, indices)?, words })
    }
}

fn shape(plan: &mut Rng) -> [usize; 2] {
    [plan.usize(1..64), plan.usize(1..512)]
}

fn options(plan: &mut Rng, ranks: usize) -> Options {
    match plan.bool() {
        true => Options::new(),
        false => Options::new()
            .with_aggregators(plan.usize(1..=ranks))
            .with_collective_buffer(1 << plan.u32(12..18))
            .with_always_exchange(plan.bool()),
    }
}

/// Records in a raw file, moved by collective and by independent calls.
pub fn shared(stage: &Stage, plan: &mut Rng) -> Result<()> {
    let (key, shape, records) = (Key::draw(plan), shape(plan), plan.usize(1..3));
    let path = stage.folder.join(format!("{:016x}.bin", plan.u64(..)));

    let mut file = SharedFile::create(stage.group, &path)?;
    file.set_options(options(plan, stage.size))?;
    for record in 0..records {
        let Part { selection, words } = Part::draw(stage, plan, shape, key.of(record))?;
        match plan.bool() {
            true => file.write_record_all(record as u64, &selection, &words)?,
            false => file.write_record(record as u64, &selection, &words)?,
        };
    }
    file.close()?;

    let mut file = SharedFile::open(stage.group, &path)?;
    file.set_options(options(plan, stage.size))?;
    for record in 0..records {
        let Part { selection, words } = Part::draw(stage, plan, shape, key.of(record))?;
        let mut found = vec![u64::MAX; words.len()];
        match plan.bool() {
            true => file.read_record_all(record as u64, &selection, &mut found)?,
            false => file.read_record(record as u64, &selection, &mut found)?,
        };
        check("a part that was read", &found, &words)?;
    }
    // A file that is dropped must leak no more than one that is closed.
    if plan.bool() {
        file.close()?;
    } else {
        stage.group.barrier()?;
    }

    if stage.rank == 0 {
        let due = (0..records).flat_map(|record| key.of(record).first(shape[0] * shape[1]));
        let due: Vec<[u8; 8]> = due.map(u64::to_ne_bytes).collect();
        check("the file", &fs::read(&path)?, due.as_flattened())?;
        fs::remove_file(&path)?;
    }
    Ok(())
}

/// A checkpoint that is saved twice, of which the second save may be given up.
pub fn checkpoint(stage: &Stage, plan: &mut Rng) -> Result<()> {
    let (shape, mut key, mut is_flat) = (shape(plan), Key::draw(plan), false);
    let folder = stage.folder.join(format!("{:016x}", plan.u64(..)));
    let parcels = |key: Key, rank: usize| -> Vec<Parcel> {
        (0..key.of(rank).below(3)).map(|at| key.of(rank).of(at).parcel()).collect()
    };

    for (saved, is_committed) in [(key, true), (Key::draw(plan), plan.bool())] {
        let Part { selection, words } = Part::draw(stage, plan, shape, saved)?;
        let mut save = CheckpointWriter::create(stage.group, &folder)?;
        save.write_array("array", &selection, &words)?;
        save.write_records("records", &parcels(saved, stage.rank))?;
        save.write_value("value", &saved.words())?;
        if is_committed {
            save.commit()?;
            (key, is_flat) = (saved, selection.block().is_none());
        }
    }

    let saved = Checkpoint::open(stage.group, &folder)?;
    // An index list saves a flat array, which has no blocks of two dimensions.
    let draw = if is_flat { Part::scattered } else { Part::draw };
    let Part { selection, words } = draw(stage, plan, shape, key)?;
    let mut found = vec![u64::MAX; words.len()];
    saved.read_array("array", &selection, &mut found)?;
    check("a saved array", &found, &words)?;
    let due: Vec<Parcel> = (0..stage.size).flat_map(|rank| parcels(key, rank)).collect();
    let found: Vec<Parcel> =
        saved.read_record_range("records", 0..saved.record_count("records")?)?;
    check("saved records", &found, &due)?;
    check("a saved value", &saved.read_value::<Vec<u64>>("value")?, &key.words())?;

    if stage.rank == 0 {
        fs::remove_dir_all(&folder)?;
    }
    Ok(())
}
