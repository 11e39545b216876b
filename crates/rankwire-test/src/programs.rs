//! Jobs in which other programs run beside the test binary.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::{fs, io};

use crate::launcher::{launcher, mpiexec};

/// A program and its arguments.
pub type Words = Vec<OsString>;

/// The other programs of a job, of one rank each.
#[derive(Debug, Default)]
pub struct Others {
    /// Those whose ranks come before the test's.
    pub before: Vec<Words>,
    /// Those whose ranks follow.
    pub after: Vec<Words>,
}

impl Others {
    pub(crate) fn len(&self) -> usize {
        self.before.len() + self.after.len()
    }

    /// The command that starts these and `ranks` ranks of `own`. It may leave a file in `folder`.
    pub(crate) fn around(&self, ranks: usize, own: &Words, folder: &Path) -> io::Result<Command> {
        let before = self.before.iter().map(|words| (1, words));
        let programs =
            before.chain([(ranks, own)]).chain(self.after.iter().map(|words| (1, words)));
        let mut command = launcher()?;
        // To `srun`, a colon separates allocations.
        if self.len() > 0 && Path::new(command.get_program()).ends_with("srun") {
            let (file, mut command) = (folder.join("programs"), mpiexec(ranks + self.len())?);
            let by_rank = programs.flat_map(|(ranks, words)| std::iter::repeat_n(words, ranks));
            let line = |(rank, words): (usize, &Words)| {
                let quoted = words[1..].iter().map(|word| format!(" '{}'", word.display()));
                format!("{rank} {}{}\n", words[0].display(), quoted.collect::<String>())
            };
            fs::write(&file, by_rank.enumerate().map(line).collect::<String>())?;
            command.arg("--multi-prog").arg(file);
            return Ok(command);
        }
        for (index, (ranks, words)) in programs.enumerate() {
            command.args((index > 0).then_some(":")).arg("-n").arg(ranks.to_string()).args(words);
        }
        Ok(command)
    }
}
