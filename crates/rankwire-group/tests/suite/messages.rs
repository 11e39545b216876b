//! Messages between two members.

use std::sync::Arc;

use anyhow::Result;
use rankwire_group::layout::Element;
use rankwire_group::{ErrorKind, Group, MAX_TAG, NO_TAG, PendingRecv, Source, Tag};
use rankwire_test::mpi_test;

use crate::samples::{BEYOND_EAGER, Padded, Sample, assert_fails, ring, share};

fn around_the_ring<T: Sample>(world: &Group, len: usize) -> Result<()> {
    let (rank, (next, previous)) = (world.rank()?, ring(world)?);
    let (own, expected): (Vec<T>, Vec<T>) = (share(rank, next, len), share(previous, rank, len));

    let mut buffer: Vec<T> = share(0, 0, len + 1);
    let envelope = world.send_recv(next, 1, &own, &mut buffer, previous, Tag::Any)?;
    assert_eq!((envelope.source(), envelope.tag(), envelope.count::<T>()), (previous, 1, len));
    assert!(buffer[..len] == expected && buffer[len] == T::at(len));

    let pending = world.irecv_vec_into(buffer, Source::Any, MAX_TAG)?;
    world.send(next, MAX_TAG, &own)?;
    assert!(pending.wait()?.0 == expected);

    let sending = world.isend(next, 3, Arc::<[T]>::from(own.clone()))?;
    let probed = world.probe(previous, Tag::Any)?;
    assert_eq!(world.try_probe(Source::Any, 3)?, Some(probed));
    assert!(world.recv_vec::<T>(probed.source(), probed.tag())? == (expected, probed));
    assert!(*sending.wait()? == own);
    assert_eq!(world.try_probe(Source::Any, 3)?, None);
    // Otherwise a fast neighbour's next message could already be there.
    Ok(world.barrier()?)
}

#[mpi_test]
fn messages_of_any_length_arrive_by_every_call(world: &Group) -> Result<()> {
    for len in [0, 3, BEYOND_EAGER / 10] {
        around_the_ring::<u8>(world, len * 10)?;
        around_the_ring::<Padded>(world, len)?;
    }
    // A blocking send to oneself does not wait for its receive.
    let data: Vec<u8> = share(1, 2, BEYOND_EAGER);
    world.send(world.rank()?, 4, &data)?;
    assert!(world.recv_vec::<u8>(world.rank()?, 4)?.0 == data);
    Ok(())
}

#[mpi_test(ranks = 2)]
fn padded_structs_reach_their_places_at_any_length_and_in_rows(world: &Group) -> Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    struct Hit {
        id: u32,
        energy: f64,
    }
    let hit = |id: u32| Hit { id: id + 7, energy: f64::from(id) + 1.5 };
    // They are unpacked 512 at a time.
    for len in [1, 2, 511, 512, 513, 1024, 1026] {
        let hits: Vec<Hit> = (0..len).map(hit).collect();
        if world.rank()? == 0 {
            (0..2).try_for_each(|_| world.send(1, 0, &hits))?;
            continue;
        }
        let mut buffer = vec![hit(9999); hits.len() + 1];
        world.recv_into(&mut buffer, 0, 0)?;
        assert_eq!(buffer.split_last(), Some((&hit(9999), &hits[..])));
        match len % 2 {
            0 => assert_eq!(world.irecv_vec::<[Hit; 2]>(0, 0)?.wait()?.0.as_flattened(), hits),
            _ => assert_eq!(world.recv_vec::<Hit>(0, 0)?.0, hits),
        }
    }
    Ok(())
}

