//! Handles that are dropped, forgotten or left behind, and ranks that leave.

use std::mem::forget;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use rankwire_dispatch::group::{self, Group, Source, Tag};
use rankwire_dispatch::{Dispatcher, Error, ErrorKind, MessageList};
use rankwire_test::mpi_test;

use crate::samples::{FORMS, LARGE, Stamped, short_parts};

#[mpi_test(ranks = 2, check_output = |output| assert_eq!(output.count("warning"), 0))]
fn dropped_and_forgotten_handles_free_nothing_in_use(world: &Group) -> Result<()> {
    let post = Dispatcher::with_options(world, short_parts())?;
    let sample = |serial: usize| Stamped::new(0, serial, FORMS[4]);
    if post.rank() == 0 {
        let shared = Arc::new(sample(0));
        drop(post.isend(1, 0, Arc::clone(&shared))?);
        drop(post.isend(1, 0, sample(1))?);
        forget(post.isend(1, 0, sample(2))?);
        // What a value that was freed too early would now hold.
        let _litter = [(); 8].map(|()| sample(99));
        assert_eq!(Arc::strong_count(&shared), 2);
        world.barrier()?;
        (3..7).try_for_each(|serial| post.send(1, 0, &sample(serial)))?;
        assert_eq!(Arc::strong_count(&shared), 1);
        return Ok(());
    }
    drop(post.irecv::<Stamped>(0, 1)?);
    assert!(post.irecv::<Stamped>(0, 1)?.cancel()?.is_none());
    forget(post.irecv::<Stamped>(0, 1)?);
    world.barrier()?;
    for serial in 0..3 {
        assert!(post.recv::<Stamped>(0, 0)?.0 == sample(serial));
    }
    // After a probe, each of these receives is matched as it is posted.
    let matched = || post.probe(0, 0).and_then(|_| post.irecv::<Stamped>(0, 0));
    drop(matched()?);
    forget(matched()?);
    assert!(matched()?.cancel()?.is_some_and(|(got, _)| got == sample(5)));
    let last = post.irecv::<Stamped>(0, 0)?;
    while !last.test() {}
    assert!(last.wait()?.0 == sample(6));
    Ok(())
}

#[mpi_test(ranks = 2, should_fail = "rank 1: the detector is on fire")]
fn an_error_with_transfers_pending_is_the_one_reported(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    let peer = 1 - post.rank();
    let _send = post.isend(peer, 0, Stamped::new(0, 0, LARGE))?;
    let receive = post.irecv::<Stamped>(peer, 1)?;
    if post.rank() == 1 {
        bail!("the detector is on fire");
    }
    Ok(receive.wait().map(drop)?)
}

#[mpi_test(
    ranks = 2,
    check_output = |output| {
        assert_eq!(output.count("discards a message from rank 0 with tag 3 that nobody received"), 3);
        assert_eq!(output.count("discards 43 more messages"), 1);
    },
)]
fn unreceived_messages_are_discarded_with_a_warning(world: &Group) -> Result<()> {
    let post = Dispatcher::with_options(world, short_parts().with_tickets(20))?;
    if post.rank() == 0 {
        for serial in 0..45 {
            drop(post.isend(1, 3, Stamped::new(0, serial, FORMS[4 - serial % 5]))?);
        }
        post.send(1, 3, &Stamped::new(0, 0, LARGE))?;
    } else {
        post.probe(0, 3)?;
    }
    drop(post);
    for round in 0..20 {
        let (post, mut got) = (Dispatcher::new(world)?, Stamped::default());
        let sent = Stamped::new(0, round, LARGE);
        post.send_recv(1 - post.rank(), 3, &sent, &mut got, Source::Any, 3)?;
        assert!(got == sent && post.try_probe(Source::Any, Tag::Any)?.is_none());
    }
    Ok(())
}

fn is_deserted(error: Error) -> bool {
    matches!(error.kind(), ErrorKind::Group(group::ErrorKind::Deserted(_)))
}

#[mpi_test(ranks = 2)]
fn waiting_for_a_rank_that_has_finished_is_an_error(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    if post.rank() == 1 {
        // A body that still waits must not hide that nothing else will come.
        return Ok(post.isend(0, 1, Stamped::new(1, 0, LARGE)).map(drop)?);
    }
    assert!(is_deserted(post.recv::<u8>(1, 0).unwrap_err()));
    assert!(is_deserted(post.probe(Source::Any, 0).unwrap_err()));
    assert!(is_deserted(post.irecv::<u8>(1, 0)?.wait().unwrap_err()));
    let mut list = MessageList::new();
    list.push(post.irecv::<u8>(1, 0)?);
    let sent = list.push(post.irecv::<Stamped>(1, 1)?);
    assert!(is_deserted(list.wait_all().unwrap_err()));
    assert!(list.take(sent)?.0 == Stamped::new(1, 0, LARGE));
    Ok(())
}

