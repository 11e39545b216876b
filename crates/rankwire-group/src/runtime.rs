//! Starting and ending MPI.

use std::process::ExitCode;

use rankwire_engine::{self as engine, Error, Operation, OrFail};

use crate::group::Group;
use crate::link::Link;

/// Starts MPI, runs `program` on the group of all ranks, and ends MPI.
///
/// If `program` returns an error or panics on any rank, the whole job ends with exit code 1 within
/// seconds, and the log names the rank and the cause. Ranks with the same cause share one line.
///
/// When `program` returns `Ok`, the rank enters a last agreement with all others. So a rank that
/// leaves while others are in a collective, or wait for its message, is an error and not a hang.
/// [`std::process::exit`] with status 0 does the same.
///
/// A panic on another thread is printed, and may be caught. In case it leaves this rank waiting for
/// ever, the stall reports of all ranks on the host name it. With `RANKWIRE_ABORT_ON_PANIC=1` in the
/// environment, every panic ends the job at once. On MPICH from 4.2, another thread does that by killing
/// its process, as `mpiexec` could miss an exit.
///
/// MPI is started with funneled threading: other threads may compute, and this one communicates.
/// A program that is started without a launcher runs as one rank.
///
/// ```no_run
/// use rankwire_group::Op;
///
/// fn main() -> std::process::ExitCode {
///     rankwire_group::run(|world| -> anyhow::Result<()> {
///         let mut sum = [world.rank()?];
///         world.all_reduce(&mut sum, Op::Sum)?;
///         Ok(())
///     })
/// }
/// ```
pub fn run<E>(program: impl FnOnce(&Group) -> Result<(), E>) -> ExitCode
where
    E: Into<Box<dyn std::error::Error>>,
{
    run_on(Runtime::start().or_fail(), program)
}

/// [`run`] for one program of a job such as `mpiexec -n 4 ./solver : -n 1 python3 plot.py`.
///
/// `program` gets the group of this program's ranks, named `program`, and a [`Link`] to all ranks of
/// the job. World ranks, in [`Members`](crate::Members) and in the log, are the ranks of the link.
///
/// Starting is one `MPI_Comm_split` of `MPI_COMM_WORLD`, in which this program has `colour`. **Every
/// other program must make that call too,** with another colour or `MPI_UNDEFINED`, as its first
/// collective on the world. It needs no other call but `MPI_Init` and `MPI_Finalize`.
///
/// A failure here ends all programs of the job. At the end, messages that have arrived on the link
/// are discarded with a warning, and the wait for the other programs is under the watchdog.
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     rankwire_group::run_linked(0, |ours, link| -> anyhow::Result<()> {
///         let field = ours.all_gather(&[0.5_f64; 100])?;
///         if ours.rank()? == 0 {
///             link.send(link.size() - 1, 7, &field)?;
///         }
///         Ok(())
///     })
/// }
/// ```
pub fn run_linked<E>(colour: u32, program: impl FnOnce(&Group, &Link) -> Result<(), E>) -> ExitCode
where
    E: Into<Box<dyn std::error::Error>>,
{
    let (runtime, link) = Runtime::start_linked(colour).or_fail();
    run_on(runtime, |ours| program(ours, &link))
}

fn run_on<E>(runtime: Runtime, program: impl FnOnce(&Group) -> Result<(), E>) -> ExitCode
where
    E: Into<Box<dyn std::error::Error>>,
{
    engine::supervise(|| program(runtime.world()).map_err(|error| with_causes(&*error.into())));
    runtime.finish().or_fail();
    ExitCode::SUCCESS
}

pub(crate) fn with_causes(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        // Some errors print their cause as well as giving it.
        let cause = cause.to_string();
        if !text.ends_with(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}

/// A running MPI, for a program that cannot be put inside [`run`].
///
/// End it with [`finish`](Self::finish) or [`abort`](Self::abort). If it is dropped by a panic,
/// the job ends. If it is dropped otherwise, as by `?`, MPI is left running, since the other ranks
/// may never come to its end: the launcher then ends the job when this process exits with an error.
/// An exit with status 0 counts as `finish`.
#[derive(Debug)]
#[must_use = "end MPI with `finish`"]
pub struct Runtime {
    world: Group,
}

impl Runtime {
    /// Starts MPI with funneled threading, by `MPI_Init_thread`. Collective over all ranks.
    ///
    /// # Errors
    ///
    /// If MPI has been started before, the launcher belongs to another MPI, or a
    /// `RANKWIRE_*` variable has a bad value.
    pub fn start() -> Result<Self, Error> {
        engine::start().map(|world| Self { world: world.into() })
    }

    /// Starts MPI as one of several programs of a job, as [`run_linked`] does. Collective over the
    /// ranks of all programs.
    ///
    /// # Errors
    ///
    /// As for [`start`](Self::start), and if `colour` is above `i32::MAX`.
    pub fn start_linked(colour: u32) -> Result<(Self, Link), Error> {
        let (ours, link) = engine::start_linked(colour)?;
        Ok((Self { world: ours.into() }, Link(link)))
    }

    /// The group of all ranks, named `all`. After [`start_linked`](Self::start_linked), that of this
    /// program's ranks, named `program`.
    pub fn world(&self) -> &Group {
        &self.world
    }

    /// Closes every group and ends MPI, by `MPI_Finalize`. Collective over all ranks.
    ///
    /// Handles that outlive this call return errors.
    ///
    /// # Errors
    ///
    /// If another rank is in a collective on `all` instead. MPI is then left running, and the
    /// program should exit with an error.
    pub fn finish(self) -> Result<(), Error> {
        engine::finish(self.world.as_ref())
    }

    /// Ends the whole job with exit code 1, naming this rank and `cause`, as [`run`] does.
    pub fn abort(&self, cause: impl std::fmt::Display) -> ! {
        engine::fail(&cause)
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        if std::thread::panicking() {
            engine::fail_with_panic();
        }
        if Operation::begin(&self.world, "finish").is_ok() {
            engine::warn(&"the runtime is dropped without `finish`");
        }
    }
}
