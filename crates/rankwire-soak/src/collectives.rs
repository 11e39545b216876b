//! Collectives, each compared with what a single rank works out alone.

use anyhow::Result;
use fastrand::Rng;
use rankwire_group::{Halo, Op, Ragged};
use rankwire_layout::{Selection, Slicer};

use crate::data::{Key, Parcel, check};
use crate::items::{Item, Padded};
use crate::stage::Stage;

pub fn reductions(stage: &Stage, plan: &mut Rng) -> Result<()> {
    let Stage { group, rank, size, .. } = *stage;
    let key = Key::draw(plan);
    let len = key.words().len();
    let sums = |ranks: usize| -> Vec<u64> {
        let keys: Vec<Key> = (0..ranks).map(|rank| key.of(rank)).collect();
        (0..len).map(|at| keys.iter().map(|key| key.word(at)).sum()).collect()
    };
    let (mut total, mut running) = (key.of(rank).first(len), key.of(rank).first(len));
    group.all_reduce(&mut total, Op::Sum)?;
    check("all_reduce", &total, &sums(size))?;
    group.scan(&mut running, Op::Sum)?;
    check("scan", &running, &sums(rank + 1))
}

pub fn plain<T: Item>(stage: &Stage, plan: &mut Rng) -> Result<()> {
    if plan.bool() { equal_shares::<T>(stage, plan) } else { ragged_shares::<T>(stage, plan) }
}

fn equal_shares<T: Item>(stage: &Stage, plan: &mut Rng) -> Result<()> {
    let Stage { group, rank, size, .. } = *stage;
    let (key, root) = (Key::draw(plan), plan.usize(..size));
    let len = key.words().len();
    let share = |key: Key| Vec::from_iter(key.first(len).into_iter().map(T::from_word));
    let all: Vec<T> = (0..size).flat_map(|rank| share(key.of(rank))).collect();
    let own = share(key.of(rank));

    let mut items = own.clone();
    group.broadcast(root, &mut items)?;
    check("broadcast", &items, &share(key.of(root)))?;
    check("all_gather", &group.all_gather(&own)?, &all)?;
    check("gather", &group.gather(root, &own)?, if rank == root { &all } else { &[] })?;
    check("scatter", &group.scatter(root, &all)?, &own)?;

    let outgoing: Vec<T> = (0..size).flat_map(|dest| share(key.of(rank).of(dest))).collect();
    let due: Vec<T> = (0..size).flat_map(|source| share(key.of(source).of(rank))).collect();
    check("all_to_all", &group.all_to_all(&outgoing)?, &due)
}

fn ragged_shares<T: Item>(stage: &Stage, plan: &mut Rng) -> Result<()> {
    let Stage { group, rank, size, .. } = *stage;
    let (key, root) = (Key::draw(plan), plan.usize(..size));
    let shares: Ragged<T> = (0..size).map(|rank| key.of(rank).items::<T>()).collect();
    let parts = |ragged: &Ragged<T>| ragged.iter().map(<[T]>::to_vec).collect::<Vec<_>>();

    let mut items = shares[rank].to_vec();
    group.broadcast_vec(root, &mut items)?;
    check("broadcast_vec", &items, &shares[root])?;
    check("all_gather_ragged", &parts(&group.all_gather_ragged(&shares[rank])?), &parts(&shares))?;
    let due = if rank == root { parts(&shares) } else { Vec::new() };
    check("gather_ragged", &parts(&group.gather_ragged(root, &shares[rank])?), &due)?;
    check("scatter_ragged", &group.scatter_ragged(root, &shares)?, &shares[rank])?;

    let outgoing: Ragged<T> = (0..size).map(|dest| key.of(rank).of(dest).items::<T>()).collect();
    let due: Vec<Vec<T>> = (0..size).map(|source| key.of(source).of(rank).items()).collect();
    check("all_to_all_ragged", &parts(&group.all_to_all_ragged(&outgoing)?), &due)
}

