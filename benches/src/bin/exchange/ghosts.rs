//! The cases `ghosts`: each rank has copies of a scattered few of the previous rank's values.

use std::collections::BTreeSet;
use std::hint::black_box;

use anyhow::{Result, ensure};
use rankwire_benches::{Suite, Target};
use rankwire_exchange::Ghosts;
use rankwire_group::Op;

use crate::bare::Bare;

struct Mesh {
    /// The owned values, and then the ghosts.
    values: Vec<f64>,
    step: u32,
    packed: Vec<f64>,
}

pub fn measure(suite: &Suite<'_>, bare: &Bare) -> Result<()> {
    if !suite.wants("ghosts/update") && !suite.wants("ghosts/accumulate") {
        return Ok(());
    }
    let (owned, count) = if suite.tiny() { (1000, 20) } else { (1_000_000, 20_000) };
    // They are sorted, which lets the peer receive them in place and gather them in order.
    let shared_by = |rank: usize| {
        let (mut random, mut slots) = (fastrand::Rng::with_seed(rank as u64), BTreeSet::new());
        while slots.len() < count {
            slots.insert(random.u32(..owned as u32));
        }
        Vec::from_iter(slots)
    };
    let (sent, received) = (shared_by(bare.rank), shared_by(bare.previous));
    let id = |rank: usize, slot: u32| (rank * owned) as u64 + u64::from(slot);
    let owned_ids = Vec::from_iter((0..owned as u32).map(|slot| id(bare.rank, slot)));
    let ghost_ids = Vec::from_iter(received.iter().map(|&slot| id(bare.previous, slot)));
    let ghosts = Ghosts::new(suite.world(), &owned_ids, &ghost_ids)?;

    // A value is its id plus the step, and a ghost begins with half of that.
    let value = |id: u64, step: u32| (id + u64::from(step)) as f64;
    let sweep = |Mesh { values, step, .. }: &mut Mesh| {
        *step += 1;
        black_box(values.iter().fold(0, |all, value| all ^ value.to_bits()));
        let (own, copies) = values.split_at_mut(owned);
        own.iter_mut().zip(owned_ids[0]..).for_each(|(own, id)| *own = value(id, *step));
        copies.iter_mut().zip(&ghost_ids).for_each(|(copy, &id)| *copy = value(id, *step) / 2.0);
        Ok(())
    };
    let mut mesh = Mesh { values: vec![0.0; owned + count], step: 0, packed: vec![0.0; count] };
    let bytes = (8 * count * bare.size) as u64;
    suite
        .case("ghosts/update", bytes, &mut mesh)
        .before(sweep)
        .verify(|mesh| {
            let due = owned_ids.iter().chain(&ghost_ids).map(|&id| value(id, mesh.step));
            ensure!(due.eq(mesh.values.iter().copied()), "a value is wrong");
            Ok(())
        })
        .rankwire(|mesh| Ok(ghosts.update(&mut mesh.values)?))
        .peer("hand", |Mesh { values, packed, .. }| {
            packed.iter_mut().zip(&sent).for_each(|(to, &slot)| *to = values[slot as usize]);
            bare.send_recv((bare.next, packed), (bare.previous, &mut values[owned..]))
        })
        .target(Target::speedup(1.0))
        .run()?;
    suite
        .case("ghosts/accumulate", bytes, &mut mesh)
        .before(sweep)
        .verify(|mesh| {
            let mut due = Vec::from_iter(owned_ids.iter().map(|&id| value(id, mesh.step)));
            sent.iter().for_each(|&slot| due[slot as usize] *= 1.5);
            ensure!(mesh.values[..owned] == due, "a sum is wrong");
            Ok(())
        })
        .rankwire(|mesh| Ok(ghosts.accumulate(&mut mesh.values, Op::Sum)?))
        .peer("hand", |Mesh { values, packed, .. }| {
            bare.send_recv((bare.previous, &values[owned..]), (bare.next, packed))?;
            packed.iter().zip(&sent).for_each(|(term, &slot)| values[slot as usize] += term);
            Ok(())
        })
        .target(Target::speedup(1.0))
        .run()
}
