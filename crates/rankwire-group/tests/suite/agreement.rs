//! Members that disagree all get one error, and can go on.

use anyhow::Result;
use rankwire_group::{ErrorKind, Group, Op, Ragged};
use rankwire_test::mpi_test;

use crate::samples::{assert_all_fail, assert_fails};

#[mpi_test(ranks = 2..)]
fn a_mismatch_is_one_error_that_names_the_odd_rank(world: &Group) -> Result<()> {
    let last = world.size() - 1;
    let odd = world.rank()? == last;
    let check = |result: Result<(), rankwire_group::Error>, call: &str| {
        let error = assert_all_fail(world, result, &format!("but rank {last} calls {call}"));
        assert!(matches!(error.kind(), ErrorKind::Mismatch { ranks, .. } if *ranks == [last]));
    };
    check(if odd { world.barrier() } else { world.broadcast(0, &mut [0_u8]) }, "barrier");
    check(world.broadcast(usize::from(odd), &mut [0_u8]), "broadcast(root 1, 1 x u8)");
    check(
        world.broadcast(0, &mut vec![0_u8; usize::from(!odd) * 100_000]),
        "broadcast(root 0, 0 x u8)",
    );
    let gathered =
        if odd { world.gather(0, &[0_i32]).map(drop) } else { world.gather(0, &[0_f32]).map(drop) };
    check(gathered, "gather(root 0, 1 x i32)");
    check(
        world.all_reduce(&mut [0_u32], if odd { Op::Max } else { Op::Min }),
        "all_reduce(1 x u32, max)",
    );
    check(world.all_gather(&vec![0_u8; 1 + usize::from(odd)]).map(drop), "all_gather(2 x u8)");
    check(world.scatter(if odd { 99 } else { 0 }, &[0_u8; 0]).map(drop), "scatter(root 99, u8)");
    check(world.subgroup("a", [usize::from(odd)]).map(drop), "subgroup(\"a\", rank 1)");
    Ok(())
}

#[mpi_test(ranks = 2..)]
fn an_error_that_one_rank_sees_reaches_all(world: &Group) -> Result<()> {
    let (rank, size) = (world.rank()?, world.size());
    let uneven = world.scatter(1, &vec![0_u8; size + usize::from(rank == 1)]);
    let text =
        format!("scatter: on rank 1: {} elements do not divide among {size} ranks", size + 1);
    assert_all_fail(world, uneven, &text);

    let parts: Ragged<u8> = vec![[1]; if rank == 1 { 1 } else { size }].into_iter().collect();
    assert_all_fail(world, world.scatter_ragged(1, &parts), "on rank 1: 1 parts for");
    assert_all_fail(world, world.all_to_all_ragged(&parts), "on rank 1: 1 parts for");
    assert_all_fail(world, world.all_to_all(&[0_u8]), "1 elements do not divide");
    assert_all_fail(world, world.gather(size, &[0_u8]), &format!("there is no rank {size}"));
    assert_fails(
        world.with_label("fluxes").broadcast(size, &mut [0_u8]),
        "broadcast (fluxes): there",
    );
    Ok(())
}
