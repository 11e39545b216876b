//! A job that saves without a pause, every other time in the background, is killed at random moments.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{self, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use rankwire_checkpoint::group::{self, Group};
use rankwire_checkpoint::{Checkpoint, CheckpointWriter};

use crate::{listing, sample};

const TEST: &str = "kill::a_killed_job_leaves_the_last_checkpoint_or_the_new_one";
const KILLS: usize = 20;
/// The argument that makes this binary a rank. To the test harness it is a filter without a match.
const MARKER: &str = "saving-into=";
const TIMEOUT: Duration = Duration::from_secs(60);

/// Checks what the last job has left, saves once, says so, and saves on until it is killed.
fn job(world: &Group, folder: &Path) -> Result<()> {
    let (path, is_root) = (folder.join("run"), world.rank()? == 0);
    // Its length is the last step that is known to be committed.
    let mut log = File::options().append(true).create(true).open(folder.join("log"))?;
    let (known, mut step) = (log.metadata()?.len(), 0);
    if let Some(saved) = Checkpoint::open_if_exists(world, &path)? {
        saved.verify()?;
        step = sample::check(world, &path)?;
    }
    ensure!(step == known || step == known + 1, "found step {step} after {known} was committed");
    let ids = world.all_gather(&[process::id()])?;
    if is_root {
        log.set_len(step)?;
    }
    let mut save = || -> Result<()> {
        step += 1;
        if step % 2 == 0 {
            sample::save(world, &path, step)?;
        } else {
            let mut save = CheckpointWriter::create(world, &path)?.in_background();
            sample::fill(world, &mut save, step)?;
            save.commit()?.wait()?;
        }
        Ok(log.write_all(if is_root { b"." } else { b"" })?)
    };
    let start = Instant::now();
    save()?;
    if is_root {
        ensure!(listing(&path)?.len() == 3, "leftovers: {:?}", listing(&path)?);
        println!("\nsaving {}", serde_json::to_string(&(start.elapsed(), ids))?);
    }
    loop {
        save()?;
    }
}

#[test]
fn a_killed_job_leaves_the_last_checkpoint_or_the_new_one() -> Result<()> {
    if let Some(folder) = env::args().find_map(|word| Some(word.strip_prefix(MARKER)?.to_owned())) {
        thread::spawn(|| {
            thread::sleep(TIMEOUT);
            process::abort()
        });
        group::run(|world| job(world, folder.as_ref()));
        process::exit(1);
    }
    let (folder, mut rng) = (tempfile::tempdir()?, fastrand::Rng::with_seed(20));
    let (marker, errors) =
        (format!("{MARKER}{}", folder.path().display()), folder.path().join("errors"));
    let mut interrupted = 0;
    // One more job checks what the last kill has left.
    for ranks in [2, 2, 1, 2, 3, 2, 2].into_iter().cycle().take(KILLS + 1) {
        let mut command = rankwire_test::mpiexec(ranks)?;
        command.arg(env::current_exe()?).args([TEST, &marker, "--exact", "--nocapture"]);
        for name in ["OMPI_MCA_orte_tmpdir_base", "PRTE_MCA_prte_tmpdir_base"] {
            command.env(name, folder.path());
        }
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(File::create(&errors)?);
        let mut launcher = command.spawn()?;
        let mut lines =
            BufReader::new(launcher.stdout.take().unwrap()).lines().map_while(Result::ok);
        let report = lines.find_map(|line| Some(line.strip_prefix("saving ")?.to_owned()));
        let report = report.with_context(|| fs::read_to_string(&errors).unwrap())?;
        let (one_save, mut ids): (Duration, Vec<i32>) = serde_json::from_str(&report)?;
        assert_eq!(ids.len(), ranks);

        thread::sleep(one_save.mul_f64(f64::from(rng.u8(..)) / 200.0));
        rng.shuffle(&mut ids);
        let killed = ids.into_iter().filter(|&id| kill(id, &marker)).count();
        lines.for_each(drop);
        ensure!(!launcher.wait()?.success() && killed > 0, fs::read_to_string(&errors)?);
        // Once the lock is free, the root is dead.
        File::open(folder.path().join("run/rankwire.lock"))?.lock()?;
        interrupted += usize::from(listing(&folder.path().join("run"))?.len() > 3);
    }
    assert!(interrupted >= KILLS / 4, "only {interrupted} kills fell within a save");
    Ok(())
}

/// Kills a process, if it is still the rank that was started with `marker`.
fn kill(id: i32, marker: &str) -> bool {
    let ours =
        fs::read_to_string(format!("/proc/{id}/cmdline")).is_ok_and(|line| line.contains(marker));
    // SAFETY: the call touches no memory.
    ours && unsafe { libc::kill(id, libc::SIGKILL) } == 0
}
