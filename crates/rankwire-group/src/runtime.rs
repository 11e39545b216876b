//! Starting and ending MPI.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use crate::engine::close::{self, Channel};
use crate::ffi::{self, Comm};
use crate::operation::Operation;
use crate::{Error, ErrorKind, Group, Members, failure, members};

/// Starts MPI, runs `program` on the group of all ranks, and ends MPI.
///
/// If `program` returns an error or panics on any rank, the whole job ends with exit code 1 within
/// seconds, and the log names the rank and the cause. Ranks with the same cause share one line.
///
/// When `program` returns `Ok`, the rank enters a last agreement with all others. So a rank that
/// leaves while others are in a collective, or wait for its message, is an error and not a hang.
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
    let runtime = Runtime::start().unwrap_or_else(|error| failure::fail(&error));
    failure::capture_panics();
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        program(runtime.world()).map_err(|error| with_causes(&*error.into()))
    }));
    match outcome {
        Ok(Ok(())) => failure::release_caught_panic(),
        Ok(Err(cause)) => {
            failure::release_caught_panic();
            failure::fail(&cause)
        }
        Err(_) => failure::fail_with_panic(),
    }
    runtime.finish().unwrap_or_else(|error| failure::fail(&error));
    ExitCode::SUCCESS
}

fn with_causes(error: &dyn std::error::Error) -> String {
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

/// Fails if a launcher meant this lone process to have company. Under another MPI's `mpiexec`, every
/// process is rank 0 of a world of its own, and they all write the same files.
fn check_launcher() -> Result<(), ErrorKind> {
    let announced = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE"].into_iter().filter_map(|variable| {
        Some((std::env::var(variable).ok()?.parse::<usize>().ok()?, variable))
    });
    // A larger count beside a 1 is that of an outer launcher, such as a batch system's.
    match announced.min() {
        Some((ranks @ 2.., variable)) => Err(ErrorKind::WrongLauncher { variable, ranks }),
        _ => Ok(()),
    }
}

/// A running MPI, for a program that cannot be put inside [`run`].
///
/// End it with [`finish`](Self::finish) or [`abort`](Self::abort). If it is dropped by a panic,
/// the job ends. If it is dropped otherwise, as by `?`, MPI is left running, since the other ranks
/// may never come to its end: the launcher then ends the job when this process exits with an error.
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
    /// `RANKWIRE_STALL_*` variable has a bad value.
    pub fn start() -> Result<Self, Error> {
        let start = || -> Result<Self, ErrorKind> {
            ffi::initialize()?;
            failure::open_alarm()?;
            close::attach()?;
            let comm = Comm::world()?;
            if comm.size == 1 {
                check_launcher()?;
            }
            let all = Members::new(members::ALL, (0..comm.size).collect());
            Ok(Self { world: Group::new(all, Some(Channel::open(members::ALL, comm)?)) })
        };
        start().map_err(|kind| Error::new("start", kind))
    }

    /// The group of all ranks, named `all`.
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
        let operation = Operation::begin(&self.world, "finish")?;
        operation.channel().finish().map_err(|kind| operation.error_of_all(kind))?;
        operation.check(failure::close_alarm().and_then(|()| ffi::finalize()))
    }

    /// Ends the whole job with exit code 1, naming this rank and `cause`, as [`run`] does.
    pub fn abort(&self, cause: impl std::fmt::Display) -> ! {
        failure::fail(&cause)
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        if std::thread::panicking() {
            failure::fail_with_panic();
        }
        if Operation::begin(&self.world, "finish").is_ok() {
            failure::warn(&"the runtime is dropped without `finish`, so MPI does not end in order");
        }
    }
}
