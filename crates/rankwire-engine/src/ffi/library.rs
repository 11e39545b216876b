//! Starting and ending MPI.

use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Duration;

use rankwire_datatype::lifetime::ensure_running;
use rankwire_datatype::{call, ffi};

use super::faults::Faults;
use super::query::world_size;
use crate::error::ErrorKind;

/// Long enough for every rank to leave a barrier, also where ranks share a core.
const QUIET: Duration = Duration::from_millis(50);

/// The id of the process that is a rank of a running job, or 0. Any thread may read it, and a
/// forked child finds that it is not its own.
static IN_JOB: AtomicU32 = AtomicU32::new(0);

/// Starts MPI, and says whether it offers funneled threading.
/// The world keeps its fatal error handler, because the `mpi` crate ignores return codes.
pub(crate) fn initialize() -> Result<bool, ErrorKind> {
    static CLAIMED: AtomicBool = AtomicBool::new(false);
    let (mut started, mut provided) = (0, 0);
    // SAFETY: the query is allowed at any time, and the flag lets one thread past it, once.
    unsafe {
        call!(MPI_Initialized(&mut started))?;
        if started != 0 || CLAIMED.swap(true, Ordering::Relaxed) {
            return Err(ErrorKind::AlreadyStarted);
        }
        call!(MPI_Init_thread(null_mut(), null_mut(), ffi::RSMPI_THREAD_FUNNELED, &mut provided))?;
    }
    ensure_running()?;
    // SAFETY: this constant never changes.
    Ok(provided >= unsafe { ffi::RSMPI_THREAD_FUNNELED })
}

/// Takes the status that the process exits with, on whichever thread that is.
pub(crate) type ExitHandler = Box<dyn FnOnce(c_int) + Send>;

/// Has `handler` called if the process exits before
/// [`leave_job`]. Only the GNU C library tells a handler the status, so others get none.
#[cfg_attr(not(target_env = "gnu"), expect(unused_variables))]
pub(crate) fn enter_job(handler: ExitHandler) {
    #[cfg(target_env = "gnu")]
    {
        use std::ffi::c_void;
        unsafe extern "C" {
            fn on_exit(function: extern "C" fn(c_int, *mut c_void), argument: *mut c_void)
            -> c_int;
        }
        extern "C" fn call(status: c_int, handler: *mut c_void) {
            if is_in_job() {
                // SAFETY: this is the box that was leaked below, and `exit` calls this once.
                unsafe { Box::from_raw(handler.cast::<ExitHandler>())(status & 0xff) };
            }
        }
        // SAFETY: `call` has the signature that the C library expects.
        unsafe { on_exit(call, Box::into_raw(Box::new(handler)).cast()) };
    }
    IN_JOB.store(std::process::id(), Ordering::Relaxed);
}

pub(crate) fn leave_job() {
    IN_JOB.store(0, Ordering::Relaxed);
}

pub(crate) fn is_in_job() -> bool {
    IN_JOB.load(Ordering::Relaxed) == std::process::id()
}

/// Whose ranks the job has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Job {
    /// Only those of this program.
    Own,
    /// Also those of other programs, which join no collective of ours.
    Shared,
}

pub(crate) fn finalize(job: Job) -> Result<(), ErrorKind> {
    if world_size()? > 1 && Faults::get().end_can_hang {
        // All ranks leave their last call before any begins to close its connections.
        if job == Job::Own {
            // SAFETY: MPI is running, as it has a world, and this is its thread.
            unsafe { call!(MPI_Barrier(ffi::RSMPI_COMM_WORLD)) }?;
        }
        std::thread::sleep(QUIET);
    }
    // SAFETY: MPI is running, as it has a world, and this is its thread.
    Ok(unsafe { call!(MPI_Finalize()) }?)
}

/// Ends the whole job with `status`, or as [`exit_with_failure`] does if this thread may not call MPI.
pub(crate) fn abort(status: c_int) -> ! {
    leave_job();
    if ensure_running().is_ok() {
        // SAFETY: MPI is running. Should the call fail, the exit below ends the job as well.
        unsafe { ffi::MPI_Abort(ffi::RSMPI_COMM_WORLD, status) };
    }
    exit_with_failure()
}

/// Ends this process so that the launcher ends the job, from any thread and also from within `exit`.
pub(crate) fn exit_with_failure() -> ! {
    // SAFETY: these calls have no conditions.
    unsafe {
        if Faults::get().launcher_misses_exits {
            libc::raise(libc::SIGKILL);
        }
        libc::_exit(1)
    }
}
