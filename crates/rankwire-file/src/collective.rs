//! Reads and writes that all members make together.

use rankwire_group::hooks::{Call, Operation};
use rankwire_layout::{Element, Layout, Selection};
use rankwire_sieve::hooks::{Direction, Request, record_start, whole, with_request};
use rankwire_sieve::{self as sieve, Stats, View};

use crate::agreement::{agree, agree_on};
use crate::error::Error;
use crate::exchange::{self, Job, Memory};
use crate::file::SharedFile;
use crate::plan::{Crowd, Domains, Part, Share};

/// A request, or why this member has none.
type Asked = Result<Request, sieve::Error>;

/// Collective reads and writes. A member with nothing to transfer takes part with an empty
/// selection, view or slice. Where the writes of several members overlap, the highest rank wins.
///
/// The [`Stats`] count this rank's own bytes and pieces, and the system calls that it made, for
/// itself or as an aggregator.
///
/// # Errors
///
/// The same on every member: if they call different methods, if the data of any of them does not
/// fit its selection or layout, or if the file system fails any of them.
impl SharedFile {
    /// Reads a selection of the array at the start of the file. Collective.
    pub fn read_all<T: Element>(
        &mut self,
        selection: &Selection,
        data: &mut [T],
    ) -> Result<Stats, Error> {
        let asked = Request::selected(0, selection, data, Direction::Read);
        self.read_together("read_all", one_array(selection), asked, data)
    }

    /// Writes a selection of the array at the start of the file. Collective.
    pub fn write_all<T: Element>(
        &mut self,
        selection: &Selection,
        data: &[T],
    ) -> Result<Stats, Error> {
        let asked = Request::selected(0, selection, data, Direction::Write);
        self.write_together("write_all", one_array(selection), asked, data)
    }

    /// Reads a selection of array number `record`, in a file that repeats the array from byte 0.
    /// Collective. Members may ask for different records of the same array.
    pub fn read_record_all<T: Element>(
        &mut self,
        record: u64,
        selection: &Selection,
        data: &mut [T],
    ) -> Result<Stats, Error> {
        let asked = record_start(record, selection)
            .and_then(|start| Request::selected(start, selection, data, Direction::Read));
        self.read_together("read_record_all", one_array(selection), asked, data)
    }

    /// Writes a selection of array number `record`, in a file that repeats the array from byte 0.
    /// Collective. Members may write different records of the same array.
    pub fn write_record_all<T: Element>(
        &mut self,
        record: u64,
        selection: &Selection,
        data: &[T],
    ) -> Result<Stats, Error> {
        let asked = record_start(record, selection)
            .and_then(|start| Request::selected(start, selection, data, Direction::Write));
        self.write_together("write_record_all", one_array(selection), asked, data)
    }

    /// Reads a selection of the array that starts at byte `start` of the file. Collective. Members
    /// may read different arrays.
    pub fn read_at_all<T: Element>(
        &mut self,
        start: u64,
        selection: &Selection,
        data: &mut [T],
    ) -> Result<Stats, Error> {
        let asked = Request::selected(start, selection, data, Direction::Read);
        self.read_together("read_at_all", Call::default(), asked, data)
    }

    /// Writes a selection of the array that starts at byte `start` of the file. Collective. Members
    /// may write different arrays.
    pub fn write_at_all<T: Element>(
        &mut self,
        start: u64,
        selection: &Selection,
        data: &[T],
    ) -> Result<Stats, Error> {
        let asked = Request::selected(start, selection, data, Direction::Write);
        self.write_together("write_at_all", Call::default(), asked, data)
    }

    /// Fills `data` from a view (`MPI_File_read_at_all`). `offset` counts the bytes that the view
    /// shows. Collective.
    pub fn read_view_all<T: Element>(
        &mut self,
        view: &View,
        offset: u64,
        data: &mut [T],
    ) -> Result<Stats, Error> {
        let asked = whole(data).and_then(|all| Request::new(view, offset, &all, Direction::Read));
        self.read_together("read_view_all", Call::default(), asked, data)
    }

