//! A read-only table that exists once on each host.

use std::fmt;
use std::ops::{Deref, Range};
use std::ptr::NonNull;

use rankwire_layout::Element;
use rankwire_shm::{Mapping, Ticket};

use crate::error::{Error, ErrorKind};
use crate::ffi::message::SendMode;
use crate::ffi::request::Request;
use crate::ffi::span::{Span, restore_padding};
use crate::lifecycle::failure::OrFail;
use crate::memory;
use crate::operation::Operation;
use crate::progress::wait::refuse_calls;
use crate::protocol::proposal::Call;

/// No processor has smaller pages.
const PAGE: usize = 4096;

/// Elements that the members of a host have one copy of. It is a slice that cannot be changed.
///
/// Any thread may use it, also after MPI has ended. Dropping it is not collective, and the memory is
/// freed when the last rank of the host has done so.
pub struct HostTable<T>(Memory<T>);

enum Memory<T> {
    Shared(Mapping),
    Own(Vec<T>),
}

impl<T: Element> HostTable<T> {
    /// Whether it is in shared memory, and not a copy of this rank's own.
    pub fn is_shared(&self) -> bool {
        matches!(self.0, Memory::Shared(_))
    }

    /// The address of some elements.
    fn part(&mut self, range: Range<usize>) -> *mut [T] {
        let start = match &mut self.0 {
            Memory::Shared(mapping) => mapping.bytes().as_ptr().cast::<T>(),
            Memory::Own(elements) => elements.as_mut_ptr(),
        };
        std::ptr::slice_from_raw_parts_mut(start.wrapping_add(range.start), range.len())
    }
}

impl<T: Element> Deref for HostTable<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match &self.0 {
            Memory::Own(elements) => elements,
            Memory::Shared(mapping) => {
                let (start, len) = (mapping.bytes().cast(), mapping.bytes().len() / size_of::<T>());
                // SAFETY: they are aligned, any bytes are valid, and no rank writes them any more.
                unsafe { NonNull::slice_from_raw_parts(start, len).as_ref() }
            }
        }
    }
}

impl<T: Element> AsRef<[T]> for HostTable<T> {
    fn as_ref(&self) -> &[T] {
        self
    }
}

impl<T: Element> fmt::Debug for HostTable<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HostTable")
            .field("len", &self.len())
            .field("is_shared", &self.is_shared())
            .finish()
    }
}

impl Operation<'_> {
    /// A table of `len` elements. On each host, the lowest `fillers` members each `fill` an equal
    /// part, of which they are told the offset. Collective.
    pub fn share_on_host<T: Element>(
        mut self,
        len: usize,
        fillers: usize,
        fill: impl FnOnce(usize, &mut [T]) -> Result<(), String>,
    ) -> Result<HostTable<T>, Error> {
        const { assert!(T::SHAPE.data_size > 0, "an element without data cannot be shared") };
        let stage = |detail: &'static str| Call {
            element: Some(T::SHAPE),
            len: Some(len),
            detail,
            root: None,
        };
        let agree = |operation: &mut Self, stage: Call<'_>, outcome: Result<(), &String>| {
            operation.agree(stage, outcome.map(|()| 0).map_err(String::as_str))
        };
        let (local, position) =
            (self.hosts().ranks_with(self.rank()), self.hosts().local_ranks()[self.rank()]);
        let is_shared =
            self.channel.pair.placement.shares_memory && local.len() > 1 && align_of::<T>() <= PAGE;
        let no_room = |cause: &dyn fmt::Display| {
            format!("no room for a table of {len} x {}: {cause}", T::SHAPE)
        };
        let (size, copies) =
            (len.saturating_mul(size_of::<T>()), if is_shared { 1 } else { local.len() });
        let fits = if position == 0 { memory::check(size, copies) } else { Ok(()) };
        agree(&mut self, stage(""), fits.map_err(|cause| no_room(&cause)).as_ref().copied())?;
        self.trace(T::SHAPE, size);
        let made = match (is_shared, position) {
            (true, 0) => Mapping::create(size).map(Memory::Shared).map_err(|cause| no_room(&cause)),
            (true, _) => Ok(Memory::Own(Vec::new())),
            (false, _) => zeros(len).map(Memory::Own).map_err(|cause| no_room(&cause)),
        };
        agree(&mut self, stage("reserved"), made.as_ref().map(drop))?;

        let ticket =
            if let Ok(Memory::Shared(own)) = &made { own.ticket() } else { Ticket::default() };
        // SAFETY: all members have just agreed on this call, and each gives one element.
        let tickets = self.check(unsafe { self.comm().all_gather(ticket.to_words()) })?;
        let made = made.and_then(|memory| match is_shared && position > 0 {
            true => Mapping::attach(Ticket::from_words(tickets[local[0]]))
                .map(Memory::Shared)
                .map_err(|cause| no_room(&cause)),
            false => Ok(memory),
        });
        let fillers = fillers.min(local.len());
        let end =
            |parts: usize| (len as u128 * parts.min(fillers) as u128 / fillers as u128) as usize;
        let range = |position: usize| end(position)..end(position + 1);
        // A table whose filling fails is kept until the agreement, as others may yet attach it.
        let mut made = made.map(HostTable);
        let filled = match &mut made {
            Ok(table) if position < fillers => {
                // SAFETY: the elements are zeros, and no other rank uses these before the agreement.
                let part = unsafe { &mut *table.part(range(position)) };
                refuse_calls(|| fill(end(position), part))
            }
            made => made.as_ref().map(drop).map_err(String::clone),
        };
        agree(&mut self, stage("filled"), filled.as_ref().copied())?;
        let mut table = self.check(made.map_err(ErrorKind::InvalidArgument))?;
        match &mut table.0 {
            Memory::Shared(mapping) => mapping.close(),
            Memory::Own(_) => self.exchange_parts(&mut table, &local, position, range),
        }
        Ok(table)
    }

    /// Completes a rank's own copy with the parts of the other `local` ranks.
    fn exchange_parts<T: Element>(
        &self,
        table: &mut HostTable<T>,
        local: &[usize],
        position: usize,
        range: impl Fn(usize) -> Range<usize>,
    ) {
        // These come between two agreements, so they can have their tag.
        let (comm, tag) = (&self.channel.pair.side, self.side().agreement_tag());
        let own = table.part(range(position));
        let span = Span::elements(own.cast::<T>(), own.len()).or_fail();
        for step in 1..local.len() {
            let (to, from) =
                ((position + step) % local.len(), (position + local.len() - step) % local.len());
            let part = table.part(range(from));
            let room =
                std::ptr::slice_from_raw_parts_mut(part.cast(), part.len() * T::SHAPE.data_size);
            // SAFETY: the parts are apart, both sides know their sizes, and the waits do not unwind.
            unsafe {
                let requests: [Request; 2] = [
                    self.side().start_receive(local[from], tag, room),
                    comm.start_send(local[to], tag, &span, SendMode::Standard).or_fail(),
                ];
                requests.iter().for_each(|request| self.finish(request));
                restore_padding(part);
            }
        }
    }
}

fn zeros<T: Element>(len: usize) -> Result<Vec<T>, std::collections::TryReserveError> {
    let mut elements: Vec<T> = Vec::new();
    elements.try_reserve_exact(len)?;
    elements.resize(len, rankwire_layout::zeroed());
    Ok(elements)
}
