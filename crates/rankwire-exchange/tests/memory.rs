//! The private and the shared memory of plans.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ffi::c_int;

use anyhow::Result;
use rankwire_exchange::group::{Group, Halo, Op};
use rankwire_exchange::layout::{Selection, Slicer};
use rankwire_exchange::{Ghosts, Remap, RemapOptions};
use rankwire_test::mpi_test;

thread_local! {
    /// The bytes that have ever been allocated, and those that were reserved in `/dev/shm`.
    static PRIVATE: Cell<usize> = const { Cell::new(0) };
    static SHARED: Cell<usize> = const { Cell::new(0) };
    static IS_FULL: Cell<bool> = const { Cell::new(false) };
}

#[global_allocator]
static METER: Meter = Meter;

struct Meter;

// SAFETY: it passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Meter {
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's arguments.
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PRIVATE.set(PRIVATE.get() + layout.size());
        // SAFETY: the caller's arguments.
        unsafe { System.alloc(layout) }
    }
}

unsafe extern "C" {
    safe fn fallocate(file: c_int, mode: c_int, offset: i64, len: i64) -> c_int;
}

#[unsafe(no_mangle)]
extern "C" fn posix_fallocate(file: c_int, offset: i64, len: i64) -> c_int {
    const NO_SPACE: c_int = 28;
    let path = std::fs::read_link(format!("/proc/self/fd/{file}")).unwrap_or_default();
    let is_ours = path.to_string_lossy().starts_with("/dev/shm/#");
    if is_ours && IS_FULL.get() || fallocate(file, 0, offset, len) != 0 {
        return NO_SPACE;
    }
    SHARED.set(SHARED.get() + if is_ours { len as usize } else { 0 });
    0
}

/// The result of `work`, and the private and the shared bytes that it has taken.
fn measured<R>(work: impl FnOnce() -> Result<R>) -> Result<(R, usize, usize)> {
    let (private, shared) = (PRIVATE.get(), SHARED.get());
    Ok((work()?, PRIVATE.get() - private, SHARED.get() - shared))
}

/// This rank's slab of an array.
fn slab(world: &Group, shape: [usize; 2], axis: usize) -> Result<(Slicer, Selection)> {
    let slicer = Slicer::along(shape, axis, world.size())?.with_periodic([true; 2])?;
    let part = Selection::subarray::<u64>(shape, slicer.block(world.rank()?))?;
    Ok((slicer, part))
}

#[mpi_test(ranks = [1, 2, 3])]
fn running_a_plan_allocates_nothing(world: &Group) -> Result<()> {
    let (rank, size) = (world.rank()? as u64, world.size() as u64);
    let ((slicer, rows), (_, columns)) = (slab(world, [90, 70], 0)?, slab(world, [90, 70], 1)?);
    let rows = rows.with_ghosts(2)?;
    let halo = Halo::new(world, &slicer, &rows)?;
    let remap =
        Remap::with_options(world, &rows, &columns, RemapOptions::new().with_buffer_size(1 << 14))?;
    let (back, ghosts) = (remap.reversed()?, Ghosts::new(world, &[rank], &[(rank + 1) % size, 0])?);
    let [mut grid, mut other, mut pencil] =
        [&rows, &rows, &columns].map(|part| vec![1_u64; part.memory_len()]);
    let mut blocking = || {
        halo.exchange(&mut grid)?;
        halo.accumulate(&mut grid, Op::Max)?;
        remap.run(&grid, &mut pencil)?;
        Ok(back.run(&pencil, &mut grid)?)
    };
    assert_eq!(measured(|| (0..20).try_for_each(|_| blocking()))?.1, 0, "from the first run on");

    let mut others = || {
        halo.exchange_many(&mut [&mut grid, &mut other])?;
        ghosts.update(&mut [[1_u16; 40]; 3])?;
        ghosts.accumulate_exact(&mut [0.1_f32; 3])?;
        ghosts.start_update(&[0.5; 3])?.wait(&mut [0.5; 3])?;
        Ok(ghosts.start_accumulate(&[1; 3], Op::Sum)?.wait(&mut [1; 3])?)
    };
    assert!(measured(&mut others)?.1 > 0, "the meter counts");
    assert_eq!(measured(|| (0..50).try_for_each(|_| others()))?.1, 0);

    let mut started = || Ok(halo.start(&grid)?.wait(&mut grid)?);
    started()?;
    let (envelopes, private, _) = measured(started)?;
    assert_eq!(private, envelopes.capacity() * size_of_val(&envelopes[0]), "only the result");
    Ok(())
}

#[mpi_test(ranks = [2, 3])]
fn a_remap_keeps_to_its_bound_on_memory(world: &Group) -> Result<()> {
    const BOUND: usize = 256 << 10;
    let ((_, rows), (_, columns)) = (slab(world, [1200, 1200], 0)?, slab(world, [1200, 1200], 1)?);
    let (source, mut target) = (vec![3_u64; rows.len()], vec![0; columns.len()]);
    let mut run = |bound: usize| {
        let options = RemapOptions::new().with_buffer_size(bound);
        let run =
            || Ok(Remap::with_options(world, &rows, &columns, options)?.run(&source, &mut target)?);
        measured(run).map(|((), private, shared)| private + shared)
    };
    // With the smallest buffers, nearly all is what planning takes.
    let (_, planning, bounded, unbounded) = (run(0)?, run(0)?, run(BOUND)?, run(usize::MAX)?);
    assert!(planning < BOUND / 2 && bounded <= planning + BOUND, "{planning}, {bounded}");
    assert!(unbounded > planning + BOUND, "{unbounded}");
    assert!(target.iter().all(|&value| value == 3));
    Ok(())
}

#[mpi_test(ranks = 2, timeout = 120)]
fn shared_memory_is_bounded_and_mpi_serves_where_there_is_none(world: &Group) -> Result<()> {
    let can_share = world.share_on_host(1, |_, _: &mut [u8]| anyhow::Ok(()))?.is_shared();
    // A halo whose message has so many MiB, checked by an exchange, and the MiB that it shares.
    let halo = |mebibytes: usize| -> Result<(Halo<u64>, usize)> {
        let (len, rank) = (mebibytes << 16, world.rank()? as u64);
        let (slicer, part) = slab(world, [2, len], 0)?;
        let part = part.with_ghosts_along([1, 0])?;
        let (halo, _, shared) = measured(|| Ok(Halo::new(world, &slicer, &part)?))?;
        let mut grid = vec![rank; 3 * len];
        halo.exchange(&mut grid)?;
        assert!(grid == [1 - rank, rank, 1 - rank].map(|row| vec![row; len]).concat());
        Ok((halo, shared >> 20))
    };
    let ring = if can_share { 12 } else { 0 };
    assert_eq!(halo(4)?.1, 0, "four such messages are more than a plan may have");
    IS_FULL.set(world.rank()? == 0);
    assert_eq!(halo(3)?.1, if IS_FULL.replace(false) { 0 } else { ring });
    for _ in 0..2 {
        let (open, shared): (Vec<_>, Vec<_>) = (0..6).map(|_| halo(3)).collect::<Result<_>>()?;
        assert_eq!(shared, [ring, ring, ring, ring, ring, 0], "a rank has 64 MiB");
        drop(open);
        // New groups take over the channels of the halos, so those have closed.
        drop((0..6).map(|_| Ghosts::new(world, &[], &[])).collect::<Result<Vec<_>, _>>()?);
    }
    Ok(())
}
