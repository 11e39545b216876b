//! Gathering samples on the root, and finding them there.

use indexmap::IndexMap;
use rankwire_engine::{Call, Operation};
use rankwire_group::Group;

use crate::summary::Series;
use crate::{Config, Error, Sample, Summary, Timers, Timing};

/// The timings of a group's ranks, kept on one of them.
///
/// It prints as an aligned table with a line for each [`Summary`], and `{:#}` adds a table with a
/// line for each rank. On other ranks than the root it prints nothing.
#[derive(Clone, Debug)]
pub struct Report {
    group: Group,
    rank: usize,
    root: usize,
    series: IndexMap<Key, Series>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Key {
    /// `None` for a timer.
    config: Option<Config>,
    phase: String,
}

const PHASES: [&str; 2] = ["write", "read"];

impl Report {
    /// An empty report that gathers on `root`, which may be any rank. Not collective.
    ///
    /// # Errors
    ///
    /// If this process is no member of the group, or the group has no rank `root`.
    pub fn new(group: &Group, root: usize) -> Result<Self, Error> {
        let (rank, size) = (group.rank()?, group.size());
        if root >= size {
            return Err(Error::InvalidRoot { root, size });
        }
        Ok(Self { group: group.as_ref().checked().into(), rank, root, series: IndexMap::new() })
    }

    /// Whether this rank has the samples.
    pub fn is_root(&self) -> bool {
        self.rank == self.root
    }

    /// Adds a sample from each of the first [`config.ranks()`](Config::ranks) ranks. Collective over
    /// the whole group; what the other ranks pass is ignored. A repeated key keeps every sample.
    ///
    /// # Errors
    ///
    /// On every rank alike, if the rank count is 0 or above the group's size, or the ranks differ in
    /// `config` or in their root. Nothing is added then.
    pub fn add(&mut self, config: &Config, sample: Sample) -> Result<(), Error> {
        self.agree("Report::add", &config.to_string())?;
        let (ranks, size) = (config.ranks(), self.group.size());
        if !(1..=size).contains(&ranks) {
            return Err(Error::InvalidRankCount { ranks, size });
        }
        let all =
            self.group.gather(self.root, &[[sample.write, sample.read].map(Timing::to_words)])?;
        for (rank, words) in all.into_iter().take(ranks).enumerate() {
            for (phase, words) in PHASES.into_iter().zip(words) {
                let key = Key { config: Some(config.clone()), phase: phase.into() };
                self.push(key, rank, Timing::from_words(words));
            }
        }
        Ok(())
    }

    /// Adds the total of each timer of each rank as one sample. Collective. Ranks may have different
    /// timers, or none.
    ///
    /// # Errors
    ///
    /// On every rank alike, if the ranks differ in their root.
    pub fn add_timers(&mut self, timers: &Timers) -> Result<(), Error> {
        self.agree("Report::add_timers", "")?;
        let (names, entries) = timers.to_wire();
        let names = self.group.gather_ragged(self.root, names.as_bytes())?;
        let entries = self.group.gather_ragged(self.root, &entries)?;
        for (rank, (names, entries)) in names.iter().zip(entries.iter()).enumerate() {
            for (phase, timing) in Timers::from_wire(names, entries) {
                self.push(Key { config: None, phase }, rank, timing);
            }
        }
        Ok(())
    }

    /// The samples that `rank` gave under `config`, in the order added.
    ///
    /// # Errors
    ///
    /// [`Error::NotRoot`] on other ranks than the root, and [`Error::Absent`] if there are none.
    pub fn samples(&self, rank: usize, config: &Config) -> Result<Vec<Sample>, Error> {
        let [writes, reads] = PHASES.map(|phase| {
            self.find(rank, Key { config: Some(config.clone()), phase: phase.into() })
        });
        Ok(writes?.iter().zip(reads?).map(|(&write, &read)| Sample { write, read }).collect())
    }

    /// The totals that `rank` gave for the timer `name`, in the order added.
    ///
    /// # Errors
    ///
    /// As for [`samples`](Self::samples).
    pub fn timings(&self, rank: usize, name: &str) -> Result<&[Timing], Error> {
        self.find(rank, Key { config: None, phase: name.into() })
    }

    /// A summary of each timer, and of the writes and the reads of each configuration, in the order
    /// first added.
    ///
    /// # Errors
    ///
    /// On other ranks than the root.
    pub fn summaries(&self) -> Result<Vec<Summary<'_>>, Error> {
        let all = self.series()?.iter();
        Ok(all.map(|(key, series)| Summary::new(key.config.as_ref(), &key.phase, series)).collect())
    }

    fn agree(&self, operation: &'static str, detail: &str) -> Result<(), Error> {
        let call = Call { root: Some(self.root), detail, ..Call::default() };
        Operation::begin(&self.group, operation)?.agree(call, Ok(0))?;
        Ok(())
    }

    fn push(&mut self, key: Key, rank: usize, timing: Timing) {
        self.series.entry(key).or_default().entry(rank).or_default().push(timing);
    }

    fn series(&self) -> Result<&IndexMap<Key, Series>, Error> {
        let Self { rank, root, .. } = *self;
        if self.is_root() { Ok(&self.series) } else { Err(Error::NotRoot { rank, root }) }
    }

    fn find(&self, rank: usize, key: Key) -> Result<&[Timing], Error> {
        match (self.series()?.get(&key).and_then(|series| series.get(&rank)), key.config) {
            (Some(timings), _) => Ok(timings),
            (None, Some(config)) => Err(Error::Absent { rank, key: config.to_string() }),
            (None, None) => Err(Error::Absent { rank, key: format!("the timer {:?}", key.phase) }),
        }
    }
}
