//! Storage that fails, dawdles or has locks of little worth.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use rankwire_file::group::Group;
use rankwire_file::layout::Layout;
use rankwire_file::sieve::{self, Lock, Mode, Storage};
use rankwire_file::{Options, SharedFile, View};
use rankwire_test::mpi_test;

use crate::{on_root, refused, scratch};

#[derive(Debug, Default)]
struct State {
    /// Every other call is interrupted, and the rest move 7 bytes at most.
    dawdles: bool,
    /// From this offset on, reads and writes fail.
    broken_from: Option<u64>,
    /// Locks are refused as if there were none.
    out_of_locks: bool,
    calls: u64,
    held: Option<Range<u64>>,
    written: Vec<Range<u64>>,
}

/// A real file, with faults. A lock is a file in a folder, so only those who share that see it.
struct Faulty {
    file: File,
    locks: Option<PathBuf>,
    state: Arc<Mutex<State>>,
}

impl Faulty {
    fn new(locks: Option<&str>) -> Result<Self> {
        let mut how = OpenOptions::new();
        let file = how.read(true).write(true).create(true).truncate(false).open(scratch("file"))?;
        let locks = locks.map(scratch);
        locks.iter().try_for_each(fs::create_dir_all)?;
        Ok(Self { file, locks, state: Arc::default() })
    }

    /// How many of `len` bytes at `offset` a call moves.
    fn admit(&self, offset: u64, len: usize, failure: ErrorKind) -> io::Result<usize> {
        let mut state = self.state.lock().unwrap();
        state.calls += 1;
        let room = state.broken_from.map_or(len, |end| end.saturating_sub(offset) as usize);
        match (room, state.dawdles) {
            (0, _) => Err(failure.into()),
            (_, true) if state.calls.is_multiple_of(2) => Err(ErrorKind::Interrupted.into()),
            (_, true) => Ok(len.min(7)),
            (_, false) => Ok(len.min(room)),
        }
    }

    fn lock_file(&self, range: &Range<u64>) -> io::Result<PathBuf> {
        Ok(self.locks.as_ref().ok_or(ErrorKind::Unsupported)?.join(format!("{range:?}")))
    }
}

impl Storage for Faulty {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.admit(offset, buffer.len(), ErrorKind::TimedOut)?;
        self.file.read_at(&mut buffer[..len], offset)
    }

    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<usize> {
        let len = self.admit(offset, bytes.len(), ErrorKind::StorageFull)?;
        let (mut state, end) = (self.state.lock().unwrap(), offset + len as u64);
        let covers = |held: &Range<u64>| held.start <= offset && end <= held.end;
        assert!(self.locks.is_none() || state.held.as_ref().is_some_and(covers), "no lock is held");
        state.written.push(offset..end);
        self.file.write_at(&bytes[..len], offset)
    }

    fn lock(&mut self, range: Range<u64>, _: Lock) -> io::Result<()> {
        if self.state.lock().unwrap().out_of_locks {
            return Err(ErrorKind::Unsupported.into());
        }
        fs::write(self.lock_file(&range)?, "")?;
        assert_eq!(self.state.lock().unwrap().held.replace(range), None);
        Ok(())
    }

    fn unlock(&mut self, range: Range<u64>) -> io::Result<()> {
        self.state.lock().unwrap().held = None;
        fs::remove_file(self.lock_file(&range)?)
    }

    fn has_global_locks(&self) -> bool {
        false
    }

    fn is_locked(&mut self, range: Range<u64>) -> io::Result<bool> {
        fs::exists(self.lock_file(&range)?)
    }

    fn size(&mut self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    fn resize(&mut self, size: u64) -> io::Result<()> {
        self.file.set_len(size)
    }

    fn sync(&mut self) -> io::Result<()> {
        self.admit(u64::MAX, 1, ErrorKind::QuotaExceeded).map(drop)
    }
}

fn open(
    world: &Group,
    locks: Option<&str>,
    options: Options,
) -> Result<(SharedFile, Arc<Mutex<State>>)> {
    let storage = Faulty::new(locks)?;
    let state = Arc::clone(&storage.state);
    let mut file = SharedFile::from_storage(world, "faulty", storage)?;
    file.set_options(options)?;
    Ok((file, state))
}

/// One byte in every `period`, from `rank` on.
fn bytes_of(rank: usize, period: usize) -> Result<View> {
    Ok(View::new(rank as u64, &Layout::bytes(1).resized(0, period as i64)?)?)
}

