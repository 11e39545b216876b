//! Migration of columns.

use anyhow::Result;
use fastrand::Rng;
use rankwire_exchange::Migration;
use rankwire_exchange::group::Group;
use rankwire_test::mpi_test;

use crate::support::{Padded, fails_on_all};

#[mpi_test(timeout = 240)]
fn columns_migrate_in_step_and_in_order(world: &Group) -> Result<()> {
    let (rank, size) = (world.rank()?, world.size());
    for seed in 0..16 {
        let random = &mut Rng::with_seed(seed);
        // Each item of each rank: its id and its new owner. Some ranks begin or end with none.
        let (mut items, takers) = (Vec::new(), random.usize(1..=size));
        for from in 0..size {
            let (len, leaving) = ([0, 1, 130, 9000][random.usize(..4)], random.u8(..=4));
            for _ in 0..len {
                let to = if random.u8(..4) < leaving { random.usize(..takers) } else { from };
                items.push((items.len() as u64, from, to));
            }
        }
        let own = || items.iter().filter(|item| item.1 == rank);
        let due = || items.iter().filter(|item| item.2 == rank).map(|item| item.0);
        let moves = Migration::new(world, own().map(|item| item.2))?;
        let mut ids = Vec::from_iter(own().map(|item| item.0));
        let mut bytes = Vec::from_iter(ids.iter().map(|&id| id as u8));
        let mut structs = Vec::from_iter(ids.iter().copied().map(Padded::of));
        moves.apply(&mut ids)?;
        moves.apply(&mut bytes)?;
        moves.apply(&mut structs)?;
        assert!(ids.into_iter().eq(due()), "seed {seed}");
        assert!(bytes.into_iter().eq(due().map(|id| id as u8)), "seed {seed}");
        assert!(structs.into_iter().eq(due().map(Padded::of)), "seed {seed}");
    }
    Ok(())
}

#[mpi_test(ranks = [2, 3])]
fn a_bad_migration_fails_on_all_ranks_and_changes_no_column(world: &Group) -> Result<()> {
    let (rank, size) = (world.rank()?, world.size());
    let beyond = format!("item 1 goes to rank {size}, but the group has {size}");
    fails_on_all(world, Migration::new(world, [0, rank + 1]), &beyond);

    let (moves, mut column) = (Migration::new(world, [0])?, vec![rank; 1 + rank % 2]);
    fails_on_all(world, moves.apply(&mut column), "the column has 2 items, but the migration 1");
    let differing = if rank == 0 { moves.apply(&mut column) } else { moves.apply(&mut vec![0.5]) };
    fails_on_all(world, differing, "f64");
    assert_eq!(column, vec![rank; 1 + rank % 2]);
    column.truncate(1);
    moves.apply(&mut column)?;
    assert_eq!(column, Vec::from_iter((0..size).filter(|_| rank == 0)));
    Ok(())
}
