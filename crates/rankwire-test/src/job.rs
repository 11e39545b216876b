//! Launching one job and waiting for its end.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use crate::output::{LAUNCHER_OUTPUT, Output};
use crate::programs::{Others, Words};
use crate::{cores, launcher, rank, system};

/// Gets the job's scratch folder, and names its other programs.
pub(crate) type Prepare = fn(&Path) -> io::Result<Others>;

pub(crate) struct Job<'a> {
    pub(crate) test: &'a str,
    pub(crate) ranks: usize,
    pub(crate) timeout: Duration,
    pub(crate) alone: bool,
    pub(crate) others: Prepare,
}

#[derive(Clone, Copy)]
pub(crate) enum End {
    Exited(ExitStatus),
    TimedOut,
}

impl Job<'_> {
    pub(crate) fn run(&self) -> io::Result<(End, Output)> {
        let binary = env::current_exe()?;
        // Beside the binary is the one place that every host of a cluster is known to see.
        let home = binary.parent().unwrap_or(Path::new("."));
        let folder = tempfile::Builder::new().prefix("rankwire-job-").tempdir_in(home)?;
        fs::create_dir(folder.path().join(rank::SCRATCH))?;
        let log = File::create(folder.path().join(LAUNCHER_OUTPUT))?;

        // Launchers differ in which variables they pass on, but all pass arguments. To the test
        // harness this one is a filter that matches nothing.
        let mut marker = OsString::from(rank::MARKER);
        marker.push(folder.path());
        let mut own: Words = vec![binary.clone().into(), self.test.into(), marker];
        own.extend(["--exact", "--include-ignored", "--nocapture", "--quiet"].map(OsString::from));
        let others = (self.others)(&folder.path().join(rank::SCRATCH))?;
        let mut command = others.around(self.ranks, &own, folder.path())?;
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        let _session = launcher::private_session(&mut command)?;

        let wanted = if self.alone { usize::MAX } else { self.ranks + others.len() };
        let _cores = cores::reserve(home, wanted, launcher::ranks_per_core())?;
        let mut child = command.spawn().map_err(|error| {
            io::Error::new(error.kind(), format!("{}: {error}", command.get_program().display()))
        })?;
        let end = match wait(&mut child, self.timeout)? {
            Some(status) => End::Exited(status),
            None => {
                system::terminate(&child);
                if wait(&mut child, rank::GRACE)?.is_none() {
                    child.kill()?;
                    child.wait()?;
                }
                End::TimedOut
            }
        };
        Ok((end, Output::read(folder.path())?))
    }
}

fn wait(child: &mut Child, limit: Duration) -> io::Result<Option<ExitStatus>> {
    let start = Instant::now();
    loop {
        let status = child.try_wait()?;
        if status.is_some() || start.elapsed() > limit {
            return Ok(status);
        }
        thread::sleep(Duration::from_millis(5));
    }
}
