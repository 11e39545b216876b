//! A block of an array through MPI-IO, as a C program would write it.

use std::ffi::{CString, c_int};
use std::mem::{self, MaybeUninit};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rankwire_datatype::{Datatype, call, ffi};

use crate::field::Field;
use crate::setting::Setting;

/// A file that the whole world has open, each rank with a view of its block.
pub struct BlockFile {
    raw: ffi::MPI_File,
    element: Datatype,
    count: c_int,
    bytes: usize,
    collective: bool,
}

fn int(number: usize) -> Result<c_int> {
    number.try_into().context("MPI-IO counts in 32 bits; leave it out of --backends")
}

fn ints(numbers: &[usize]) -> Result<Vec<c_int>> {
    numbers.iter().copied().map(int).collect()
}

impl BlockFile {
    /// Collective. An error ends the job, so nothing is cleaned up after one.
    pub fn open<const N: usize>(path: &Path, setting: &Setting, field: &Field<N>) -> Result<Self> {
        let name = CString::new(path.as_os_str().as_bytes())?;
        let element = Datatype::of::<[u8; N]>()?;
        let (all, block) = (ints(&field.shape)?, ints(field.block.shape())?);
        let (start, count) = (ints(field.block.start())?, int(field.data.len())?);
        // SAFETY: a handle is a number or a pointer, for which zero is a value. Strings end in a NUL
        // and the three arrays have the stated length; all outlive their calls. Every handle has
        // been made before it is used, and MPI keeps a view's datatype alive by itself.
        let raw = unsafe {
            let (mut info, mut raw, mut view) = (mem::zeroed(), mem::zeroed(), mem::zeroed());
            call!(MPI_Info_create(&raw mut info))?;
            for (key, value) in &setting.pairs {
                let (key, value) = (CString::new(&**key)?, CString::new(&**value)?);
                call!(MPI_Info_set(info, key.as_ptr(), value.as_ptr()))?;
            }
            if count == 0 {
                // Open MPI aborts on an empty subarray, and any view will do for moving nothing.
                call!(MPI_Type_contiguous(1, element.raw(), &raw mut view))?;
            } else {
                call!(MPI_Type_create_subarray(
                    int(all.len())?,
                    all.as_ptr(),
                    block.as_ptr(),
                    start.as_ptr(),
                    ffi::MPI_ORDER_C as c_int,
                    element.raw(),
                    &raw mut view
                ))?;
            }
            call!(MPI_Type_commit(&raw mut view))?;
            let (world, mode) = (ffi::RSMPI_COMM_WORLD, ffi::MPI_MODE_RDWR as c_int);
            call!(MPI_File_open(world, name.as_ptr(), mode, info, &raw mut raw))?;
            call!(MPI_File_set_view(raw, 0, element.raw(), view, c"native".as_ptr(), info))?;
            call!(MPI_Type_free(&raw mut view))?;
            call!(MPI_Info_free(&raw mut info))?;
            raw
        };
        let (bytes, collective) = (field.data.len() * N, setting.backend.is_collective());
        Ok(Self { raw, element, count, bytes, collective })
    }

    pub fn write(&mut self, block: &[u8]) -> Result<()> {
        ensure!(block.len() == self.bytes, "this is not the block of the view");
        let (file, from, count, of) =
            (self.raw, block.as_ptr().cast(), self.count, self.element.raw());
        let mut status = MaybeUninit::uninit();
        // SAFETY: the file is open, and the buffer holds `count` elements.
        Ok(unsafe {
            match self.collective {
                true => call!(MPI_File_write_at_all(file, 0, from, count, of, status.as_mut_ptr())),
                false => call!(MPI_File_write_at(file, 0, from, count, of, status.as_mut_ptr())),
            }
        }?)
    }

    pub fn read(&mut self, block: &mut [u8]) -> Result<()> {
        ensure!(block.len() == self.bytes, "this is not the block of the view");
        let (file, to, count, of) =
            (self.raw, block.as_mut_ptr().cast(), self.count, self.element.raw());
        let mut status = MaybeUninit::uninit();
        // SAFETY: the file is open, and the buffer has room for `count` elements.
        Ok(unsafe {
            match self.collective {
                true => call!(MPI_File_read_at_all(file, 0, to, count, of, status.as_mut_ptr())),
                false => call!(MPI_File_read_at(file, 0, to, count, of, status.as_mut_ptr())),
            }
        }?)
    }

    /// Collective.
    pub fn close(mut self) -> Result<()> {
        // SAFETY: the file is open, and no call on it is pending.
        Ok(unsafe { call!(MPI_File_close(&raw mut self.raw)) }?)
    }
}
