//! Collective calls.
//!
//! All members must make the same call with matching lengths, or MPI may write out of bounds.
//! That is the safety condition of every function here, and the agreement establishes it.

use std::ffi::{c_int, c_void};
use std::future::poll_fn;
use std::ops::Range;
use std::pin::pin;
use std::ptr::null_mut;
use std::task::{Context, Poll, Waker};

use rankwire_datatype::{Datatype, call, ffi};
use rankwire_layout::Element;

use super::comm::Comm;
use super::operator::Operator;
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

impl Comm {
    pub(crate) fn start_barrier(&self) -> Result<Request, ErrorKind> {
        let comm = self.raw()?;
        // SAFETY: the communicator is live.
        Request::start(|request| unsafe { call!(MPI_Ibarrier(comm, request)) })
    }

    /// `MPI_Iallreduce` in place, of a logical and. The flags are left to MPI until the request is
    /// done.
    pub(crate) unsafe fn start_and(&self, flags: *mut [u8]) -> Result<Request, ErrorKind> {
        let (comm, count, op) =
            (self.raw()?, flags.len() as c_int, Operator::built_in(Op::BitAnd).raw());
        // SAFETY: by the caller's promise.
        Request::start(|request| unsafe {
            let (place, byte) = (ffi::RANKWIRE_IN_PLACE, ffi::RSMPI_UINT8_T);
            call!(MPI_Iallreduce(place, flags.cast(), count, byte, op, comm, request))
        })
    }

    /// One element from each member.
    pub(crate) unsafe fn all_gather<T: Element>(&self, own: T) -> Result<Vec<T>, ErrorKind> {
        let (mut all, own) = (vec![own; self.size], [own]);
        // SAFETY: by the caller's promise.
        at_once(unsafe { self.blocking().gather(None, &own, all.as_mut_ptr()) }).map(|()| all)
    }

    /// The largest of the members' lengths.
    pub(crate) unsafe fn largest(&self, own: usize) -> Result<usize, ErrorKind> {
        let (comm, mut largest, op) = (self.raw()?, own as i64, Operator::built_in(Op::Max).raw());
        // SAFETY: by the caller's promise.
        unsafe {
            let (place, number) = (ffi::RANKWIRE_IN_PLACE, ffi::RSMPI_INT64_T);
            call!(MPI_Allreduce(place, (&raw mut largest).cast(), 1, number, op, comm))
        }?;
        Ok(largest as usize)
    }

    #[inline]
    pub(crate) fn blocking(&self) -> Calls<'_> {
        Calls { comm: self, blocks: true }
    }

    pub(crate) fn pending(&self) -> Calls<'_> {
        Calls { comm: self, blocks: false }
    }
}

/// The collectives of a communicator, blocking or not. The future of a blocking one is ready at
/// once. That of a pending one wakes nobody, and must be polled to its end.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Calls<'a> {
    pub(crate) comm: &'a Comm,
    blocks: bool,
}

/// The output of a future that makes only blocking calls.
#[inline(always)]
pub(crate) fn at_once<R>(future: impl Future<Output = R>) -> R {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => output,
        Poll::Pending => unreachable!("a blocking call is never pending"),
    }
}

/// Makes the blocking call, or starts the other one and awaits its request.
macro_rules! either {
    ($calls:expr, $blocking:ident | $pending:ident($($argument:expr),* $(,)?)) => {
        if $calls.blocks {
            call!($blocking($($argument),*)).map_err(ErrorKind::from)
        } else {
            let request = Request::start(|request| call!($pending($($argument),*, request)))?;
            poll_fn(|_| if request.test() { Poll::Ready(Ok(())) } else { Poll::Pending }).await
        }
    };
}

