//! Collective calls.
//!
//! All members must make the same call with matching lengths, or MPI may write out of bounds.
//! That is the safety condition of every function here, and the agreement establishes it.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::ptr::null_mut;

use rankwire_datatype::{Datatype, call, ffi};
use rankwire_layout::Element;

use super::comm::Comm;
use super::request::Request;
use super::span::{Span, address, items, room, unit};
use crate::error::ErrorKind;
use crate::number::Op;

/// The bytes of one call that every MPI can count.
const COUNTABLE: usize = 1 << 30;
/// The bytes of one call whose input is copied first.
const COPIED: usize = 4 << 20;

/// Which members' values are combined, and who gets the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    /// All members' values, for this rank.
    ToRoot(usize),
    /// All members' values, for all.
    ToAll,
    /// For each member, the values of the ranks up to its own.
    Scan,
    /// For each member, the values of the ranks below its own.
    ExclusiveScan,
}

/// What collectives reuse from call to call.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    pub(crate) lengths: Vec<usize>,
    pub(crate) sent: Counts,
    pub(crate) received: Counts,
    pub(crate) input: Vec<u128>,
}

/// The counts and displacements of a ragged call, kept to be reused.
#[derive(Debug, Default)]
pub(crate) struct Counts {
    counts: Vec<c_int>,
    offsets: Vec<c_int>,
}

impl Counts {
    /// Describes consecutive parts of `T` that end at `ends` and span at most `i32::MAX` bytes.
    pub(crate) fn set<T: Element>(&mut self, ends: &[usize]) {
        let per_element = items::<T>();
        self.counts.clear();
        self.offsets.clear();
        let mut start = 0;
        for &end in ends {
            self.offsets.push((start * per_element) as c_int);
            self.counts.push(((end - start) * per_element) as c_int);
            start = end;
        }
    }
}

/// An address to receive at. MPICH refuses one that equals the address of the send buffer.
fn target<T>(start: *mut T, empty: bool) -> *mut c_void {
    static NOWHERE: u8 = 1;
    if empty { (&raw const NOWHERE).cast_mut().cast() } else { start.cast() }
}

fn operation(op: Op) -> ffi::MPI_Op {
    // SAFETY: all of these are constants.
    unsafe {
        match op {
            Op::Sum => ffi::RSMPI_SUM,
            Op::Product => ffi::RSMPI_PROD,
            Op::Min => ffi::RSMPI_MIN,
            Op::Max => ffi::RSMPI_MAX,
            Op::BitAnd => ffi::RSMPI_BAND,
            Op::BitOr => ffi::RSMPI_BOR,
            Op::BitXor => ffi::RSMPI_BXOR,
        }
    }
}

impl Comm {
    pub(crate) fn barrier(&self) -> Result<(), ErrorKind> {
        // SAFETY: the communicator is live.
        Ok(unsafe { call!(MPI_Barrier(self.raw()?)) }?)
    }

    pub(crate) fn start_barrier(&self) -> Result<Request, ErrorKind> {
        let comm = self.raw()?;
        // SAFETY: the communicator is live.
        Request::start(|request| unsafe { call!(MPI_Ibarrier(comm, request)) })
    }

    /// `MPI_Iallreduce` in place, of a logical and. The flags are left to MPI until the request is
    /// done.
    pub(crate) unsafe fn start_and(&self, flags: *mut [u8]) -> Result<Request, ErrorKind> {
        let (comm, count, op) = (self.raw()?, flags.len() as c_int, operation(Op::BitAnd));
        // SAFETY: by the caller's promise.
        Request::start(|request| unsafe {
            let (place, byte) = (ffi::RANKWIRE_IN_PLACE, ffi::RSMPI_UINT8_T);
            call!(MPI_Iallreduce(place, flags.cast(), count, byte, op, comm, request))
        })
    }

    /// `MPI_Bcast` of `len` elements, which need not be initialised except on the root.
    #[inline]
    pub(crate) unsafe fn broadcast<T: Element>(
        &self,
        root: usize,
        data: *mut T,
        len: usize,
    ) -> Result<(), ErrorKind> {
        for chunk in chunks(len, size_of::<T>(), COUNTABLE) {
            let Span { address, count, datatype } =
                Span::elements(data.wrapping_add(chunk.start), chunk.len())?;
            // SAFETY: by the caller's promise.
            unsafe {
                call!(MPI_Bcast(address, count, datatype.raw(), root as c_int, self.raw()?))
            }?;
        }
        Ok(())
    }

