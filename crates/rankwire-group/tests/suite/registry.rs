//! Creating groups, and what members and others know about them.

use anyhow::Result;
use rankwire_group::{ErrorKind, Group, Share};
use rankwire_test::mpi_test;

use crate::samples::{assert_all_fail, assert_fails};

/// Compares the registry, the handle and MPI itself with the world ranks that `group` should have.
fn check(world: &Group, group: &Group, expected: &[usize]) -> Result<()> {
    let members = world.lookup(group.name())?;
    assert_eq!((members.world_ranks(), group.members()), (expected, &members));
    for world_rank in 0..=world.size() {
        let position = expected.iter().position(|&member| member == world_rank);
        assert_eq!(members.group_rank(world_rank), position);
        assert_eq!(members.contains(world_rank), position.is_some());
        assert_eq!(members.world_rank(world_rank), expected.get(world_rank).copied());
    }
    assert_eq!(group.rank().ok(), members.group_rank(world.rank()?));
    if group.is_member() {
        assert_eq!(group.all_gather(&[world.rank()?])?, expected);
    } else {
        let text = format!("group {:?}, barrier: this rank is not a member", group.name());
        assert_eq!(assert_fails(group.barrier(), &text).kind(), &ErrorKind::NotMember);
        assert_fails(group.send(0, 0, &[0_u8]), "send: this rank is not a member");
    }
    Ok(())
}

#[mpi_test]
fn groups_may_overlap_and_nest_and_all_know_their_members(world: &Group) -> Result<()> {
    let (rank, size) = (world.rank()?, world.size());
    let ranks: Vec<usize> = (0..size).collect();
    check(world, world, &ranks)?;
    check(world, &world.none_group(), &[])?;
    if rank == 0 {
        check(world, &world.self_group()?, &[0])?;
    }
    check(world, &world.subgroup("empty", [])?, &[])?;
    let backwards = world.subgroup("backwards", (0..size).rev())?;
    check(world, &backwards.subgroup("nested", [0])?, &[size - 1])?;

    let parity = world.split("parity", rank % 2, size - rank)?;
    let of_parity = |parity: usize| -> Vec<usize> { (parity..size).step_by(2).rev().collect() };
    check(world, &parity, &of_parity(rank % 2))?;
    assert_eq!(world.lookup("parity/0")?.world_ranks(), of_parity(0));
    let others = world.split("others", (rank > 0).then_some(usize::MAX), 0)?;
    check(world, &others, if rank == 0 { &[] } else { &ranks[1..] })?;

    let [source] = world.partition([("source", Share::Ranks(1))])?;
    check(world, &source, &[0])?;
    if size >= 3 {
        let [workers, sink] =
            world.partition([("workers", Share::Rest), ("sink", Share::Ranks(1))])?;
        check(world, &workers, &ranks[1..size - 1])?;
        check(world, &sink, &[size - 1])?;
    }
    drop(source);
    assert_eq!(world.lookup("source")?.world_ranks(), [0]);
    Ok(())
}

#[mpi_test(ranks = [1, 3])]
fn a_bad_request_for_a_group_is_one_error_on_all(world: &Group) -> Result<()> {
    let size = world.size();
    let too_many = world.partition([("a", Share::Ranks(size)), ("b", Share::Rest)]);
    assert_all_fail(world, too_many, &format!("need {}, with {size} unassigned", size + 1));
    let huge = world.partition([("a", Share::Ranks(usize::MAX)), ("b", Share::Ranks(2))]);
    assert_all_fail(world, huge, "too few ranks");
    let twice = world.partition([("a", Share::Ranks(0)), ("a", Share::Rest)]);
    assert_all_fail(world, twice, "\"a\" is given twice");
    assert_all_fail(world, world.partition([("a", Share::Rest), ("b", Share::Rest)]), "only one");
    assert_all_fail(world, world.subgroup("a", [0, 0]), "rank 0 is listed twice");
    assert_all_fail(world, world.subgroup("a", 0..), &format!("there is no rank {size}"));
    assert_all_fail(world, world.subgroup("self", [0]), "already a group named \"self\"");
    assert_fails(world.lookup("a"), "there is no group named \"a\"");

    world.partition([("a", Share::Rest)])?;
    assert_all_fail(world, world.partition([("b", Share::Rest)]), "after earlier partitions");
    world.subgroup("again", 0..size)?.partition([("b", Share::Rest)])?;
    world.split("row", 0, 0)?;
    for name in ["a", "row"] {
        assert_all_fail(world, world.subgroup(name, [0]), "`unregister` frees the name");
        world.unregister(name)?;
        world.subgroup(name, [0])?;
    }
    // The name is taken on one rank alone.
    if world.rank()? == 0 {
        world.self_group()?.subgroup("local", [0])?;
    }
    assert_all_fail(world, world.split("local", 0, 0), "on rank 0: there is already");
    Ok(())
}

/// MPICH runs out within the loop, and Open MPI does not.
#[cfg(feature = "mpi-0_8")]
#[mpi_test(ranks = 2)]
fn running_out_of_communicators_is_the_same_error_on_all(world: &Group) -> Result<()> {
    let mut hoard: Vec<_> = (0..2100).map_while(|_| world.to_communicator().ok()).collect();
    let has_run_out = hoard.len() < 2100;
    // A group needs two.
    hoard.pop();
    let group = world.subgroup("last", [0]);
    assert_eq!([group.is_err(), world.lookup("last").is_err()], [has_run_out; 2]);
    hoard.pop();
    world.subgroup("after", [0])?;
    Ok(())
}
