//! Random requests against a serial model that moves one byte at a time.

use std::fs;

use anyhow::Result;
use fastrand::Rng;
use rankwire_file::group::Group;
use rankwire_file::layout::Layout;
use rankwire_file::sieve::{self, Mode};
use rankwire_file::{Options, SharedFile, View};
use rankwire_test::mpi_test;

use crate::scratch;

const UNTOUCHED: u8 = 0xEE;

/// A layout, and the displacement of each of its bytes, worked out without it.
#[derive(Clone)]
struct Drawn {
    layout: Layout,
    bytes: Vec<usize>,
    extent: usize,
}

impl Drawn {
    fn from_pieces(pieces: &[(usize, usize)], extent: usize) -> Result<Self> {
        let blocks = pieces.iter().map(|&(start, len)| (start as i64, len));
        let layout = Layout::bytes(1).hindexed(blocks)?.resized(0, extent as i64)?;
        let bytes = pieces.iter().flat_map(|&(start, len)| start..start + len).collect();
        Ok(Self { layout, bytes, extent })
    }

    /// Pieces in ascending order: a few or a long list, and perhaps repeated.
    fn view(rng: &mut Rng) -> Result<Self> {
        let (longest, widest) = ([1, 4, 40][rng.usize(..3)], [0, 3, 9, 200][rng.usize(..4)]);
        let (count, mut end) = ([1, 2, 5, 150][rng.usize(..4)], 0);
        let piece = |_| {
            let (start, len) = (end + rng.usize(..=widest), rng.usize(1..=longest));
            end = start + len;
            (start, len)
        };
        let pieces: Vec<_> = (0..count).map(piece).collect();
        let one = Self::from_pieces(&pieces, end + rng.usize(..=widest))?;
        let (times, extent) = (rng.usize(1..4), one.extent);
        let shifted = |time| one.bytes.iter().map(move |byte| time * extent + byte);
        let extent = times * extent + rng.usize(..3);
        let layout = one.layout.contiguous(times)?.resized(0, extent as i64)?;
        Ok(Self { layout, bytes: (0..times).flat_map(shifted).collect(), extent })
    }

    /// `len` bytes in one piece, or in pieces in any order.
    fn memory(rng: &mut Rng, len: usize) -> Result<Self> {
        let longest = [3, 60, len + 1][rng.usize(..3)];
        let (mut pieces, mut left, mut end) = (Vec::new(), len, 0);
        while left > 0 {
            let size = if longest > len { len } else { rng.usize(1..=longest).min(left) };
            let start = end + rng.usize(..3);
            pieces.push((start, size));
            (left, end) = (left - size, start + size);
        }
        if rng.bool() {
            rng.shuffle(&mut pieces);
        }
        Self::from_pieces(&pieces, end + 2)
    }
}

/// One rank's side of a call.
struct Request {
    view: View,
    offset: u64,
    memory: Drawn,
    /// For each byte, where it is in the file and in memory.
    places: Vec<(usize, usize)>,
}

impl Request {
    fn draw(rng: &mut Rng, views: &[Drawn]) -> Result<Self> {
        let view = &views[rng.usize(..views.len())];
        let displacement = [0, rng.usize(..20), rng.usize(..6000)][rng.usize(..3)];
        let offset = rng.usize(..2 * view.bytes.len());
        let most = (8000 * view.bytes.len() / view.extent).min(1500);
        let len = if rng.usize(..8) == 0 { 0 } else { rng.usize(..=most) };
        let memory = Drawn::memory(rng, len)?;
        let in_file = (offset..).map(|at| {
            displacement + at / view.bytes.len() * view.extent + view.bytes[at % view.bytes.len()]
        });
        let places = in_file.zip(memory.bytes.iter().copied()).collect();
        let view = View::new(displacement as u64, &view.layout)?;
        Ok(Self { view, offset: offset as u64, memory, places })
    }

    /// The runs that are consecutive in both file and memory, among the bytes before `end`.
    fn pieces(&self, end: usize) -> u64 {
        let places: Vec<_> = self.places.iter().filter(|place| place.0 < end).collect();
        places.chunk_by(|a, b| (a.0 + 1, a.1 + 1) == **b).count() as u64
    }
}

fn options(rng: &mut Rng, ranks: usize) -> Options {
    let mode = |rng: &mut Rng| [Mode::Auto, Mode::Always, Mode::Never][rng.usize(..3)];
    let gap = |rng: &mut Rng| [0, 5, 100, 1 << 20][rng.usize(..4)];
    let sieve = sieve::Options::new().with_read_mode(mode(rng)).with_write_mode(mode(rng));
    Options::new()
        .with_sieve(sieve.with_read_gap(gap(rng)).with_write_gap(gap(rng)))
        .with_aggregators(rng.usize(1..=ranks + 1))
        .with_collective_buffer(
            [rng.usize(1..40), rng.usize(40..3000), 4096, 1 << 20][rng.usize(..4)],
        )
        .with_stripe([1, rng.u64(1..700), 4096][rng.usize(..3)])
        .with_always_exchange(rng.bool())
}

