//! The file driver through which HDF5 reads and writes a [`JournaledFile`].
//!
//! HDF5 therefore changes a file only when we commit. The driver also sees where HDF5 looks for an
//! element, which gives its address in logarithmic time. HDF5's own queries take linear time, and
//! some versions answer them wrongly.

use std::cell::RefCell;
use std::ffi::{CStr, OsStr, c_char, c_int, c_uint, c_ulong};
use std::os::unix::ffi::OsStrExt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{ptr, slice};

use hdf5_metno_sys::h5f::H5F_ACC_RDWR;
use hdf5_metno_sys::h5fd::H5FD_FEAT_AGGREGATE_METADATA;
use hdf5_metno_sys::h5i::hid_t;
use rankwire_journal::JournaledFile;

use super::driver_class::{Callbacks, Handle, Usage};
use crate::error::{Error, Result};

const RAW_DATA: Usage = 3;

pub(super) const CALLBACKS: Callbacks =
    Callbacks { open, close, query, free, get_eoa, set_eoa, get_eof, read, write, truncate };

/// A file as the driver has it.
#[derive(Debug)]
pub(super) struct Device {
    pub(super) file: JournaledFile,
    /// The end of the space that HDF5 has allocated.
    pub(super) end: u64,
    /// The first failure of the file system that nobody has been told about.
    pub(super) fault: Option<Error>,
    trap: Trap,
    trapped: Option<u64>,
}

/// The transfers that the driver leaves out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Trap {
    Nothing,
    /// One to or from the buffer at this address. Its place in the file is noted.
    Buffer(usize),
    RawWrites,
}

#[derive(Clone, Debug)]
pub(super) struct Shared(Arc<Mutex<Device>>);

thread_local! {
    /// The file that this thread is having HDF5 open.
    static OPENING: RefCell<Option<Shared>> = const { RefCell::new(None) };
}

impl Shared {
    pub(super) fn new(file: JournaledFile) -> Self {
        let device = Device { file, end: 0, fault: None, trap: Trap::Nothing, trapped: None };
        Self(Arc::new(Mutex::new(device)))
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Device> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    pub(super) fn into_file(self) -> Option<JournaledFile> {
        Some(Arc::into_inner(self.0)?.into_inner().ok()?.file)
    }

    /// Has `open` open this file, whatever name it gives HDF5.
    pub(super) fn offer<T>(&self, open: impl FnOnce() -> T) -> T {
        OPENING.set(Some(self.clone()));
        let opened = open();
        OPENING.set(None);
        opened
    }

    /// Runs `transfer` with a trap, and returns the address that this has noted.
    pub(super) fn trap<T>(
        &self,
        trap: Trap,
        transfer: impl FnOnce() -> Result<T>,
    ) -> Result<Option<u64>> {
        self.lock().trap = trap;
        let outcome = transfer();
        let mut device = self.lock();
        device.trap = Trap::Nothing;
        let address = device.trapped.take();
        outcome.map(|_| address)
    }
}

impl Device {
    fn traps(&mut self, address: u64, buffer: *const u8) -> bool {
        let is_caught = self.trap == Trap::Buffer(buffer.addr());
        if is_caught {
            self.trapped = Some(address);
        }
        is_caught
    }

