//! An HDF5 file that changes only in commits.

use std::ffi::CString;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use hdf5_metno_sys::h5f::{
    H5F_ACC_RDONLY, H5F_ACC_RDWR, H5F_ACC_TRUNC, H5F_LIBVER_LATEST, H5F_libver_t, H5Fcreate,
    H5Fopen,
};
use hdf5_metno_sys::h5p::{
    H5P_CLS_FILE_ACCESS, H5P_CLS_FILE_CREATE, H5Pcreate, H5Pset_cache, H5Pset_driver,
    H5Pset_libver_bounds,
};
use rankwire_journal::JournaledFile;

use super::call::{self, Id, call, h5};
use super::driver::{CALLBACKS, Shared};
use super::driver_class::register;
use super::object::{Object, group_properties};
use crate::error::{Error, ErrorKind, Result, require};

/// HDF5 has it open from the first use until the next commit. So every commit leaves a file that
/// was closed in order, and costs the same however much came before.
#[derive(Debug)]
pub(crate) struct File {
    /// Before the driver, which must outlive it.
    root: Option<Object>,
    driver: Id,
    device: Shared,
    name: CString,
    is_writable: bool,
}

impl File {
    /// Fails if HDF5 cannot be used in this program.
    pub(crate) fn check_library() -> Result<()> {
        call::start()
    }

    /// An empty `file` that is writable becomes a new HDF5 file.
    pub(crate) fn new(path: &Path, file: JournaledFile, is_writable: bool) -> Result<Self> {
        call::start()?;
        // HDF5 looks for the targets of external links beside this name.
        let name = CString::new(path.as_os_str().as_bytes()).unwrap_or_default();
        let (driver, device) = (register(CALLBACKS)?, Shared::new(file));
        Ok(Self { root: None, driver, device, name, is_writable })
    }

    /// Whether nothing has ever been committed, or is pending.
    pub(crate) fn is_blank(&self) -> bool {
        self.root.is_none() && self.device.lock().file.size() == 0
    }

    /// The root group.
    pub(crate) fn root(&mut self) -> Result<&Object> {
        let root = match self.root.take() {
            Some(root) => root,
            None => self.open().map_err(|error| self.explain_open(error))?,
        };
        Ok(self.root.insert(root))
    }

    fn open(&self) -> Result<Object> {
        let access = Id(h5!(H5Pcreate(*H5P_CLS_FILE_ACCESS))?);
        // SAFETY: the driver has no properties.
        call(|| unsafe { H5Pset_driver(access.0, self.driver.0, std::ptr::null()) })?;
        // The format of 1.8 finds a name in a large group in logarithmic time.
        h5!(H5Pset_libver_bounds(&access, H5F_libver_t::H5F_LIBVER_V18, H5F_LIBVER_LATEST))?;
        // A cache of chunks would hide from the driver where their elements are.
        h5!(H5Pset_cache(&access, 0, 0_usize, 0_usize, 0.75_f64))?;
        let (name, is_new) = (&*self.name, self.is_writable && self.is_blank());
        let file = Id(self.device.offer(|| {
            if is_new {
                let creation = group_properties(*H5P_CLS_FILE_CREATE)?;
                return h5!(H5Fcreate(name, H5F_ACC_TRUNC, &creation, &access));
            }
            h5!(H5Fopen(
                name,
                if self.is_writable { H5F_ACC_RDWR } else { H5F_ACC_RDONLY },
                &access
            ))
        })?);
        // The group keeps its file open.
        Object::open(&file, c"/", &self.device)
    }

    fn explain_open(&self, error: Error) -> Error {
        let mut start = [0; 4];
        let _ = self.device.lock().file.read_at(0, &mut start);
        match (self.fault(), &start) {
            (Some(fault), _) => fault,
            (None, b"CDF\x01" | b"CDF\x02" | b"CDF\x05") => ErrorKind::Format.because(
                "it is a classic NetCDF file, which is not HDF5: `nccopy -k nc4` converts it",
            ),
            (None, _) => error.at("it is damaged, or is no HDF5 file"),
        }
    }

    /// The failure of the file system that HDF5 has met, if any. A writer keeps it until it
    /// discards its changes, as they may be incomplete.
    pub(crate) fn fault(&self) -> Option<Error> {
        let fault = &mut self.device.lock().fault;
        if self.is_writable { fault.clone() } else { fault.take() }
    }

    /// Hands `range` over to the ranks, which write to it past HDF5.
    pub(crate) fn release(&mut self, range: Range<u64>) -> Result<()> {
        Ok(self.device.lock().file.release(range)?)
    }

    pub(crate) fn commit(&mut self, durably: bool) -> Result<()> {
        let flushed = self.root.take().map_or(Ok(()), |root| root.flush());
        self.fault().map_or(flushed, Err)?;
        require!(!self.device.is_shared(), Format, "HDF5 has not closed the file");
        Ok(self.device.lock().file.commit(durably)?)
    }

    /// Goes back to the last commit.
    pub(crate) fn discard(&mut self) -> Result<()> {
        self.root = None;
        self.device.lock().fault = None;
        Ok(self.device.lock().file.discard()?)
    }

    /// Closes it without a commit.
    pub(crate) fn close(self) -> Result<()> {
        drop(self.root);
        Ok(self.device.into_file().map_or(Ok(()), JournaledFile::close)?)
    }
}