#[mpi_test(ranks = [1, 2])]
fn the_order_of_posting_decides_and_not_that_of_waiting(world: &Group) -> Result<()> {
    let (next, previous) = ring(world)?;
    let lens = [BEYOND_EAGER, 1, BEYOND_EAGER + 1, 2];
    let receives = [
        world.irecv_vec::<u8>(Source::Any, Tag::Any)?,
        world.irecv_vec(previous, 5)?,
        world.irecv_vec(Source::Any, 5)?,
        world.irecv_vec(previous, Tag::Any)?,
    ];
    for len in lens {
        drop(world.isend(next, 5, vec![0_u8; len])?);
    }
    for (receive, len) in receives.into_iter().zip(lens).rev() {
        assert_eq!(receive.wait()?.0.len(), len);
    }

    let many: Vec<PendingRecv<u32>> =
        (0..10_000).map(|tag| world.irecv_vec(previous, tag)).collect::<Result<_, _>>()?;
    (0..10_000).rev().try_for_each(|tag| world.send(next, tag, &[tag]))?;
    for (receive, tag) in many.into_iter().zip(0..) {
        assert_eq!(receive.wait()?.0, [tag]);
    }

    // More messages than there are tags.
    for batch in (0..40_000_u32).step_by(100) {
        (batch..batch + 100)
            .try_for_each(|number| world.isend(next, NO_TAG, [number]).map(drop))?;
        for number in batch..batch + 100 {
            assert_eq!(world.recv_vec::<u32>(previous, NO_TAG)?.0, [number]);
        }
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_message_that_does_not_fit_is_refused_and_touches_nothing(world: &Group) -> Result<()> {
    #[derive(Clone, Copy, Debug, Element)]
    struct Other {
        bytes: [u8; 19],
    }
    assert_fails(world.send(2, 0, &[0_u8]), "there is no rank 2 in a group of 2");
    assert_fails(world.recv_vec::<u8>(0, MAX_TAG + 1), "tag 32768 is above");
    if world.rank()? == 0 {
        world.send(1, 0, &[1_u8; 100])?;
        world.send(1, 0, &vec![1_u8; BEYOND_EAGER])?;
        world.send(1, 0, &vec![1_f32; BEYOND_EAGER])?;
        world.send(1, 0, &[1_f32; 4])?;
        world.send(1, 0, &[Padded::at(1)])?;
        return Ok(world.send(1, 0, &[1_f32, 2.0, 3.0])?);
    }
    let mut memory = vec![7_u8; 2 * BEYOND_EAGER];
    for len in [100, BEYOND_EAGER] {
        let text = format!("from rank 0 with tag 0 has {len} elements, but the buffer holds 8");
        let error = assert_fails(world.recv_into(&mut memory[8..16], 0, 0), &text);
        assert!(matches!(error.kind(), ErrorKind::Refused { size, .. } if *size == len));
    }
    assert!(memory.iter().all(|&byte| byte == 7));
    assert_fails(world.irecv_vec::<i32>(0, 0)?.wait(), "holds f32, not i32");
    assert_fails(world.recv_vec::<[f32; 3]>(0, 0), "is no whole number of [f32; 3]");
    // With 19 bits, as for Intel MPI on libfabric, a tag has room for the types of numbers only.
    let other = world.recv_vec::<Other>(0, 0);
    if rankwire_engine::Operation::begin(world, "tags")?.side().highest_tag() >= 1 << 19 {
        assert_fails(other, "holds another struct, not {bytes: [u8; 19]}");
    }
    assert_eq!(world.recv_vec::<[f32; 3]>(0, 0)?.0, [[1.0, 2.0, 3.0]]);
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_short_receive_passes_over_or_refuses_a_message_of_any_length(world: &Group) -> Result<()> {
    // A receive with room for 2 KiB is posted before it knows what comes, until a long one has.
    for len in [0, 9, 2048, 2049, 9, 64 << 20, BEYOND_EAGER] {
        for _ in 0..40 {
            world.send_recv(ring(world)?.0, 0, &[0_u8], &mut [0_u8], ring(world)?.1, 0)?;
        }
        let (data, mut short): (Vec<u8>, [u8; 8]) = (share(0, 1, len), [0; 8]);
        world.barrier()?;
        if world.rank()? == 0 {
            for (tag, data) in [(1, data.clone()), (2, vec![7]), (3, data), (3, vec![8])] {
                drop(world.isend(1, tag, data)?);
            }
            continue;
        }
        assert_eq!((world.recv_into(&mut short, 0, 2)?.size(), short[0]), (1, 7));
        assert_eq!(world.recv_into(&mut short, Source::Any, 3).is_ok(), len <= short.len());
        assert_eq!((world.recv_into(&mut short, 0, 3)?.size(), short[0]), (1, 8));
        assert!(world.recv_vec::<u8>(0, Tag::Any)?.0 == share::<u8>(0, 1, len));
    }
    Ok(())
}

#[mpi_test(ranks = 2, timeout = 20)]
fn a_receive_does_not_wait_for_a_long_message_with_another_tag(world: &Group) -> Result<()> {
    let (peer, received) = (ring(world)?.0, rankwire_test::scratch_dir().join("received"));
    (0..2).try_for_each(|_| world.send_recv(peer, 0, &[0_u8], &mut [0_u8], peer, 0).map(drop))?;
    if world.rank()? == 0 {
        let long = world.isend(1, 1, vec![1_u8; 5 * BEYOND_EAGER])?;
        world.send(1, 2, &[2_u8])?;
        // Over TCP, the long message needs this rank to call MPI again.
        while !received.exists() {
            std::thread::yield_now();
        }
        return Ok(long.wait().map(drop)?);
    }
    assert_eq!(world.recv_into(&mut [0_u8; 8], 0, 2)?.size(), 1);
    std::fs::write(received, "")?;
    assert_eq!(world.recv_vec::<u8>(0, 1)?.0.len(), 5 * BEYOND_EAGER);
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_receive_from_any_source_gets_what_mpi_has_taken_in_before(world: &Group) -> Result<()> {
    let other = world.subgroup("other", [0, 1])?;
    for number in 0..8_u32 {
        if world.rank()? == 0 {
            world.send(1, 0, &[number])?;
            other.send(1, 0, &[number])?;
        } else {
            // This leaves the earlier message in MPI's own queue.
            other.recv_vec::<u32>(0, 0)?;
            assert_eq!(world.recv_vec::<u32>(Source::Any, 0)?.0, [number]);
        }
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_pending_receive_advances_in_a_barrier_of_any_group(world: &Group) -> Result<()> {
    let data: Vec<u8> = share(0, 1, 8 << 20);
    for barrier in [world, &world.subgroup("other", [1, 0])?] {
        if world.rank()? == 0 {
            world.send(1, 0, &data)?;
            barrier.barrier()?;
        } else {
            let pending = world.irecv_vec::<u8>(0, 0)?;
            barrier.barrier()?;
            assert!(pending.wait()?.0 == data);
        }
    }
    Ok(())
}

#[mpi_test(ranks = [1, 2])]
fn a_dropped_or_forgotten_handle_harms_nothing(world: &Group) -> Result<()> {
    let (next, previous) = ring(world)?;
    let data: Vec<u8> = share(3, 4, BEYOND_EAGER);
    drop(world.irecv_vec::<u8>(previous, 0)?);
    assert_eq!(world.irecv_vec::<u8>(previous, 0)?.cancel()?, None);
    let matched = world.irecv_vec::<u8>(previous, 1)?;
    std::mem::forget(world.irecv_vec::<u8>(previous, 2)?);
    std::mem::forget(world.irecv_vec::<u8>(previous, 3)?);
    assert!(!matched.test());
    world.barrier()?;

    std::mem::forget(world.isend(next, 1, data.clone())?);
    drop(world.isend(next, 2, data.clone())?);
    drop(world.isend(next, 0, data.clone())?);
    // Had the sends let go of their memory, this would now be in it.
    let litter = std::hint::black_box(vec![vec![0xff_u8; BEYOND_EAGER]; 4]);
    assert!(world.recv_vec::<u8>(previous, 0)?.0 == data);
    assert!(matched.cancel()?.is_some_and(|(received, _)| received == data));
    drop(litter);
    Ok(())
}

#[mpi_test(ranks = 1, timeout = 10)]
fn a_send_to_oneself_beside_another_receive_is_queued(world: &Group) -> Result<()> {
    let (large, mut earlier) = (vec![2_u8; BEYOND_EAGER], [0_u8]);
    world.send(0, 0, &[1_u8])?;
    world.send_recv(0, 0, &large, &mut earlier, 0, 0)?;
    assert_eq!(earlier, [1]);
    assert!(world.recv_vec::<u8>(0, 0)?.0 == large);
    Ok(())
}
