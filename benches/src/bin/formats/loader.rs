//! What both peers need: functions that are found at run time, and hints for MPI-IO.

use std::ffi::{CStr, CString, c_void};
use std::mem::{self, MaybeUninit};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use rankwire_datatype::{call, ffi};

/// An aggregator on each rank and a buffer that fits the cache, in the words of OMPIO and of ROMIO.
const TUNED: [(&CStr, &CStr); 5] = [
    (c"cb_nodes", c"2"),
    (c"cb_config_list", c"*:*"),
    (c"cb_buffer_size", c"1048576"),
    (c"romio_cb_read", c"enable"),
    (c"romio_cb_write", c"enable"),
];

/// A loaded library, or all of the program.
#[derive(Clone, Copy)]
pub struct Library(*mut c_void);

impl Library {
    pub const PROGRAM: Self = Self(libc::RTLD_DEFAULT);

    /// Loads a library, unless it is missing or is for another MPI.
    pub fn for_this_mpi(name: &CStr) -> Option<Self> {
        let mut mpi = MaybeUninit::<libc::Dl_info>::zeroed();
        // SAFETY: `dladdr` takes any address, and on success leaves the name of a loaded library.
        let mpi = unsafe {
            let is_known = libc::dladdr(Self::PROGRAM.find(c"PMPI_Init")?, mpi.as_mut_ptr()) != 0;
            is_known.then(|| CStr::from_ptr(mpi.assume_init().dli_fname))?.to_str().ok()?
        };
        // Loading one for another MPI would already crash, so the loader only lists what it needs.
        let mut list = Command::new("true");
        list.env("LD_PRELOAD", name.to_str().ok()?).env("LD_TRACE_LOADED_OBJECTS", "1");
        let fits = String::from_utf8_lossy(&list.output().ok()?.stdout).contains(mpi);
        // SAFETY: the name is a C string, and the library is for this MPI.
        let handle = fits.then(|| unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY) })?;
        (!handle.is_null()).then_some(Self(handle))
    }

    pub fn find(self, name: &CStr) -> Option<*mut c_void> {
        // SAFETY: the handle is never closed, and the name is a C string.
        Some(unsafe { libc::dlsym(self.0, name.as_ptr()) }).filter(|symbol| !symbol.is_null())
    }
}

/// Calls a function of a [`Library`] that returns an `int`, which is negative for an error.
///
/// It must be used in an `unsafe` block, with the types that the function's header gives.
macro_rules! invoke {
    ($library:expr, $name:expr, $($argument:expr => $type:ty),*) => {{
        let name: &std::ffi::CStr = $name;
        let symbol = anyhow::Context::with_context($library.find(name), || format!("no {name:?}"))?;
        let function = std::mem::transmute::<*mut std::ffi::c_void, unsafe extern "C" fn($($type),*) -> i32>(symbol);
        $crate::loader::check(name, function($($argument),*))
    }};
}
pub(crate) use invoke;

pub fn check(name: &CStr, status: i32) -> Result<()> {
    ensure!(status >= 0, "{name:?} has failed with {status}");
    Ok(())
}

pub fn c_path(path: &Path) -> Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

/// It must not outlive MPI.
pub struct Hints(pub ffi::MPI_Info);

impl Hints {
    pub fn new(is_tuned: bool) -> Result<Self> {
        // SAFETY: zero is a value of a handle, which is made before it is used. Hints are C strings.
        unsafe {
            let mut info = mem::zeroed();
            call!(MPI_Info_create(&raw mut info))?;
            for (key, value) in TUNED.iter().filter(|_| is_tuned) {
                call!(MPI_Info_set(info, key.as_ptr(), value.as_ptr()))?;
            }
            Ok(Self(info))
        }
    }
}

impl Drop for Hints {
    fn drop(&mut self) {
        // SAFETY: the handle is ours.
        unsafe { ffi::MPI_Info_free(&raw mut self.0) };
    }
}
