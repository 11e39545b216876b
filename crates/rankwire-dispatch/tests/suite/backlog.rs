//! Holding a sender back. `tests/memory.rs` measures what that saves.

use std::time::Duration;

use anyhow::Result;
use rankwire_dispatch::group::{self, Group};
use rankwire_dispatch::{Dispatcher, ErrorKind, Options};
use rankwire_test::mpi_test;

use crate::flags::{is_raised, raise};
use crate::samples::{FORMS, Stamped};

const BRIEF: Duration = Duration::from_millis(100);

#[mpi_test(ranks = 2)]
fn a_synchronous_send_returns_only_after_its_receive_has_begun(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    for (serial, form) in FORMS.repeat(2).into_iter().enumerate() {
        let (flag, value) = (serial.to_string(), Stamped::new(0, serial, form));
        if post.rank() == 0 {
            match serial < FORMS.len() {
                true => post.ssend(1, 0, &value)?,
                false => post.serve(|shared| shared.ssend(1, 0, &value))??,
            }
            assert!(is_raised(&flag), "{serial}");
            continue;
        }
        post.probe(0, 0)?;
        post.probe_timeout(0, 1, BRIEF / 2)?;
        raise(&flag);
        match serial % 3 {
            0 => assert!(post.recv::<Stamped>(0, 0)?.0 == value),
            1 => assert!(post.irecv::<Stamped>(0, 0)?.wait()?.0 == value),
            _ => assert!(post.recv::<String>(0, 0).is_err()),
        }
    }
    // Here the receive comes first, and goes straight to MPI.
    for turn in 0..200 {
        match turn % 2 == post.rank() {
            true => post.ssend(1 - post.rank(), 0, &turn)?,
            false => assert_eq!(post.recv::<usize>(1 - post.rank(), 0)?.0, turn),
        }
    }
    let receive = post.irecv::<u8>(post.rank(), 0)?;
    post.ssend(post.rank(), 0, &7_u8)?;
    assert_eq!(receive.wait()?.0, 7);
    // The close of a rank that never receives it ends the wait too.
    Ok(if post.rank() == 0 { post.ssend(1, 0, &1_u8) } else { Ok(()) }?)
}

#[mpi_test(ranks = 2)]
fn unrequested_messages_stop_at_the_bound_whatever_else_is_received(world: &Group) -> Result<()> {
    // Ten messages of 8 bytes.
    let post = Dispatcher::with_options(world, Options::new().with_backlog(10 * 1032))?;
    if post.rank() == 0 {
        for serial in 0..100_u64 {
            post.send(1, serial as u32 % 2, &serial)?;
            raise(&serial.to_string());
        }
        return Ok(());
    }
    // It takes every even message, until twenty odd ones wait.
    let mut even = 0;
    while let Some((serial, _)) =
        post.recv_timeout::<u64>(0, 0, if even < 10 { Duration::MAX } else { 5 * BRIEF })?
    {
        assert_eq!(serial, 2 * even);
        even += 1;
    }
    assert!(is_raised("19") && !is_raised("40"), "{even}");
    let rest = (0..even).map(|half| 2 * half + 1).chain(2 * even..100);
    for serial in rest {
        assert_eq!(post.recv::<u64>(0, group::Tag::Any)?.0, serial);
    }
    Ok(())
}

#[mpi_test(ranks = [1, 2, 3])]
fn sends_with_handles_collectives_and_the_close_are_not_held_up(world: &Group) -> Result<()> {
    for _ in 0..3 {
        let post = Dispatcher::with_options(world, Options::new().with_backlog(1))?;
        let (next, previous) =
            ((post.rank() + 1) % post.size(), (post.rank() + post.size() - 1) % post.size());
        let sample = |serial: usize| Stamped::new(0, serial, FORMS[serial % FORMS.len()]);
        let sends: Vec<_> = (0..30).map(|serial| post.isend(next, 0, sample(serial))).collect();
        assert_eq!(post.exchange((0..20).map(|serial| (next, sample(serial))))?.len(), 20);
        for serial in 0..20 {
            assert!(post.recv::<Stamped>(previous, 0)?.0 == sample(serial));
        }
        drop((sends, post));
        world.barrier()?;
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn members_must_agree_on_the_bound(world: &Group) -> Result<()> {
    let options = [Options::new(), Options::new().with_backlog(4096)][world.rank()?];
    let error = Dispatcher::with_options(world, options).unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Group(group::ErrorKind::Mismatch { .. })));
    assert!(error.to_string().contains("backlog 4096"), "{error}");
    Ok(())
}

#[mpi_test(ranks = 2, should_fail = ["stalled for 500ms in group \"all\", send, for rank"])]
fn ranks_that_both_send_past_the_bound_first_report_their_stall(world: &Group) -> Result<()> {
    let post = Dispatcher::with_options(world, Options::new().with_backlog(4096))?;
    world.set_stall_abort(Some(Duration::from_millis(500)));
    (0..100).try_for_each(|serial: u64| Ok(post.send(1 - post.rank(), 0, &serial)?))
}
