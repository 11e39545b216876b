//! What collective reads and writes do to the file, and how much work that takes.

use std::fs::{self, OpenOptions};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use anyhow::Result;
use rankwire_file::group::Group;
use rankwire_file::layout::{Block, Layout, Selection, Slicer, as_bytes};
use rankwire_file::sieve::{self, Decomposition, Mode, SievedFile};
use rankwire_file::{Options, SharedFile, Stats, View};
use rankwire_test::mpi_test;

use crate::{on_root, scratch};

/// Sieves writes whatever file system the tests run on.
const SIEVING: Options =
    Options::new().with_sieve(sieve::Options::new().with_write_mode(Mode::Always));

fn create(world: &Group, options: Options) -> Result<SharedFile> {
    let mut file = SharedFile::create(world, scratch("file"))?;
    file.set_options(options)?;
    Ok(file)
}

fn contents() -> Result<Vec<u8>> {
    Ok(fs::read(scratch("file"))?)
}

/// `len` bytes in every `stride`, from `start` on.
fn strided(start: usize, len: usize, stride: i64) -> Result<View> {
    Ok(View::new(start as u64, &Layout::bytes(len).resized(0, stride)?)?)
}

fn total(world: &Group, stats: Stats) -> Result<Stats> {
    Ok(world.all_gather(&[stats])?.into_iter().sum())
}

#[mpi_test(ranks = 1..)]
fn blocks_with_ghosts_make_one_array_and_come_back_under_another_split(
    world: &Group,
) -> Result<()> {
    let (rank, size, shape) = (world.rank()?, world.size(), [5, 7, 2]);
    let all: Vec<u32> = (0..3 * 70).collect();
    let values = |part: &Selection, record: usize| -> Result<Vec<u32>> {
        let mut data = vec![u32::MAX; part.memory_len()];
        part.file().copy(&all[70 * record..], part.memory(), &mut data)?;
        Ok(data)
    };
    let part = |dimension: usize| -> Result<Selection> {
        let block = Slicer::along(shape, dimension, size)?.block(rank);
        Ok(Selection::subarray::<u32>(shape, block)?.with_ghosts(1)?)
    };
    // From three ranks on, some have an empty block along the last dimension.
    let (written, read) = (part(2)?, part(1)?);
    let mut file = create(
        world,
        Options::new().with_stripe(1).with_collective_buffer(50).with_always_exchange(true),
    )?;
    file.write_record_all(2, &written, &values(&written, 2)?)?;
    file.write_all(&written, &values(&written, 0)?)?;
    file.write_at_all(280, &written, &values(&written, 1)?)?;
    assert_eq!(contents()?, as_bytes(&all));

    let mut data = vec![u32::MAX; read.memory_len()];
    file.read_all(&read, &mut data)?;
    assert_eq!(data, values(&read, 0)?);
    file.read_record_all(rank as u64 % 3, &read, &mut data)?;
    assert_eq!(data, values(&read, rank % 3)?);
    file.read_at_all(560, &read, &mut data)?;
    assert_eq!(data, values(&read, 2)?);
    let stats = file.read_record_all(3, &read, &mut data)?;
    assert_eq!((stats.missing_bytes(), data), (4 * read.len() as u64, values(&read, 2)?));
    Ok(())
}

#[mpi_test(ranks = 3)]
fn ranks_with_an_empty_view_take_part(world: &Group) -> Result<()> {
    let rank = world.rank()?;
    for idle in 0..3 {
        let mut file = create(world, Options::new().with_stripe(1))?;
        let view = match (rank + 3 - idle) % 3 {
            0 => View::new(0, &Layout::bytes(0))?,
            busy => strided(busy - 1, 1, 2)?,
        };
        let stats = file.write_view_all(&view, 0, &[rank as u8; 9])?;
        assert_eq!(stats.useful_bytes(), if rank == idle { 0 } else { 9 });
        assert_eq!(contents()?, [(idle as u8 + 1) % 3, (idle as u8 + 2) % 3].repeat(9));
        assert_eq!(file.write_view_all::<u8>(&view, 0, &[])?, Stats::default());
        assert_eq!(file.read_view_all::<u8>(&view, 0, &mut [])?, Stats::default());
    }
    Ok(())
}

