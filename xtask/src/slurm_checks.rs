//! What `test-mpi --slurm` checks beside the matrix: the ways in which users start jobs.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use tempfile::{NamedTempFile, TempDir};

use crate::bench;
use crate::cargo::{self, Executable};
use crate::launch::{self, Site};
use crate::mpi::{Family, Mpi};
use crate::process;
use crate::slurm::{self, Slurm};

const TIMEOUT: Duration = Duration::from_secs(180);

/// The checks on one MPI. `site` is the Slurm of `--slurm`.
pub struct Checks<'a> {
    pub site: &'a Site,
    pub mpi: &'a Mpi,
    pub built: &'a [Executable],
}

/// How a command ended, and all that it printed.
struct Outcome {
    succeeded: bool,
    text: String,
}

impl Checks<'_> {
    /// Runs those whose names are `wanted`, and returns each name with its result.
    pub fn run(&self, wanted: impl Fn(&str) -> bool) -> Vec<(&'static str, Result<()>)> {
        let mut checks: Vec<(_, fn(&Self) -> _)> = vec![
            ("slurm::a_wrong_flag_is_an_error_that_names_the_right_one", Self::wrong_flags),
            ("slurm::jobs_that_are_meant_to_be_alone_run", Self::lone_jobs),
            ("slurm::nothing_outlives_the_namespaces", |_| nothing_is_left()),
        ];
        // The script loads Open MPI.
        if self.mpi.family == Family::OpenMpi {
            checks.push(("slurm::the_documented_script_runs", Self::script_runs));
            checks.push(("slurm::a_cancelled_script_keeps_its_results", Self::script_is_cancelled));
            checks.push(("slurm::a_job_saves_when_warned_of_its_time_limit", Self::job_is_warned));
        }
        checks.retain(|(name, _)| wanted(name));
        checks.into_iter().map(|(name, check)| (name, check(self))).collect()
    }

    fn wrong_flags(&self) -> Result<()> {
        let right = slurm::flag(self.mpi);
        let flags = ["", "--mpi=none", "--mpi=pmi2", "--mpi=pmix"];
        let direct = flags.into_iter().filter(|&flag| flag != right);
        let direct = direct.map(|flag| format!(r#"srun {flag} -n 2 "$PROGRAM" --help"#));
        let wrapped = r#"srun -n 2 sh -c '"$PROGRAM" --help; exit'"#.to_owned();
        for line in direct.chain([wrapped]) {
            let Outcome { succeeded, text } = self.shell(&line, Path::new("/"))?;
            ensure!(!succeeded, "`{line}` succeeded:\n{text}");
            ensure!(text.contains(&format!("srun {right}")), "`{line}` named no {right}:\n{text}");
        }
        Ok(())
    }

    fn lone_jobs(&self) -> Result<()> {
        let batch = |line| format!("sbatch --wait --output=out -n 2 --wrap '{line}' && cat out");
        let mut lines = vec![
            format!(r#"srun {} -n 1 "$PROGRAM" --help"#, slurm::flag(self.mpi)),
            // In one job, as `sbatch --wait` takes seconds to notice its end.
            batch(r#""$PROGRAM" --help && "$MPIEXEC" -n 1 "$PROGRAM" --help"#),
            r#"salloc -n 2 "$MPIEXEC" -n 2 "$PROGRAM" --help"#.into(),
        ];
        // Open MPI 4 itself refuses to start in a step without PMIx.
        if self.mpi.family == Family::Mpich {
            lines.extend(
                [
                    r#"srun -n 1 "$PROGRAM" --help"#,
                    r#"srun -n 2 sh -c '[ $SLURM_PROCID != 0 ] || "$PROGRAM" --help; exit'"#,
                    r#"RANKWIRE_ALLOW_SINGLETON=1 srun -n 2 "$PROGRAM" --help"#,
                ]
                .map(String::from),
            );
        }
        let folder = launch::scratch(None, self.mpi)?;
        for line in lines {
            let Outcome { succeeded, text } = self.shell(&line, folder.path())?;
            ensure!(succeeded && text.contains("Usage:"), "`{line}` failed:\n{text}");
        }
        Ok(())
    }

    fn script_runs(&self) -> Result<()> {
        let workspace = self.workspace()?;
        let folder = workspace.path();
        let line = submit("--nodes=1 --ntasks-per-node=4 job.sh --tiny");
        let Outcome { succeeded, text } =
            self.shell(&format!("export EXTENT=5,6,7; {line}"), folder)?;
        ensure!(succeeded, "the job failed:\n{text}");
        let sweep = bench::measured(&folder.join("sweep/results.json"))?;
        ensure!(sweep == [1, 2, 4].map(|ranks| ("sweep".into(), ranks)), "it swept {sweep:?}");
        let pair = bench::measured(&folder.join("two-nodes/results.json"))?;
        ensure!(pair == [("collective".into(), 2), ("message".into(), 2)], "it measured {pair:?}");
        ensure!(fs::read_dir(folder.join("scratch"))?.count() == 0, "it left files in $SCRATCH");
        Ok(())
    }

    /// Slurm ends a job at its time limit with the same signals.
    fn script_is_cancelled(&self) -> Result<()> {
        let workspace = self.workspace()?;
        let folder = workspace.path();
        let line = "EXTENT=64,64,64 sbatch --job-name=cancelled --output=out --nodes=1 \
                    --ntasks-per-node=4 job.sh --tiny";
        let Outcome { succeeded, text } = self.shell(line, folder)?;
        ensure!(succeeded, "the job was refused:\n{text}");
        let samples = folder.join("sweep/sweep-samples.csv");
        let start = Instant::now();
        while !has_samples(&samples, 2) && start.elapsed() < TIMEOUT {
            thread::sleep(Duration::from_millis(20));
        }
        let line = r#"scancel --name=cancelled
            while [ "$(squeue --noheader --name=cancelled)" ]; do sleep 0.2; done; cat out"#;
        let text = self.shell(line, folder)?.text;
        ensure!(has_samples(&samples, 2), "it saved no samples of 2 ranks:\n{text}");
        let swept = bench::measured(&folder.join("sweep/results.json")).context(text)?;
        ensure!(swept.contains(&("sweep".into(), 1)), "it kept only {swept:?}");
        ensure!(!swept.contains(&("sweep".into(), 4)), "its samples came only at the end");
        Ok(())
    }

    /// Slurm looks at time limits every 30 seconds, and warns a look early. So the warning comes 10 to
    /// 40 seconds after the start.
    fn job_is_warned(&self) -> Result<()> {
        let page = fs::read_to_string(cargo::root().join("docs/checkpoints.md"))?;
        let source = fs::read_to_string(cargo::root().join("crates/rankwire/examples/resume.rs"))?;
        let program = source.split_once("\n\n").map_or(&*source, |(_, code)| code);
        ensure!(page.contains(program), "docs/checkpoints.md differs from the example `resume`");
        let scratch = launch::scratch(None, self.mpi)?;
        let (folder, examples) = (scratch.path(), scratch.path().join("target/release/examples"));
        fs::write(folder.join("job.sh"), batch_script(&page)?)?;
        fs::create_dir_all(&examples)?;
        symlink(cargo::program(self.built, "resume")?, examples.join("resume"))?;

        let Outcome { succeeded, text } = self.shell(&submit("--time=4 job.sh 1000000"), folder)?;
        let step = text.split_once("after step ").and_then(|(_, rest)| rest.split(' ').next());
        let step: u64 = step.filter(|_| succeeded).context(text.clone())?.parse()?;
        ensure!(folder.join(format!("restart/step-{step}")).exists(), "it has not saved:\n{text}");

        let last = step + 3;
        let text = self.shell(&submit(&format!("--ntasks=3 job.sh {last}")), folder)?.text;
        let due = format!("after step {last} of {last}, with a mean of {last}\n");
        ensure!(text.contains(&due), "it has not gone on from step {step}:\n{text}");
        ensure!(folder.join(format!("restart/step-{step}")).exists(), "it has begun anew:\n{text}");
        Ok(())
    }

    /// A folder with the script, and with programs where `bench --build-only` would put them.
    fn workspace(&self) -> Result<TempDir> {
        let workspace = launch::scratch(None, self.mpi)?;
        let folder = workspace.path();
        let page = fs::read_to_string(cargo::root().join("docs/cluster.md"))?;
        fs::write(folder.join("job.sh"), batch_script(&page)?)?;
        let release = folder.join("target").join(&self.mpi.key).join("release");
        for new in [&release, &folder.join("target/debug"), &folder.join("scratch")] {
            fs::create_dir_all(new)?;
        }
        // No link, as xtask finds the target folder by its own real path.
        fs::copy(env::current_exe()?, folder.join("target/debug/xtask"))?;
        for suite in ["sweep", "message", "collective"] {
            symlink(cargo::program(self.built, suite)?, release.join(suite))?;
        }
        Ok(workspace)
    }

    /// Runs `line` in `folder` as a user would, with `$PROGRAM` a program that starts rankwire
    /// before it reads its arguments.
    fn shell(&self, line: &str, folder: &Path) -> Result<Outcome> {
        // A cluster's `module` is a function of the shell. Here the variables already choose the MPI.
        let script = format!("module() {{ :; }}; export -f module\n{line}");
        let mut command: Command = self.site.program("bash", Some(folder))?;
        command.args(["-c", &script]).env("SCRATCH", folder.join("scratch"));
        command.env("PROGRAM", cargo::program(self.built, "group")?);
        command.env("MPIEXEC", &self.mpi.mpiexec);
        self.mpi.build_with(&mut command);
        self.site.configure(self.mpi, &mut command)?;
        let log = NamedTempFile::new()?;
        command.stdout(log.as_file().try_clone()?).stderr(log.as_file().try_clone()?);
        let status = process::run_until(&mut command, TIMEOUT)?;
        let text = String::from_utf8_lossy(&fs::read(log.path())?).into_owned();
        let status = status.with_context(|| format!("`{line}` timed out:\n{text}"))?;
        Ok(Outcome { succeeded: status.success(), text })
    }
}

/// Dropping a Slurm only closes a pipe, which is also what happens if xtask is killed.
fn nothing_is_left() -> Result<()> {
    let slurm = Slurm::start()?;
    let line =
        "sbatch --quiet --output=/dev/null --wrap 'sleep 600' && srun readlink /proc/self/ns/pid";
    let mut command = slurm.command("timeout", Path::new("/"));
    let namespace = process::read(command.args(["60", "sh", "-c", line]))?;
    let members = || -> Result<usize> {
        let processes = fs::read_dir("/proc")?.flatten();
        let links = processes.flat_map(|process| fs::read_link(process.path().join("ns/pid")));
        Ok(links.filter(|link| link == Path::new(namespace.trim())).count())
    };
    ensure!(members()? >= 3, "the three daemons are not in {namespace}");
    drop(slurm);
    let left = members()?;
    ensure!(left == 0, "{left} processes are left in {namespace}");
    Ok(())
}

/// A line that submits a job, prints its output at its end, and fails unless it has completed.
/// `sbatch --wait` can take half a minute to notice the end.
fn submit(arguments: &str) -> String {
    format!(
        r#"set -e
        job=$(sbatch --parsable --output=out {arguments})
        while [ "$(squeue --noheader --jobs=$job)" ]; do sleep 0.2; done; cat out
        [ "$(squeue --noheader --jobs=$job --states=all --format=%T)" = COMPLETED ]"#
    )
}

/// Whether a sweep's file of samples has one of a trial on `ranks` ranks.
fn has_samples(path: &Path, ranks: usize) -> bool {
    let mut rows = csv::Reader::from_path(path).into_iter().flat_map(csv::Reader::into_records);
    rows.any(|row| row.is_ok_and(|row| row.get(2) == Some(&ranks.to_string())))
}

/// The block of code in `page` that is a batch script.
fn batch_script(page: &str) -> Result<&str> {
    let mut blocks = page.split("```").filter_map(|block| block.strip_prefix("sh\n"));
    blocks.find(|block| block.contains("#SBATCH")).context("the page has no batch script")
}
