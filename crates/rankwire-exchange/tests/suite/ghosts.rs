//! Ghosts by id.

use anyhow::Result;
use fastrand::Rng;
use rankwire_exchange::Ghosts;
use rankwire_exchange::group::{ExactSum, Group, Op};
use rankwire_test::mpi_test;

use crate::support::{Padded, assert_fails, fails_on_all};

/// The owned ids and the ghost ids of each rank. Some ranks have none, and some ghosts come twice or
/// are the rank's own.
fn mesh(seed: u64, ranks: usize) -> Vec<[Vec<u64>; 2]> {
    let mut random = Rng::with_seed(seed);
    let count = [3, 40, 3000][seed as usize % 3];
    let mut ids = Vec::from_iter(
        (1..count).map(|id| if seed.is_multiple_of(2) { id } else { random.u64(..) }),
    );
    ids.extend([0, u64::MAX]);
    random.shuffle(&mut ids);
    let mut lists = vec![[Vec::new(), Vec::new()]; ranks];
    let owners = Vec::from_iter((0..ranks).map(|_| random.usize(..ranks)));
    ids.iter().for_each(|&id| lists[owners[random.usize(..ranks)]][0].push(id));
    for [_, ghosts] in &mut lists {
        let count = if random.u8(..4) == 0 { 0 } else { random.usize(..2 * ids.len()) };
        ghosts.extend((0..count).map(|_| ids[random.usize(..ids.len())]));
    }
    lists
}

#[mpi_test(timeout = 240)]
fn random_ghosts_get_their_owners_values_of_any_type(world: &Group) -> Result<()> {
    for seed in 0..12 {
        let [owned, copies] = &mesh(seed, world.size())[world.rank()?];
        let ghosts = Ghosts::new(world, owned, copies)?;
        let ids = [&owned[..], copies].concat();
        let stale = [owned.clone(), vec![7; copies.len()]].concat();

        let structs = |ids: &[u64]| Vec::from_iter(ids.iter().copied().map(Padded::of));
        let wide = |ids: &[u64]| Vec::from_iter(ids.iter().map(|&id| [id; 21]));
        let bytes =
            |ids: &[u64], shift: u32| Vec::from_iter(ids.iter().map(|id| (id >> shift) as u8));
        let (mut padded, mut rows) = (structs(&stale), wide(&stale));
        let (mut low, mut high) = (bytes(&stale, 0), bytes(&stale, 8));
        let pending = ghosts.start_update(&rows)?;
        ghosts.update(&mut padded)?;
        ghosts.update_many(&mut [&mut low, &mut high])?;
        pending.wait(&mut rows)?;
        assert!(padded == structs(&ids) && rows == wide(&ids), "seed {seed}");
        assert!([low, high] == [0, 8].map(|shift| bytes(&ids, shift)), "seed {seed}");
    }
    Ok(())
}

#[mpi_test(timeout = 240)]
fn random_ghosts_accumulate_in_rank_order_or_exactly(world: &Group) -> Result<()> {
    for seed in 0..12 {
        let (rank, lists) = (world.rank()?, mesh(seed, world.size()));
        let [owned, copies] = &lists[rank];
        // Terms of many sizes, so that another order gives another sum.
        let terms_of = |rank: usize| {
            let (mut random, len) = (Rng::with_seed(rank as u64), lists[rank].concat().len());
            Vec::from_iter((0..len).map(|_| (random.f64() - 0.5) * f64::from(1 << random.u8(..30))))
        };
        let own = terms_of(rank);
        let (mut ordered, mut largest) = (own.clone(), own.clone());
        let mut exact = Vec::from_iter(own.iter().map(|&term| ExactSum::from_iter([term])));
        let slots: std::collections::HashMap<u64, usize> = owned.iter().copied().zip(0..).collect();
        for (rank, [owned, ghosts]) in lists.iter().enumerate() {
            for (id, &term) in ghosts.iter().zip(&terms_of(rank)[owned.len()..]) {
                let Some(&slot) = slots.get(id) else { continue };
                (ordered[slot], largest[slot]) = (ordered[slot] + term, largest[slot].max(term));
                exact[slot] += term;
            }
        }

        let ghosts = Ghosts::new(world, owned, copies)?;
        let rows = |terms: &[f64]| Vec::from_iter(terms.iter().map(|&term| [term; 13]));
        let (mut sums, mut started, mut maxima, mut rounded) =
            (rows(&own), own.clone(), own.clone(), own.clone());
        let pending = ghosts.start_accumulate(&started, Op::Sum)?;
        ghosts.accumulate(&mut sums, Op::Sum)?;
        ghosts.accumulate(&mut maxima, Op::Max)?;
        ghosts.accumulate_exact(&mut rounded)?;
        pending.wait(&mut started)?;
        assert!(sums == rows(&ordered) && started == ordered && maxima == largest, "seed {seed}");
        assert!(rounded.into_iter().eq(exact.iter().map(ExactSum::value)), "seed {seed}");
    }
    Ok(())
}

#[mpi_test]
fn an_id_without_exactly_one_owner_is_named_on_all_ranks(world: &Group) -> Result<()> {
    let (rank, last) = (world.rank()? as u64, world.size() as u64 - 1);
    let on_last = |ids: &[u64]| if rank == last { [&[rank], ids].concat() } else { vec![rank] };
    let orphan = format!("nobody owns id 12345678901234, which rank {last} needs");
    fails_on_all(world, Ghosts::new(world, &[rank], &on_last(&[12_345_678_901_234])), &orphan);
    let twice = format!("id 0 is owned twice: by rank 0 and by rank {last}");
    fails_on_all(world, Ghosts::new(world, &on_last(&[0]), &[]), &twice);

    let ghosts = Ghosts::new(world, &[rank], &[last])?;
    assert_fails(ghosts.update(&mut [0; 3]), "the array has 3 elements, but the plan is for 2");
    assert_fails(ghosts.accumulate_exact(&mut [0.0]), "the array has 1 elements");
    assert_fails(ghosts.start_update(&[9, 0])?.wait(&mut []), "the array has 0 elements");
    let mut values = [rank, 99];
    ghosts.update(&mut values)?;
    assert_eq!(values, [rank, last]);
    Ok(())
}
