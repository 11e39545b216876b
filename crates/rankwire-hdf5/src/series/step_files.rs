//! The files of a series that has one for each step.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rankwire_journal::SUFFIX as JOURNAL;

use crate::error::{Error, Result, require};

/// What the name of a step's file has at its end until the step is finished.
const UNFINISHED: &str = ".partial";

#[derive(Debug)]
pub(super) struct StepFiles {
    folder: PathBuf,
    /// What comes before a step's number in a name, and what after.
    prefix: OsString,
    suffix: OsString,
}

impl StepFiles {
    pub(super) fn new(path: &Path) -> Result<Self> {
        require!(path.file_stem().is_some(), InvalidArgument, "{} names no file", path.display());
        let folder =
            path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(".".as_ref());
        let prefix = [path.file_stem().unwrap_or_default(), "_".as_ref()].into_iter().collect();
        let suffix = path.extension().into_iter().flat_map(|it| [".".as_ref(), it]).collect();
        Ok(Self { folder: folder.into(), prefix, suffix })
    }

    /// The pattern of the names, as openPMD writes it.
    pub(super) fn format(&self) -> String {
        format!("{}%06T", self.prefix.display())
    }

    fn name(&self, step: u64, ending: &str) -> OsString {
        let number = format!("{step:06}");
        [&*self.prefix, number.as_ref(), &self.suffix, ending.as_ref()].into_iter().collect()
    }

    pub(super) fn finished(&self, step: u64) -> PathBuf {
        self.folder.join(self.name(step, ""))
    }

    pub(super) fn unfinished(&self, step: u64) -> PathBuf {
        self.folder.join(self.name(step, UNFINISHED))
    }

    /// The steps that have a file whose name has this `ending`, in ascending order.
    fn list(&self, ending: &str) -> Result<Vec<u64>> {
        let step_of = |name: &OsStr| {
            let rest = name.as_bytes().strip_prefix(self.prefix.as_bytes())?;
            let digits = rest.split(|byte| !byte.is_ascii_digit()).next()?;
            let step: u64 = str::from_utf8(digits).ok()?.parse().ok()?;
            (name == self.name(step, ending) && step < u64::MAX).then_some(step)
        };
        let names = fs::read_dir(&self.folder).and_then(|all| all.collect::<io::Result<Vec<_>>>());
        let names = names.map_err(|cause| failed("list", &self.folder, &cause))?;
        let mut steps: Vec<u64> = names.iter().filter_map(|it| step_of(&it.file_name())).collect();
        steps.sort_unstable();
        Ok(steps)
    }

    pub(super) fn finished_steps(&self) -> Result<Vec<u64>> {
        self.list("")
    }

    /// Removes the steps from `first` on, the last one first, so that a kill leaves no gap. What
    /// killed jobs have left of unfinished steps goes too.
    pub(super) fn remove_from(&self, first: u64) -> Result<()> {
        for (ending, first) in [("", first), (UNFINISHED, 0), (&*[UNFINISHED, JOURNAL].concat(), 0)]
        {
            for step in self.list(ending)?.into_iter().rev().filter(|&step| step >= first) {
                remove(&self.folder.join(self.name(step, ending)))?;
            }
        }
        Ok(())
    }

    pub(super) fn finish(&self, step: u64, durably: bool) -> Result<()> {
        let path = self.finished(step);
        fs::rename(self.unfinished(step), &path)
            .map_err(|cause| failed("create", &path, &cause))?;
        match durably.then(|| File::open(&self.folder)?.sync_all()) {
            // Some file systems have nothing to sync in a folder.
            Some(Err(cause))
                if !matches!(cause.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) =>
            {
                Err(failed("sync", &self.folder, &cause))
            }
            _ => Ok(()),
        }
    }
}

pub(super) fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() != ErrorKind::NotFound => Err(failed("remove", path, &cause)),
        _ => Ok(()),
    }
}

fn failed(verb: &str, path: &Path, cause: &io::Error) -> Error {
    Error::of_io(format_args!("cannot {verb} {}", path.display()), cause)
}
