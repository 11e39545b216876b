//! Running other programs.

use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};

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

/// Runs a launcher, and ends it after `timeout`.
pub fn run_within(command: &mut Command, timeout: Duration) -> Result<ExitStatus> {
    let mut child = spawn(command.stdin(Stdio::null()))?;
    if let Some(status) = wait(&mut child, timeout)? {
        return Ok(status);
    }
    // Asked first, a launcher takes its ranks with it.
    kill_process(Pid::from_child(&child), Signal::TERM)?;
    if wait(&mut child, Duration::from_secs(5))?.is_none() {
        child.kill()?;
        child.wait()?;
    }
    bail!("the job was ended after {} s; --timeout allows more", timeout.as_secs())
}

fn wait(child: &mut Child, limit: Duration) -> Result<Option<ExitStatus>> {
    let start = Instant::now();
    loop {
        let status = child.try_wait()?;
        if status.is_some() || start.elapsed() > limit {
            return Ok(status);
        }
        thread::sleep(Duration::from_millis(50));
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
