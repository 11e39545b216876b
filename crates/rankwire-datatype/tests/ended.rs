//! Another library's work within `MPI_Finalize`. It runs as one rank, in a process of its own.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::OnceLock;

use anyhow::Result;
use rankwire_datatype::{Datatype, Error, call, ffi};

static LATE_ERROR: OnceLock<Option<Error>> = OnceLock::new();

extern "C" fn ask_late(_: ffi::MPI_Comm, _: c_int, _: *mut c_void, _: *mut c_void) -> c_int {
    LATE_ERROR.get_or_init(|| Datatype::of::<[u16; 7]>().err());
    0
}

extern "C" fn never_copy(
    _: ffi::MPI_Comm,
    _: c_int,
    _: *mut c_void,
    _: *mut c_void,
    _: *mut c_void,
    _: *mut c_int,
) -> c_int {
    1
}

/// MPI runs the earlier hook last, and does not count as finalized until that returns.
#[test]
fn a_hook_that_runs_after_ours_gets_no_datatype() -> Result<()> {
    let mut key = 0;
    // SAFETY: MPI is started once, and the callbacks touch none of their arguments.
    unsafe {
        call!(MPI_Init(null_mut(), null_mut()))?;
        call!(MPI_Comm_create_keyval(Some(never_copy), Some(ask_late), &mut key, null_mut()))?;
        call!(MPI_Comm_set_attr(ffi::RSMPI_COMM_SELF, key, null_mut()))?;
        call!(MPI_Comm_free_keyval(&mut key))?;
        Datatype::of::<[u16; 7]>()?;
        call!(MPI_Finalize())?;
    }
    assert_eq!(LATE_ERROR.get(), Some(&Some(Error::Ended)));
    assert_eq!(Datatype::of::<[u16; 7]>().err(), Some(Error::Ended));
    Ok(())
}
