//! A committed MPI datatype, and the ways to combine them.

use std::ffi::c_int;

use crate::lifetime::ensure_running;
use crate::state::Committed;
use crate::{Error, call, ffi};

/// A committed MPI datatype.
///
/// Clones share one MPI handle, which is freed with the last of them or just before MPI ends,
/// whichever comes first.
#[derive(Clone, Debug)]
pub struct Datatype(pub(crate) Committed);

impl Datatype {
    /// The distance in bytes from one item of this type to the next.
    pub fn extent(&self) -> usize {
        self.0.extent
    }

    /// `count` items of this type in a row, as one item.
    ///
    /// This is how a count past `i32::MAX` is passed to MPI 3.1.
    ///
    /// # Errors
    ///
    /// If MPI is not running, or the items span more than `isize::MAX` bytes.
    pub fn repeated(&self, count: usize) -> Result<Self, Error> {
        const CHUNK: usize = 1 << 30;
        ensure_running()?;
        let extent =
            self.0.extent.checked_mul(count).filter(|&bytes| isize::try_from(bytes).is_ok());
        let extent = extent.ok_or(Error::Overflow)?;
        if let Ok(count) = c_int::try_from(count) {
            // SAFETY: MPI is running, so this is a live datatype.
            return Self::create(extent, |new| unsafe {
                call!(MPI_Type_contiguous(count, self.raw(), new))
            });
        }
        let rest = count % CHUNK;
        let mut members = vec![(0, self.repeated(CHUNK)?.repeated(count / CHUNK)?)];
        if rest > 0 {
            members.push(((extent - rest * self.0.extent) as isize, self.repeated(rest)?));
        }
        let mut lower_bound = 0;
        // SAFETY: MPI is running, so this is a live datatype.
        unsafe { call!(MPI_Type_get_extent(self.raw(), &mut lower_bound, &mut 0)) }?;
        Self::members(&members)?.resized(lower_bound as _, extent)
    }

    /// One of each member at its byte offset, with a lower bound of 0 and the given extent.
    #[doc(hidden)]
    pub fn structure(members: &[(isize, Self)], extent: usize) -> Result<Self, Error> {
        ensure_running()?;
        Self::members(members)?.resized(0, extent)
    }

    /// One of each member at its byte offset. The bounds depend on the MPI until it is resized.
    pub(crate) fn members(members: &[(isize, Self)]) -> Result<Self, Error> {
        let count = c_int::try_from(members.len()).map_err(|_| Error::Overflow)?;
        let ones: Vec<c_int> = vec![1; members.len()];
        let (offsets, types): (Vec<ffi::MPI_Aint>, Vec<ffi::MPI_Datatype>) =
            members.iter().map(|(offset, member)| (*offset as ffi::MPI_Aint, member.raw())).unzip();
        // SAFETY: the three arrays hold `count` entries each, and the types are live.
        Self::create(0, |new| unsafe {
            call!(MPI_Type_create_struct(
                count,
                ones.as_ptr(),
                offsets.as_ptr(),
                types.as_ptr(),
                new
            ))
        })
    }

    /// This datatype with other bounds. MPI must be running.
    pub(crate) fn resized(&self, lower_bound: isize, extent: usize) -> Result<Self, Error> {
        let width = ffi::MPI_Aint::try_from(extent).map_err(|_| Error::Overflow)?;
        // SAFETY: MPI is running, so this is a live datatype.
        Self::create(extent, |new| unsafe {
            call!(MPI_Type_create_resized(self.raw(), lower_bound as ffi::MPI_Aint, width, new))
        })
    }

    /// `MPI_BYTE`.
    #[doc(hidden)]
    #[inline]
    pub fn byte() -> Self {
        // SAFETY: a constant.
        Self::predefined(unsafe { ffi::RANKWIRE_BYTE }, 1)
    }

    /// The MPI handle, which is valid while `self` lives and MPI runs.
    #[doc(hidden)]
    #[inline]
    pub fn raw(&self) -> ffi::MPI_Datatype {
        self.0.raw
    }

    #[inline]
    pub(crate) fn predefined(raw: ffi::MPI_Datatype, extent: usize) -> Self {
        Self(Committed::predefined(raw, extent))
    }

    /// Commits and takes over the datatype that `construct` writes.
    pub(crate) fn create(
        extent: usize,
        construct: impl FnOnce(&mut ffi::MPI_Datatype) -> Result<(), crate::MpiError>,
    ) -> Result<Self, Error> {
        // SAFETY: a constant.
        let mut raw = unsafe { ffi::RSMPI_DATATYPE_NULL };
        construct(&mut raw)?;
        // SAFETY: the constructor succeeded, so `raw` is a datatype.
        let committed = unsafe { call!(MPI_Type_commit(&mut raw)) };
        let datatype = Self(Committed::owning(raw, extent));
        Ok(committed.map(|()| datatype)?)
    }
}
