//! The cases `npy`: reading a `.npy` file against reading the same numbers as a raw file.

use anyhow::{Context, Result, ensure};
use rankwire_benches::{Suite, Target};
use rankwire_cases::patterns::{FILE_BYTES, WORD};
use rankwire_file::SharedFile;
use rankwire_layout::{Selection, Slicer};

pub fn measure(suite: &Suite<'_>) -> Result<()> {
    let (world, len) = (suite.world(), if suite.tiny() { 1000 } else { FILE_BYTES / WORD });
    let block = Slicer::along([len], 0, world.size())?.block(world.rank()?);
    let part = Selection::subarray::<u64>([len], &block)?;
    let numbers: Vec<u64> = (block.start()[0] as u64..).take(part.memory_len()).collect();
    let (raw, npy) = (suite.folder().join("numbers"), suite.folder().join("numbers.npy"));

    for (name, is_swapped) in [("npy/native", false), ("npy/big-endian", true)] {
        if !suite.wants(name) {
            continue;
        }
        let stored = numbers.iter().map(|&number| if is_swapped { number.to_be() } else { number });
        SharedFile::create(world, &raw)?.write_all(&part, &numbers)?;
        SharedFile::create(world, &npy)?.write_npy_all(&part, &stored.collect::<Vec<u64>>())?;
        if is_swapped && world.rank()? == 0 {
            let mut bytes = std::fs::read(&npy)?;
            let at = bytes.windows(3).position(|text| text == b"<u8").context("no type")?;
            bytes[at] = b'>';
            std::fs::write(&npy, bytes)?;
        }
        world.barrier()?;
        let (mut raw, mut npy) = (SharedFile::open(world, &raw)?, SharedFile::open(world, &npy)?);
        let mut read = vec![0_u64; numbers.len()];
        let case = suite
            .case(name, (len * WORD) as u64, &mut read)
            .scrub(|read| {
                read.fill(u64::MAX);
                Ok(())
            })
            .verify(|read| {
                ensure!(*read == numbers, "wrong numbers");
                Ok(())
            })
            .rankwire(|read| Ok(npy.read_npy_all(&part, read).map(drop)?))
            .peer("raw", |read| Ok(raw.read_all(&part, read).map(drop)?));
        if is_swapped { case } else { case.target(Target::speedup(0.9)) }.run()?;
    }
    Ok(())
}
