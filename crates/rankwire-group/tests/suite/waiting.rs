//! Other ways to wait: futures, timeouts, `serve` and the synchronous send.

use std::time::{Duration, Instant};

use anyhow::Result;
use futures::FutureExt;
use futures::executor::block_on;
use futures::future::try_join;
use rankwire_group::layout::Element;
use rankwire_group::{ErrorKind, Group, Source, Tag};
use rankwire_test::mpi_test;

use crate::flags::{LONG, compute_until, is_raised, raise};

const BRIEF: Duration = Duration::from_millis(50);

/// Its padding keeps MPI from fetching a long message while the sender computes.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Hit {
    id: u32,
    energy: f64,
}

fn hits(seed: usize, len: usize) -> Vec<Hit> {
    (0..len).map(|at| Hit { id: (seed + at) as u32, energy: at as f64 }).collect()
}

fn sample(serial: usize) -> Vec<Hit> {
    hits(serial, [1, 100, 0, 30_000][serial % 4])
}

#[mpi_test(ranks = [1, 2])]
fn futures_that_lose_a_select_lose_no_message(world: &Group) -> Result<()> {
    let peer = world.size() - 1 - world.rank()?;
    let send = async || {
        for serial in 0..80 {
            assert_eq!(
                world.isend(peer, serial as u32 % 2, sample(serial / 2))?.await?,
                sample(serial / 2)
            );
        }
        anyhow::Ok(())
    };
    let receive = async |under_tokio: bool| {
        let mut next = [0, 0];
        while next != [40, 40] {
            let (first, second) =
                (world.irecv_vec::<Hit>(peer, 0)?, world.irecv_vec::<Hit>(peer, 1)?);
            let (first, second) = (first.into_future(), second.into_future());
            let (got, envelope) = match under_tokio {
                true => tokio::select! { got = first => got?, got = second => got? },
                false => {
                    futures::select! { got = first.fuse() => got?, got = second.fuse() => got? }
                }
            };
            assert!(got == sample(next[envelope.tag() as usize]));
            next[envelope.tag() as usize] += 1;
        }
        Ok(())
    };
    block_on(try_join(send(), receive(false)))?;
    world.barrier()?;
    tokio::runtime::Runtime::new()?.block_on(try_join(send(), receive(true)))?;
    Ok(())
}

#[mpi_test(ranks = [1, 2])]
fn a_dropped_future_leaves_even_a_message_that_it_has_refused(world: &Group) -> Result<()> {
    let peer = world.size() - 1 - world.rank()?;
    (0..4)
        .try_for_each(|serial| world.isend(peer, 0, hits(serial, 1 + 9000 * serial)).map(drop))?;
    let wrong: Vec<_> =
        (0..4).map(|_| world.irecv_vec::<[f64; 1000]>(peer, 0)).collect::<Result<_, _>>()?;
    assert!(wrong.iter().all(|receive| receive.wait_timeout(LONG)));
    wrong.into_iter().rev().for_each(|receive| drop(receive.into_future()));
    (0..4).for_each(|serial| {
        assert!(world.recv_vec::<Hit>(peer, 0).unwrap().0 == hits(serial, 1 + 9000 * serial))
    });
    Ok(())
}

#[mpi_test(ranks = 2)]
fn timeouts_return_while_the_sender_is_busy_and_lose_nothing(world: &Group) -> Result<()> {
    let long = hits(0, 2_000_000);
    for round in 0..3 {
        let flag = round.to_string();
        if world.rank()? == 0 {
            assert!(compute_until(&format!("busy {round}"), LONG));
            let send = world.isend(1, 0, long.clone())?;
            assert!(!send.wait_timeout(BRIEF));
            raise(&format!("timed out {round}"));
            world.send(1, 0, &sample(0))?;
            raise(&format!("sent {round}"));
            assert!(compute_until(&flag, LONG), "the timeout has waited for this rank");
            assert!(send.wait_timeout(LONG));
        } else {
            // Intel MPI would take in the long message while this rank called it.
            raise(&format!("busy {round}"));
            assert!(compute_until(&format!("timed out {round}"), LONG));
            let start = Instant::now();
            assert_eq!(world.probe_timeout(0, 1, BRIEF)?, None);
            assert!(start.elapsed() >= BRIEF);
            while !is_raised(&format!("sent {round}")) {
                world.try_probe(0, 1)?;
            }
            // On some transports it arrives all the same.
            let mut early =
                (0..3).find_map(|_| world.recv_vec_timeout::<Hit>(0, Tag::Any, BRIEF).unwrap());
            println!("arrived early: {}", early.is_some());
            raise(&flag);
            let (got, _) = match round {
                _ if early.is_some() => early.take().unwrap(),
                0 => world.recv_vec(0, 0)?,
                1 => world.recv_vec_timeout(Source::Any, 0, LONG)?.unwrap(),
                _ => world.irecv_vec(0, world.probe_timeout(0, 0, LONG)?.unwrap().tag())?.wait()?,
            };
            assert!(got == long && world.recv_vec::<Hit>(0, 0)?.0 == sample(0));
        }
        world.barrier()?;
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn futures_and_timeouts_learn_that_the_sender_has_left(world: &Group) -> Result<()> {
    if world.rank()? == 0 {
        let errors = [
            block_on(world.irecv_vec::<u8>(1, 0)?.into_future()).unwrap_err(),
            world.recv_vec_timeout::<u8>(1, 0, LONG).unwrap_err(),
            world.probe_timeout(1, 0, LONG).unwrap_err(),
        ];
        assert!(errors.iter().all(|error| error.kind() == &ErrorKind::Deserted(Source::Rank(1))));
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn serve_advances_a_receive_while_the_closure_computes(world: &Group) -> Result<()> {
    let long = hits(0, 500_000);
    if world.rank()? == 0 {
        world.ssend(1, 0, &long)?;
        raise("sent");
    } else {
        let receive = world.irecv_vec::<Hit>(0, 0)?;
        assert!(world.serve(|| compute_until("sent", LONG))?);
        assert!(receive.wait()?.0 == long);
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_synchronous_send_returns_only_after_its_receive_has_begun(world: &Group) -> Result<()> {
    let rank = world.rank()?;
    for serial in 0..8 {
        let flag = serial.to_string();
        if rank == 0 {
            world.send(1, 1, &[1_u8])?;
            world.ssend(1, 0, &sample(serial))?;
            assert!(is_raised(&flag), "{serial}");
            continue;
        }
        world.probe(0, 0)?;
        world.recv_vec::<u8>(0, 1)?;
        world.probe_timeout(0, 2, BRIEF)?;
        raise(&flag);
        let (got, _) = if serial < 4 {
            world.recv_vec::<Hit>(0, 0)?
        } else {
            world.irecv_vec(0, 0)?.wait()?
        };
        assert!(got == sample(serial));
    }
    // Here the receive comes first.
    for turn in 0..200 {
        match turn % 2 == rank {
            true => world.ssend(1 - rank, 0, &[turn])?,
            false => assert_eq!(world.recv_vec::<usize>(1 - rank, 0)?.0, [turn]),
        }
    }
    let receive = world.irecv_vec::<Hit>(rank, 0)?;
    world.ssend(rank, 0, &sample(3))?;
    assert!(receive.wait()?.0 == sample(3));
    // The close of a rank that never receives it ends the wait too.
    Ok(if rank == 0 { world.ssend(1, 0, &[1_u8]) } else { Ok(()) }?)
}
