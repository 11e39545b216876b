//! One source feeds several writers, which put a climate model's scattered array into one file.
//!
//! Run it with `cargo xtask demo`. The file is raw little-endian f64. With N elements in the array,
//! element e of record r holds r·N + e + 1, or 0 if no task of the map owns it. With `--hdf5`, the
//! records are the NetCDF-4 variable `field`, and those elements hold its fill value.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use rankwire::prelude::*;
use rankwire::sieve::{Decomposition, Stats};

#[derive(Debug, Parser)]
pub(crate) struct Options {
    /// A decomposition map in ParallelIO's text format [default: a generated one]
    #[arg(long)]
    map: Option<PathBuf>,
    /// The number of records to write
    #[arg(long, default_value_t = 24)]
    records: u64,
    /// The file to write, which replaces any older one
    #[arg(long, default_value = "demo.f64")]
    out: PathBuf,
    /// Write the records to this NetCDF-4 file instead, as the variable `field`
    #[cfg(feature = "hdf5")]
    #[arg(long, conflicts_with = "out")]
    hdf5: Option<PathBuf>,
    /// Use collective two-phase I/O in place of the sieve
    #[arg(long)]
    collective: bool,
}

#[derive(Default, Encode, Decode)]
struct Header {
    record: u64,
    variable: String,
}

/// The header is serialized, the values go straight from memory, and `None` is a missing product.
#[derive(Default, Products)]
struct Event {
    header: Header,
    values: Vec<f64>,
    note: Option<String>,
}

const SOURCE: usize = 0;
const EVENTS: u32 = 1;
/// NetCDF's default fill value.
#[cfg(feature = "hdf5")]
const FILL: f64 = 9.969_209_968_386_869e36;

/// Where the writers put the records.
enum Output {
    Raw(Box<SharedFile>),
    /// With the shape of a record, slowest dimension first.
    #[cfg(feature = "hdf5")]
    Series(Box<Series>, Vec<usize>),
}

impl Options {
    fn path(&self) -> &Path {
        #[cfg(feature = "hdf5")]
        if let Some(path) = &self.hdf5 {
            return path;
        }
        &self.out
    }
}

fn main() -> ExitCode {
    let options = Options::parse();
    rankwire::run(|world| demo(world, &options))
}

pub(crate) fn demo(world: &Group, options: &Options) -> Result<()> {
    let source = world.subgroup("source", [SOURCE])?;
    // A lone rank plays both parts.
    let writers = world.subgroup("writers", usize::from(world.size() > 1)..world.size())?;

    let mut words = match &options.map {
        _ if !source.is_member() => Vec::new(),
        Some(path) => read_map(path)?.to_words(),
        None => Decomposition::generate(1).to_words(),
    };
    world.broadcast_vec(SOURCE, &mut words)?;
    let map = Decomposition::from_words(&words)?;

    let timers = Timers::new();
    let written = write(world, (&source, &writers), &map, options, &timers)?;
    world.barrier()?;
    verify(world, &map, options, &timers)?;

    let mut report = Report::new(world, SOURCE)?;
    report.add_timers(&timers)?;
    let total: Stats = world.gather(SOURCE, &[written])?.into_iter().sum();
    if source.is_member() {
        println!("{report:#}");
        let (pieces, calls) = (total.piece_count(), total.system_calls());
        // A series does not count its calls.
        if options.path() == options.out {
            println!("Wrote {pieces} pieces in {calls} system calls.");
        }
        let (records, elements, out) = (options.records, map.array_len(), options.path().display());
        println!("All {records} records of {elements} values in {out} are right.");
    }
    Ok(())
}

/// The file and the check take room for the whole array, whose size a map of a few bytes can claim.
fn read_map(path: &Path) -> Result<Decomposition> {
    let map = Decomposition::read(path)?;
    let (elements, owned) = (map.array_len(), map.indices(0, 1)?.iter().flatten().count());
    ensure!(
        elements <= 1 << 27 || elements / 1000 <= owned,
        "{}: the tasks own only {owned} of {elements} elements; are the dimensions {:?} right?",
        path.display(),
        map.dimensions()
    );
    Ok(map)
}

fn value(map: &Decomposition, record: u64, element: usize) -> f64 {
    (record * map.array_len() as u64 + element as u64 + 1) as f64
}

