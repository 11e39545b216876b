//! Jobs that are really killed, at random moments and in the middle of a commit.

use std::path::Path;
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Result, ensure};
use rankwire_hdf5::group::{self, Group};
use rankwire_hdf5::{Series, repair};

use crate::interpose::{Verdict, with_hook};
use crate::run::{CHECK, add_step};
use crate::support::python_in;

/// In the ranks of a job that this test has launched, the number of that job.
const ROUND: &str = "KILLED_JOB";
const ROUNDS: usize = 6;

fn die() -> ! {
    // SAFETY: it touches no memory.
    unsafe { libc::raise(libc::SIGKILL) };
    unreachable!("SIGKILL cannot be caught")
}

/// Adds steps until it is killed. Each one that is finished gets a file of its number.
fn job(world: &Group, round: usize) -> Result<()> {
    let mut series = Series::resume(world, "run.h5")?;
    let (rank, first) = (world.rank()?, series.step_count());
    ensure!(!Path::new(&format!("finished-{first}")).exists(), "step {first} is lost");
    // The last job may have been killed between finishing a step and saying so.
    (0..first).try_for_each(|step| fs::write(format!("finished-{step}"), ""))?;
    let is_random = round % 2 == 1;
    // A journal that has contents shows a commit in progress.
    let mut writes_into_commit = 0;
    let hook = move || {
        let is_committing = fs::metadata("run.h5.rankwire-journal").is_ok_and(|it| it.len() > 0);
        writes_into_commit += usize::from(is_committing && rank == 0 && !is_random);
        if writes_into_commit > 3 + 20 * round { die() } else { Verdict::Proceed }
    };
    with_hook(hook, || {
        for step in first..first + 1000 {
            add_step(world, &mut series, step as usize)?;
            fs::write(format!("finished-{step}"), "")?;
            if is_random && step == first && rank == round / 2 % world.size() {
                thread::spawn(|| {
                    thread::sleep(Duration::from_micros(fastrand::u64(..20_000)));
                    die()
                });
            }
        }
        Ok(())
    })
}

#[test]
fn killed_jobs_lose_no_finished_step() -> Result<()> {
    if let Ok(round) = env::var(ROUND) {
        // SAFETY: it touches no memory. This is the job's timeout.
        unsafe { libc::alarm(60) };
        group::run(|world| job(world, round.parse()?));
        return Ok(());
    }
    let [folder, session] = [tempfile::tempdir()?, tempfile::tempdir()?];
    let (path, mut repairs) = (|name: &str| folder.path().join(name), 0);
    for round in 0..ROUNDS {
        let mut launch = rankwire_test::mpiexec([2, 3, 1][round % 3])?;
        launch
            .arg(env::current_exe()?)
            .args(["--exact", "signals::killed_jobs_lose_no_finished_step"]);
        launch.current_dir(&folder).env(ROUND, round.to_string()).env("TMPDIR", session.path());
        let output = launch.output()?;
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        ensure!(!output.status.success() && text.contains("Killed"), "round {round}: {text}");

        // The next job repairs the file by itself. A copy is repaired here, without MPI.
        fs::create_dir(path(&round.to_string()))?;
        for name in ["run.h5", "run.h5.rankwire-journal"] {
            fs::copy(path(name), path(&format!("{round}/{name}")))?;
        }
        repairs += usize::from(repair(path(&format!("{round}/run.h5")))?);
        let finished = (0..).take_while(|step| path(&format!("finished-{step}")).exists()).count();
        fs::write(path(&format!("{round}/finished")), finished.to_string())?;
    }
    ensure!(repairs >= ROUNDS / 2);
    let script = "
for round in range(ROUNDS):
    times, finished = steps(str(round)), int(open(f'{round}/finished').read())
    assert times == list(range(len(times))) and len(times) >= finished
assert finished >= ROUNDS
";
    python_in(folder.path(), &format!("ROUNDS = {ROUNDS}{CHECK}{script}"))
}