pub fn values(stage: &Stage, plan: &mut Rng) -> Result<()> {
    let Stage { ref post, rank, size, .. } = *stage;
    let (key, root) = (Key::draw(plan), plan.usize(..size));
    let all: Vec<Parcel> = (0..size).map(|rank| key.of(rank).parcel()).collect();

    let mut parcel = all[rank].clone();
    post.broadcast(root, &mut parcel)?;
    check("broadcast", &[parcel], &all[root..=root])?;
    check("all_gather", &post.all_gather(&all[rank])?, &all)?;
    check("gather", &post.gather(root, &all[rank])?, if rank == root { &all } else { &[] })?;
    check("scatter", &[post.scatter(root, &all)?], &all[rank..=rank])?;
    let joined = post.all_reduce(all[rank..=rank].to_vec(), |low, high| [low, high].concat())?;
    check("all_reduce", &joined, &all)?;

    let outgoing: Vec<_> = (0..size).map(|dest| key.of(rank).of(dest).parcel()).collect();
    let due: Vec<_> = (0..size).map(|source| key.of(source).of(rank).parcel()).collect();
    check("all_to_all", &post.all_to_all(&outgoing)?, &due)
}

pub fn sparse(stage: &Stage, plan: &mut Rng) -> Result<()> {
    let Stage { ref post, rank, size, .. } = *stage;
    let mut routes: Vec<(usize, usize, Key)> = (0..plan.usize(..4 * size))
        .map(|_| (plan.usize(..size), plan.usize(..size), Key::draw(plan)))
        .collect();
    routes.sort_by_key(|&(source, ..)| source);
    let outgoing = routes.iter().filter(|route| route.0 == rank);
    let outgoing: Vec<_> = outgoing.map(|&(_, dest, key)| (dest, key.parcel())).collect();
    let due = routes.iter().filter(|route| route.1 == rank);
    let due: Vec<_> = due.map(|&(source, _, key)| (source, key.parcel())).collect();
    check("exchange", &post.exchange(outgoing.clone())?, &due)?;

    let mut items = outgoing;
    post.redistribute(&mut items, |&(dest, _)| dest)?;
    let due: Vec<_> = due.into_iter().map(|(_, parcel)| (rank, parcel)).collect();
    check("redistribute", &items, &due)?;

    // Each rank starts with its own structs, and every struct names its new home.
    let key = Key::draw(plan);
    let home = |item: &Padded| item.id as usize % size;
    let mut items: Vec<Padded> = key.of(rank).items();
    post.redistribute(&mut items, home)?;
    let all = (0..size).flat_map(|source| key.of(source).items::<Padded>());
    let due: Vec<Padded> = all.filter(|item| home(item) == rank).collect();
    check("redistribute of padded structs", &items, &due)
}

/// Fills the ghost cells of a grid on a torus.
pub fn halo<T: Item>(stage: &Stage, plan: &mut Rng) -> Result<()> {
    let (key, width) = (Key::draw(plan), plan.usize(1..3));
    let shape = [(); 2].map(|()| stage.size + width + plan.usize(..60));
    let slicer = Slicer::balanced(shape, stage.size)?.with_periodic([true; 2])?;
    let block = slicer.block(stage.rank);
    let part = Selection::subarray::<T>(shape, &block)?.with_ghosts(width)?;

    // Each cell's word, and whether it is this rank's own.
    let line = |dimension: usize| {
        let (start, len, whole) =
            (block.start()[dimension], block.shape()[dimension], shape[dimension]);
        let inner = width..width + len;
        (0..len + 2 * width)
            .map(move |at| ((whole + start + at - width) % whole, inner.contains(&at)))
    };
    let cells = line(0).flat_map(|(row, own_row)| {
        line(1).map(move |(column, own)| (key.word(row * shape[1] + column), own && own_row))
    });
    let cells = cells.map(|(word, own)| (T::from_word(word), own));
    let (due, mut grid): (Vec<T>, Vec<T>) =
        cells.map(|(item, own)| (item, if own { item } else { T::UNTOUCHED })).unzip();
    let halo = Halo::new(stage.group, &slicer, &part)?;
    if plan.bool() {
        halo.exchange(&mut grid)?;
    } else {
        halo.start(&grid)?.wait(&mut grid)?;
    }
    check("the grid", &grid, &due)
}
