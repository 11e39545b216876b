//! A call needs its buffer and no more. This has a binary to itself, for its allocator.

use std::alloc::{GlobalAlloc, Layout as Allocation, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rankwire_sieve::layout::Layout;
use rankwire_sieve::{Mode, Options, SievedFile, View};

static ALLOCATED: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, allocation: Allocation) -> *mut u8 {
        ALLOCATED.fetch_add(allocation.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(allocation) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, allocation: Allocation) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, allocation) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_million_pieces_need_one_buffer() -> Result<(), Box<dyn std::error::Error>> {
    const PIECES: usize = 1 << 20;
    const BUFFER: usize = 64 << 10;
    let path = tempfile::NamedTempFile::new()?;
    let mut file = SievedFile::create(&path)?;
    let options = Options::new().with_read_buffer(BUFFER).with_write_buffer(BUFFER);
    file.set_options(options.with_write_mode(Mode::Always))?;
    let view = View::new(0, &Layout::bytes(8).resized(0, 16)?)?;
    let (memory, mut data) = (Layout::of::<u32>().vector(PIECES, 1, 2)?, vec![1_u32; 2 * PIECES]);

    let before = ALLOCATED.load(Relaxed);
    let written = file.write_layout(&view, 0, &memory, &data)?;
    let read = file.read_layout(&view, 0, &memory, &mut data)?;
    let allocated = ALLOCATED.load(Relaxed) - before;
    assert_eq!([written.piece_count(), read.piece_count()], [PIECES as u64; 2]);
    assert!(allocated < BUFFER + 8192, "{allocated} bytes");
    Ok(())
}
