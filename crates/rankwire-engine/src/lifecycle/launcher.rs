//! Noticing a launcher that this MPI cannot talk to.
//!
//! Under such a launcher every process is rank 0 of a world of its own, and they all write the same
//! files. Only the launcher's variables show that there were meant to be more.

use super::failure;
use crate::error::ErrorKind;
use crate::ffi::query;

const SLURM_TASKS: &str = "SLURM_STEP_NUM_TASKS";

/// What the environment says about how this process was started.
pub(super) struct Launch {
    /// The smallest count that an `mpiexec` has given, and its variable. A larger one beside it is
    /// that of an outer launcher.
    announced: Option<(usize, &'static str)>,
    step: Option<Step>,
    has_pmix: bool,
    library: String,
}

/// The step of `srun` that this process is in.
struct Step {
    tasks: usize,
    is_first_task: bool,
    /// `srun` has started this very process, and not a shell or wrapper above it.
    is_direct: bool,
}

impl Launch {
    /// To be called before MPI starts, as that changes the environment.
    pub(super) fn read() -> Result<Self, ErrorKind> {
        let variable = |name: &str| std::env::var(name).ok();
        Ok(Self::new(variable, std::process::id(), query::library_version()?))
    }

    fn new(variable: impl Fn(&str) -> Option<String>, pid: u32, library: String) -> Self {
        let number = |name| variable(name)?.parse::<usize>().ok();
        let counts = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE"].into_iter();
        let step = number(SLURM_TASKS).map(|tasks| Step {
            tasks,
            is_first_task: number("SLURM_PROCID").is_none_or(|task| task == 0),
            is_direct: number("SLURM_TASK_PID") == Some(pid as usize),
        });
        Self {
            announced: counts.filter_map(|name| Some((number(name)?, name))).min(),
            has_pmix: variable("PMIX_RANK").is_some(),
            step,
            library,
        }
    }

    /// Fails if the launcher meant this process, which MPI has found to be alone, to have company.
    pub(super) fn check_singleton(&self) -> Result<(), ErrorKind> {
        let mpiexec = "use the `mpiexec` of the MPI that the program was built with";
        let (ranks, variable, remedy) = match (self.announced, &self.step) {
            // `srun --mpi=pmi2` gives its count as an `mpiexec` does.
            (Some((ranks, variable)), Some(step)) if step.is_direct && step.tasks == ranks => {
                (ranks, variable, self.srun_remedy())
            }
            (Some((ranks, variable)), _) => (ranks, variable, mpiexec),
            // Below the first task is where users run a program alone: in `srun --pty bash`, or in a
            // batch script that has inherited a step's variables. If this is a wrapper that all
            // tasks run, the other tasks fail the step.
            (None, Some(step)) if step.is_direct || !step.is_first_task => {
                (step.tasks, SLURM_TASKS, self.srun_remedy())
            }
            (None, _) => return Ok(()),
        };
        if ranks > 1 { Err(ErrorKind::WrongLauncher { variable, ranks, remedy }) } else { Ok(()) }
    }

    /// Names the flag beforehand where MPI is likely to end the process while it starts.
    pub(super) fn warn_before_start(&self) {
        if self.open_mpi_lacks_pmix() {
            failure::print(&format!(
                "warning: this step of `srun` has no PMIx. If Open MPI fails to start, {}",
                self.srun_remedy()
            ));
        }
    }

    /// This is no proof of a mistake, as Open MPI before 5 can be built with Slurm's older PMI. So
    /// only the first task speaks.
    fn open_mpi_lacks_pmix(&self) -> bool {
        let is_first_task = self.step.as_ref().is_some_and(|step| step.is_first_task);
        is_first_task && !self.has_pmix && self.library.contains("Open MPI")
    }

    fn srun_remedy(&self) -> &'static str {
        let is = |name| self.library.contains(name);
        if is("CRAY MPICH") {
            "use `srun --mpi=cray_shasta`"
        } else if is("Intel(R) MPI") {
            "use `srun --mpi=pmi2`, with I_MPI_PMI_LIBRARY set to Slurm's libpmi2.so"
        } else if is("Open MPI") || self.announced.is_some() {
            // An MPICH that has ignored PMI-2 was built for PMIx.
            "use `srun --mpi=pmix`"
        } else {
            "use `srun --mpi=pmi2`"
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MPICH: &str = "MPICH Version: 4.0.2";
    const OPEN_MPI: &str = "Open MPI v5.0.11";
    /// The first of two tasks, as process 7 sees it if `srun` has started it, and if its child.
    const TASK: &str = "SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=0 SLURM_TASK_PID=7";
    const CHILD: &str = "SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=0 SLURM_TASK_PID=6";

    fn launch(library: &str, variables: &str) -> Launch {
        let pairs = || variables.split(' ').filter_map(|pair| pair.split_once('='));
        let variable = |name: &str| pairs().find(|pair| pair.0 == name).map(|pair| pair.1.into());
        Launch::new(variable, 7, library.into())
    }

    #[test]
    fn the_error_names_the_launcher_or_flag_that_the_library_needs() {
        let pmi2 = &format!("{TASK} PMI_SIZE=2")[..];
        for (library, variables, remedy) in [
            (MPICH, TASK, "--mpi=pmi2"),
            (MPICH, "SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=1 SLURM_TASK_PID=6", "--mpi=pmi2"),
            (MPICH, pmi2, "--mpi=pmix"),
            (OPEN_MPI, TASK, "--mpi=pmix"),
            (OPEN_MPI, pmi2, "--mpi=pmix"),
            ("MPI VERSION : CRAY MPICH version 8.1", TASK, "--mpi=cray_shasta"),
            ("Intel(R) MPI Library 2021", TASK, "I_MPI_PMI_LIBRARY"),
            (OPEN_MPI, &format!("{CHILD} PMI_SIZE=2"), "`mpiexec`"),
        ] {
            let text = launch(library, variables).check_singleton().unwrap_err().to_string();
            assert!(text.contains("started 2 ranks") && text.contains(remedy), "{text}");
        }
    }

    #[test]
    fn a_process_that_was_meant_to_be_alone_runs() {
        for variables in [
            "",
            "SLURM_STEP_NUM_TASKS=1 SLURM_PROCID=0 SLURM_TASK_PID=7",
            "SLURM_NTASKS=4 SLURM_PROCID=0 SLURM_TASK_PID=7",
            CHILD,
            "SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=1 SLURM_TASK_PID=6 PMI_SIZE=1",
            "SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=1 PMI_SIZE=2 OMPI_COMM_WORLD_SIZE=1",
        ] {
            assert_eq!(launch(MPICH, variables).check_singleton(), Ok(()), "{variables}");
        }
    }

    #[test]
    fn only_open_mpi_in_a_step_without_pmix_is_warned() {
        assert!(launch(OPEN_MPI, TASK).open_mpi_lacks_pmix());
        assert!(!launch(OPEN_MPI, &format!("{TASK} PMIX_RANK=0")).open_mpi_lacks_pmix());
        assert!(!launch(OPEN_MPI, "SLURM_NTASKS=4 SLURM_PROCID=0").open_mpi_lacks_pmix());
        assert!(!launch(MPICH, TASK).open_mpi_lacks_pmix());
    }
}
