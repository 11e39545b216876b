//! Pending collectives, against their blocking twins.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use anyhow::Result;
use rankwire_group::{Group, Op, PendingCollective, Ragged};
use rankwire_test::mpi_test;

use crate::samples::{Padded, assert_all_fail, assert_fails, ring, share};

#[mpi_test(timeout = 120)]
fn many_are_in_flight_beside_blocking_ones_and_are_awaited_in_any_order(
    world: &Group,
) -> Result<()> {
    let (rank, size, root) = (world.rank()?, world.size(), world.size() - 1);
    for len in [0, 2, 1500] {
        let (own, uneven) =
            (share::<Padded>(rank, 0, len), share::<Padded>(rank, 0, rank % 3 * len));
        let dealt: Vec<Padded> = share(rank, 1, size * len);
        let parts: Ragged<Padded> =
            (0..size).map(|to| share(rank, to, (rank + to) % 2 * len)).collect();
        let numbers: Vec<u16> = (0..3 * len).map(|index| (index * 1000 + rank) as u16).collect();

        let barrier = world.ibarrier()?;
        let moved = [
            world.ibroadcast(root, own.clone())?,
            world.igather(root, own.clone())?,
            world.iall_gather(own.clone())?,
            world.iall_to_all(dealt.clone())?,
        ];
        let ragged = [
            world.igather_ragged(root, uneven.clone())?,
            world.iall_gather_ragged(uneven.clone())?,
            world.iall_to_all_ragged(parts.clone())?,
        ];
        let mut broadcast = own.clone();
        world.broadcast(root, &mut broadcast)?;
        let reduced = [
            world.ireduce(root, numbers.clone(), Op::Max)?,
            world.iall_reduce(numbers.clone(), Op::Sum)?,
            world.iscan(numbers.clone(), Op::BitXor)?,
            world.iexclusive_scan(numbers.clone(), Op::Min)?,
        ];

        let mut expected = [0; 4].map(|_| numbers.clone());
        let results = wait_all(reduced, rank)?;
        world.reduce(root, &mut expected[0], Op::Max)?;
        world.all_reduce(&mut expected[1], Op::Sum)?;
        world.scan(&mut expected[2], Op::BitXor)?;
        world.exclusive_scan(&mut expected[3], Op::Min)?;
        assert!(results == expected, "reductions of {len}");
        let expected = [
            broadcast,
            world.gather(root, &own)?,
            world.all_gather(&own)?,
            world.all_to_all(&dealt)?,
        ];
        assert!(wait_all(moved, rank)? == expected, "shares of {len}");
        let expected = [
            world.gather_ragged(root, &uneven)?,
            world.all_gather_ragged(&uneven)?,
            world.all_to_all_ragged(&parts)?,
        ];
        assert!(wait_all(ragged, rank)? == expected, "ragged shares of {len}");
        barrier.wait()?;
    }
    Ok(())
}

/// Each rank begins with another one.
fn wait_all<R, const N: usize>(pending: [PendingCollective<R>; N], rank: usize) -> Result<Vec<R>> {
    let mut pending = Vec::from(pending);
    pending.rotate_left(rank % N);
    let mut results: Vec<R> =
        pending.into_iter().map(PendingCollective::wait).collect::<Result<_, _>>()?;
    results.rotate_right(rank % N);
    Ok(results)
}

