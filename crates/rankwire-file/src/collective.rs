//! Reads and writes that all members make together.

use rankwire_engine::{Call, Operation};
use rankwire_layout::{Element, Layout, Selection};
use rankwire_sieve::hooks::{Data, Direction, Request, whole, with_request};
use rankwire_sieve::{self as sieve, Stats, View};

use crate::agreement::{agree, agree_on};
use crate::compare::Compared;
use crate::error::Error;
use crate::exchange::{self, ExchangeContext, Transferred, UserBuffer};
use crate::file::SharedFile;
use crate::header_guard::ArrayAt;
use crate::plan::{Domains, FilePart, InterleavedRanks, Share};

/// This member's request, or the error from building it.
type RequestOrError = Result<Request, Error>;

/// The result of the two-phase step of a call on one rank.
struct TwoPhase {
    stats: Stats,
    /// Whether it has transferred this rank's request. If not, the rank does so independently.
    served: bool,
}

/// Collective reads and writes. A member with nothing to transfer takes part with an empty
/// selection, view or slice. Where the writes of several members overlap, the highest rank wins.
///
/// The [`Stats`] count this rank's own bytes and pieces, and the system calls that it made, for
/// itself or as an aggregator.
///
/// # Errors
///
/// The same on every member: if they call different methods, if the data of any of them does not
/// fit its selection or layout, or if the file system fails any of them. Except in the `_at_all`
/// calls, their selections must also be of one array: of one element type and length and, among the
/// blocks that are not empty, of one shape and order.
impl SharedFile {
    /// Reads a selection of the array at the start of the file. Collective.
    pub fn read_all<T: Element>(
        &mut self,
        selection: &Selection,
        data: &mut [T],
    ) -> Result<Stats, Error> {
        self.transfer_array_all("read_all", ArrayAt::Record(0), selection, Data::Read(data))
    }

    /// Writes a selection of the array at the start of the file. Collective.
    pub fn write_all<T: Element>(
        &mut self,
        selection: &Selection,
        data: &[T],
    ) -> Result<Stats, Error> {
        self.transfer_array_all("write_all", ArrayAt::Record(0), selection, Data::Write(data))
    }

    /// Reads a selection of array number `record`, in a file that repeats the array from byte 0.
    /// Collective. Members may ask for different records of the same array.
    pub fn read_record_all<T: Element>(
        &mut self,
        record: u64,
        selection: &Selection,
        data: &mut [T],
    ) -> Result<Stats, Error> {
        self.transfer_array_all(
            "read_record_all",
            ArrayAt::Record(record),
            selection,
            Data::Read(data),
        )
    }

    /// Writes a selection of array number `record`, in a file that repeats the array from byte 0.
    /// Collective. Members may write different records of the same array.
    pub fn write_record_all<T: Element>(
        &mut self,
        record: u64,
        selection: &Selection,
        data: &[T],
    ) -> Result<Stats, Error> {
        self.transfer_array_all(
            "write_record_all",
            ArrayAt::Record(record),
            selection,
            Data::Write(data),
        )
    }

    /// Reads a selection of the array that starts at byte `start` of the file. Collective. Members
    /// may read different arrays.
    pub fn read_at_all<T: Element>(
        &mut self,
        start: u64,
        selection: &Selection,
        data: &mut [T],
    ) -> Result<Stats, Error> {
        self.transfer_array_all("read_at_all", ArrayAt::Byte(start), selection, Data::Read(data))
    }

    /// Writes a selection of the array that starts at byte `start` of the file. Collective. Members
    /// may write different arrays.
    pub fn write_at_all<T: Element>(
        &mut self,
        start: u64,
        selection: &Selection,
        data: &[T],
    ) -> Result<Stats, Error> {
        self.transfer_array_all("write_at_all", ArrayAt::Byte(start), selection, Data::Write(data))
    }

    /// Fills `data` from a view (`MPI_File_read_at_all`). `offset` counts the bytes that the view
    /// shows. Collective.
    pub fn read_view_all<T: Element>(
        &mut self,
        view: &View,
        offset: u64,
        data: &mut [T],
    ) -> Result<Stats, Error> {
        self.transfer_view_all("read_view_all", view, offset, None, Data::Read(data))
    }

    /// Writes `data` through a view (`MPI_File_write_at_all`). `offset` counts the bytes that the
    /// view shows. Collective.
    pub fn write_view_all<T: Element>(
        &mut self,
        view: &View,
        offset: u64,
        data: &[T],
    ) -> Result<Stats, Error> {
        self.transfer_view_all("write_view_all", view, offset, None, Data::Write(data))
    }

    /// Like [`read_view_all`](Self::read_view_all), into the bytes of `data` that `memory`
    /// describes. Collective.
    pub fn read_layout_all<T: Element>(
        &mut self,
        view: &View,
        offset: u64,
        memory: &Layout,
        data: &mut [T],
    ) -> Result<Stats, Error> {
        self.transfer_view_all("read_layout_all", view, offset, Some(memory), Data::Read(data))
    }

