//! A collective call needs a few buffers and no more. This has a binary to itself, for its allocator.

use std::alloc::{GlobalAlloc, Layout as Allocation, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rankwire_file::group::Group;
use rankwire_file::layout::Layout;
use rankwire_file::{Options, SharedFile, View};
use rankwire_test::{mpi_test, scratch_dir};

static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, allocation: Allocation) -> *mut u8 {
        PEAK.fetch_max(LIVE.fetch_add(allocation.size(), Relaxed) + allocation.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(allocation) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, allocation: Allocation) {
        LIVE.fetch_sub(allocation.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, allocation) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[mpi_test(ranks = [2, 3])]
fn a_request_of_hundreds_of_buffers_needs_only_a_few(world: &Group) -> anyhow::Result<()> {
    const BUFFER: usize = 16 << 10;
    const PIECES: usize = 1 << 16;
    let (rank, size) = (world.rank()?, world.size());
    let mut rng = fastrand::Rng::with_seed(rank as u64);
    let piece = Layout::bytes(64);
    let listed = piece.indexed_block(1, (0..PIECES as i64).map(|at| 2 * at + rng.i64(0..2)))?;
    let views = [
        (
            "interleaved with holes",
            View::new(64 * rank as u64, &piece.resized(0, 64 * (size as i64 + 1))?)?,
        ),
        ("all on the same bytes", View::contiguous(0)),
        ("a long list", View::new(0, &listed)?),
    ];
    let (memory, mut data) = (piece.vector(PIECES, 1, 2)?, vec![1_u8; 128 * PIECES]);
    for (name, view) in views {
        let mut file = SharedFile::create(world, scratch_dir().join("file"))?;
        file.set_options(Options::new().with_collective_buffer(BUFFER).with_always_exchange(true))?;
        let before = LIVE.load(Relaxed);
        PEAK.store(before, Relaxed);
        file.write_layout_all(&view, 0, &memory, &data)?;
        let stats = file.read_layout_all(&view, 0, &memory, &mut data)?;
        let buffers = (PEAK.load(Relaxed) - before).div_ceil(BUFFER);
        assert_eq!(stats.useful_bytes(), 256 * BUFFER as u64);
        // At worst 6 each as client and as aggregator, 4 idle ones, the window and the descriptors.
        assert!(buffers <= 20, "{name}: {buffers} buffers");
    }
    Ok(())
}