#[mpi_test(ranks = 2, timeout = 20)]
fn testing_for_a_rank_that_has_finished_ends_in_the_same_error(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    if post.rank() == 1 {
        return Ok(());
    }
    let mut list = MessageList::new();
    list.push(post.irecv::<u8>(0, 0)?);
    let key = list.push(post.irecv::<u8>(1, 0)?);
    let reported = std::iter::repeat_with(|| list.test_some()).find(|some| !some.is_empty());
    assert_eq!(reported, Some(vec![key.index()]));
    assert!(is_deserted(list.take(key).unwrap_err()));
    let receive = post.irecv::<u8>(1, 0)?;
    while !receive.test() {}
    assert!(is_deserted(receive.wait().unwrap_err()));
    assert_eq!(post.try_recv::<u8>(1, 0)?, None);
    Ok(())
}

#[mpi_test(
    ranks = 4,
    timeout = 30,
    should_fail = [
        "rank 0: warning: has waited 200ms in group \"all\", irecv, for rank 1",
        "rank 1: warning: has waited 200ms in group \"all\", irecv, for rank 2",
        "rank 2: warning: has waited 200ms in group \"all\", try_recv, for rank 3",
        "rank 3: warning: has waited 200ms in group \"all\", isend, for rank 0",
        "stalled for 2s",
    ],
)]
fn every_kind_of_poll_is_under_the_watchdog(world: &Group) -> Result<()> {
    let (post, mut list) = (Dispatcher::new(world)?, MessageList::new());
    let next = (post.rank() + 1) % 4;
    let (receive, send) = (post.irecv::<u8>(next, 0)?, post.isend(next, 1, vec![0_u8; 1 << 20])?);
    list.push(post.irecv::<u8>(next, 0)?);
    world.set_stall_report(Some(Duration::from_millis(200)));
    world.set_stall_abort(Some(Duration::from_secs(2)));
    while !match post.rank() {
        0 => receive.test(),
        1 => !list.test_some().is_empty(),
        2 => post.try_recv::<u8>(next, 0)?.is_some(),
        _ => send.test(),
    } {}
    Ok(())
}

#[mpi_test(ranks = 2, timeout = 20)]
fn a_rank_can_send_to_itself_after_a_long_wait_for_a_list(world: &Group) -> Result<()> {
    let (post, mut list) = (Dispatcher::new(world)?, MessageList::new());
    if post.rank() == 1 {
        std::thread::sleep(Duration::from_secs(1));
        return Ok(post.send(0, 0, &1_u8)?);
    }
    let (own, other) = (list.push(post.irecv::<u8>(0, 0)?), list.push(post.irecv::<u8>(1, 0)?));
    assert_eq!((list.wait_any()?, list.test_some()), (Some(other.index()), vec![]));
    post.send(0, 0, &7_u8)?;
    assert_eq!(list.take(own)?.0, 7);
    Ok(())
}

#[mpi_test(ranks = 2, timeout = 20)]
fn a_long_wait_gets_its_message_and_later_hears_that_the_sender_has_left(
    world: &Group,
) -> Result<()> {
    let post = Dispatcher::new(world)?;
    let peer = 1 - post.rank();
    post.send_recv(peer, post.rank() as u32, &0_u8, &mut 0_u8, peer, peer as u32)?;
    if post.rank() == 0 {
        // Long enough for the peer to ask about this rank, which must not pass for its answer.
        std::thread::sleep(Duration::from_millis(1300));
        post.send(1, 0, "late")?;
        assert_eq!(post.recv::<String>(Source::Any, Tag::Any)?.0, "thanks");
        return Ok(());
    }
    assert_eq!(post.recv::<String>(0, 0)?.0, "late");
    post.send(0, 0, "thanks")?;
    assert!(is_deserted(post.recv::<String>(0, Tag::Any).unwrap_err()));
    Ok(())
}

#[mpi_test(ranks = 2, timeout = 120)]
fn five_thousand_dispatchers_exhaust_nothing(world: &Group) -> Result<()> {
    for round in 0..5000 {
        let post = Dispatcher::new(world)?;
        if round % 2 == 0 {
            assert_eq!(post.exchange([(1 - post.rank(), round)])?, [(1 - post.rank(), round)]);
        }
    }
    Ok(())
}
