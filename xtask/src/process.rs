//! Running other programs.

use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// The command as it would be typed into a shell, without its environment.
pub fn line(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let quote = |word: &str| shlex::try_quote(word).map_or_else(|_| word.into(), String::from);
    words.map(|word| quote(&word.to_string_lossy())).collect::<Vec<_>>().join(" ")
}

pub fn spawn(command: &mut Command) -> Result<Child> {
    command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))
}

/// Runs a command that must succeed.
pub fn run(command: &mut Command) -> Result<()> {
    let status = spawn(command)?.wait()?;
    ensure!(status.success(), "`{}` failed ({status})", line(command));
    Ok(())
}

/// Runs a command that must succeed, and returns what it printed.
pub fn read(command: &mut Command) -> Result<String> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let output = spawn(command)?.wait_with_output()?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "`{}` failed: {}", line(command), complaint.trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Runs a launcher, and ends it after `timeout` or when this program is asked to stop. Either is an
/// error, so that the caller removes the job's files on its way out.
pub fn run_within(command: &mut Command, timeout: Duration) -> Result<ExitStatus> {
    let (status, seconds) = (run_until(command, timeout)?, timeout.as_secs());
    status.with_context(|| format!("the job was ended after {seconds} s; --timeout allows more"))
}

/// As [`run_within`], but a job that is ended after `timeout` gives `None`.
pub fn run_until(command: &mut Command, timeout: Duration) -> Result<Option<ExitStatus>> {
    let interruption = Interruption::defer()?;
    let mut child = spawn(command.stdin(Stdio::null()))?;
    let start = Instant::now();
    let status = wait(&mut child, || interruption.has_come() || start.elapsed() > timeout)?;
    if status.is_none() {
        // Asked first, a launcher takes its ranks with it.
        kill_process(Pid::from_child(&child), Signal::TERM)?;
        let asked = Instant::now();
        if wait(&mut child, || asked.elapsed() > Duration::from_secs(5))?.is_none() {
            child.kill()?;
            child.wait()?;
        }
    }
    ensure!(!interruption.has_come(), "the job was interrupted");
    Ok(status)
}

fn wait(child: &mut Child, gives_up: impl Fn() -> bool) -> Result<Option<ExitStatus>> {
    loop {
        let status = child.try_wait()?;
        if status.is_some() || gives_up() {
            return Ok(status);
        }
        thread::sleep(Duration::from_millis(50));
    }
}

/// While this lives, Ctrl-C and `SIGTERM` are noted, and do not end the program.
struct Interruption;

static IS_FATAL: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static HAS_COME: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

impl Interruption {
    fn defer() -> Result<Self> {
        // Only the first call finds no handlers, and so a flag that nothing has set.
        if !IS_FATAL.swap(false, SeqCst) {
            for signal in [SIGINT, SIGTERM] {
                flag::register_conditional_default(signal, Arc::clone(&IS_FATAL))?;
                flag::register(signal, Arc::clone(&HAS_COME))?;
            }
        }
        Ok(Self)
    }

    fn has_come(&self) -> bool {
        HAS_COME.load(SeqCst)
    }
}

impl Drop for Interruption {
    fn drop(&mut self) {
        IS_FATAL.store(true, SeqCst);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_that_overstays_is_ended() {
        let error = run_within(Command::new("sleep").arg("600"), Duration::ZERO).unwrap_err();
        assert!(error.to_string().contains("--timeout"), "{error}");
    }

    #[test]
    fn a_printed_command_splits_back_into_its_words() {
        let words = ["echo", "a b", "$HOME", "it's"];
        let line = line(Command::new(words[0]).args(&words[1..]));
        assert_eq!(shlex::split(&line).unwrap(), words);
    }
}