    /// A reduction in place of `len` numbers of a predefined datatype. `spare` is reused memory.
    #[inline]
    pub(crate) unsafe fn reduce(
        &self,
        reduction: Reduction,
        data: *mut u8,
        len: usize,
        number: &Datatype,
        op: Op,
        spare: &mut Vec<u128>,
    ) -> Result<(), ErrorKind> {
        // MPICH 4 crashes on a reduction in place at any root but rank 0.
        let copies = matches!(reduction, Reduction::ToRoot(1..));
        let (comm, item, op) = (self.raw()?, number.raw(), operation(op));
        for chunk in chunks(len, number.extent(), if copies { COPIED } else { COUNTABLE }) {
            let data: *mut c_void = data.wrapping_add(chunk.start * number.extent()).cast();
            let count = chunk.len() as c_int;
            // SAFETY: by the caller's promise.
            unsafe {
                let place = ffi::RANKWIRE_IN_PLACE;
                match reduction {
                    Reduction::ToRoot(root) => {
                        let (from, to) = if root != self.rank {
                            (data, null_mut())
                        } else if copies {
                            let bytes = chunk.len() * number.extent();
                            let copy: *mut c_void = room(spare, bytes.div_ceil(16)).cast();
                            copy.copy_from_nonoverlapping(data, bytes);
                            (copy, data)
                        } else {
                            (place, data)
                        };
                        call!(MPI_Reduce(from, to, count, item, op, root as c_int, comm))
                    }
                    Reduction::ToAll => call!(MPI_Allreduce(place, data, count, item, op, comm)),
                    Reduction::Scan => call!(MPI_Scan(place, data, count, item, op, comm)),
                    Reduction::ExclusiveScan => {
                        call!(MPI_Exscan(place, data, count, item, op, comm))
                    }
                }
            }?;
        }
        Ok(())
    }

    /// `MPI_Gather`, or without a root `MPI_Allgather`. `all` has room for every share.
    #[inline]
    pub(crate) unsafe fn gather<T: Element>(
        &self,
        root: Option<usize>,
        share: &[T],
        all: *mut T,
    ) -> Result<(), ErrorKind> {
        let Span { address, count, datatype } = Span::elements(share.as_ptr(), share.len())?;
        let (comm, item) = (self.raw()?, datatype.raw());
        let all = target(all, share.is_empty() || root.is_some_and(|root| root != self.rank));
        // SAFETY: by the caller's promise.
        Ok(unsafe {
            match root.map(|root| root as c_int) {
                Some(root) => call!(MPI_Gather(address, count, item, all, count, item, root, comm)),
                None => call!(MPI_Allgather(address, count, item, all, count, item, comm)),
            }
        }?)
    }

    /// `MPI_Gatherv`, or without a root `MPI_Allgatherv`. `all` has room for `parts`.
    pub(crate) unsafe fn gather_ragged<T: Element>(
        &self,
        root: Option<usize>,
        share: &[T],
        all: *mut [T],
        parts: &Counts,
    ) -> Result<(), ErrorKind> {
        let Span { address, count, datatype } = Span::elements(share.as_ptr(), share.len())?;
        let (comm, item, all) =
            (self.raw()?, datatype.raw(), target(all.cast::<T>(), all.is_empty()));
        let (counts, offsets) = (parts.counts.as_ptr(), parts.offsets.as_ptr());
        // SAFETY: by the caller's promise.
        Ok(unsafe {
            match root.map(|root| root as c_int) {
                Some(root) => {
                    call!(MPI_Gatherv(address, count, item, all, counts, offsets, item, root, comm))
                }
                None => {
                    call!(MPI_Allgatherv(address, count, item, all, counts, offsets, item, comm))
                }
            }
        }?)
    }

    /// `MPI_Scatter`, or without a root `MPI_Alltoall`, of `len` elements for each member.
    pub(crate) unsafe fn scatter<T: Element>(
        &self,
        root: Option<usize>,
        all: &[T],
        out: *mut T,
        len: usize,
    ) -> Result<(), ErrorKind> {
        let Span { count, datatype, .. } = Span::elements(out, len)?;
        let (comm, item) = (self.raw()?, datatype.raw());
        let (all, out) = (address(all.as_ptr(), all.is_empty()), target(out, len == 0));
        // SAFETY: by the caller's promise.
        Ok(unsafe {
            match root.map(|root| root as c_int) {
                Some(root) => call!(MPI_Scatter(all, count, item, out, count, item, root, comm)),
                None => call!(MPI_Alltoall(all, count, item, out, count, item, comm)),
            }
        }?)
    }