#[mpi_test(ranks = [2, 3])]
fn a_failure_of_one_aggregator_is_the_same_error_on_every_rank(world: &Group) -> Result<()> {
    let (rank, size) = (world.rank()?, world.size());
    let (mut file, state) =
        open(world, Some("locks"), Options::new().with_stripe(1).with_collective_buffer(64))?;
    let (view, data, mut read) = (bytes_of(rank, size)?, [rank as u8; 1000], [9_u8; 1000]);
    state.lock().unwrap().broken_from = (rank == 1).then_some(1500);

    let phrases = ["on rank 1", "cannot write faulty at byte 1500", "no storage space"];
    let error = refused(world, file.write_view_all(&view, 0, &data), &phrases);
    assert_eq!(error.io_kind(), Some(ErrorKind::StorageFull));
    assert_eq!(state.lock().unwrap().held, None);
    let apart = View::contiguous(1000 * rank as u64);
    refused(world, file.write_view_all(&apart, 0, &data), &phrases);
    refused(
        world,
        file.read_view_all(&view, 0, &mut read),
        &["on rank 1", "cannot read", "timed out"],
    );
    refused(world, file.sync(), &["on rank 1", "cannot sync faulty", "quota"]);

    state.lock().unwrap().broken_from = None;
    file.write_view_all(&view, 0, &data)?;
    file.read_view_all(&view, 0, &mut read)?;
    assert_eq!(read, data);
    state.lock().unwrap().broken_from = (rank == 1).then_some(0);
    refused(world, file.close(), &["close", "on rank 1", "quota"]);
    Ok(())
}

#[mpi_test(ranks = 2)]
fn short_transfers_interruptions_and_missing_locks_give_a_complete_file(
    world: &Group,
) -> Result<()> {
    let (rank, sieve) = (world.rank()?, sieve::Options::new().with_write_mode(Mode::Always));
    for (locks, dawdles) in [(Some("locks"), true), (None, true), (None, false)] {
        on_root(world, || Ok(fs::write(scratch("file"), [5; 300])?))?;
        let (mut file, state) = open(
            world,
            locks,
            Options::new().with_stripe(1).with_collective_buffer(64).with_sieve(sieve),
        )?;
        state.lock().unwrap().dawdles = dawdles;
        let (view, data, mut read) = (bytes_of(rank, 3)?, [rank as u8; 100], [9_u8; 100]);
        let stats = file.write_view_all(&view, 0, &data)?;
        assert_eq!(stats.reads() > 0, locks.is_some(), "holes are touched only under a lock");
        file.read_view_all(&view, 0, &mut read)?;
        assert_eq!((read, fs::read(scratch("file"))?), (data, [0, 1, 5].repeat(100)));
    }
    Ok(())
}

#[mpi_test(ranks = 3)]
fn only_aggregators_write_and_no_two_to_one_stripe(world: &Group) -> Result<()> {
    let rank = world.rank()?;
    let (mut file, state) = open(
        world,
        None,
        Options::new().with_aggregators(2).with_stripe(300).with_collective_buffer(200),
    )?;
    file.write_view_all(&bytes_of(rank, 3)?, 110, &[1_u8; 250])?;
    let expected = [&[330..400, 400..600, 600..800, 800..900][..], &[900..1000, 1000..1080], &[]];
    assert_eq!(state.lock().unwrap().written, expected[rank]);
    Ok(())
}

#[mpi_test(ranks = 3)]
fn writes_are_sieved_only_if_every_host_sees_the_lock_of_another(world: &Group) -> Result<()> {
    let rank = world.rank()?;
    for (hosts, locks, global) in [
        (["a", "b", "c"], [Some("all"); 3], true),
        (["a", "a", "b"], [Some("all"); 3], true),
        (["a", "a", "b"], [Some("a"), Some("a"), Some("b")], false),
        (["a", "b", "c"], [Some("all"), Some("b"), Some("all")], false),
        (["a", "b", "c"], [Some("all"), Some("all"), None], false),
        (["a", "b", "c"], [None; 3], false),
        // One host proves nothing about the others that may have the file open.
        (["a", "a", "a"], [Some("all"); 3], false),
    ] {
        let storage = Faulty::new(locks[rank])?;
        let state = Arc::clone(&storage.state);
        let mut file = SharedFile::from_storage_on(world, "faulty", storage, hosts[rank])?;
        assert_eq!(file.sieves_writes(), global, "{hosts:?} with {locks:?}");
        assert_eq!(state.lock().unwrap().held, None);
        let stats = file.write_view_all(&bytes_of(rank, 4)?, 0, &[1_u8; 10])?;
        assert_eq!(stats.reads() > 0, global && rank == 0);
    }
    Ok(())
}

/// A lock server that fails gives the same error as a file system without locks.
#[mpi_test(ranks = 2)]
fn once_the_open_has_seen_locks_work_no_member_writes_without_one(world: &Group) -> Result<()> {
    let (rank, storage) = (world.rank()?, Faulty::new(Some("all"))?);
    let state = Arc::clone(&storage.state);
    let mut file = SharedFile::from_storage_on(world, "faulty", storage, ["a", "b"][rank])?;
    state.lock().unwrap().out_of_locks = true;
    let error = file.write_view(&bytes_of(rank, 2)?, 0, &[1_u8; 10]).unwrap_err();
    assert!(error.to_string().starts_with("cannot lock faulty"), "{error}");
    assert_eq!(state.lock().unwrap().written, []);
    Ok(())
}