impl Calls<'_> {
    pub(crate) async fn barrier(self) -> Result<(), ErrorKind> {
        let comm = self.comm.raw()?;
        // SAFETY: the communicator is live.
        unsafe { either!(self, MPI_Barrier | MPI_Ibarrier(comm)) }
    }

    /// `MPI_Bcast` of `len` elements, which need not be initialised except on the root.
    #[inline]
    pub(crate) async unsafe fn broadcast<T: Element>(
        self,
        root: usize,
        data: *mut T,
        len: usize,
    ) -> Result<(), ErrorKind> {
        let comm = self.comm.raw()?;
        for chunk in chunks(len, size_of::<T>(), COUNTABLE) {
            let Span { address, count, datatype } =
                Span::elements(data.wrapping_add(chunk.start), chunk.len())?;
            // SAFETY: by the caller's promise.
            unsafe {
                either!(
                    self,
                    MPI_Bcast | MPI_Ibcast(address, count, datatype.raw(), root as c_int, comm)
                )
            }?;
        }
        Ok(())
    }

    /// A reduction in place of `len` numbers of a predefined datatype. `spare` is reused memory.
    #[inline]
    pub(crate) async unsafe fn reduce(
        self,
        reduction: Reduction,
        data: *mut u8,
        len: usize,
        number: &Datatype,
        operator: &Operator,
        spare: &mut Vec<u128>,
    ) -> Result<(), ErrorKind> {
        // MPICH 4 crashes on a reduction in place at any root but rank 0.
        let copies = matches!(reduction, Reduction::ToRoot(1..));
        let (comm, item, op) = (self.comm.raw()?, number.raw(), operator.raw());
        for chunk in chunks(len, number.extent(), if copies { COPIED } else { COUNTABLE }) {
            let data: *mut c_void = data.wrapping_add(chunk.start * number.extent()).cast();
            let count = chunk.len() as c_int;
            // SAFETY: by the caller's promise.
            unsafe {
                let place = ffi::RANKWIRE_IN_PLACE;
                match reduction {
                    Reduction::ToRoot(root) => {
                        let (from, to) = if root != self.comm.rank {
                            (data, null_mut())
                        } else if copies {
                            let bytes = chunk.len() * number.extent();
                            let copy: *mut c_void = room(spare, bytes.div_ceil(16)).cast();
                            copy.copy_from_nonoverlapping(data, bytes);
                            (copy, data)
                        } else {
                            (place, data)
                        };
                        either!(
                            self,
                            MPI_Reduce
                                | MPI_Ireduce(from, to, count, item, op, root as c_int, comm)
                        )
                    }
                    Reduction::ToAll => either!(
                        self,
                        MPI_Allreduce | MPI_Iallreduce(place, data, count, item, op, comm)
                    ),
                    Reduction::Scan => {
                        either!(self, MPI_Scan | MPI_Iscan(place, data, count, item, op, comm))
                    }
                    Reduction::ExclusiveScan => {
                        either!(self, MPI_Exscan | MPI_Iexscan(place, data, count, item, op, comm))
                    }
                }
            }?;
        }
        Ok(())
    }

    /// `MPI_Gather`, or without a root `MPI_Allgather`. `all` has room for every share.
    #[inline]
    pub(crate) async unsafe fn gather<T: Element>(
        self,
        root: Option<usize>,
        share: &[T],
        all: *mut T,
    ) -> Result<(), ErrorKind> {
        let Span { address, count, datatype } = Span::elements(share.as_ptr(), share.len())?;
        let (comm, item) = (self.comm.raw()?, datatype.raw());
        let all = target(all, share.is_empty() || root.is_some_and(|root| root != self.comm.rank));
        // SAFETY: by the caller's promise.
        unsafe {
            match root.map(|root| root as c_int) {
                Some(root) => either!(
                    self,
                    MPI_Gather | MPI_Igather(address, count, item, all, count, item, root, comm)
                ),
                None => either!(
                    self,
                    MPI_Allgather | MPI_Iallgather(address, count, item, all, count, item, comm)
                ),
            }
        }
    }

    /// `MPI_Gatherv`, or without a root `MPI_Allgatherv`. `all` has room for `parts`.
    pub(crate) async unsafe fn gather_ragged<T: Element>(
        self,
        root: Option<usize>,
        share: &[T],
        all: *mut [T],
        parts: &Counts,
    ) -> Result<(), ErrorKind> {
        let Span { address, count, datatype } = Span::elements(share.as_ptr(), share.len())?;
        let (comm, item, all) =
            (self.comm.raw()?, datatype.raw(), target(all.cast::<T>(), all.is_empty()));
        let (counts, offsets) = (parts.counts.as_ptr(), parts.offsets.as_ptr());
        // SAFETY: by the caller's promise.
        unsafe {
            match root.map(|root| root as c_int) {
                Some(root) => {
                    either!(
                        self,
                        MPI_Gatherv
                            | MPI_Igatherv(
                                address, count, item, all, counts, offsets, item, root, comm
                            )
                    )
                }
                None => {
                    either!(
                        self,
                        MPI_Allgatherv
                            | MPI_Iallgatherv(
                                address, count, item, all, counts, offsets, item, comm
                            )
                    )
                }
            }
        }
    }

    /// `MPI_Scatter`, or without a root `MPI_Alltoall`, of `len` elements for each member.
    pub(crate) async unsafe fn scatter<T: Element>(
        self,
        root: Option<usize>,
        all: &[T],
        out: *mut T,
        len: usize,
    ) -> Result<(), ErrorKind> {
        let Span { count, datatype, .. } = Span::elements(out, len)?;
        let (comm, item) = (self.comm.raw()?, datatype.raw());
        let (all, out) = (address(all.as_ptr(), all.is_empty()), target(out, len == 0));
        // SAFETY: by the caller's promise.
        unsafe {
            match root.map(|root| root as c_int) {
                Some(root) => either!(
                    self,
                    MPI_Scatter | MPI_Iscatter(all, count, item, out, count, item, root, comm)
                ),
                None => either!(
                    self,
                    MPI_Alltoall | MPI_Ialltoall(all, count, item, out, count, item, comm)
                ),
            }
        }
    }

    /// `MPI_Scatterv`.
    pub(crate) async unsafe fn scatter_ragged<T: Element>(
        self,
        root: usize,
        all: &[T],
        parts: &Counts,
        share: *mut [T],
    ) -> Result<(), ErrorKind> {
        let Span { count, datatype, .. } = Span::elements(share.cast::<T>(), share.len())?;
        let (comm, item, root) = (self.comm.raw()?, datatype.raw(), root as c_int);
        let (all, share) =
            (address(all.as_ptr(), all.is_empty()), target(share.cast::<T>(), count == 0));
        let (counts, offsets) = (parts.counts.as_ptr(), parts.offsets.as_ptr());
        // SAFETY: by the caller's promise.
        unsafe {
            either!(
                self,
                MPI_Scatterv
                    | MPI_Iscatterv(all, counts, offsets, item, share, count, item, root, comm)
            )
        }
    }

    /// `MPI_Alltoallv`.
    pub(crate) async unsafe fn all_to_all_ragged<T: Element>(
        self,
        from: &[T],
        sent: &Counts,
        to: *mut [T],
        received: &Counts,
    ) -> Result<(), ErrorKind> {
        let (comm, (datatype, _)) = (self.comm.raw()?, unit::<T>()?);
        // SAFETY: by the caller's promise.
        unsafe {
            either!(
                self,
                MPI_Alltoallv
                    | MPI_Ialltoallv(
                        address(from.as_ptr(), from.is_empty()),
                        sent.counts.as_ptr(),
                        sent.offsets.as_ptr(),
                        datatype.raw(),
                        target(to.cast::<T>(), to.is_empty()),
                        received.counts.as_ptr(),
                        received.offsets.as_ptr(),
                        datatype.raw(),
                        comm,
                    )
            )
        }
    }

    /// Moves any range of `from` to each member, and receives any range of `to` from each.
    ///
    /// This is the form of every gather and scatter past 2 GiB: `MPI_Alltoallw` alone takes a
    /// datatype per member, which can hold a count and an offset that do not fit an `int`.
    pub(crate) async unsafe fn all_to_all_large<T: Element>(
        self,
        from: &[T],
        sent: impl Fn(usize) -> Range<usize>,
        to: *mut [T],
        received: impl Fn(usize) -> Range<usize>,
    ) -> Result<(), ErrorKind> {
        let (comm, (datatype, per_element)) = (self.comm.raw()?, unit::<T>()?);
        let (mut counts, mut types): (Vec<c_int>, Vec<Datatype>) = (Vec::new(), Vec::new());
        for part in (0..self.comm.size).map(sent).chain((0..self.comm.size).map(received)) {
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
        let zeros: Vec<c_int> = vec![0; self.comm.size];
        // SAFETY: by the caller's promise. Each array has an entry per member and direction.
        unsafe {
            either!(
                self,
                MPI_Alltoallw
                    | MPI_Ialltoallw(
                        address(from.as_ptr(), from.is_empty()),
                        counts.as_ptr(),
                        zeros.as_ptr(),
                        raw.as_ptr(),
                        target(to.cast::<T>(), to.is_empty()),
                        counts[self.comm.size..].as_ptr(),
                        zeros.as_ptr(),
                        raw[self.comm.size..].as_ptr(),
                        comm,
                    )
            )
        }
    }
}

/// `len` items of `size` bytes, in ranges of about `bytes`.
#[inline]
fn chunks(len: usize, size: usize, bytes: usize) -> impl Iterator<Item = Range<usize>> {
    let most = bytes.div_ceil(size.max(1));
    let from = move |start: usize| (start < len).then(|| start..len.min(start + most));
    std::iter::successors(from(0), move |chunk| from(chunk.end))
}
