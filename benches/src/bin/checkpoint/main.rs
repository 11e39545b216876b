//! The suite `checkpoint`: a save against a file for each rank, and the pause of a background save
//! against a copy in memory.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use rankwire_benches::{Suite, Target};
use rankwire_checkpoint::codec::{Decode, Encode};
use rankwire_checkpoint::group::Group;
use rankwire_checkpoint::layout::{Selection, Slicer, as_bytes};
use rankwire_checkpoint::{Checkpoint, CheckpointWriter, PendingSave};

/// It has 64 bytes, in memory and encoded.
#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
#[rankwire(crate = rankwire_checkpoint)]
struct Particle {
    id: u64,
    position: [f64; 3],
    velocity: [f64; 3],
    weight: f32,
    species: u32,
}

/// One rank's share of an entry.
trait Share {
    type Item: Clone + PartialEq;

    fn item(number: u64) -> Self::Item;
    fn write(&self, save: &mut CheckpointWriter, items: &[Self::Item]) -> Result<()>;
    fn read(&self, saved: &Checkpoint) -> Result<Vec<Self::Item>>;
}

struct Block(Selection);

impl Share for Block {
    type Item = f64;

    fn item(number: u64) -> f64 {
        number as f64
    }

    fn write(&self, save: &mut CheckpointWriter, items: &[f64]) -> Result<()> {
        Ok(save.write_array("data", &self.0, items)?)
    }

    fn read(&self, saved: &Checkpoint) -> Result<Vec<f64>> {
        let mut items = vec![0.0; self.0.len()];
        saved.read_array("data", &self.0, &mut items)?;
        Ok(items)
    }
}

struct Particles;

impl Share for Particles {
    type Item = Particle;

    fn item(id: u64) -> Particle {
        let at = id as f64;
        Particle { id, position: [at; 3], velocity: [-at; 3], weight: 0.5, species: id as u32 % 3 }
    }

    fn write(&self, save: &mut CheckpointWriter, items: &[Particle]) -> Result<()> {
        Ok(save.write_records("data", items)?)
    }

    fn read(&self, saved: &Checkpoint) -> Result<Vec<Particle>> {
        Ok(saved.read_records("data")?)
    }
}

struct State<'a, S: Share> {
    world: &'a Group,
    path: PathBuf,
    share: S,
    items: Vec<S::Item>,
    /// The number of the next item.
    next: u64,
    copy: Vec<S::Item>,
    saving: Option<PendingSave>,
}

impl<'a, S: Share> State<'a, S> {
    fn new(suite: &Suite<'a>, share: S, len: usize) -> Result<Self> {
        let (world, path) = (suite.world(), suite.folder().join("checkpoint"));
        let (items, next) = (vec![S::item(0); len], (world.rank()? as u64) << 40);
        Ok(Self { world, path, share, items, next, copy: Vec::new(), saving: None })
    }

    fn bytes(&self) -> u64 {
        (size_of_val(&*self.items) * self.world.size()) as u64
    }

    /// Ends what the last call has begun, and gives the data new values.
    fn prepare(&mut self) -> Result<()> {
        self.saving.take().map(PendingSave::wait).transpose()?;
        self.copy = Vec::new();
        self.items.iter_mut().zip(self.next..).for_each(|(item, number)| *item = S::item(number));
        self.next += 1;
        Ok(())
    }

    fn verify(&mut self) -> Result<()> {
        self.saving.take().map(PendingSave::wait).transpose()?;
        ensure!(self.share.read(&Checkpoint::open(self.world, &self.path)?)? == self.items);
        Ok(())
    }
}

fn main() -> ExitCode {
    rankwire_benches::run("checkpoint", |suite| {
        let (world, side) = (suite.world(), if suite.tiny() { 8 } else { 256 });
        let shape = [side / 2 * world.size(), side, side];
        let block = Slicer::balanced(shape, world.size())?.block(world.rank()?);
        let part = Selection::subarray::<f64>(shape, block)?;
        let mut array = State::new(suite, Block(part.clone()), part.len())?;
        save(suite, &mut array)?;
        pause(suite, "array/pause", &mut array)?;
        drop(array);
        pause(suite, "records/pause", &mut State::new(suite, Particles, side * side * side / 16)?)
    })
}

/// Each method starts without an older file, so neither deletes one.
fn save(suite: &Suite, state: &mut State<'_, Block>) -> Result<()> {
    let rank = state.world.rank()?;
    let own = suite.folder().join(format!("plain-{rank}"));
    suite
        .case("array/save", state.bytes(), state)
        .budgets(8)
        .before(|state| {
            // A save without entries deletes the last one.
            File::create(&own)?.sync_all()?;
            CheckpointWriter::create(state.world, &state.path)?.commit()?;
            if rank == 0 {
                File::open(&state.path)?.sync_all()?;
            }
            state.prepare()
        })
        .rankwire(|state| {
            let mut save = CheckpointWriter::create(state.world, &state.path)?;
            state.share.write(&mut save, &state.items)?;
            Ok(save.commit()?)
        })
        .verify(State::verify)
        .peer("plain", |state| {
            let mut file = File::create(&own)?;
            file.write_all(as_bytes(&state.items))?;
            Ok(file.sync_all()?)
        })
        .verify(|state| {
            ensure!(fs::read(&own)? == as_bytes(&state.items));
            Ok(())
        })
        .target(Target::speedup(0.8))
        .run()
}

fn pause<S: Share>(suite: &Suite, name: &str, state: &mut State<'_, S>) -> Result<()> {
    suite
        .case(name, state.bytes(), state)
        .budgets(4)
        .before(State::prepare)
        .rankwire(|state| {
            let mut save = CheckpointWriter::create(state.world, &state.path)?.in_background();
            state.share.write(&mut save, &state.items)?;
            state.saving = Some(save.commit()?);
            Ok(())
        })
        .verify(State::verify)
        .peer("copy", |state| {
            state.copy = state.items.clone();
            Ok(())
        })
        .verify(|state| {
            ensure!(state.copy == state.items);
            Ok(())
        })
        .target(Target::speedup(0.4))
        .run()
}
