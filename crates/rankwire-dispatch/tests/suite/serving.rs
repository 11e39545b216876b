//! The start and the end of `serve`, and progress with and without it.

use std::thread;
use std::time::Duration;

use anyhow::Result;
use rankwire_dispatch::group::{self, Group, Source};
use rankwire_dispatch::{Dispatcher, ErrorKind};
use rankwire_test::mpi_test;

use crate::flags::{LONG, compute_until, is_raised, raise};
use crate::samples::{LARGE, SMALL, Stamped, bytes, short_parts};

#[mpi_test(ranks = 2)]
fn serve_moves_a_message_of_any_length_while_both_ranks_compute(world: &Group) -> Result<()> {
    let post = Dispatcher::with_options(world, short_parts())?;
    let sample = Stamped::new(0, 0, (70_000, 40, 25_000));
    if post.rank() == 0 {
        let send = post.isend(1, 0, sample.clone())?;
        assert!(world.serve(|| compute_until("received", LONG))?);
        send.wait()?;
        post.send(1, 0, &sample)?;
        raise("sent");
    } else {
        assert!(post.recv::<Stamped>(0, 0)?.0 == sample);
        raise("received");
        let receive = post.irecv::<Stamped>(0, 0)?;
        assert!(post.serve(|_| compute_until("sent", LONG))?);
        assert!(receive.wait()?.0 == sample);
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn what_bare_sends_deliver_while_their_sender_computes_arrives_too(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    // The first synchronous send to a rank waits for a handshake in UCX, and a body ends with one.
    let first = Stamped::new(0, 0, (3, 1, 100_000));
    if post.rank() == 0 {
        post.send(1, 0, &first)?;
    } else {
        post.recv::<Stamped>(0, 0)?;
    }
    for (events, arrays, len) in
        [(1, 33, 25_000), (17, 1, 100_000), (1, 256, 25_000), (64, 4, 25_000), (256, 1, 25_000)]
    {
        let (bare, ours) = (format!("bare {events} {arrays}"), format!("ours {events} {arrays}"));
        world.barrier()?;
        if post.rank() == 0 {
            // A group's `isend` is one `MPI_Isend`. Over TCP, not even these arrive.
            for _ in 0..events * (1 + arrays) {
                drop(world.isend(1, 0, bytes(0, len))?);
            }
            raise(&format!("{bare} sent"));
            let bare_arrives = compute_until(&bare, Duration::from_secs(1));
            world.barrier()?;
            for serial in 0..events {
                drop(post.isend(1, 0, Stamped::new(0, serial, (3, arrays, len)))?);
            }
            raise(&format!("{ours} sent"));
            println!("{events} x {arrays} arrays: bare sends arrive: {bare_arrives}");
            assert!(!bare_arrives || compute_until(&ours, LONG), "{events} x {arrays} arrays");
        } else {
            compute_until(&format!("{bare} sent"), LONG);
            (0..events * (1 + arrays)).try_for_each(|_| world.recv_vec::<u8>(0, 0).map(drop))?;
            raise(&bare);
            world.barrier()?;
            compute_until(&format!("{ours} sent"), LONG);
            for serial in 0..events {
                assert!(post.recv::<Stamped>(0, 0)?.0 == Stamped::new(0, serial, (3, arrays, len)));
            }
            raise(&ours);
        }
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_handle_that_outlives_serve_fails_and_loses_nothing(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    let peer = 1 - post.rank();
    let sample = |serial: usize| Stamped::new(0, serial, [LARGE, SMALL][serial % 2]);
    let (shared, finished, probed, unmatched, send, blocked) =
        post.serve(|shared| -> Result<_> {
            (0..3).try_for_each(|serial| shared.isend(peer, 0, sample(serial)).map(drop))?;
            let finished = shared.irecv::<Stamped>(peer, 0)?;
            assert!(finished.wait_timeout(LONG));
            let other = shared.clone();
            let blocked = thread::spawn(move || other.recv::<u8>(peer, 7));
            thread::sleep(Duration::from_millis(50));
            let (unmatched, send) =
                (shared.irecv::<u8>(peer, 8)?, shared.isend(peer, 1, sample(0))?);
            Ok((shared.clone(), finished, shared.probe(peer, 0)?, unmatched, send, blocked))
        })??;
    let errors = [
        shared.send(peer, 0, &1_u8).unwrap_err(),
        finished.wait().unwrap_err(),
        probed.recv::<Stamped>().unwrap_err(),
        unmatched.wait().unwrap_err(),
        send.wait().unwrap_err(),
        blocked.join().unwrap().unwrap_err(),
    ];
    assert!(errors.iter().all(|error| error.kind() == &ErrorKind::NotServed), "{errors:?}");
    world.barrier()?;
    (0..3).for_each(|serial| assert!(post.recv::<Stamped>(peer, 0).unwrap().0 == sample(serial)));
    assert!(post.recv::<Stamped>(peer, 1)?.0 == sample(0));
    Ok(())
}

#[mpi_test(ranks = 2)]
fn serve_outlasts_a_blocking_send_that_has_lent_its_memory(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    if post.rank() == 1 {
        post.probe(0, 0)?;
        raise("begun");
        assert!(compute_until("returning", LONG));
        thread::sleep(Duration::from_millis(100));
        raise("receiving");
        assert!(post.recv::<Stamped>(0, 0)?.0 == Stamped::new(0, 0, LARGE));
        return Ok(());
    }
    let sender = post.serve(|shared| {
        let shared = shared.clone();
        let sender = thread::spawn(move || shared.send(1, 0, &Stamped::new(0, 0, LARGE)));
        compute_until("begun", LONG);
        raise("returning");
        sender
    })?;
    assert!(is_raised("receiving"));
    Ok(sender.join().unwrap()?)
}

#[mpi_test(ranks = 2)]
fn a_rank_that_has_left_deserts_its_receives_but_not_those_from_any_rank(
    world: &Group,
) -> Result<()> {
    let post = Dispatcher::new(world)?;
    if post.rank() == 1 {
        return Ok(());
    }
    post.serve(|shared| {
        let (any, probe) = (shared.irecv::<u8>(Source::Any, 0)?, shared.iprobe(1, 1)?);
        let deserted = ErrorKind::Group(group::ErrorKind::Deserted(Source::Rank(1)));
        assert_eq!(shared.recv::<u8>(1, 0).unwrap_err().kind(), &deserted);
        assert_eq!(futures::executor::block_on(probe).unwrap_err().kind(), &deserted);
        assert!(!any.wait_timeout(Duration::from_millis(700)));
        shared.send(0, 0, &7_u8)?;
        assert_eq!(any.wait()?.0, 7);
        Ok(())
    })?
}

#[mpi_test(ranks = 2, should_fail = ["rank 1: group \"all\", serve: panicked: no such detector"])]
fn a_panic_in_the_closure_ends_the_job(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    let serve = || {
        post.serve(|shared| {
            assert!(shared.rank() == 0, "no such detector");
            shared.recv::<u8>(Source::Any, 0)
        })
    };
    let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(serve));
    Ok(())
}

#[mpi_test(ranks = 2, should_fail = ["stalled for 500ms in group \"all\", recv, for rank", "tag 5"])]
fn threads_that_wait_for_each_other_are_a_stall(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    world.set_stall_abort(Some(Duration::from_millis(500)));
    post.serve(|shared| shared.recv::<u8>(1 - shared.rank(), 5))??;
    Ok(())
}

#[mpi_test(ranks = 1)]
fn a_closure_that_computes_or_waits_for_no_message_is_no_stall(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    world.set_stall_abort(Some(Duration::from_millis(700)));
    post.serve(|shared| {
        let receive = shared.irecv::<u8>(0, 0)?;
        thread::sleep(Duration::from_millis(1200));
        let waiter = thread::spawn(|| receive.wait());
        let start = std::time::Instant::now();
        while start.elapsed() < Duration::from_millis(1200) {}
        shared.send(0, 0, &1_u8)?;
        Ok(waiter.join().unwrap().map(drop)?)
    })?
}
