//! Groups that are dropped.

use anyhow::Result;
use rankwire_group::{ErrorKind, Group, Source, Tag};
use rankwire_test::mpi_test;

use crate::samples::{BEYOND_EAGER, assert_fails, ring};

#[mpi_test(ranks = [1, 2], timeout = 120)]
fn five_thousand_groups_exhaust_nothing(world: &Group) -> Result<()> {
    for _ in 0..5000 {
        assert_eq!(world.subgroup("passing", 0..world.size())?.size(), world.size());
        world.unregister("passing")?;
    }
    Ok(())
}

#[mpi_test(
    ranks = 2,
    check_output = |output| {
        assert_eq!(output.count("rank 1: warning: group \"old\" closes and discards a message from rank 0 with tag 7"), 3);
        assert_eq!(output.count("rank 1: warning: group \"old\" closes and discards 18 more"), 1);
    },
)]
fn an_unreceived_message_is_a_warning_and_reaches_no_later_group(world: &Group) -> Result<()> {
    let old = world.subgroup("old", [0, 1])?;
    if world.rank()? == 0 {
        (0..20).try_for_each(|_| old.send(1, 7, &[1_u8]))?;
        // This finishes only because the other rank discards it.
        old.send(1, 7, &vec![1_u8; BEYOND_EAGER])?;
    }
    drop(old);
    let (next, previous) = ring(world)?;
    for round in 0..50 {
        let new = world.subgroup(&format!("new {round}"), [0, 1])?;
        new.send(next, 8, &[2_u8])?;
        let (data, envelope) = new.recv_vec::<u8>(Source::Any, Tag::Any)?;
        assert_eq!((data, envelope.source(), envelope.tag()), (vec![2], previous, 8));
    }
    Ok(())
}

#[mpi_test(ranks = 3)]
fn waiting_for_a_rank_that_has_left_is_an_error(world: &Group) -> Result<()> {
    let team = world.subgroup("team", 0..3)?;
    if world.rank()? > 0 {
        team.send(0, 0, &[5_u8])?;
        drop(team);
        return Ok(world.barrier()?);
    }
    assert_fails(team.barrier(), "ranks 1-2 call drop but rank 0 calls barrier");
    let error = assert_fails(team.recv_vec::<u8>(1, 9), "no message can come from rank 1");
    assert_eq!(error.kind(), &ErrorKind::Deserted(Source::Rank(1)));
    assert_fails(team.irecv_vec::<u8>(Source::Any, 9)?.wait(), "from any rank");
    assert_fails(team.probe(0, 9), "from rank 0");
    for sender in [1, 2] {
        assert_eq!(team.recv_vec::<u8>(sender, 0)?.0, [5]);
    }
    Ok(world.barrier()?)
}