/// The source sends each writer an event per record, and the writers store its values.
fn write(
    world: &Group,
    (source, writers): (&Group, &Group),
    map: &Decomposition,
    options: &Options,
    timers: &Timers,
) -> Result<Stats> {
    let post = Dispatcher::new(world)?;
    // Each writer's rank in the world, and the element that each slot of its memory holds.
    let mut shares: Vec<(usize, Vec<Option<usize>>)> = Vec::new();
    if source.is_member() {
        for (writer, &rank) in writers.members().world_ranks().iter().enumerate() {
            shares.push((rank, map.indices(writer, writers.size())?));
        }
    }
    let mut output: Option<(Output, Selection)> = None;
    if let Ok(writer) = writers.rank() {
        let part = map.selection::<f64>(writer, writers.size())?;
        output = Some((Output::create(writers, map, options)?, part));
    }

    let (mut event, mut written) = (Event::default(), Stats::default());
    for record in 0..options.records {
        for (rank, slots) in &shares {
            let values =
                slots.iter().map(|slot| slot.map_or(f64::NAN, |at| value(map, record, at)));
            let event = Event {
                header: Header { record, variable: "temperature".into() },
                values: values.collect(),
                note: (record % 12 == 0).then(|| format!("year {} begins", record / 12)),
            };
            timers.time("send", || post.send(*rank, EVENTS, &event))?;
            timers.add_bytes("send", 8 * slots.len() as u64);
        }
        if let Some((file, part)) = &mut output {
            timers.time("receive", || post.recv_into(&mut event, SOURCE, EVENTS))?;
            let Event { header: Header { record, .. }, values, .. } = &event;
            written += timers.time("write", || file.write(*record, part, values, options))?;
            timers.add_bytes("receive", 8 * values.len() as u64);
            timers.add_bytes("write", 8 * part.len() as u64);
        }
    }
    output.map(|(file, _)| file.close()).transpose()?;
    Ok(written)
}

impl Output {
    fn create(writers: &Group, map: &Decomposition, options: &Options) -> Result<Self> {
        let size = (map.array_len() as u64 * 8).checked_mul(options.records);
        let size = size.context("so many records do not fit a file")?;
        #[cfg(feature = "hdf5")]
        if let Some(path) = &options.hdf5 {
            let shape = map.dimensions().iter().rev().copied().collect();
            return Ok(Self::Series(Series::create(writers, path)?.into(), shape));
        }
        let mut file = SharedFile::create(writers, &options.out)?;
        file.resize(size)?;
        Ok(Self::Raw(file.into()))
    }

    fn write(
        &mut self,
        record: u64,
        part: &Selection,
        values: &[f64],
        options: &Options,
    ) -> Result<Stats> {
        Ok(match self {
            Self::Raw(file) if options.collective => file.write_record_all(record, part, values)?,
            Self::Raw(file) => file.write_record(record, part, values)?,
            #[cfg(feature = "hdf5")]
            Self::Series(series, shape) => {
                let axes = (0..shape.len()).map(|axis| format!("dim{axis}"));
                let mut step = series.step(record as f64)?;
                step.field("field", part, values).shape(shape).axes(axes).fill(FILL).write()?;
                step.finish()?;
                Stats::default()
            }
        })
    }

    fn close(self) -> Result<()> {
        match self {
            Self::Raw(file) => Ok(file.close()?),
            #[cfg(feature = "hdf5")]
            Self::Series(series, _) => Ok(series.close()?),
        }
    }
}

/// All ranks read the file back in even slabs, and check every value.
fn verify(world: &Group, map: &Decomposition, options: &Options, timers: &Timers) -> Result<()> {
    let slab = Slicer::along([map.array_len()], 0, world.size())?.block(world.rank()?);
    let (first, mut values) = (slab.start()[0], vec![f64::NAN; slab.len()]);
    let mut owned = vec![false; map.array_len()];
    map.indices(0, 1)?.into_iter().flatten().for_each(|element| owned[element] = true);
    let check = |record: u64, values: &[f64], unowned: f64| {
        timers.add_bytes("read", 8 * values.len() as u64);
        for (element, &found) in (first..).zip(values) {
            let due = if owned[element] { value(map, record, element) } else { unowned };
            ensure!(found == due, "element {element} of record {record} is {found}, not {due}");
        }
        Ok(())
    };

    #[cfg(feature = "hdf5")]
    if let Some(path) = &options.hdf5 {
        // Unlike a block, an index list selects from a variable of any shape.
        let part = Selection::indexed::<f64>(map.array_len(), first..first + slab.len())?;
        let mut file = Hdf5File::open(world, path)?;
        for record in 0..options.records {
            timers.time("read", || file.read_record_all("field", record, &part, &mut values))?;
            check(record, &values, FILL)?;
        }
        return Ok(file.close()?);
    }
    let part = Selection::subarray::<f64>([map.array_len()], &slab)?;
    let mut file = SharedFile::open(world, &options.out)?;
    for record in 0..options.records {
        let stats = timers.time("read", || file.read_record(record, &part, &mut values))?;
        ensure!(stats.missing_bytes() == 0, "the file ends within record {record}");
        check(record, &values, 0.0)?;
    }
    Ok(file.close()?)
}