    /// `MPI_Scatterv`.
    pub(crate) unsafe fn scatter_ragged<T: Element>(
        &self,
        root: usize,
        all: &[T],
        parts: &Counts,
        share: *mut [T],
    ) -> Result<(), ErrorKind> {
        let Span { count, datatype, .. } = Span::elements(share.cast::<T>(), share.len())?;
        let (comm, item, root) = (self.raw()?, datatype.raw(), root as c_int);
        let (all, share) =
            (address(all.as_ptr(), all.is_empty()), target(share.cast::<T>(), count == 0));
        let (counts, offsets) = (parts.counts.as_ptr(), parts.offsets.as_ptr());
        // SAFETY: by the caller's promise.
        Ok(unsafe {
            call!(MPI_Scatterv(all, counts, offsets, item, share, count, item, root, comm))
        }?)
    }

    /// `MPI_Alltoallv`.
    pub(crate) unsafe fn all_to_all_ragged<T: Element>(
        &self,
        from: &[T],
        sent: &Counts,
        to: *mut [T],
        received: &Counts,
    ) -> Result<(), ErrorKind> {
        let (comm, (datatype, _)) = (self.raw()?, unit::<T>()?);
        // SAFETY: by the caller's promise.
        Ok(unsafe {
            call!(MPI_Alltoallv(
                address(from.as_ptr(), from.is_empty()),
                sent.counts.as_ptr(),
                sent.offsets.as_ptr(),
                datatype.raw(),
                target(to.cast::<T>(), to.is_empty()),
                received.counts.as_ptr(),
                received.offsets.as_ptr(),
                datatype.raw(),
                comm,
            ))
        }?)
    }

    /// Moves any range of `from` to each member, and receives any range of `to` from each.
    ///
    /// This is the form of every gather and scatter past 2 GiB: `MPI_Alltoallw` alone takes a
    /// datatype per member, which can hold a count and an offset that do not fit an `int`.
    pub(crate) unsafe fn all_to_all_large<T: Element>(
        &self,
        from: &[T],
        sent: impl Fn(usize) -> Range<usize>,
        to: *mut [T],
        received: impl Fn(usize) -> Range<usize>,
    ) -> Result<(), ErrorKind> {
        let (datatype, per_element) = unit::<T>()?;
        let (mut counts, mut types): (Vec<c_int>, Vec<Datatype>) = (Vec::new(), Vec::new());
        for part in (0..self.size).map(sent).chain((0..self.size).map(received)) {
            counts.push(c_int::from(!part.is_empty()));
            types.push(if part.is_empty() {
                Datatype::byte()
            } else {
                let offset = (part.start * size_of::<T>()) as isize;
                let member = (offset, datatype.repeated(part.len() * per_element)?);
                Datatype::structure(&[member], part.end * size_of::<T>())?
            });
        }
        let raw: Vec<ffi::MPI_Datatype> = types.iter().map(Datatype::raw).collect();
        let zeros: Vec<c_int> = vec![0; self.size];
        // SAFETY: by the caller's promise. Each array has an entry per member and direction.
        Ok(unsafe {
            call!(MPI_Alltoallw(
                address(from.as_ptr(), from.is_empty()),
                counts.as_ptr(),
                zeros.as_ptr(),
                raw.as_ptr(),
                target(to.cast::<T>(), to.is_empty()),
                counts[self.size..].as_ptr(),
                zeros.as_ptr(),
                raw[self.size..].as_ptr(),
                self.raw()?,
            ))
        }?)
    }
}

/// `len` items of `size` bytes, in ranges of about `bytes`.
#[inline]
fn chunks(len: usize, size: usize, bytes: usize) -> impl Iterator<Item = Range<usize>> {
    let most = bytes.div_ceil(size.max(1));
    let from = move |start: usize| (start < len).then(|| start..len.min(start + most));
    std::iter::successors(from(0), move |chunk| from(chunk.end))
}
