//! What MPI guarantees to complete, completes.

use anyhow::Result;
use rankwire_dispatch::group::{self, Group, Tag};
use rankwire_dispatch::{Dispatcher, MessageList, Options};
use rankwire_test::mpi_test;

use crate::samples::{Form, MIB, SMALL, Stamped, bytes, short_parts};

const EIGHT_MIB: Form = (70_000, 2, 4 * MIB);

#[mpi_test(ranks = 2)]
fn a_posted_receive_advances_during_any_other_wait(world: &Group) -> Result<()> {
    let (post, other) = (Dispatcher::new(world)?, world.subgroup("other", [1, 0])?);
    let (rank, peer) = (post.rank(), 1 - post.rank());
    let sample = |sender: usize| Stamped::new(sender, 0, EIGHT_MIB);

    let receive = post.irecv::<Stamped>(peer, 0)?;
    post.send(peer, 0, &sample(rank))?;
    assert!(receive.wait()?.0 == sample(peer));

    let waits: [&dyn Fn() -> Result<()>; 4] = [
        &|| Ok(world.barrier()?),
        &|| Ok(other.barrier()?),
        &|| Ok(post.all_gather(&rank).map(drop)?),
        &|| Ok(Dispatcher::new(&other).map(drop)?),
    ];
    for wait in waits {
        let receive = (rank == 0).then(|| post.irecv::<Stamped>(1, 0)).transpose()?;
        if rank == 1 {
            post.send(0, 0, &sample(1))?;
        }
        wait()?;
        if let Some(receive) = receive {
            assert!(receive.wait()?.0 == sample(1));
        }
    }

    // A collective that would not run the loop says so, and does not hang.
    // SAFETY: both ranks make the same calls, and both get the error.
    let unchecked = unsafe { world.unchecked() };
    let send = post.isend(peer, 9, sample(rank))?;
    let error = unchecked.barrier().unwrap_err();
    assert!(matches!(error.kind(), group::ErrorKind::Busy(_)));
    assert!(
        error.to_string().ends_with(&format!("a message to rank {peer} with tag 9")),
        "{error}"
    );
    world.barrier()?;
    post.recv::<Stamped>(peer, 9)?;
    send.wait()?;
    Ok(unchecked.barrier()?)
}

#[mpi_test(ranks = [1, 2])]
fn ten_thousand_pending_messages_are_received_in_any_order(world: &Group) -> Result<()> {
    const COUNT: u32 = 10_000;
    let post = Dispatcher::with_options(world, Options::new().with_threshold(100))?;
    let peer = post.size() - 1 - post.rank();
    let sample = |tag: u32| bytes(tag as usize, if tag.is_multiple_of(3) { 5 } else { 200 });
    let mut list = MessageList::new();
    for tag in (0..COUNT).chain(0..COUNT) {
        list.push(post.isend(peer, tag, sample(tag))?);
    }
    // The last one first, while all before it wait.
    for tag in (0..COUNT).rev() {
        assert_eq!(post.recv::<Vec<u8>>(peer, tag)?.0, sample(tag));
    }
    let receives: Vec<_> =
        (0..COUNT).rev().map(|tag| (tag, post.irecv::<Vec<u8>>(peer, tag))).collect();
    for (tag, receive) in receives.into_iter().rev() {
        assert_eq!(receive?.wait()?.0, sample(tag));
    }
    Ok(list.wait_all()?)
}

#[mpi_test(ranks = 3)]
fn sends_queue_in_order_when_tickets_run_out(world: &Group) -> Result<()> {
    let post = Dispatcher::with_options(world, short_parts().with_tickets(2))?;
    let sample = |serial: usize| Stamped::new(0, serial, [(3, 1, 10_000), SMALL][serial % 2]);
    if post.rank() == 0 {
        let sends: Vec<_> = (0..40).map(|serial| post.isend(1, 0, sample(serial))).collect();
        // The tickets of another destination are not affected.
        post.send(2, 0, &sample(0))?;
        assert!(sends[4..].iter().flatten().all(|send| !send.test()));
        world.barrier()?;
        post.send(1, 0, &sample(41))?;
        // The ranks that wait for a dropped send are not told that its sender has left.
        return (42..48).try_for_each(|serial| Ok(post.isend(1, 0, sample(serial)).map(drop)?));
    }
    if post.rank() == 2 {
        assert!(post.recv::<Stamped>(0, 0)?.0 == sample(0));
        return Ok(world.barrier()?);
    }
    world.barrier()?;
    for serial in (0..40).chain(41..48) {
        assert!(post.recv::<Stamped>(0, Tag::Any)?.0 == sample(serial), "{serial}");
    }
    Ok(())
}
