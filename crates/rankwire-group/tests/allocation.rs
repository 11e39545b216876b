//! Operations on plain slices allocate nothing in the steady state.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use anyhow::Result;
use rankwire_group::{Group, Op, Ragged, Source};
use rankwire_test::mpi_test;

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: it is the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: by the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        // SAFETY: by the caller's promise.
        unsafe { System.dealloc(address, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[mpi_test(ranks = 2)]
fn the_steady_state_allocates_nothing(world: &Group) -> Result<()> {
    let (rank, other) = (world.rank()?, 1 - world.rank()?);
    let (data, mut buffer) = ([1.0_f64; 8], [0.0_f64; 8]);
    let parts: Ragged<f64> = [&data[..rank], &data].into_iter().collect();
    let (mut vector, mut ragged): (Vec<f64>, Ragged<f64>) = (Vec::new(), Ragged::new());
    let mut round = || -> Result<()> {
        // Receiving in reverse makes messages wait in the queue.
        (0..20).try_for_each(|tag| world.send(other, tag, &data))?;
        (0..20).rev().try_for_each(|tag| world.recv_into(&mut buffer, other, tag).map(drop))?;
        world.send_recv(other, 0, &data, &mut buffer, Source::Any, 0)?;
        world.send(other, 0, &data)?;
        world.probe(other, 0)?;
        world.recv_vec_into(&mut vector, other, 0)?;
        world.barrier()?;
        world.broadcast(0, &mut buffer)?;
        world.broadcast_vec(1, &mut vector)?;
        world.reduce(1, &mut buffer, Op::Min)?;
        world.all_reduce(&mut buffer, Op::Sum)?;
        world.max_with_rank(world.sum(1.5)?)?;
        world.exclusive_scan(&mut buffer, Op::Max)?;
        world.gather_into(0, &data, &mut vector)?;
        world.all_gather_into(&data, &mut vector)?;
        world.scatter_into(0, &data, &mut vector)?;
        world.all_to_all_into(&data, &mut vector)?;
        world.all_gather_ragged_into(&data[rank..], &mut ragged)?;
        world.scatter_ragged_into(1, &parts, &mut vector)?;
        Ok(world.all_to_all_ragged_into(&parts, &mut ragged)?)
    };
    let before = ALLOCATIONS.get();
    (0..20).try_for_each(|_| round())?;
    let warm = ALLOCATIONS.get();
    (0..100).try_for_each(|_| round())?;
    assert!(warm > before, "the allocator counts");
    assert_eq!(ALLOCATIONS.get(), warm);
    Ok(())
}
