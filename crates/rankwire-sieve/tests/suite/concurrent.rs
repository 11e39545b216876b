//! Writers that share a real file.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, fs, thread};

use rankwire_sieve::layout::{Layout, as_bytes};
use rankwire_sieve::{Lock, Mode, Options, SievedFile, View};
use tempfile::NamedTempFile;

use crate::{Result, strided};

const ROUNDS: u64 = 20_000;
const HOLES: u64 = 64;

/// Sieves even where the temporary folder is on a network: all these writers are on one host.
fn open(path: &Path, options: Options) -> SievedFile {
    let mut file = SievedFile::update(path).unwrap();
    file.set_options(options.with_write_mode(Mode::Always)).unwrap();
    file
}

/// Writes into the holes of a neighbour, and checks that each is still as it was left.
fn fill_holes(path: &Path) {
    let (mut file, all) = (open(path, Options::new()), View::contiguous(8));
    for round in 1..=ROUNDS {
        let (offset, mut before) = (round % HOLES * 16, [0_u64]);
        file.read_view(&all, offset, &mut before).unwrap();
        assert_eq!(before, [round.saturating_sub(HOLES)], "a write was undone");
        file.write_view(&all, offset, &[round]).unwrap();
    }
}

fn sieve_until(path: &Path, mut finished: impl FnMut() -> bool) -> Result {
    let (mut file, view) = (open(path, Options::new()), strided(0, 8, 16)?);
    while !finished() {
        assert!(file.write_view(&view, 0, &[u64::MAX; HOLES as usize + 1])?.reads() > 0);
    }
    Ok(())
}

#[test]
fn a_thread_that_writes_into_the_holes_of_a_sieve_loses_no_byte() -> Result {
    let path = NamedTempFile::new()?;
    thread::scope(|scope| {
        let filler = scope.spawn(|| fill_holes(path.path()));
        sieve_until(path.path(), || filler.is_finished())
    })
}

#[test]
fn a_process_that_writes_into_the_holes_of_a_sieve_loses_no_byte() -> Result {
    if let Some(path) = env::var_os("FILL_THE_HOLES_OF") {
        fill_holes(Path::new(&path));
        return Ok(());
    }
    let path = NamedTempFile::new()?;
    let mut filler = Command::new(env::current_exe()?)
        .args(["a_process_that_writes_into_the_holes", "--nocapture"])
        .env("FILL_THE_HOLES_OF", path.path())
        .stdout(Stdio::null())
        .spawn()?;
    sieve_until(path.path(), || !matches!(filler.try_wait(), Ok(None)))?;
    assert!(filler.wait()?.success());
    assert_eq!(fs::read(&path)?[(ROUNDS % HOLES * 16 + 8) as usize..][..8], ROUNDS.to_ne_bytes());
    Ok(())
}

#[test]
fn two_writers_on_alternate_ints_keep_each_others_data() -> Result {
    const COUNT: usize = 5000;
    for (scattered_file, memory_stride) in [(true, 1), (true, 2), (false, 1), (false, 2)] {
        let path = NamedTempFile::new()?;
        let index = |writer: usize, nth: usize| match scattered_file {
            true => 2 * nth + writer,
            false => writer * COUNT + nth,
        };
        let run = |writer: usize| -> Result {
            let mut file =
                open(path.path(), Options::new().with_read_buffer(1209).with_write_buffer(1107));
            let view = strided(4 * index(writer, 0) as u64, 4, 4 * index(0, 1) as i64)?;
            let memory = Layout::of::<i32>().vector(COUNT, 1, memory_stride as i64)?;
            let mut data = vec![-1; COUNT * memory_stride];
            (0..COUNT).for_each(|nth| data[nth * memory_stride] = index(writer, nth) as i32);
            file.write_layout(&view, 0, &memory, &data)?;
            let mut back = vec![-1; data.len()];
            file.read_layout(&view, 0, &memory, &mut back)?;
            assert_eq!(back, data);
            Ok(())
        };
        thread::scope(|scope| {
            scope.spawn(|| run(1).unwrap());
            run(0)
        })?;
        assert_eq!(fs::read(&path)?, as_bytes(&(0..2 * COUNT as i32).collect::<Vec<_>>()));
    }
    Ok(())
}

#[test]
fn an_atomic_reader_sees_all_of_a_write_or_none() -> Result {
    let (path, view) = (NamedTempFile::new()?, strided(0, 8, 16)?);
    let options = Options::new().with_read_buffer(64).with_write_buffer(64).with_atomic(true);
    let (mut writer, mut reader) = (open(path.path(), options), open(path.path(), options));
    let stop = AtomicBool::new(false);
    let torn = thread::scope(|scope| {
        scope.spawn(|| {
            for round in (1_u64..).take_while(|_| !stop.load(Ordering::Relaxed)) {
                writer.write_view(&view, 0, &[round; 64]).unwrap();
            }
        });
        let (mut versions, mut last, mut seen) = (0, 0, [0_u64; 64]);
        while versions < 50
            && reader.read_view(&view, 0, &mut seen).is_ok()
            && seen == [seen[0]; 64]
        {
            (versions, last) = (versions + u32::from(seen[0] != last), seen[0]);
        }
        stop.store(true, Ordering::Relaxed);
        (versions < 50).then_some(seen)
    });
    assert_eq!(torn, None);
    Ok(())
}

#[test]
fn a_lock_is_seen_by_other_files_and_survives_their_closing() -> Result {
    let path = NamedTempFile::new()?;
    let probe = |range| SievedFile::open(&path)?.access().is_locked_by_another(range);
    let mut file = SievedFile::update(&path)?;
    let mut access = file.access();
    assert!(access.lock(10..20, Lock::Exclusive)?);
    assert_eq!([probe(0..10)?, probe(19..30)?, probe(10..11)?], [false, true, true]);
    drop(access);
    assert!(!probe(0..30)?);
    Ok(())
}