    fn note(&mut self, outcome: Result<(), rankwire_journal::Error>) -> c_int {
        let Err(error) = outcome else { return 0 };
        self.fault.get_or_insert(error.into());
        -1
    }
}

/// What a [`Handle`] points to.
#[repr(C)]
struct OpenFile {
    /// Room for `H5FD_t`, which HDF5 fills. It has 80 bytes in versions 1.10 to 2.
    base: [u64; 32],
    device: Shared,
}

/// # Safety
///
/// `handle` is from [`open`] and has not been closed. HDF5 passes no other to a callback.
unsafe fn device<'a>(handle: Handle) -> MutexGuard<'a, Device> {
    // SAFETY: by the caller's promise, and HDF5 does not touch this field.
    unsafe { (*handle.cast::<OpenFile>()).device.lock() }
}

unsafe extern "C" fn open(name: *const c_char, flags: c_uint, _: hid_t, _: u64) -> Handle {
    // SAFETY: HDF5 passes a C string.
    let path = OsStr::from_bytes(unsafe { CStr::from_ptr(name) }.to_bytes());
    // Other files are the targets of links and of virtual datasets. Nobody would commit them.
    let other = || (flags & H5F_ACC_RDWR == 0).then(|| JournaledFile::open(path.as_ref()).ok())?;
    let device = OPENING.with_borrow(Clone::clone).or_else(|| other().map(Shared::new));
    device.map_or(ptr::null_mut(), |device| {
        device.lock().end = 0;
        Box::into_raw(Box::new(OpenFile { base: [0; 32], device })).cast()
    })
}

unsafe extern "C" fn close(handle: Handle) -> c_int {
    // SAFETY: `open` has made the box, and HDF5 closes it once.
    drop(unsafe { Box::from_raw(handle.cast::<OpenFile>()) });
    0
}

/// Without the features that cache raw data, HDF5 never writes over what the ranks have written.
unsafe extern "C" fn query(_: Handle, features: *mut c_ulong) -> c_int {
    // SAFETY: HDF5 passes null or room for the flags.
    if let Some(features) = unsafe { features.as_mut() } {
        *features = H5FD_FEAT_AGGREGATE_METADATA.into();
    }
    0
}

/// By default, space at the end of the file would be given out again. Ranks would then write to
/// bytes that the last commit still needs.
extern "C" fn free(_: Handle, _: Usage, _: hid_t, _: u64, _: u64) -> c_int {
    0
}

unsafe extern "C" fn get_eoa(handle: Handle, _: Usage) -> u64 {
    // SAFETY: the handle is HDF5's.
    unsafe { device(handle) }.end
}

unsafe extern "C" fn set_eoa(handle: Handle, _: Usage, end: u64) -> c_int {
    // SAFETY: the handle is HDF5's.
    unsafe { device(handle) }.end = end;
    0
}

unsafe extern "C" fn get_eof(handle: Handle, _: Usage) -> u64 {
    // SAFETY: the handle is HDF5's.
    unsafe { device(handle) }.file.size()
}

unsafe extern "C" fn truncate(handle: Handle, _: hid_t, _: bool) -> c_int {
    // SAFETY: the handle is HDF5's.
    let device = &mut *unsafe { device(handle) };
    device.file.resize(device.end);
    0
}

unsafe extern "C" fn read(
    handle: Handle,
    _: Usage,
    _: hid_t,
    address: u64,
    len: usize,
    buffer: *mut u8,
) -> c_int {
    // SAFETY: the handle is HDF5's.
    let mut device = unsafe { device(handle) };
    if address.saturating_add(len as u64) > i64::MAX as u64 {
        return -1;
    } else if len == 0 || device.traps(address, buffer) {
        return 0;
    }
    // SAFETY: HDF5 passes room for `len` bytes, which are initialised before they are borrowed.
    let buffer = unsafe {
        buffer.write_bytes(0, len);
        slice::from_raw_parts_mut(buffer, len)
    };
    let outcome = device.file.read_at(address, buffer);
    device.note(outcome)
}

unsafe extern "C" fn write(
    handle: Handle,
    usage: Usage,
    _: hid_t,
    address: u64,
    len: usize,
    buffer: *const u8,
) -> c_int {
    // SAFETY: the handle is HDF5's.
    let mut device = unsafe { device(handle) };
    let is_dropped = device.trap == Trap::RawWrites && usage == RAW_DATA;
    if len > 0 && !is_dropped && !device.traps(address, buffer) {
        // SAFETY: HDF5 passes the `len` bytes that it wants in the file.
        let outcome = device.file.write_at(address, unsafe { slice::from_raw_parts(buffer, len) });
        // HDF5 cannot close a file after a failed write, so only the commit fails.
        device.note(outcome);
    }
    0
}
