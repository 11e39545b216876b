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
    pub fn run(&self, arguments: &[OsString]) -> Result<Vec<Row>> {
        // Open MPI has two implementations of MPI-IO, and a job can use only one of them.
        const COMPONENT: &str = "OMPI_MCA_io";
        if self.suite.races_mpi_io()
            && self.mpi.family == Family::OpenMpi
            && std::env::var_os(COMPONENT).is_none()
        {
            let ompio = self.launch(arguments, Some((COMPONENT, "ompio")))?;
            let romio = self.launch(arguments, Some((COMPONENT, "^ompio")))?;
            return Ok(compare::keep_lower_ratios(ompio, romio));
        }
        self.launch(arguments, None)
    }

    fn launch(&self, arguments: &[OsString], variable: Option<(&str, &str)>) -> Result<Vec<Row>> {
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
        let status = process::run_within(&mut command, self.timeout).context(what.clone())?;
        ensure!(status.success(), "{what} failed ({status})");
        let mut rows = read(&json)?;
        for row in &mut rows {
            row.context.transport = mpi.transport.map(|name| name.to_string()).unwrap_or_default();
        }
        Ok(rows)
    }
}

pub fn read(path: &Path) -> Result<Vec<Row>> {
    let parse = || anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
    parse().with_context(|| format!("cannot read the results in {}", path.display()))
}