fn noise(rng: &mut Rng, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    rng.fill(&mut bytes);
    bytes
}

/// Every rank draws the requests of all, so each can check the whole file.
fn compare(world: &Group, seed: u64) -> Result<()> {
    let (rank, path, rng) = (world.rank()?, scratch("model"), &mut Rng::with_seed(seed));
    let mut file = SharedFile::create(world, &path)?;
    file.set_options(options(rng, world.size()))?;
    let views: Vec<Drawn> = (0..3).map(|_| Drawn::view(rng)).collect::<Result<_>>()?;
    let len = rng.usize(..4000);
    let mut model = noise(rng, len);
    file.write_view_all(&View::contiguous(0), 0, if rank == 0 { &model } else { &[] })?;

    for step in 0..6 {
        let all: Vec<Request> =
            (0..world.size()).map(|_| Request::draw(rng, &views)).collect::<Result<_>>()?;
        let own = &all[rank];
        let (view, memory) = (&own.view, &own.memory);
        let stats = if step % 2 == 0 {
            let data: Vec<_> =
                all.iter().map(|request| noise(rng, request.memory.extent)).collect();
            for (request, data) in all.iter().zip(&data) {
                for &(in_file, in_memory) in &request.places {
                    model.resize(model.len().max(in_file + 1), 0);
                    model[in_file] = data[in_memory];
                }
            }
            let stats = file.write_layout_all(view, own.offset, &memory.layout, &data[rank])?;
            assert!(fs::read(&path)? == model, "the file differs: seed {seed}, step {step}");
            stats
        } else {
            let (mut read, mut expected) =
                (vec![UNTOUCHED; memory.extent], vec![UNTOUCHED; memory.extent]);
            for &(in_file, in_memory) in &own.places {
                expected[in_memory] = model.get(in_file).copied().unwrap_or(UNTOUCHED);
            }
            let stats = file.read_layout_all(view, own.offset, &memory.layout, &mut read)?;
            assert!(read == expected, "the memory differs: seed {seed}, step {step}");
            stats
        };
        let missing = own.places.iter().filter(|place| place.0 >= model.len()).count() as u64;
        assert_eq!(
            (stats.useful_bytes(), stats.missing_bytes(), stats.piece_count()),
            (own.places.len() as u64 - missing, missing, own.pieces(model.len())),
            "seed {seed}, step {step}"
        );
    }
    Ok(file.close()?)
}

#[mpi_test(ranks = [1, 2])]
fn random_requests_move_the_same_bytes_as_the_model(world: &Group) -> Result<()> {
    (0..100).try_for_each(|seed| compare(world, seed))
}

#[mpi_test(ranks = 3..)]
fn where_many_random_requests_overlap_the_highest_rank_wins(world: &Group) -> Result<()> {
    (1000..1015).try_for_each(|seed| compare(world, seed))
}

/// Views that fit together like tiles, unless one is shifted. Sizes then add up all the same.
#[mpi_test(ranks = [2, 3])]
fn tiles_that_fit_or_are_shifted_move_the_same_bytes_as_the_model(world: &Group) -> Result<()> {
    let (rank, size, path) = (world.rank()?, world.size(), scratch("tiles"));
    let (mut file, rng) = (SharedFile::create(world, &path)?, &mut Rng::with_seed(5));
    let mut model = Vec::new();
    for period in [6, 12, 900, 1200].repeat(3) {
        file.set_options(Options::new().with_stripe(3600).with_collective_buffer(3600))?;
        let mut owners: Vec<usize> = (0..period).map(|byte| byte % size).collect();
        rng.shuffle(&mut owners);
        let tile = |owner: usize| {
            let own = (0..period).filter(|&byte| owners[byte] == owner).map(|byte| (byte, 1));
            Drawn::from_pieces(&own.collect::<Vec<_>>(), period)
        };
        let tiles: Vec<Drawn> = (0..size).map(tile).collect::<Result<_>>()?;
        for step in 0..12 {
            let mut own = None;
            for (owner, tile) in tiles.iter().enumerate() {
                let start = if owner == 1 { [0, 0, 1, period][step % 4] } else { 0 };
                let (offset, len) =
                    (rng.usize(..=step / 4), 14_400 / size - rng.usize(..=step / 4));
                let data = noise(rng, len);
                for (at, &byte) in (offset..).zip(&data) {
                    let place =
                        start + at / tile.bytes.len() * period + tile.bytes[at % tile.bytes.len()];
                    model.resize(model.len().max(place + 1), 0);
                    model[place] = byte;
                }
                own = own.or((owner == rank).then_some((start, offset, data)));
            }
            let (start, offset, data) = own.unwrap();
            file.write_view_all(
                &View::new(start as u64, &tiles[rank].layout)?,
                offset as u64,
                &data,
            )?;
            assert!(fs::read(&path)? == model, "the file differs: period {period}, step {step}");
        }
    }
    Ok(())
}