#[mpi_test(ranks = 2..)]
fn one_starts_without_the_others_and_advances_within_other_calls(world: &Group) -> Result<()> {
    let ((next, previous), is_first) = (ring(world)?, world.rank()? == 0);
    let other = world.subgroup("other", 0..world.size())?;
    if !is_first {
        world.recv_into(&mut [0_u8], previous, 0)?;
    }
    let (pending, crossing);
    // Two groups need no common order.
    if is_first {
        (pending, crossing) = (world.iall_reduce(vec![1_usize; 9000], Op::Sum)?, other.ibarrier()?);
        assert!(!pending.test() && !crossing.wait_timeout(Duration::from_millis(5)));
        // SAFETY: the call is refused.
        assert_fails(unsafe { world.unchecked() }.barrier(), "iall_reduce on group \"all\"");
    } else {
        (crossing, pending) = (other.ibarrier()?, world.iall_reduce(vec![1_usize; 9000], Op::Sum)?);
    }
    if next != 0 {
        world.send(next, 0, &[0_u8])?;
    }
    // Rank 0 is sent this only once its own part of the sum has moved.
    if is_first {
        world.recv_into(&mut [0_u8], previous, 1)?;
    }
    assert_eq!(pending.wait()?, [world.size(); 9000]);
    if next == 0 {
        world.send(0, 1, &[0_u8])?;
    }
    assert!(crossing.wait_timeout(Duration::MAX));
    Ok(crossing.wait()?)
}

#[mpi_test(ranks = 2..)]
fn a_mistake_is_one_error_on_all_and_spares_those_behind_it(world: &Group) -> Result<()> {
    let (is_odd, size) = (world.rank()? == 1, world.size());
    let lengths = world.iall_reduce(vec![0_u8; 1 + 9000 * usize::from(is_odd)], Op::Sum)?;
    let (root, op) = (world.ibroadcast(size, vec![0_u8])?, world.iscan(vec![0.5], Op::BitOr)?);
    let shares = world.iall_to_all(vec![0_u8; size + 1])?;
    assert_eq!(world.iall_reduce(vec![1], Op::Sum)?.wait()?, [size]);
    assert_all_fail(world, lengths.wait(), "rank 1 calls iall_reduce(9001 x u8, sum)");
    assert_all_fail(world, root.wait(), &format!("there is no rank {size}"));
    assert_all_fail(world, op.wait(), "bitwise or is not defined for f64");
    assert_all_fail(world, shares.wait(), "do not divide");
    let twins = if is_odd { world.barrier() } else { world.ibarrier()?.wait() };
    assert_all_fail(world, twins, "rank 1 calls barrier");
    Ok(())
}

#[mpi_test(
    ranks = 2,
    check_output = |output| assert_eq!(output.count("a dropped igather has failed"), 2),
)]
fn dropped_ones_still_take_part_even_with_their_group(world: &Group) -> Result<()> {
    let team = world.subgroup("team", [1, 0])?;
    drop(team.igather(team.rank()?, vec![0_u8])?);
    let pending: Vec<_> = (0..3000)
        .map(|len| team.iall_reduce(vec![1_u32; len], Op::Sum))
        .collect::<Result<_, _>>()?;
    if world.rank()? == 1 {
        for (len, pending) in pending.into_iter().enumerate() {
            assert_eq!(pending.wait()?, vec![2; len]);
        }
    }
    Ok(())
}

struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

#[mpi_test(ranks = 2..)]
fn they_can_be_awaited_under_an_executor_that_polls_only_what_is_woken(
    world: &Group,
) -> Result<()> {
    let mut task = pin!(async {
        let (small, large) = (world.iall_gather(vec![1_u8])?, world.iall_gather(vec![1_u8; 9000])?);
        anyhow::Ok(large.await?.len() + small.await?.len())
    });
    let is_woken = Arc::new(Flag(true.into()));
    while is_woken.0.swap(false, Relaxed) {
        if let Poll::Ready(len) =
            task.as_mut().poll(&mut Context::from_waker(&Waker::from(is_woken.clone())))
        {
            assert_eq!(len?, 9001 * world.size());
            return Ok(());
        }
        std::thread::yield_now();
    }
    anyhow::bail!("nothing woke the task")
}

#[mpi_test(
    ranks = 2,
    should_fail = "stalled for 300ms in group \"all\", ibarrier, for other members"
)]
fn a_stall_names_the_call(world: &Group) -> Result<()> {
    if world.rank()? == 1 {
        world.recv_into(&mut [0_u8], 0, 0)?;
    }
    world.set_stall_abort(Some(std::time::Duration::from_millis(300)));
    Ok(world.ibarrier()?.wait()?)
}
