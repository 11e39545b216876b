//! The driver of the suites `io` and `collective`, which race ways to move patterns through a file.

use std::fmt;
use std::time::Instant;

use anyhow::Result;
use rankwire_cases::patterns::{self, Pattern};
use rankwire_cases::testbed::{Operation, Ranks, Testbed};
use rankwire_group::Op;
use rankwire_sieve::Decomposition;

use crate::mpi_io::MpiFile;
use crate::row::{Role, Target};
use crate::suite::Suite;

/// The files' sizes, as indices of their testbeds.
const FULL: usize = 0;
const SMALL: usize = 1;

type Beds<'a> = [Testbed<'a>; 2];

/// A way with its file open and its view set. Dropping it may be collective.
pub type Transfer = Box<dyn FnMut(Operation, &mut Testbed) -> Result<()>>;

type Open<'a> = Box<dyn Fn(&Testbed) -> Result<Transfer> + 'a>;

/// A way to move a pattern.
pub struct Way<'a> {
    name: &'static str,
    role: Role,
    open: Open<'a>,
}

impl<'a> Way<'a> {
    /// A method of this name and role. `open` is collective.
    pub fn new(
        name: &'static str,
        role: Role,
        open: impl Fn(&Testbed) -> Result<Transfer> + 'a,
    ) -> Self {
        Self { name, role, open: Box::new(open) }
    }

    /// The peer MPI-IO with these hints, on its own or `collectively`.
    pub fn mpi_io(name: &'static str, hints: &'a [(&str, &str)], collectively: bool) -> Self {
        Self::new(name, Role::Peer, move |bed| {
            let mut file = MpiFile::open(bed.path(), hints, bed.pattern())?;
            Ok(Box::new(move |operation, bed| match operation {
                Operation::Read => file.read(&mut bed.memory, collectively),
                _ => file.write(&bed.memory, collectively),
            }))
        })
    }
}

impl fmt::Debug for Way<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Way").field("name", &self.name).finish_non_exhaustive()
    }
}

/// A file of full size, and a small one for the ways that would take too long on that.
#[derive(Debug)]
pub struct FileRace<'a> {
    suite: &'a Suite<'a>,
    map: Decomposition,
    shrinks: [usize; 2],
    beds: Beds<'a>,
}

impl<'a> FileRace<'a> {
    /// Creates the files, of which the second is `shrink` times smaller. Collective.
    pub fn new(suite: &'a Suite<'a>, shrink: usize) -> Result<Self> {
        let map = patterns::map(suite.map())?;
        let shrinks = if suite.tiny() { [256, 1024] } else { [1, shrink] };
        let (rank, ranks) = suite.rank_and_size()?;
        let bed = |size: usize, file: &str| {
            let pattern = Pattern::new("contig", &map, rank, ranks, shrinks[size])?;
            Testbed::new(suite, suite.folder().join(file), pattern)
        };
        let beds = [bed(FULL, "full")?, bed(SMALL, "small")?];
        Ok(Self { suite, map, shrinks, beds })
    }

    /// Runs the cases `pattern/operation` that the filter admits. `entrants` gives the ways of
    /// each, and the target of the one named `rankwire`. Collective.
    pub fn run<'w>(
        &mut self,
        pattern: &str,
        operations: &[Operation],
        entrants: impl Fn(Operation) -> (Vec<Way<'w>>, Target),
    ) -> Result<()> {
        let cases = operations.iter().map(|&each| (format!("{pattern}/{each}"), each));
        let cases: Vec<_> = cases.filter(|(name, _)| self.suite.wants(name)).collect();
        if !cases.is_empty() {
            let (rank, ranks) = self.suite.rank_and_size()?;
            for (bed, shrink) in self.beds.iter_mut().zip(self.shrinks) {
                bed.set_pattern(Pattern::new(pattern, &self.map, rank, ranks, shrink)?)?;
            }
        }
        for (name, operation) in cases {
            let (ways, target) = entrants(operation);
            self.measure(&name, operation, &ways, target)?;
        }
        Ok(())
    }

    fn measure(
        &mut self,
        name: &str,
        operation: Operation,
        ways: &[Way],
        target: Target,
    ) -> Result<()> {
        let sizes = ways.iter().map(|way| self.size_for(way, operation));
        let sizes = sizes.collect::<Result<Vec<_>>>()?;
        self.beds.iter_mut().for_each(Testbed::load_memory);
        let opened = ways.iter().zip(&sizes).map(|(way, &size)| (way.open)(&self.beds[size]));
        let opened = opened.collect::<Result<Vec<_>>>()?;

        let bytes = self.beds.each_ref().map(Testbed::bytes);
        let mut case = self.suite.case(name, bytes[FULL], &mut self.beds);
        for ((way, size), mut transfer) in ways.iter().zip(sizes).zip(opened) {
            // ROMIO leaves garbage in the holes of a new file, so only a peer's view is checked.
            let with_holes = way.role != Role::Peer;
            case = case
                .method(way.name, way.role, move |beds| transfer(operation, &mut beds[size]))
                .bytes(bytes[size])
                .scrub(move |beds| beds[size].scrub(operation))
                .verify(move |beds| beds[size].verify(operation, with_holes));
            if operation == Operation::Fresh {
                case = case.before(move |beds| beds[size].truncate());
            }
        }
        case.target(target).run()
    }

    /// The file that `way` runs on: the full one, unless that would take too many seconds.
    fn size_for(&mut self, way: &Way, operation: Operation) -> Result<usize> {
        let patience = match way.role {
            Role::Subject => return Ok(FULL),
            Role::Peer => 1.0,
            // A baseline decides no ratio, so it need not take its time.
            Role::Reference => 0.05,
        };
        let ([full, small], world) = (&mut self.beds, self.suite.world());
        let (mut transfer, mut least) = ((way.open)(small)?, f64::INFINITY);
        for _ in 0..2 {
            if operation == Operation::Fresh {
                small.truncate()?;
            }
            world.barrier()?;
            let start = Instant::now();
            transfer(operation, small)?;
            let mut seconds = [start.elapsed().as_secs_f64()];
            world.all_reduce(&mut seconds, Op::Max)?;
            least = least.min(seconds[0]);
        }
        let estimate = least * full.bytes() as f64 / small.bytes() as f64;
        Ok(if estimate > patience { SMALL } else { FULL })
    }
}

impl Ranks for Suite<'_> {
    fn rank_and_size(&self) -> Result<(usize, usize)> {
        Ok((self.world().rank()?, self.world().size()))
    }

    fn sum(&self, own: u64) -> Result<u64> {
        let mut sum = [own];
        self.world().all_reduce(&mut sum, Op::Sum)?;
        Ok(sum[0])
    }
}
