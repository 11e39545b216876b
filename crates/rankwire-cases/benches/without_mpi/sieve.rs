//! Reading and writing the patterns of the suite `io`, on one rank's share of a cached file.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use criterion::{Criterion, SamplingMode, Throughput};
use rankwire_cases::patterns::{self, Pattern};
use rankwire_cases::testbed::{Alone, Operation, Testbed};
use rankwire_layout::Layout;
use rankwire_sieve::{SievedFile, View};

pub fn measure(criterion: &mut Criterion, tiny: bool) -> Result<()> {
    let (folder, map) = (tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?, patterns::map(None)?);
    let path = folder.path().join("pattern");
    let mut group = criterion.benchmark_group("sieve");
    group.sampling_mode(SamplingMode::Flat);
    for name in patterns::NAMES {
        let pattern = Pattern::new(name, &map, 0, 1, if tiny { 256 } else { 1 })?;
        group.throughput(Throughput::Bytes(pattern.useful_bytes() as u64));
        for operation in Operation::ALL {
            let mut state = None;
            group.bench_function(format!("{name}/{operation}"), |bencher| {
                let open = state
                    .get_or_insert_with(|| Open::verified(&path, &pattern, operation).unwrap());
                bencher.iter_custom(|calls| (0..calls).map(|_| open.time().unwrap()).sum());
            });
        }
    }
    Ok(())
}

/// An operation on an open file.
struct Open {
    bed: Testbed<'static>,
    file: SievedFile,
    layouts: (View, Layout),
    operation: Operation,
}

impl Open {
    /// Fills the file, and checks one call.
    fn verified(path: &Path, pattern: &Pattern, operation: Operation) -> Result<Self> {
        let mut bed = Testbed::new(&Alone, path.into(), pattern.clone())?;
        bed.scrub(operation)?;
        let (file, layouts) = (SievedFile::update(path)?, pattern.layouts()?);
        let mut open = Self { bed, file, layouts, operation };
        open.time()?;
        open.bed.verify(operation, true)?;
        Ok(open)
    }

    fn time(&mut self) -> Result<Duration> {
        if self.operation == Operation::Fresh {
            self.bed.truncate()?;
        }
        let start = Instant::now();
        self.bed.sieve(self.operation, &mut self.file, &self.layouts)?;
        Ok(start.elapsed())
    }
}
