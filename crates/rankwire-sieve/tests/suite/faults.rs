//! Storage that misbehaves, and the locks that each kind of write takes.

use rankwire_sieve::{Lock, Mode, Options, Stats, View};

use crate::ram::{Call, Ram, State};
use crate::{Result, message, stamped, strided};

const SMALL: Options = Options::new().with_read_buffer(64).with_write_buffer(64);

/// Writes 3 bytes in every 5 over dots, and checks the file and what is read back.
fn round_trip(state: State, options: Options) -> Result<(Ram, Stats)> {
    let (ram, mut file) = Ram::open(State { bytes: vec![b'.'; 498], ..state }, options)?;
    let (view, data, mut back) = (strided(0, 3, 5)?, stamped(300), vec![0_u8; 300]);
    let written = file.write_view(&view, 0, &data)?;
    let read = file.read_view(&view, 0, &mut back)?;
    assert_eq!(ram.state().bytes, data.chunks(3).collect::<Vec<_>>().join(&b".."[..]));
    assert_eq!(back, data);
    assert_eq!((written + read).system_calls(), ram.state().calls);
    assert_eq!(ram.state().held, None);
    Ok((ram, written))
}

#[test]
fn short_and_interrupted_transfers_are_continued() -> Result {
    for (most_per_call, interrupts) in [(Some(7), false), (None, true), (Some(1), true)] {
        let (ram, _) = round_trip(State { most_per_call, interrupts, ..State::default() }, SMALL)?;
        assert_eq!(ram.state().unlocked_writes, 0);
    }
    Ok(())
}

#[test]
fn without_locks_no_hole_is_written_in_any_mode() -> Result {
    for mode in [Mode::Auto, Mode::Always, Mode::Never] {
        let state = State { locks_left: Some(0), ..State::default() };
        let (_, stats) = round_trip(state, SMALL.with_write_mode(mode))?;
        assert_eq!((stats.reads(), stats.moved_bytes(), stats.lock_calls()), (0, 300, 1));
    }
    Ok(())
}

#[test]
fn locks_that_may_reach_one_host_only_are_taken_but_not_trusted() -> Result {
    let state = || State { host_only_locks: true, ..State::default() };
    let (ram, stats) = round_trip(state(), SMALL)?;
    assert_eq!((stats.reads(), stats.writes(), ram.state().unlocked_writes), (0, 100, 0));
    let (_, stats) = round_trip(state(), SMALL.with_write_mode(Mode::Always))?;
    assert_eq!((stats.reads(), stats.writes()), (8, 8));
    Ok(())
}

#[test]
fn locks_that_stop_working_are_an_error() -> Result {
    let (ram, mut file) = Ram::open(State { locks_left: Some(2), ..State::default() }, SMALL)?;
    let text = message(file.write_view(&strided(0, 3, 5)?, 0, &stamped(300)));
    assert!(text.starts_with("cannot lock ram.bin at byte 128: "), "{text}");
    assert_eq!(ram.state().unlocked_writes, 0);
    Ok(())
}

#[test]
fn a_full_disk_is_a_clear_error_that_leaves_no_lock() -> Result {
    for options in [SMALL, SMALL.with_write_mode(Mode::Never), SMALL.with_atomic(true)] {
        let (ram, mut file) =
            Ram::open(State { capacity: Some(101), ..State::default() }, options)?;
        let text = message(file.write_view(&strided(0, 3, 5)?, 0, &stamped(300)));
        assert_eq!(text, "cannot write ram.bin at byte 101: no storage space");
        assert_eq!(ram.state().held, None);
    }
    Ok(())
}

#[test]
fn a_window_that_cannot_be_read_is_not_written() -> Result {
    let state = State { bytes: vec![b'.'; 500], damaged_from: Some(64), ..State::default() };
    let (ram, mut file) = Ram::open(state, SMALL)?;
    let text = message(file.write_view(&strided(0, 3, 5)?, 0, &stamped(300)));
    assert_eq!(text, "cannot read ram.bin at byte 64: bad sector");
    assert!(ram.state().bytes[64..].iter().all(|&byte| byte == b'.'));
    assert_eq!(ram.state().held, None);
    Ok(())
}

#[test]
fn a_sieved_write_locks_each_window_alone() -> Result {
    let (ram, mut file) = Ram::holding(&[0; 200], SMALL)?;
    file.write_view(&strided(10, 3, 5)?, 0, &stamped(60))?;
    let window = |range: std::ops::Range<u64>| {
        let lock = Call::Lock(range.clone(), Lock::Exclusive);
        [lock, Call::Read(range.clone()), Call::Write(range), Call::Unlock]
    };
    assert_eq!(ram.state().log, [window(10..64), window(64..108)].concat());
    Ok(())
}

#[test]
fn other_writes_share_a_lock_over_4_mib_and_read_nothing() -> Result {
    for (view, len) in [(strided(0, 8, 64 << 10)?, 8 * 160), (View::contiguous(0), 10 << 20)] {
        let (ram, mut file) = Ram::holding(&vec![0; 10 << 20], Options::new())?;
        let stats = file.write_view(&view, 0, &vec![1_u8; len])?;
        assert_eq!((stats.reads(), stats.lock_calls(), ram.state().unlocked_writes), (0, 6, 0));
        for call in &ram.state().log {
            assert!(!matches!(call, Call::Lock(range, _) if range.end - range.start > 4 << 20));
        }
    }
    Ok(())
}

#[test]
fn an_atomic_call_holds_one_lock_and_needs_it() -> Result {
    let (ram, _) = round_trip(State::default(), SMALL.with_atomic(true))?;
    let mut log = ram.state().log.clone();
    log.retain(|call| matches!(call, Call::Lock(..)));
    assert_eq!(log, [Call::Lock(0..498, Lock::Exclusive), Call::Lock(0..498, Lock::Shared)]);

    let state = State { locks_left: Some(0), ..State::default() };
    let (ram, mut file) = Ram::open(state, SMALL.with_atomic(true))?;
    assert!(
        message(file.write_view(&View::contiguous(0), 0, b"x")).contains("`atomic` needs locks")
    );
    assert_eq!(ram.state().bytes, b"");
    Ok(())
}

#[test]
fn an_interrupted_look_for_a_lock_is_repeated() -> Result {
    let (_, mut file) =
        Ram::open(State { interrupts: true, neighbour: 4..5, ..State::default() }, SMALL)?;
    assert!(file.access().is_locked_by_another(0..8)?);
    Ok(())
}

#[test]
fn a_writer_skips_ahead_of_a_neighbour_and_comes_back() -> Result {
    const MIB: u64 = 1 << 20;
    let (view, data) = (strided(0, 1000, 4096)?, stamped(1000).repeat(24 << 8));
    let write = |neighbour| -> Result<_> {
        let (ram, mut file) = Ram::open(State { neighbour, ..State::default() }, Options::new())?;
        file.write_view(&view, 0, &data)?;
        let State { bytes, log, unlocked_writes, .. } = std::mem::take(&mut *ram.state());
        assert_eq!(unlocked_writes, 0);
        let window =
            |call| if let Call::Write(range) = call { Some(range.start / MIB) } else { None };
        Ok((bytes, log.into_iter().filter_map(window).collect::<Vec<_>>()))
    };
    let (alone, beside) = (write(0..0)?, write(MIB..2 * MIB)?);
    assert_eq!(alone.1, Vec::from_iter(0..24));
    assert_eq!(beside.1, Vec::from_iter((0..1).chain(13..24).chain(1..13)));
    assert!(alone.0 == beside.0);
    Ok(())
}
