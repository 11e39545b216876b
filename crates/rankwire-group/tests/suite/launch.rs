//! Launching a test again as a job, for programs that `#[mpi_test]` cannot hold.

use std::process::Command;
use std::time::Duration;

use anyhow::Result;

pub const IS_RANK: &str = "RANKWIRE_HOSTED_RANK";
pub const TIMEOUT: Duration = Duration::from_secs(60);
pub const FINISHED: &str = "this rank has come to the end";

/// Runs the calling test again as two ranks, in which it runs `program`. Returns whether the job
/// succeeded and what it printed, or nothing within a rank. A job that hangs is an error.
pub fn host(
    variables: &[(&str, &str)],
    program: fn() -> Result<()>,
) -> Result<Option<(bool, String)>> {
    if std::env::var_os(IS_RANK).is_some() {
        program()?;
        println!("{FINISHED}");
        return Ok(None);
    }
    let launcher = rankwire_test::mpiexec(2)?;
    let output = Command::new("timeout")
        .arg(TIMEOUT.as_secs().to_string())
        .arg(launcher.get_program())
        .args(launcher.get_args())
        .arg(std::env::current_exe()?)
        .args(["--nocapture", "--exact", std::thread::current().name().unwrap_or_default()])
        .envs(launcher.get_envs().filter_map(|(name, value)| Some((name, value?))))
        .envs(variables.iter().copied())
        .env(IS_RANK, "1")
        .output()?;
    let text = String::from_utf8([output.stdout, output.stderr].concat())?;
    anyhow::ensure!(output.status.code() != Some(124), "the job hung: {text}");
    Ok(Some((output.status.success(), text)))
}
