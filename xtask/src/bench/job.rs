//! Launching a suite, and reading the rows that it leaves.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::compare;
use super::row::Row;
use super::suites::Suite;
use crate::launch::{self, Site};
use crate::mpi::{Family, Mpi};
use crate::{cargo, process};

/// One suite on one MPI and rank count.
pub struct Job<'a> {
    pub site: &'a Site,
    pub mpi: &'a Mpi,
    pub suite: Suite,
    pub program: &'a Path,
    pub ranks: usize,
    pub dir: Option<&'a Path>,
    pub timeout: Duration,
}

impl Job<'_> {
    /// Adds the job's rows to `rows`. If it fails, those are the cases that it had finished.
    pub fn run(&self, arguments: &[OsString], rows: &mut Vec<Row>) -> Result<()> {
        // Open MPI has two implementations of MPI-IO, and a job can use only one of them.
        const COMPONENT: &str = "OMPI_MCA_io";
        if self.suite.races_mpi_io()
            && self.mpi.family == Family::OpenMpi
            && std::env::var_os(COMPONENT).is_none()
        {
            let (mut ompio, mut romio) = (Vec::new(), Vec::new());
            let outcome = self
                .launch(arguments, Some((COMPONENT, "ompio")), &mut ompio)
                .and_then(|()| self.launch(arguments, Some((COMPONENT, "^ompio")), &mut romio));
            rows.extend(compare::keep_lower_ratios(ompio, romio));
            return outcome;
        }
        self.launch(arguments, None, rows)
    }

    fn launch(
        &self,
        arguments: &[OsString],
        variable: Option<(&str, &str)>,
        rows: &mut Vec<Row>,
    ) -> Result<()> {
        let Self { site, mpi, ranks, .. } = *self;
        let setting = variable.map(|(name, value)| format!(", {name}={value}")).unwrap_or_default();
        let what = format!("suite {} on {}, -n {ranks}{setting}", self.suite.name(), mpi.name);
        eprintln!("Launching {what}");

        let folder = launch::scratch(self.dir, mpi)?;
        let json = folder.path().join("rows.json");
        let mut command = site.command(mpi, ranks, site.binding_for(ranks))?;
        command.envs(variable).env("CRITERION_HOME", cargo::target_dir(mpi)?.join("criterion"));
        command.arg(self.program).arg("--dir").arg(folder.path()).arg("--json").arg(&json);
        command.arg(format!("--expect-ranks={ranks}")).args(arguments);
        let status = process::run_within(&mut command, self.timeout);
        let saved = read(&json).map(|saved| {
            for mut row in saved {
                row.context.transport =
                    mpi.transport.map(|name| name.to_string()).unwrap_or_default();
                rows.push(row);
            }
        });
        let status = status.context(what.clone())?;
        ensure!(status.success(), "{what} failed ({status})");
        saved
    }
}

pub fn read(path: &Path) -> Result<Vec<Row>> {
    let parse = || anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
    parse().with_context(|| format!("cannot read the results in {}", path.display()))
}
