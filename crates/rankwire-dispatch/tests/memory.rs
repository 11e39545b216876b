//! What messages cost in memory, by a counting allocator and by the kernel's count, which sees
//! MPI's own buffers too.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;
use std::time::Duration;

use anyhow::{Context, Result};
use rankwire_dispatch::codec::{Decode, Encode};
use rankwire_dispatch::group::{Group, Source, Tag};
use rankwire_dispatch::{Dispatcher, MessageList, Options};
use rankwire_test::mpi_test;

const MIB: usize = 1 << 20;

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

thread_local! {
    static CALLS: Cell<usize> = const { Cell::new(0) };
    static LIVE: Cell<isize> = const { Cell::new(0) };
    static PEAK: Cell<isize> = const { Cell::new(0) };
}

// SAFETY: every call goes on to the system's allocator as it is.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        CALLS.set(CALLS.get() + 1);
        LIVE.set(LIVE.get() + layout.size() as isize);
        PEAK.set(PEAK.get().max(LIVE.get()));
        // SAFETY: by the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        LIVE.set(LIVE.get() - layout.size() as isize);
        // SAFETY: by the caller's promise.
        unsafe { System.dealloc(start, layout) }
    }
}

fn resident_peak() -> Result<usize> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?;
    Ok(line.trim_end_matches("kB").trim().parse::<usize>()? << 10)
}

fn uses_tcp(variable: &str) -> bool {
    std::env::var(variable).is_ok_and(|value| value.contains("tcp"))
}

/// Checks that `work` never adds more than `most` bytes, to the heap or to the process.
fn adds_under(most: usize, work: impl FnOnce() -> Result<()>) -> Result<()> {
    // This resets the peak of the resident memory.
    std::fs::write("/proc/self/clear_refs", "5")?;
    let (heap, resident) = (LIVE.get(), resident_peak()?);
    PEAK.set(heap);
    work()?;
    let (heap, resident) =
        ((PEAK.get() - heap) as usize, resident_peak()?.saturating_sub(resident));
    println!("added {heap} bytes to the heap and {resident} to the process");
    // libfabric makes its buffers when they are first needed, about 16 MiB at a time.
    let buffers = if uses_tcp("FI_PROVIDER") { 40 * MIB } else { 0 };
    // Intel MPI buffers a long message that comes before its receive, as `docs/limits.md` says.
    let buffers_all = rankwire_engine::library_version()?.contains("Intel");
    assert!(
        heap < most && (buffers_all || resident < most + buffers),
        "{heap} and {resident} bytes"
    );
    Ok(())
}

#[derive(Default, PartialEq, Encode, Decode)]
struct Hit {
    id: u64,
    name: String,
    samples: Vec<f32>,
}

#[mpi_test(ranks = 2)]
fn small_messages_allocate_nothing_in_the_steady_state(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    let peer = 1 - post.rank();
    let hits = [0, 10, 1000].map(|len| Hit { id: 7, name: "muon".into(), samples: vec![0.5; len] });
    let mut got = Hit::default();
    let mut ping_pong = |rounds: usize| -> Result<()> {
        for hit in hits.iter().cycle().take(rounds) {
            if post.rank() == 0 {
                post.send(peer, 0, hit)?;
            }
            post.recv_into(&mut got, Source::Any, Tag::Any)?;
            assert!(got == *hit);
            if post.rank() == 1 {
                post.send(peer, 0, &got)?;
            }
        }
        Ok(())
    };
    ping_pong(6)?;
    let before = CALLS.get();
    ping_pong(300)?;
    assert_eq!(CALLS.get(), before);
    Ok(())
}

#[mpi_test(ranks = 2, timeout = 120)]
fn a_million_small_messages_take_flat_memory(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    let hosts = post.all_gather(&std::fs::read_to_string("/proc/sys/kernel/hostname")?)?;
    let on_a_network = hosts[0] != hosts[1] || uses_tcp("FI_PROVIDER") || uses_tcp("UCX_TLS");
    let mut early = 0;
    adds_under(16 * MIB, || {
        for serial in 0..1_000_000_u64 {
            if serial == 100_000 {
                early = heap_at_rest(world)?;
            }
            // On a network, MPI takes in whatever a sender lets go, as `docs/limits.md` says.
            if on_a_network && serial % 200 == 0 {
                world.barrier()?;
            }
            // The receiver is the slower one, so the sender must be held back.
            if post.rank() == 1 {
                black_box((0..200_u64).map(black_box).sum::<u64>());
            }
            match (post.rank(), serial % 10) {
                (0, 0) => drop(post.isend(1, 0, serial)?),
                (0, _) => post.send(1, 0, &serial)?,
                (_, 1) => assert_eq!(post.irecv::<u64>(0, 0)?.wait()?.0, serial),
                _ => assert_eq!(post.recv::<u64>(0, 0)?.0, serial),
            }
        }
        Ok(())
    })?;
    // Queues keep the room that their longest backlog has needed.
    let growth = heap_at_rest(world)? - early;
    assert!(growth < 512 << 10, "{growth} bytes");
    Ok(())
}

