//! Collectives that move data, against what a serial program would compute.

use anyhow::Result;
use rankwire_group::{Group, Ragged};
use rankwire_test::mpi_test;

use crate::samples::{Padded, Sample, share};

/// Long enough for MPI to switch protocols, and short enough for a crowded machine.
fn long(group: &Group) -> usize {
    if group.size() <= 4 { 3000 } else { 40 }
}

fn equal_shares<T: Sample>(group: &Group, len: usize) -> Result<()> {
    let (rank, size) = (group.rank()?, group.size());
    let gathered: Vec<T> = (0..size).flat_map(|from| share(from, 0, len)).collect();
    let dealt: Vec<T> = (0..size).flat_map(|to| share(rank, to, len)).collect();
    let mut out: Vec<T> = share(99, 99, 5);
    for root in 0..size {
        let mut data: Vec<T> = share(rank, 0, len);
        group.broadcast(root, &mut data)?;
        assert_eq!(data, share(root, 0, len));
        group.gather_into(root, &share(rank, 0, len), &mut out)?;
        assert_eq!(out, if rank == root { &gathered[..] } else { &[] });
        assert_eq!(group.scatter(root, &dealt)?, share(root, rank, len));
    }
    assert_eq!(group.all_gather(&share::<T>(rank, 0, len))?, gathered);
    group.all_to_all_into(&dealt, &mut out)?;
    assert_eq!(out, (0..size).flat_map(|from| share(from, rank, len)).collect::<Vec<T>>());
    Ok(())
}

fn uneven_shares<T: Sample>(group: &Group, len: impl Fn(usize, usize) -> usize) -> Result<()> {
    let (rank, size) = (group.rank()?, group.size());
    let part = |from: usize, to: usize| share::<T>(from, to, len(from, to));
    let gathered: Ragged<T> = (0..size).map(|from| part(from, 0)).collect();
    let dealt: Ragged<T> = (0..size).map(|to| part(rank, to)).collect();
    let mut out: Ragged<T> = dealt.clone();
    for root in 0..size {
        let mut data = part(rank, 0);
        group.broadcast_vec(root, &mut data)?;
        assert_eq!(data, part(root, 0));
        group.gather_ragged_into(root, &part(rank, 0), &mut out)?;
        assert_eq!(out, if rank == root { gathered.clone() } else { Ragged::new() });
        assert_eq!(group.scatter_ragged(root, &dealt)?, part(root, rank));
    }
    assert_eq!(group.all_gather_ragged(&part(rank, 0))?, gathered);
    assert_eq!(group.all_to_all_ragged(&dealt)?, (0..size).map(|from| part(from, rank)).collect());
    Ok(())
}

#[mpi_test(timeout = 120)]
fn equal_shares_arrive_for_every_root_and_length(world: &Group) -> Result<()> {
    for len in [0, 3, long(world)] {
        equal_shares::<u8>(world, len)?;
        equal_shares::<Padded>(world, len)?;
    }
    equal_shares::<[f32; 3]>(world, 2)
}

#[mpi_test(timeout = 120)]
fn uneven_and_empty_shares_arrive_for_every_root(world: &Group) -> Result<()> {
    let long = long(world);
    uneven_shares::<u8>(world, |_, _| 0)?;
    uneven_shares::<u8>(world, |from, to| (from + to) % 2 * 5)?;
    uneven_shares::<Padded>(world, |from, to| (from * 2 + to + 1) % 3 * long)?;
    uneven_shares::<[f32; 3]>(world, |from, to| from + 2 * to + 1)
}

#[mpi_test(ranks = 2..=3, timeout = 120)]
fn shares_arrive_on_both_sides_of_what_an_agreement_carries(world: &Group) -> Result<()> {
    // A piece is the data of one share or of one for each, and comes from the root or from all.
    let size = world.size();
    for longest in [4088, 4088 / size, 4096 / size - 8, (4096 / size - 8) / size] {
        for len in longest - 1..longest + 2 {
            equal_shares::<u8>(world, len)?;
            uneven_shares::<u8>(world, |from, _| len - from % 2 * 9)?;
        }
    }
    Ok(())
}

#[mpi_test(ranks = [1, 3])]
fn an_unchecked_handle_gives_the_same_results(world: &Group) -> Result<()> {
    // SAFETY: every member makes the same calls.
    let unchecked = unsafe { world.unchecked() };
    equal_shares::<Padded>(&unchecked, 3)?;
    uneven_shares::<u8>(&unchecked, |from, to| (from + to) % 3)?;

    let pending = world.irecv_vec::<u8>(0, 9)?;
    let busy = "a receive from rank 0 with tag 9 on group \"all\"";
    crate::samples::assert_fails(unchecked.barrier(), busy);
    drop(pending);
    Ok(unchecked.barrier()?)
}

#[mpi_test(ranks = [3])]
fn nobody_leaves_a_barrier_before_all_have_come(world: &Group) -> Result<()> {
    let folder = rankwire_test::scratch_dir();
    for late in 0..world.size() {
        if world.rank()? == late {
            std::thread::sleep(std::time::Duration::from_millis(30));
            std::fs::write(folder.join(late.to_string()), "")?;
        }
        world.barrier()?;
        assert!(folder.join(late.to_string()).exists());
    }
    Ok(())
}
