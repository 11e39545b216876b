//! Many threads on one dispatcher.

use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use rankwire_dispatch::codec::{self, Filtered, Products};
use rankwire_dispatch::group::{self, Group, Source, Tag};
use rankwire_dispatch::{Dispatcher, ErrorKind, Options, SharedDispatcher};
use rankwire_test::mpi_test;

use crate::samples::{FORMS, LARGE, SMALL, Stamped, refusal};

/// Runs `work` on so many threads, and returns what each gives.
pub fn on_threads<R: Send>(count: usize, work: impl Fn(usize) -> Result<R> + Sync) -> Vec<R> {
    thread::scope(|scope| {
        let work = &work;
        // An error ends the process at once, as the other threads may wait for this one.
        let spawn = |index| {
            scope.spawn(move || {
                work(index).unwrap_or_else(|error| {
                    eprintln!("thread {index}: {error}");
                    std::process::exit(1)
                })
            })
        };
        let threads: Vec<_> = (0..count).map(spawn).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// Four threads send under one tag, in every way, and `receivers` threads take the messages.
fn flood(post: &Dispatcher, each: usize, receivers: usize) -> Result<()> {
    const SENDERS: usize = 4;
    let (next, previous) =
        ((post.rank() + 1) % post.size(), (post.rank() + post.size() - 1) % post.size());
    let sample = |thread: usize, serial: usize| {
        Stamped::new(thread, serial, if serial % 11 < 5 { FORMS[serial % 11] } else { SMALL })
    };
    let send = |shared: &SharedDispatcher, thread: usize| -> Result<()> {
        for serial in 0..each {
            let value = sample(thread, serial);
            match serial % 7 {
                0 => drop(shared.isend(next, 0, value)?),
                1 => assert_eq!(shared.isend(next, 0, value)?.wait()?.serial, serial),
                2 => shared.ssend(next, 0, &value)?,
                _ => shared.send(next, 0, &value)?,
            }
        }
        Ok(())
    };
    let receive = |shared: &SharedDispatcher| -> Result<Vec<(usize, usize)>> {
        let (mut got, mut seen) = (Stamped::default(), Vec::new());
        for turn in 0..SENDERS * each / receivers {
            match turn % 6 {
                0 => got = shared.recv(previous, 0)?.0,
                1 => got = shared.irecv_into(got, Source::Any, 0)?.wait()?.0,
                2 => _ = shared.probe(previous, Tag::Any)?.recv_into(&mut got)?,
                3 => got = shared.probe(previous, 0)?.irecv()?.wait()?.0,
                _ => _ = shared.recv_into(&mut got, previous, 0)?,
            }
            anyhow::ensure!(got == sample(got.sender, got.serial), "a damaged message");
            seen.push((got.sender, got.serial));
        }
        Ok(seen)
    };
    let seen = post.serve(|shared| {
        on_threads(SENDERS + receivers, |thread| match thread < SENDERS {
            true => send(shared, thread).map(|()| Vec::new()),
            false => receive(shared),
        })
    })?;
    for (own, sender) in seen.iter().flat_map(|own| (0..SENDERS).map(move |sender| (own, sender))) {
        assert!(own.iter().filter(|(thread, _)| *thread == sender).is_sorted(), "out of order");
    }
    let mut all = seen.concat();
    all.sort_unstable();
    assert!(
        all.into_iter()
            .eq((0..SENDERS).flat_map(|thread| (0..each).map(move |serial| (thread, serial))))
    );
    assert_eq!(post.counters().messages_received(), (SENDERS * each) as u64);
    Ok(())
}

#[mpi_test(ranks = [1, 2, 3], timeout = 180)]
fn the_messages_of_four_threads_arrive_once_whole_and_in_order(world: &Group) -> Result<()> {
    flood(&Dispatcher::new(world)?, 2000, 1)?;
    flood(&Dispatcher::new(world)?, 300, 4)?;
    flood(&Dispatcher::with_options(world, Options::new().with_backlog(20_000))?, 300, 2)
}

#[mpi_test(ranks = 2)]
fn two_threads_each_receive_the_message_that_they_probed(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    let len = |serial: usize| 100 + 3000 * serial;
    if post.rank() == 0 {
        return (0..40).try_for_each(|serial| {
            Ok(post.isend(1, 0, vec![serial as u8; len(serial)]).map(drop)?)
        });
    }
    let both = Barrier::new(2);
    post.serve(|shared| {
        on_threads(2, |thread| {
            for _ in 0..20 {
                let message = shared.probe(0, 0)?;
                let probed = message.envelope();
                // Each holds a message before either receives, and they take turns to be first.
                both.wait();
                thread::sleep(Duration::from_micros(100 * thread as u64));
                let (bytes, envelope) = message.recv::<Vec<u8>>()?;
                anyhow::ensure!(envelope == probed && bytes.len() == len(bytes[0].into()));
            }
            Ok(())
        })
    })?;
    Ok(())
}

#[mpi_test(ranks = [1, 2])]
fn dropped_probes_put_their_messages_back_in_order(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    let peer = post.size() - 1 - post.rank();
    let sample = |serial: usize| Stamped::new(0, serial, FORMS[serial]);
    post.serve(|shared| -> Result<()> {
        assert!(shared.try_probe(peer, 9)?.is_none());
        (0..5).try_for_each(|serial| shared.isend(peer, 0, sample(serial)).map(drop))?;
        let mut held = (0..4).map(|_| shared.probe(peer, 0)).collect::<Result<Vec<_>, _>>()?;
        held.swap(0, 2);
        drop(held);
        assert!(shared.try_probe(peer, 0)?.unwrap().recv::<Stamped>()?.0 == sample(0));
        Ok(())
    })??;
    (1..5).for_each(|serial| assert!(post.recv::<Stamped>(peer, 0).unwrap().0 == sample(serial)));
    Ok(())
}

#[mpi_test(ranks = 1)]
fn the_first_thread_to_ask_gets_the_first_message(world: &Group) -> Result<()> {
    Dispatcher::new(world)?.serve(|shared| {
        let ask = |_| on_threads(1, |_| Ok(shared.irecv::<usize>(0, 0)?));
        let receives: Vec<_> = (0..4).flat_map(ask).collect();
        (0..4).try_for_each(|serial: usize| shared.send(0, 0, &serial))?;
        for (serial, receive) in receives.into_iter().enumerate().rev() {
            assert_eq!(receive.wait()?.0, serial);
        }
        Ok(())
    })?
}

#[derive(Debug, PartialEq, Products)]
struct Event {
    adc: Vec<f32>,
    gain: Option<f32>,
}

#[mpi_test(ranks = 2)]
fn events_pass_between_threads(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    let event = |number: usize| match number {
        0 => Filtered::Out,
        _ => Filtered::Kept(Event {
            adc: vec![number as f32; 20_000],
            gain: (number > 1).then_some(0.5),
        }),
    };
    let right = AtomicUsize::new(0);
    post.serve(|shared| {
        on_threads(3, |stream| {
            let (peer, tag) = (1 - shared.rank(), stream as u32);
            let receive = shared.irecv::<Filtered<Event>>(peer, tag)?;
            shared.send(peer, tag, &event(stream))?;
            Ok(right.fetch_add(usize::from(receive.wait()?.0 == event(stream)), Relaxed))
        })
    })?;
    assert_eq!(right.into_inner(), 3);
    Ok(())
}

#[mpi_test(ranks = 2)]
fn mistakes_are_errors_on_the_thread_that_makes_them(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?.with_label("events");
    post.serve(|shared| -> Result<()> {
        let peer = 1 - shared.rank();
        let error = shared.send(2, 0, &1_u8).unwrap_err();
        assert_eq!(
            error.to_string(),
            "group \"all\", send (events): there is no rank 2 in a group of 2"
        );
        let error = shared.irecv::<u8>(peer, 40_000).unwrap_err();
        assert_eq!(error.kind(), &ErrorKind::Group(group::ErrorKind::InvalidTag(40_000)));
        assert!(shared.probe(7, 0).is_err());

        let sends =
            [SMALL, LARGE, LARGE].map(|form| shared.isend(peer, 0, Stamped::new(0, 0, form)));
        let errors = [
            shared.recv::<String>(peer, 0).unwrap_err(),
            shared.irecv::<String>(peer, 0)?.wait().unwrap_err(),
        ];
        assert!(
            errors.iter().all(|error| matches!(refusal(error), codec::ErrorKind::WrongType { .. }))
        );
        assert!(shared.recv::<Stamped>(peer, 0)?.0 == Stamped::new(0, 0, LARGE));
        sends.into_iter().try_for_each(|send| Ok(send?.wait().map(drop)?))
    })?
}