fn heap_at_rest(world: &Group) -> Result<isize> {
    world.barrier()?;
    Ok(LIVE.get())
}

/// Sends about `total` bytes as one array and as many, to be received and to be refused.
fn send_arrays(world: &Group, total: usize) -> Result<()> {
    let post = Dispatcher::new(world)?;
    for count in [1, total / 8000] {
        let array = |index: usize| vec![(index * (1 - post.rank()) % 251) as u8 + 1; total / count];
        let mut arrays: Vec<Vec<u8>> = (0..count).map(array).collect();
        adds_under(16 * MIB, || {
            if post.rank() == 0 {
                post.send(1, 0, &arrays)?;
                return Ok(post.send(1, 0, &arrays)?);
            }
            // MPI runs meanwhile, and would buffer whatever the sender let go.
            post.probe(0, 0)?;
            for _ in 0..20_000 {
                post.try_probe(0, 1)?;
            }
            post.recv_into(&mut arrays, 0, 0)?;
            assert!(post.recv::<String>(0, 0).is_err());
            Ok(())
        })?;
        let ends = |array: &[u8]| [array[0], array[total / count - 1]];
        assert!((0..count).all(|index| ends(&arrays[index]) == [(index % 251) as u8 + 1; 2]));
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn plain_arrays_are_not_copied_on_either_side(world: &Group) -> Result<()> {
    send_arrays(world, 64 * MIB)
}

#[mpi_test(ranks = 2, large = true, timeout = 300)]
fn a_gibibyte_of_plain_arrays_adds_under_16_mib(world: &Group) -> Result<()> {
    send_arrays(world, 1024 * MIB)
}

#[mpi_test(ranks = 2, timeout = 120)]
fn a_list_frees_the_values_whose_keys_are_gone(world: &Group) -> Result<()> {
    let (post, mut list) = (Dispatcher::new(world)?, MessageList::new());
    adds_under(32 * MIB, || {
        for index in 0..600 {
            // The sender drops each key before its message is finished, and the receiver after.
            let _key = match post.rank() {
                0 => Err(list.push(post.isend(1, 0, vec![1_u8; MIB])?).index()),
                _ => Ok(list.push(post.irecv::<Vec<u8>>(0, 0)?)),
            };
            assert_eq!(list.wait_any()?, Some(index));
        }
        Ok(())
    })?;
    assert_eq!(list.len(), 600);
    Ok(())
}

fn bounded(world: &Group) -> Result<Dispatcher> {
    Ok(Dispatcher::with_options(world, Options::new().with_backlog(256 << 10))?)
}

#[mpi_test(ranks = [2, 3], timeout = 180)]
fn a_bounded_backlog_keeps_stages_before_a_slow_one_in_flat_memory(world: &Group) -> Result<()> {
    let post = bounded(world)?;
    let (rank, mut event) = (post.rank(), vec![0_u64; 256]);
    adds_under(16 * MIB, || {
        for serial in 0..100_000 {
            match rank {
                0 => event[0] = serial,
                _ => _ = post.recv_into(&mut event, rank - 1, 0)?,
            }
            assert_eq!(event[0], serial);
            if rank + 1 < post.size() {
                post.send(rank + 1, 0, &event)?;
            } else if serial % 20_000 == 0 {
                // MPI runs meanwhile, and takes in whatever has been let go.
                post.probe_timeout(rank - 1, 1, Duration::from_millis(300))?;
            }
        }
        Ok(())
    })
}

#[mpi_test(ranks = 2, timeout = 180)]
fn a_bounded_backlog_keeps_dropped_sends_and_threads_in_flat_memory(world: &Group) -> Result<()> {
    let post = bounded(world)?;
    adds_under(16 * MIB, || {
        if post.rank() == 1 {
            for (count, len) in [(600, MIB), (600, MIB), (20_000, 2000)] {
                post.probe_timeout(0, 1, Duration::from_millis(400))?;
                for _ in 0..count {
                    assert_eq!(post.recv::<Vec<u8>>(0, 0)?.0.len(), len);
                }
            }
            return Ok(());
        }
        (0..600).try_for_each(|_| post.isend(1, 0, vec![1_u8; MIB]).map(drop))?;
        Ok(post.serve(|shared| {
            (0..600).try_for_each(|_| shared.isend(1, 0, vec![1_u8; MIB]).map(drop))?;
            (0..20_000).try_for_each(|_| shared.send(1, 0, &[1_u8; 2000][..]))
        })??)
    })
}
