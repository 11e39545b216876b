//! MPI-IO, the peer of the I/O suites. Nothing here may outlive MPI.

use std::env;
use std::ffi::{CString, c_int};
use std::mem::{self, MaybeUninit};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result};
use rankwire_cases::patterns::{Pattern, WORD};
use rankwire_datatype::{call, ffi};

use crate::datatypes::Datatypes;
use crate::mpi_type::{int, word};

/// From the header of the MPI in use.
const READ_WRITE: c_int = ffi::MPI_MODE_RDWR as c_int;

const TOO_SHORT: &str = "the memory is shorter than the pattern";

/// Whether the library that calls itself `mpi` does its I/O with OMPIO, and not with ROMIO.
pub fn is_ompio(mpi: &str) -> bool {
    let romio_chosen =
        env::var("OMPI_MCA_io").is_ok_and(|io| io == "^ompio" || io.starts_with("romio"));
    mpi.starts_with("Open MPI") && !romio_chosen
}

/// A file that all ranks of the world have open, with the view of a pattern.
#[derive(Debug)]
pub struct MpiFile {
    raw: ffi::MPI_File,
    types: Datatypes,
}

impl MpiFile {
    /// Opens an existing file with these hints. Collective, as is dropping it.
    pub fn open(path: &Path, hints: &[(&str, &str)], pattern: &Pattern) -> Result<Self> {
        let types = Datatypes::of(pattern)?;
        let name = CString::new(path.as_os_str().as_bytes())?;
        // SAFETY: a handle is a number or a pointer, for which zero is a value. Strings end in a
        // NUL and outlive their calls, and every handle has been made before it is used.
        unsafe {
            let (mut info, mut raw) = (mem::zeroed(), mem::zeroed());
            call!(MPI_Info_create(&raw mut info))?;
            for &(key, value) in hints {
                let (key, value) = (CString::new(key)?, CString::new(value)?);
                call!(MPI_Info_set(info, key.as_ptr(), value.as_ptr()))?;
            }
            let world = ffi::RSMPI_COMM_WORLD;
            call!(MPI_File_open(world, name.as_ptr(), READ_WRITE, info, &raw mut raw))
                .with_context(|| format!("MPI-IO cannot open {}", path.display()))?;
            let (start, native) = (types.displacement as _, c"native".as_ptr());
            call!(MPI_File_set_view(raw, start, word(), types.file.0, native, info))?;
            call!(MPI_Info_free(&raw mut info))?;
            Ok(Self { raw, types })
        }
    }

    /// Reads the whole pattern, on its own or `collectively`.
    pub fn read(&mut self, memory: &mut [u64], collectively: bool) -> Result<()> {
        self.read_items(0..self.types.count, memory, collectively)
    }

    /// Reads the whole pattern on its own, in calls of about `bytes`. OMPIO takes no hint for the
    /// size of its buffer, but this has the effect of one.
    pub fn read_in_parts(&mut self, memory: &mut [u64], bytes: usize) -> Result<()> {
        let Datatypes { count, useful, .. } = self.types;
        let step = (bytes / WORD / useful.max(1)).max(1);
        let mut parts = (0..count).step_by(step).map(|first| first..count.min(first + step));
        parts.try_for_each(|items| self.read_items(items, memory, false))
    }

    /// Writes the whole pattern, on its own or `collectively`.
    pub fn write(&mut self, memory: &[u64], collectively: bool) -> Result<()> {
        let from = memory.get(self.reach(&(0..self.types.count))).context(TOO_SHORT)?;
        let (from, count, of) = (from.as_ptr().cast(), int(self.types.count)?, self.item());
        let mut status = MaybeUninit::uninit();
        let status = status.as_mut_ptr();
        // SAFETY: the items reach only the words at `from`.
        Ok(unsafe {
            match collectively {
                true => call!(MPI_File_write_at_all(self.raw, 0, from, count, of, status)),
                false => call!(MPI_File_write_at(self.raw, 0, from, count, of, status)),
            }
        }?)
    }

    fn read_items(
        &self,
        items: Range<usize>,
        memory: &mut [u64],
        collectively: bool,
    ) -> Result<()> {
        let to = memory.get_mut(self.reach(&items)).context(TOO_SHORT)?;
        let (to, count, of) = (to.as_mut_ptr().cast(), int(items.len())?, self.item());
        let (at, mut status) = ((items.start * self.types.useful) as _, MaybeUninit::uninit());
        let status = status.as_mut_ptr();
        // SAFETY: the items reach only the words at `to`.
        Ok(unsafe {
            match collectively {
                true => call!(MPI_File_read_at_all(self.raw, at, to, count, of, status)),
                false => call!(MPI_File_read_at(self.raw, at, to, count, of, status)),
            }
        }?)
    }

    /// The words of memory that `items` span.
    fn reach(&self, items: &Range<usize>) -> Range<usize> {
        let Datatypes { first, stride, .. } = self.types;
        first + items.start * stride..first + items.end * stride
    }

    fn item(&self) -> ffi::MPI_Datatype {
        self.types.item.as_ref().map_or_else(word, |item| item.0)
    }
}

impl Drop for MpiFile {
    fn drop(&mut self) {
        // SAFETY: the file is open, and no call on it is pending.
        unsafe { ffi::MPI_File_close(&raw mut self.raw) };
    }
}
