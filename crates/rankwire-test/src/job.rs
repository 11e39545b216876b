//! Launching one job and waiting for its end.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use crate::launcher::{self, mpiexec};
use crate::output::{LAUNCHER_OUTPUT, Output};
use crate::{cores, rank, system};

pub(crate) struct Job<'a> {
    pub(crate) test: &'a str,
    pub(crate) ranks: usize,
    pub(crate) timeout: Duration,
    pub(crate) alone: bool,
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
        let mut command = mpiexec(self.ranks)?;
        command.arg(&binary).args([self.test.as_ref(), marker.as_os_str()]);
        command.args(["--exact", "--include-ignored", "--nocapture", "--quiet"]);
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        let _session = launcher::private_session(&mut command)?;

        let wanted = if self.alone { usize::MAX } else { self.ranks };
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