#[mpi_test(ranks = [2, 3])]
fn earlier_steps_survive_and_ranks_apart_go_straight_to_the_file(world: &Group) -> Result<()> {
    const MIB: usize = 1 << 20;
    let rank = world.rank()?;
    for always in [false, true] {
        let options = SIEVING
            .with_aggregators(1)
            .with_collective_buffer(16 * MIB)
            .with_always_exchange(always);
        let mut file =
            create(world, options.with_sieve(sieve::Options::new().with_write_gap(1 << 30)))?;
        for block in 4 * rank..4 * rank + 4 {
            let (view, data) = (View::contiguous(0), vec![block as u8 + 1; MIB]);
            let stats = file.write_view_all(&view, (block * MIB) as u64, &data)?;
            assert_eq!(stats.writes() > 0, rank == 0 || !always);
        }
        let blocks = (0..4 * world.size()).map(|block| vec![block as u8 + 1; MIB]);
        assert!(contents()? == blocks.collect::<Vec<_>>().concat());
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn only_holes_in_the_union_of_all_pieces_make_a_write_read_first(world: &Group) -> Result<()> {
    let (rank, options) = (world.rank()?, SIEVING.with_collective_buffer(1000).with_stripe(1000));
    let mut file = create(world, options)?;
    let stats = file.write_view_all(&strided(4 * rank, 4, 8)?, 0, &[1_u8; 2000])?;
    assert_eq!((stats.reads(), stats.writes(), stats.moved_bytes()), (0, 2, 2000));

    // The sizes add up to the span, but both ranks have the second byte and neither the third.
    let layout = Layout::bytes(1).indexed_block(1, [[0, 1], [1, 3]][rank])?.resized(0, 4)?;
    let (view, data) = (View::new(0, &layout)?, [rank as u8 + 2; 2000]);
    let stats = file.write_view_all(&view, 0, &data)?;
    assert_eq!((stats.reads(), stats.writes()), (2, 2));
    assert_eq!(contents()?, [2, 3, 1, 3].repeat(1000));

    file.set_options(options.with_sieve(sieve::Options::new().with_write_mode(Mode::Never)))?;
    let stats = total(world, file.write_view_all(&view, 0, &data)?)?;
    assert_eq!((stats.reads(), stats.moved_bytes()), (0, 3000));
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_second_repeat_lands_at_6_gib_and_the_stretch_between_costs_nothing(
    world: &Group,
) -> Result<()> {
    let (rank, far) = (world.rank()?, 6 << 30);
    let view = strided(4 * rank, 4, far)?;
    for aggregators in [1, 2] {
        let mut file =
            create(world, SIEVING.with_collective_buffer(16).with_aggregators(aggregators))?;
        let (data, mut read) = ([10 + rank as u32, 20 + rank as u32], [0_u32; 3]);
        let written = total(world, file.write_view_all(&view, 0, &data)?)?;
        assert_eq!((written.writes(), written.moved_bytes()), (2, 16));
        assert_eq!(file.size()?, far as u64 + 8);
        file.read_view(&View::contiguous(far as u64), 0, &mut read)?;
        assert_eq!(read, [20, 21, 0]);
        let stats = file.read_view_all(&view, 0, &mut read)?;
        assert_eq!((read, stats.missing_bytes()), ([data[0], data[1], 0], 4));
    }

    // Nor does a read load the wide holes within one round.
    let mut file = create(world, Options::new().with_always_exchange(true))?;
    file.resize(1 << 20)?;
    let stats = file.read_view_all(&strided(4 * rank, 4, 1 << 16)?, 0, &mut [0_u32; 16])?;
    assert_eq!(total(world, stats)?.moved_bytes(), 128);
    Ok(())
}

#[mpi_test(ranks = 3)]
fn a_view_that_overlaps_itself_is_read_beside_others_and_never_written(
    world: &Group,
) -> Result<()> {
    let (rank, mut file) =
        (world.rank()?, create(world, Options::new().with_always_exchange(true))?);
    file.write_view_all(&View::contiguous(0), 0, &(0..20).collect::<Vec<i32>>())?;
    let overlapping = View::new(0, &Layout::of::<i32>().indexed([(0, 3), (1, 1)])?)?;
    let view = if rank == 0 { overlapping } else { strided(0, 4, 8)? };
    let mut read = [0; 8];
    file.read_view_all(&view, 0, &mut read)?;
    assert_eq!(
        read,
        if rank == 0 { [0, 1, 2, 1, 3, 4, 5, 4] } else { [0, 2, 4, 6, 8, 10, 12, 14] }
    );
    crate::refused(world, file.write_view_all(&view, 0, &read), &["on rank 0", "overlap"]);
    Ok(())
}

#[mpi_test(ranks = 2)]
fn index_lists_stay_apart_when_more_are_in_use_than_are_remembered(world: &Group) -> Result<()> {
    const LEN: usize = 600;
    let rank = world.rank()?;
    let draw = |seed: u64| -> Result<(Selection, Vec<usize>)> {
        let mut indices: Vec<usize> = (0..LEN).collect();
        fastrand::Rng::with_seed(seed).shuffle(&mut indices);
        let own = indices[rank * LEN / 2..][..LEN / 2].to_vec();
        Ok((Selection::indexed::<usize>(LEN, own.iter().copied())?, own))
    };
    let kept: Vec<_> = (0..20).map(draw).collect::<Result<_>>()?;
    // There is room for none of the lists, for three, and for all that there are places for.
    for buffer in [1000, 4096, 1 << 20] {
        let mut file = create(
            world,
            Options::new().with_stripe(1).with_collective_buffer(buffer).with_always_exchange(true),
        )?;
        let mut rng = fastrand::Rng::with_seed(7);
        for record in 0..60 {
            let fresh = draw(rng.u64(..))?;
            let (part, data) = if record % 5 == 0 { &fresh } else { &kept[rng.usize(..20)] };
            file.write_record_all(record, part, data)?;
            let ((part, expected), mut read) = (&kept[rng.usize(..3)], vec![0; LEN / 2]);
            file.read_record_all(record, part, &mut read)?;
            assert_eq!(&read, expected);
        }
        assert!(contents()? == as_bytes(&(0..LEN).collect::<Vec<_>>()).repeat(60));
    }

    let map = Decomposition::generate(3);
    let data: Vec<usize> = map.indices(rank, 2)?.iter().map(|slot| slot.unwrap_or(7)).collect();
    create(world, Options::new())?.write_all(&map.selection::<usize>(rank, 2)?, &data)?;
    assert!(contents()? == as_bytes(&(0..map.array_len()).collect::<Vec<_>>()));
    Ok(())
}

#[mpi_test(ranks = 2)]
fn independent_writes_of_alternate_ints_keep_each_other(world: &Group) -> Result<()> {
    let rank = world.rank()?;
    let sieve = sieve::Options::new().with_write_buffer([1209, 1107][rank]).with_read_buffer(1209);
    let mut file = create(world, Options::new().with_sieve(sieve))?;
    let part = Selection::subarray::<i32>([5000, 2], Block::new([0, rank], [5000, 1])?)?;
    let data: Vec<i32> = (rank as i32..10_000).step_by(2).collect();
    file.write_at(0, &part, &data)?;
    world.barrier()?;
    assert!(contents()? == as_bytes(&(0..10_000).collect::<Vec<i32>>()));
    let mut read = vec![0; 5000];
    file.read_record(0, &part, &mut read)?;
    assert!(read == data);
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_stranger_writing_into_the_holes_of_a_collective_write_loses_nothing(
    world: &Group,
) -> Result<()> {
    let (rank, mut file) = (world.rank()?, create(world, SIEVING.with_aggregators(1))?);
    let stop = AtomicBool::new(false);
    let stranger = || -> Result<()> {
        let how = OpenOptions::new().read(true).write(true).clone();
        let (mut file, hole) = (SievedFile::open_with(scratch("file"), &how)?, View::contiguous(8));
        let (mut count, mut read) = (0_u32, [0_u32]);
        while rank == 1 && !stop.load(Ordering::Relaxed) {
            count += 1;
            file.write_view(&hole, 0, &[count])?;
            thread::yield_now();
            file.read_view(&hole, 0, &mut read)?;
            assert_eq!(read, [count], "a write was undone");
        }
        Ok(())
    };
    let view = strided(4 * rank, 4, 12)?;
    thread::scope(|scope| {
        let stranger = scope.spawn(stranger);
        let written =
            (0..200).try_for_each(|_| file.write_view_all(&view, 0, &[1_u32; 500]).map(drop));
        stop.store(true, Ordering::Relaxed);
        written?;
        stranger.join().unwrap()
    })?;
    on_root(world, || {
        anyhow::ensure!(contents()?[12..24] == *as_bytes(&[1_u32, 1, 0]));
        Ok(())
    })
}
