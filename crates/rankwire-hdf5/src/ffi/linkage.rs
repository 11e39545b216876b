//! Whether HDF5 was built for the MPI that this program runs on.
//!
//! A parallel HDF5 calls MPI as soon as it starts. In a program that has loaded another MPI first,
//! those calls reach the wrong library and crash.

use std::ffi::{CStr, c_void};
use std::mem::MaybeUninit;
use std::sync::LazyLock;

use hdf5_metno_sys::h5::H5open;

use crate::error::{Result, require};

/// Profilers define `MPI_Init`, but leave this name to MPI itself.
const MPI_SYMBOL: &CStr = c"PMPI_Init";

/// Calls nothing of HDF5.
pub(super) fn check() -> Result<()> {
    static VERDICT: LazyLock<Result<()>> = LazyLock::new(|| check_library_of(H5open as *const _));
    VERDICT.clone()
}

fn check_library_of(function: *const c_void) -> Result<()> {
    // SAFETY: the name is a C string.
    let own = library_of(unsafe { libc::dlsym(libc::RTLD_DEFAULT, MPI_SYMBOL.as_ptr()) });
    let Some((own, hdf5)) = own.zip(library_of(function)) else { return Ok(()) };
    // SAFETY: the names are C strings, and with this flag no library is loaded, so no code runs.
    let its = unsafe {
        let handle = libc::dlopen(hdf5.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        // Through a handle, only that library and its dependencies are searched.
        (!handle.is_null()).then(|| libc::dlsym(handle, MPI_SYMBOL.as_ptr()))
    };
    let its = its.and_then(|symbol| library_of(symbol)).unwrap_or(own);
    require!(
        its == own,
        Library,
        "the HDF5 library {hdf5:?} was built for another MPI: it uses {its:?}, and this program \
         {own:?}. Build with HDF5_DIR set to a serial HDF5, or to one for this MPI"
    );
    Ok(())
}

/// The file from which the code at `address` was loaded.
fn library_of(address: *const c_void) -> Option<&'static CStr> {
    let mut info = MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: `dladdr` takes any address. The name that it leaves is null or a C string, which
    // lasts as long as its library. Neither MPI nor HDF5 is ever unloaded.
    unsafe {
        let is_known = libc::dladdr(address, info.as_mut_ptr()) != 0;
        let name = info.assume_init().dli_fname;
        (is_known && !name.is_null()).then(|| CStr::from_ptr(name))
    }
}

#[cfg(test)]
mod tests {
    use std::ffi::CString;
    use std::process::Command;

    use super::*;
    use crate::error::ErrorKind;

    #[test]
    fn a_library_that_brings_another_mpi_is_refused_by_name() -> anyhow::Result<()> {
        let folder = tempfile::tempdir()?;
        let compile = |name: &str, code: &str, more: &[&str]| {
            std::fs::write(folder.path().join("code.c"), code)?;
            let mut cc = Command::new("cc");
            cc.current_dir(&folder).args(["-shared", "-fPIC", "code.c", "-o", name]).args(more);
            anyhow::ensure!(cc.status()?.success());
            Ok(CString::new(format!("{}/{name}", folder.path().display()))?)
        };
        compile("libothermpi.so", "int PMPI_Init(void) { return 0; }", &[])?;
        let linked = ["-L.", "-lothermpi", "-Wl,-rpath,$ORIGIN"];
        let parallel = "int PMPI_Init(void); int start(void) { return PMPI_Init(); }";
        let verdicts = [
            compile("libserial.so", "int start(void) { return 0; }", &[])?,
            compile("libparallel.so", parallel, &linked)?,
        ]
        .map(|path| {
            // SAFETY: the libraries run no code when they are loaded.
            check_library_of(unsafe {
                libc::dlsym(libc::dlopen(path.as_ptr(), libc::RTLD_LAZY), c"start".as_ptr())
            })
        });
        // This makes the test link MPI, as every user of the crate does.
        assert!(rankwire_engine::library_version().is_ok());
        let [Ok(()), Err(error)] = verdicts else { panic!("{verdicts:?}") };
        assert_eq!(error.kind(), ErrorKind::Library);
        for phrase in ["libparallel.so", "libothermpi.so", "libmpi", "HDF5_DIR"] {
            assert!(error.to_string().contains(phrase), "{error}");
        }
        Ok(())
    }
}
