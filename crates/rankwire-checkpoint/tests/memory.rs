//! No rank holds more than its share. This has a binary to itself, for its allocator.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rankwire_checkpoint::group::Group;
use rankwire_checkpoint::layout::{Selection, Slicer};
use rankwire_checkpoint::{Checkpoint, CheckpointWriter};
use rankwire_test::{mpi_test, scratch_dir};

static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, allocation: Layout) -> *mut u8 {
        PEAK.fetch_max(LIVE.fetch_add(allocation.size(), Relaxed) + allocation.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(allocation) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, allocation: Layout) {
        LIVE.fetch_sub(allocation.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, allocation) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Runs `work`, and checks how much it allocates beyond what it returns.
#[track_caller]
fn within<T>(mebibytes: usize, work: impl FnOnce() -> T) -> T {
    PEAK.store(LIVE.load(Relaxed), Relaxed);
    let result = work();
    let extra = PEAK.load(Relaxed) - LIVE.load(Relaxed);
    assert!(extra <= mebibytes << 20, "{extra} bytes");
    result
}

#[mpi_test(ranks = 2)]
fn saving_and_reading_need_a_few_buffers_beside_the_share(world: &Group) -> anyhow::Result<()> {
    const SHAPE: [usize; 2] = [1024, 8192];
    // How many buffers of 1 MiB a shared file holds at once depends on timing, up to about this.
    const EXCHANGE: usize = 20;
    let (rank, path) = (world.rank()?, scratch_dir().join("run"));
    // Each rank has 32 MiB of the array and 16 MiB of rows, and the index of the units has 8 MiB.
    let part = Selection::subarray::<f64>(SHAPE, Slicer::along(SHAPE, 1, 2)?.block(rank))?;
    let (mut grid, rows) = (vec![1.0; part.len()], vec![vec![1_u8; 4096]; 4096]);
    let units = vec![(); rank << 20];

    let mut save = CheckpointWriter::create(world, &path)?;
    within(EXCHANGE, || save.write_array("grid", &part, &grid))?;
    within(5, || save.write_records("rows", &rows))?;
    within(5, || save.write_records("units", &units))?;
    save.commit()?;
    assert!(std::fs::metadata(path.join("manifest.json"))?.len() < 1_500);

    let saved = Checkpoint::open(world, &path)?;
    grid.fill(0.0);
    within(EXCHANGE, || saved.read_array("grid", &part, &mut grid))?;
    assert!(grid.iter().all(|&cell| cell == 1.0));
    assert!(within(3, || saved.read_records::<Vec<u8>>("rows"))? == rows);
    assert_eq!(within(3, || saved.read_records::<()>("units"))?.len(), 1 << 19);
    within(2, || saved.verify())?;
    Ok(())
}

#[mpi_test(ranks = 2)]
fn background_saves_hold_one_copy_and_free_it(world: &Group) -> anyhow::Result<()> {
    const SHAPE: [usize; 2] = [1024, 8192];
    let (rank, path) = (world.rank()?, scratch_dir().join("run"));
    let part = Selection::subarray::<f64>(SHAPE, Slicer::along(SHAPE, 1, 2)?.block(rank))?;
    let (grid, rows) = (vec![1.0; part.len()], vec![vec![1_u8; 4096]; 4096]);
    // SAFETY: no other thread of this rank uses the environment.
    unsafe { std::env::set_var("RANKWIRE_AGGREGATORS", "1") };
    let start = || {
        let mut save = CheckpointWriter::create(world, &path)?.in_background();
        save.write_array("grid", &part, &grid)?;
        save.write_records("rows", &rows)?;
        save.commit()
    };
    let before = LIVE.load(Relaxed);
    within(32 + 16 + 8, || {
        let (first, second) = (start()?, start()?);
        first.wait().and(second.wait())
    })?;
    assert!(LIVE.load(Relaxed) < before + (1 << 20));
    Ok(())
}