    /// Like [`write_view_all`](Self::write_view_all), from the bytes of `data` that `memory`
    /// describes. Collective.
    pub fn write_layout_all<T: Element>(
        &mut self,
        view: &View,
        offset: u64,
        memory: &Layout,
        data: &[T],
    ) -> Result<Stats, Error> {
        self.transfer_view_all("write_layout_all", view, offset, Some(memory), Data::Write(data))
    }
}

impl SharedFile {
    fn transfer_array_all<T: Element>(
        &mut self,
        name: &'static str,
        at: ArrayAt,
        selection: &Selection,
        data: Data<'_, T>,
    ) -> Result<Stats, Error> {
        let direction = data.direction();
        let start = self.header_guard.start_of(self.path(), at, selection, direction);
        let written = start.as_ref().ok().copied().filter(|_| direction == Direction::Write);
        let request = start
            .and_then(|start| Ok(Request::selected(start, selection, data.as_slice(), direction)?));
        let stats = self.transfer_all(name, compared(at, selection), request, data)?;
        if let Some(start) = written {
            self.header_guard.written(self.file.path(), start, selection);
        }
        Ok(stats)
    }

    /// Without a layout of `memory`, it transfers all of `data`.
    fn transfer_view_all<T: Element>(
        &mut self,
        name: &'static str,
        view: &View,
        offset: u64,
        memory: Option<&Layout>,
        data: Data<'_, T>,
    ) -> Result<Stats, Error> {
        let request = |memory: &Layout| Request::new(view, offset, memory, data.direction());
        let request = match memory {
            Some(memory) => request(memory),
            None => whole(data.as_slice()).and_then(|all| request(&all)),
        };
        self.transfer_all(name, Call::default(), request.map_err(Error::from), data)
    }

    /// Carries out a request that was made for the direction of `data`. Collective.
    pub(crate) fn transfer_all<'a, T: Element>(
        &mut self,
        name: &'static str,
        compared: impl Into<Compared<'a>>,
        request: RequestOrError,
        mut data: Data<'_, T>,
    ) -> Result<Stats, Error> {
        let compared = compared.into();
        let ready = self.file.check(data.direction()).map_err(Error::from).and(request);
        let ready =
            ready.and_then(|request| Ok((UserBuffer::new(request.memory(), &mut data)?, request)));
        let (memory, request) = agree_on(&self.group, name, compared.call, ready)?;
        let outcome = self.exchange::<T>(name, compared, &request, memory)?.and_then(
            |TwoPhase { stats, served }| {
                Ok(if served { stats } else { stats + self.file.transfer(request, data)? })
            },
        );
        agree(&self.group, name, outcome)
    }

    /// Does the two-phase step of a call. The outer error is the same on all members. The inner
    /// one is this rank's own I/O error, which the others have yet to learn.
    fn exchange<T: Element>(
        &mut self,
        name: &'static str,
        compared: Compared<'_>,
        request: &Request,
        memory: UserBuffer<'_>,
    ) -> Result<Result<TwoPhase, sieve::Error>, Error> {
        let (group, settings, rank) = (&self.group, &self.settings, self.rank);
        let part = FilePart::of(request);
        Operation::begin(group, name)?.trace(T::SHAPE, part.len() as usize);
        // An independent read conflicts with no other rank. A read whose pieces do not ascend has
        // to be independent, as only ascending pieces can be split into shares.
        let gap = self.file.gap(Direction::Read).unwrap_or(0);
        let independent = memory.direction() == Direction::Read
            && (!part.is_ascending() || part.prefers_independent_read(settings, gap));
        let span = if independent { 0..0 } else { request.span() };
        let gathered = group.all_gather(&[[span.start, span.end, compared.shape_hash()]])?;
        compared.check_shapes(group, name, gathered.iter().map(|&[_, _, shape]| shape))?;
        let spans = gathered.into_iter().map(|[start, end, _]| [start, end]).collect();
        let Some(interleaved) = InterleavedRanks::find(spans, rank, settings.always_exchange)
        else {
            return Ok(Ok(TwoPhase { stats: Stats::default(), served: false }));
        };
        let domains = Domains::new(interleaved.span, settings);
        let firsts =
            if interleaved.includes_caller { part.first_shares(&domains) } else { Vec::new() };
        let mut announced = vec![Share::NONE; group.size()];
        for &(domain, share) in &firsts {
            announced[settings.aggregators[domain]] = share;
        }
        let expected = group.all_to_all(&announced)?;

        let context = ExchangeContext {
            operation: Operation::begin(group, name)?,
            direction: memory.direction(),
            aggregators: &settings.aggregators,
            domains,
            part: &part,
        };
        let done =
            exchange::run(&context, firsts, expected, memory, &mut self.file, &mut self.scratch);
        Ok(done.map(|Transferred { stats, bytes: useful }| {
            let missing = if interleaved.includes_caller { part.len() - useful } else { 0 };
            let pieces = self.file.count_pieces(request, useful);
            let stats = with_request(stats, useful, missing, pieces);
            TwoPhase { stats, served: interleaved.includes_caller }
        }))
    }
}

/// Arrays at bytes of the members' choice may all differ.
fn compared(at: ArrayAt, selection: &Selection) -> Compared<'_> {
    match at {
        ArrayAt::Record(_) => Compared::same_array(selection),
        ArrayAt::Byte(_) => Call::default().into(),
    }
}
