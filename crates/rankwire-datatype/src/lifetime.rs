//! Whether MPI may be called, and work that must be done just before it ends.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::state::{STATE, free_all};
use crate::{Error, call, ffi};

/// Other libraries' work within `MPI_Finalize` can come after ours, while MPI denies having ended.
static ENDED: AtomicBool = AtomicBool::new(false);

/// Succeeds if MPI is running and this is the thread that started it.
#[inline]
pub fn ensure_running() -> Result<(), Error> {
    if STATE.with(|state| state.running.get()) { Ok(()) } else { attach() }
}

/// Runs `work` at the start of `MPI_Finalize`, whoever calls that. Later work runs first, and
/// datatypes are freed last.
pub fn before_end(work: fn()) -> Result<(), Error> {
    ensure_running()?;
    STATE.with(|state| state.last_work.borrow_mut().push(work));
    Ok(())
}

#[cold]
fn attach() -> Result<(), Error> {
    let (mut started, mut ended, mut main) = (0, 0, 0);
    // SAFETY: the first two calls are allowed at any time on any thread, the third on any thread
    // while MPI runs, and the rest on its main thread.
    unsafe {
        call!(MPI_Initialized(&mut started))?;
        call!(MPI_Finalized(&mut ended))?;
        if ended != 0 || ENDED.load(Relaxed) {
            return Err(Error::Ended);
        }
        if started == 0 {
            return Err(Error::NotStarted);
        }
        call!(MPI_Is_thread_main(&mut main))?;
        if main == 0 {
            return Err(Error::WrongThread);
        }
        // `MPI_Finalize` deletes the attributes of `MPI_COMM_SELF` first, while MPI still works.
        let mut key = 0;
        call!(MPI_Comm_create_keyval(Some(never_copy), Some(end), &mut key, null_mut()))?;
        call!(MPI_Comm_set_attr(ffi::RSMPI_COMM_SELF, key, null_mut()))?;
        call!(MPI_Comm_free_keyval(&mut key))?;
    }
    STATE.with(|state| state.running.set(true));
    Ok(())
}

unsafe extern "C" fn never_copy(
    _: ffi::MPI_Comm,
    _: c_int,
    _: *mut c_void,
    _: *mut c_void,
    _: *mut c_void,
    copied: *mut c_int,
) -> c_int {
    // SAFETY: MPI passes the address of its flag.
    unsafe { copied.write(0) };
    0
}

extern "C" fn end(_: ffi::MPI_Comm, _: c_int, _: *mut c_void, _: *mut c_void) -> c_int {
    while let Some(work) = STATE.with(|state| state.last_work.borrow_mut().pop()) {
        work();
    }
    free_all();
    ENDED.store(true, Relaxed);
    STATE.with(|state| state.running.set(false));
    0
}
