//! A communicator of our own.

use std::cell::Cell;
use std::ffi::c_int;
use std::marker::PhantomData;

use rankwire_datatype::lifetime::ensure_running;
use rankwire_datatype::{call, ffi};

use crate::error::ErrorKind;

/// A communicator whose errors return.
///
/// Its owner frees it before MPI ends, and every call after that is [`ErrorKind::Ended`]. So a
/// handle that [`Comm::raw`] gives out is live, and MPI is running.
#[derive(Debug)]
pub(crate) struct Comm {
    raw: Cell<Option<ffi::MPI_Comm>>,
    pub(crate) rank: usize,
    pub(crate) size: usize,
    thread_bound: PhantomData<*const ()>,
}

/// Which communicator of a split a rank joins, and its rank there.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SplitKey {
    pub(crate) colour: usize,
    pub(crate) key: usize,
}

impl Comm {
    /// A duplicate of `MPI_COMM_WORLD`. Collective.
    pub(crate) fn world() -> Result<Self, ErrorKind> {
        ensure_running()?;
        // SAFETY: MPI is running.
        Self::create(|new| unsafe { Ok(call!(MPI_Comm_dup(ffi::RSMPI_COMM_WORLD, new))?) })
    }

    /// This program's part of `MPI_COMM_WORLD`, in the same order. Collective over all programs.
    pub(crate) fn program(colour: c_int) -> Result<Self, ErrorKind> {
        ensure_running()?;
        // SAFETY: MPI is running.
        Self::create(|new| unsafe {
            Ok(call!(MPI_Comm_split(ffi::RSMPI_COMM_WORLD, colour, 0, new))?)
        })
    }

    /// A duplicate of `MPI_COMM_SELF`.
    pub(crate) fn alone() -> Result<Self, ErrorKind> {
        ensure_running()?;
        // SAFETY: MPI is running.
        Self::create(|new| unsafe { Ok(call!(MPI_Comm_dup(ffi::RSMPI_COMM_SELF, new))?) })
    }

    /// Collective.
    pub(crate) fn duplicate(&self) -> Result<Self, ErrorKind> {
        // SAFETY: the communicator is live.
        Self::create(|new| unsafe { Ok(call!(MPI_Comm_dup(self.raw()?, new))?) })
    }

    /// Collective. A rank without a place gets no communicator.
    pub(crate) fn split(&self, place: Option<SplitKey>) -> Result<Option<Self>, ErrorKind> {
        let parent = self.raw()?;
        let Some(SplitKey { colour, key }) = place else {
            // SAFETY: the communicator is live. MPI writes the null handle.
            unsafe { call!(MPI_Comm_split(parent, ffi::RSMPI_UNDEFINED, 0, &mut { parent })) }?;
            return Ok(None);
        };
        // SAFETY: the communicator is live.
        Self::create(|new| unsafe {
            Ok(call!(MPI_Comm_split(parent, colour as c_int, key as c_int, new))?)
        })
        .map(Some)
    }

    pub(super) fn create(
        construct: impl FnOnce(&mut ffi::MPI_Comm) -> Result<(), ErrorKind>,
    ) -> Result<Self, ErrorKind> {
        let (mut rank, mut size) = (0, 0);
        // SAFETY: once `construct` has succeeded, `raw` is a live communicator.
        let raw = unsafe {
            let mut raw = ffi::RSMPI_COMM_NULL;
            construct(&mut raw)?;
            call!(MPI_Comm_set_errhandler(raw, ffi::RSMPI_ERRORS_RETURN))?;
            call!(MPI_Comm_rank(raw, &mut rank))?;
            call!(MPI_Comm_size(raw, &mut size))?;
            raw
        };
        let (rank, size) = (rank as usize, size as usize);
        Ok(Self { raw: Cell::new(Some(raw)), rank, size, thread_bound: PhantomData })
    }

    #[inline]
    pub(super) fn raw(&self) -> Result<ffi::MPI_Comm, ErrorKind> {
        match self.raw.get() {
            Some(raw) => Ok(raw),
            None => Err(ErrorKind::Ended),
        }
    }

    pub(crate) fn is_freed(&self) -> bool {
        self.raw.get().is_none()
    }

    /// The rank in `MPI_COMM_WORLD` of each member.
    pub(crate) fn world_ranks(&self) -> Result<Vec<usize>, ErrorKind> {
        let (comm, size) = (self.raw()?, self.size as c_int);
        let ranks: Vec<c_int> = (0..size).collect();
        let mut translated = ranks.clone();
        // SAFETY: both arrays hold `size` entries, and each group is freed once.
        unsafe {
            let (mut own, mut world) = (ffi::RSMPI_GROUP_NULL, ffi::RSMPI_GROUP_NULL);
            call!(MPI_Comm_group(comm, &mut own))?;
            call!(MPI_Comm_group(ffi::RSMPI_COMM_WORLD, &mut world))?;
            call!(MPI_Group_translate_ranks(
                own,
                size,
                ranks.as_ptr(),
                world,
                translated.as_mut_ptr()
            ))?;
            call!(MPI_Group_free(&mut own))?;
            call!(MPI_Group_free(&mut world))?;
        }
        let outside =
            |_| ErrorKind::InvalidArgument("a member is not in MPI_COMM_WORLD".to_owned());
        translated.into_iter().map(|rank| usize::try_from(rank).map_err(outside)).collect()
    }

    /// Collective, and it may wait for the other members.
    pub(crate) fn free(&self) -> Result<(), ErrorKind> {
        if let Some(mut raw) = self.raw.take() {
            // SAFETY: the handle was live, and nobody can reach it any more.
            unsafe { call!(MPI_Comm_free(&mut raw)) }?;
        }
        Ok(())
    }
}
