//! Waits that give up, and lose nothing.

use std::time::{Duration, Instant};

use anyhow::Result;
use rankwire_dispatch::codec::{self, Decode, Encode};
use rankwire_dispatch::group::{self, Group, Source, Tag};
use rankwire_dispatch::{Dispatcher, ErrorKind, MessageList, Options};
use rankwire_test::mpi_test;

use crate::flags::{LONG, compute_until, is_raised, raise};
use crate::samples::{Form, MIB, SMALL, Stamped, bytes, refusal, short_parts};

const BRIEF: Duration = Duration::from_millis(100);
/// In short parts, only the start of these moves while their sender computes.
const FORTY_ARRAYS: Form = (3, 40, 25_000);
const LONG_FRONT: Form = (400_000, 2, 25_000);

/// Keeps MPI running, with no receive, until the sender has raised `flag` and left the library.
pub fn let_send(post: &Dispatcher, flag: &str) -> Result<()> {
    while !is_raised(flag) {
        post.probe_timeout(0, 999, Duration::from_millis(1))?;
    }
    Ok(())
}

/// Another type for the same messages, which cannot take arrays in place.
#[derive(Encode, Decode)]
struct Boxed {
    sender: usize,
    serial: usize,
    text: Box<str>,
    #[expect(clippy::vec_box, reason = "a box is not plain")]
    arrays: Vec<Vec<Box<u8>>>,
}

#[mpi_test(ranks = 2, timeout = 120)]
fn a_receive_from_a_busy_sender_times_out_and_the_next_one_gets_the_event(
    world: &Group,
) -> Result<()> {
    let post = Dispatcher::with_options(world, short_parts())?;
    for (round, form) in [FORTY_ARRAYS, LONG_FRONT].repeat(5).into_iter().enumerate() {
        let (flag, event, note) =
            (round.to_string(), Stamped::new(0, round, form), Stamped::new(0, 99, SMALL));
        if post.rank() == 0 {
            let send = post.isend(1, 0, event)?;
            post.send(1, 0, &note)?;
            raise(&format!("sent {round}"));
            assert!(compute_until(&flag, LONG), "the timeout has waited for this rank");
            send.wait()?;
            world.barrier()?;
            continue;
        }
        let_send(&post, &format!("sent {round}"))?;
        let (size, start) = (post.probe(0, 0)?.size(), Instant::now());
        assert!(post.recv_timeout::<Stamped>(0, 0, BRIEF)?.is_none());
        assert!(start.elapsed() >= BRIEF);
        assert!(post.recv_timeout::<Stamped>(Source::Any, Tag::Any, Duration::ZERO)?.is_none());
        assert!(post.serve(|shared| shared.recv_timeout::<Stamped>(0, 0, BRIEF / 10))??.is_none());
        assert_eq!(post.try_probe(0, 0)?.map(|envelope| envelope.size()), Some(size));
        raise(&flag);
        match round / 2 {
            0 => assert!(post.recv::<Stamped>(0, 0)?.0 == event),
            1 => assert!(post.recv_timeout::<Stamped>(0, 0, LONG)?.unwrap().0 == event),
            2 => assert!(post.serve(|shared| shared.probe(0, 0)?.recv::<Stamped>())??.0 == event),
            3 => {
                let Boxed { text, arrays, .. } = post.recv(0, 0)?.0;
                assert!(
                    *text == event.text
                        && arrays.into_iter().flatten().map(|byte| *byte).eq(event.arrays.concat())
                );
            }
            _ => {
                let error = post.recv::<String>(0, 0).unwrap_err();
                assert!(matches!(refusal(&error), codec::ErrorKind::WrongType { .. }));
            }
        }
        assert!(post.recv::<Stamped>(0, 0)?.0 == note);
        world.barrier()?;
    }
    assert_eq!(post.counters().messages_received(), 20 * post.rank() as u64);
    Ok(())
}

#[mpi_test(ranks = 2, check_output = |output| assert_eq!(output.count("discards a message from rank 0 with tag 3"), 1))]
fn a_message_that_was_put_back_and_never_received_is_reported(world: &Group) -> Result<()> {
    let post = Dispatcher::with_options(world, short_parts())?;
    if post.rank() == 0 {
        drop(post.isend(1, 3, Stamped::new(0, 0, FORTY_ARRAYS))?);
        raise("sent");
        compute_until("timed out", LONG);
    } else {
        let_send(&post, "sent")?;
        post.probe(0, 3)?;
        assert!(post.recv_timeout::<Stamped>(0, 3, BRIEF)?.is_none());
        raise("timed out");
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_long_body_that_could_be_copied_at_once_does_not_hold_up_a_timeout(
    world: &Group,
) -> Result<()> {
    // All its parts are eager, so on a host MPI copies each when its receive is posted.
    let post = Dispatcher::with_options(world, Options::new().with_part(MIB / 2))?;
    let long = bytes(0, 128 * MIB);
    if post.rank() == 0 {
        let send = post.isend(1, 0, long)?;
        raise("sent");
        assert!(compute_until("timed out", LONG));
        return Ok(send.wait().map(drop)?);
    }
    let_send(&post, "sent")?;
    post.probe(0, 0)?;
    assert!(post.recv_timeout::<Vec<u8>>(0, 0, Duration::ZERO)?.is_none());
    raise("timed out");
    assert!(post.recv::<Vec<u8>>(0, 0)?.0 == long);
    Ok(())
}

#[mpi_test(ranks = 2)]
fn probes_and_waits_time_out_and_can_be_repeated(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    let (peer, event) = (1 - post.rank(), Stamped::new(0, 0, FORTY_ARRAYS));
    let (send, receive) = (post.isend(peer, 0, event.clone())?, post.irecv::<u8>(peer, 1)?);
    let mut list = MessageList::new();
    let key = list.push(post.irecv::<u8>(peer, 2)?);
    let start = Instant::now();
    assert!(!send.wait_timeout(BRIEF) && !receive.wait_timeout(BRIEF));
    assert_eq!(
        (post.probe_timeout(peer, 3, BRIEF)?, list.wait_some_timeout(BRIEF)?),
        (None, vec![])
    );
    assert!(post.serve(|shared| shared.probe_timeout(peer, 3, BRIEF))??.is_none());
    assert!(start.elapsed() >= 5 * BRIEF);
    world.barrier()?;

    (1..=3).try_for_each(|tag| post.send(peer, tag, &(tag as u8)))?;
    assert_eq!(
        post.probe_timeout(peer, 3, Duration::MAX)?.map(|envelope| envelope.size()),
        Some(1)
    );
    assert_eq!(list.wait_some_timeout(LONG)?, [key.index()]);
    assert!(post.recv::<Stamped>(peer, 0)?.0 == event);
    assert!(send.wait_timeout(LONG) && receive.wait_timeout(LONG));
    assert_eq!([receive.wait()?.0, list.take(key)?.0, post.recv(peer, 3)?.0], [1, 2, 3]);
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_loop_of_timeouts_learns_that_the_sender_has_left(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    if post.rank() == 0 {
        let deserted = ErrorKind::Group(group::ErrorKind::Deserted(Source::Rank(1)));
        let receives = std::iter::repeat_with(|| post.recv_timeout::<u8>(1, 0, BRIEF));
        assert_eq!(receives.filter_map(Result::err).next().unwrap().kind(), &deserted);
        assert_eq!(post.probe_timeout(1, 0, LONG).unwrap_err().kind(), &deserted);
    }
    Ok(())
}