    /// Writes `data` through a view (`MPI_File_write_at_all`). `offset` counts the bytes that the
    /// view shows. Collective.
    pub fn write_view_all<T: Element>(
        &mut self,
        view: &View,
        offset: u64,
        data: &[T],
    ) -> Result<Stats, Error> {
        let asked = whole(data).and_then(|all| Request::new(view, offset, &all, Direction::Write));
        self.write_together("write_view_all", Call::default(), asked, data)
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
        let asked = Request::new(view, offset, memory, Direction::Read);
        self.read_together("read_layout_all", Call::default(), asked, data)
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
        let asked = Request::new(view, offset, memory, Direction::Write);
        self.write_together("write_layout_all", Call::default(), asked, data)
    }
}

impl SharedFile {
    pub(crate) fn read_together<T: Element>(
        &mut self,
        name: &'static str,
        call: Call<'_>,
        asked: Asked,
        data: &mut [T],
    ) -> Result<Stats, Error> {
        let ready = self.file.check(Direction::Read).and(asked).map_err(Error::from);
        let ready = ready.and_then(|asked| Ok((Memory::target(asked.memory(), data)?, asked)));
        let (memory, request) = agree_on(&self.group, name, call, ready)?;
        let outcome = self.exchange::<T>(name, &request, memory)?.and_then(|(stats, served)| {
            Ok(if served { stats } else { stats + self.file.read_request(request, data)? })
        });
        agree(&self.group, name, outcome)
    }

    pub(crate) fn write_together<T: Element>(
        &mut self,
        name: &'static str,
        call: Call<'_>,
        asked: Asked,
        data: &[T],
    ) -> Result<Stats, Error> {
        let ready = self.file.check(Direction::Write).and(asked).map_err(Error::from);
        let ready = ready.and_then(|asked| Ok((Memory::source(asked.memory(), data)?, asked)));
        let (memory, request) = agree_on(&self.group, name, call, ready)?;
        let outcome = self.exchange::<T>(name, &request, memory)?.and_then(|(stats, served)| {
            Ok(if served { stats } else { stats + self.file.write_request(request, data)? })
        });
        agree(&self.group, name, outcome)
    }

    /// Does the two-phase part of a call, and says whether that has served this rank's request.
    /// The outer error is that of all members, the inner one this rank's alone.
    fn exchange<T: Element>(
        &mut self,
        name: &'static str,
        request: &Request,
        memory: Memory<'_>,
    ) -> Result<Result<(Stats, bool), sieve::Error>, Error> {
        let (group, settings, rank) = (&self.group, &self.settings, self.rank);
        let part = Part::of(request);
        Operation::begin(group, name)?.trace(T::SHAPE, part.len() as usize);
        // A read disturbs nobody by going alone, and must if its own pieces overlap.
        let gap = self.file.gap(Direction::Read).unwrap_or(0);
        let alone = memory.direction() == Direction::Read
            && (!part.is_ascending() || settings.reads_alone(&part, gap));
        let span = if alone { 0..0 } else { request.span() };
        let spans = group.all_gather(&[[span.start, span.end]])?;
        let Some(crowd) = Crowd::find(spans, rank, settings.always_exchange) else {
            return Ok(Ok((Stats::default(), false)));
        };
        let domains = Domains::new(crowd.span, settings);
        let firsts = if crowd.has_rank { part.first_shares(&domains) } else { Vec::new() };
        let mut announced = vec![Share::NONE; group.size()];
        for &(domain, share) in &firsts {
            announced[settings.aggregators[domain]] = share;
        }
        let expected = group.all_to_all(&announced)?;

        let job = Job {
            operation: Operation::begin(group, name)?,
            direction: memory.direction(),
            aggregators: &settings.aggregators,
            domains,
            part: &part,
        };
        let done =
            exchange::run(&job, (firsts, expected), memory, &mut self.file, &mut self.scratch);
        Ok(done.map(|(stats, useful)| {
            let missing = if crowd.has_rank { part.len() - useful } else { 0 };
            let pieces = self.file.count_pieces(request, useful);
            (with_request(stats, useful, missing, pieces), crowd.has_rank)
        }))
    }
}

/// The members select from one array. An index list knows only its length, so that is compared.
fn one_array(selection: &Selection) -> Call<'static> {
    Call { element: Some(selection.element()), len: Some(selection.array_len()), ..Call::default() }
}
