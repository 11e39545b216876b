//! The cases `idle`: a serving rank whose one thread waits for a message.
//!
//! `idle/processor` is the processor time that it uses in a second. `idle/answer` is the time in which
//! it answers nine in ten messages that come after a long pause.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rankwire_benches::{Role, Row, Suite, Target};
use rankwire_dispatch::Dispatcher;
use rankwire_group::Op;

const CASES: [(&str, f64); 2] = [("idle/processor", 0.05), ("idle/answer", 1e-3)];

pub fn measure(suite: &Suite<'_>, post: &Dispatcher, peer: usize) -> Result<()> {
    if !CASES.iter().any(|(name, _)| suite.wants(name)) {
        return Ok(());
    }
    let (quiet, calls) =
        if suite.tiny() { (Duration::from_millis(20), 2) } else { (Duration::from_secs(1), 100) };
    let mut figures = [0.0; 2];
    suite.world().barrier()?;
    if post.rank() < peer {
        figures[1] = ask(post, peer, quiet, calls)?;
    } else {
        figures[0] = answer(post, peer, calls)?;
    }
    suite.world().all_reduce(&mut figures, Op::Max)?;
    for ((case, limit), seconds) in
        CASES.into_iter().zip(figures).filter(|((name, _), _)| suite.wants(name))
    {
        let row = Row { case: case.into(), ranks: post.size(), samples: 1, ..Row::default() };
        let targets = vec![Target::within(1.0)];
        suite.record(vec![
            Row { method: "rankwire".into(), role: Role::Subject, seconds, targets, ..row.clone() },
            Row { method: "limit".into(), role: Role::Peer, seconds: limit, ..row },
        ])?;
    }
    Ok(())
}

fn ask(post: &Dispatcher, peer: usize, quiet: Duration, calls: usize) -> Result<f64> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut times = Vec::new();
    thread::sleep(quiet);
    for call in 0..calls {
        thread::sleep(Duration::from_micros(random.u64(10_000..12_000)));
        let start = Instant::now();
        post.send(peer, 0, &call)?;
        ensure!(post.recv::<usize>(peer, 0)?.0 == call, "a wrong answer");
        times.push(start.elapsed());
    }
    times.sort_unstable();
    Ok(times[calls * 9 / 10].as_secs_f64())
}

/// Returns the share of a core that the process has used before the first message.
fn answer(post: &Dispatcher, peer: usize, calls: usize) -> Result<f64> {
    post.serve(|shared| {
        let (start, used) = (Instant::now(), processor_time());
        drop(shared.probe(peer, 0)?);
        let share = (processor_time() - used).div_duration_f64(start.elapsed());
        (0..calls).try_for_each(|_| shared.send(peer, 0, &shared.recv::<usize>(peer, 0)?.0))?;
        Ok(share)
    })?
}

fn processor_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes one `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
