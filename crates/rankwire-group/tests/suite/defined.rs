//! Results that are the same at every length, on every path and on every rank.

use std::hint::black_box;

use anyhow::Result;
use rankwire_group::layout::as_bytes;
use rankwire_group::{ErrorKind, Group, Number, Op};
use rankwire_test::mpi_test;

use crate::samples::assert_all_fail;

/// The bytes of an all-reduce of `own` in a row, which must be the same for every element, rank and
/// path, and for a length that an agreement carries as for one that it does not.
fn on_every_path<T: Number>(world: &Group, own: T, op: Op) -> Result<Vec<u8>> {
    // SAFETY: every member makes the same calls.
    let unchecked = unsafe { world.unchecked() };
    let mut results: Vec<T> = Vec::new();
    for len in [1, 9, 4096 / size_of::<T>() + 3] {
        for group in [world, &unchecked] {
            let mut data = vec![own; len];
            group.all_reduce(&mut data, op)?;
            results.extend(data);
        }
        results.extend(world.iall_reduce(vec![own; len], op)?.wait()?);
    }
    let first = as_bytes(&results[..1]);
    assert!(as_bytes(&results).chunks(size_of::<T>()).all(|other| other == first), "{op}");
    assert_eq!(world.all_gather(first)?, first.repeat(world.size()), "{op}");
    Ok(first.to_vec())
}

#[mpi_test(ranks = 2.., timeout = 120)]
fn a_nan_wins_and_has_the_same_bits_everywhere(world: &Group) -> Result<()> {
    let (rank, size) = (world.rank()?, world.size());
    let (nan, short_nan) = (black_box(0.0) * f64::INFINITY, black_box(0.0) * f32::INFINITY);
    for holder in [0, size / 2, size - 1] {
        let own = if rank == holder { -nan } else { rank as f64 };
        for op in [Op::Min, Op::Max] {
            assert_eq!(on_every_path(world, own, op)?, nan.to_ne_bytes());
        }
        let mut scanned = vec![own as f32; 2000];
        world.scan(&mut scanned, Op::Max)?;
        assert!(scanned.iter().all(|value| value.is_nan() == (rank >= holder)));
        let mut reduced = vec![own as f32; 2000];
        world.reduce(size - 1, &mut reduced, Op::Min)?;
        assert!(rank < size - 1 || reduced.iter().all(|value| value.is_nan()));
    }
    let marked = f32::from_bits(f32::NAN.to_bits() + rank as u32);
    assert_eq!(on_every_path(world, marked, Op::Sum)?, short_nan.to_ne_bytes());
    // The NaN of one rank meets the one that the others' terms make.
    let infinite = [marked, f32::INFINITY, f32::NEG_INFINITY][rank % 3];
    assert_eq!(on_every_path(world, infinite, Op::Sum)?, short_nan.to_ne_bytes());
    for (len, at) in [(1, 0), (7, 3), (7, 6), (2001, 0), (2001, 1000), (2001, 2000)] {
        let mut sums = vec![1.0; len];
        sums[at] = marked;
        world.all_reduce(&mut sums, Op::Sum)?;
        assert_eq!(sums[at].to_bits(), short_nan.to_bits(), "{at} of {len}");
    }
    let zero = if rank == 1 { -0.0 } else { 0.0_f64 };
    assert_eq!(on_every_path(world, zero, Op::Min)?, (-0.0_f64).to_ne_bytes());
    assert_eq!(on_every_path(world, -zero, Op::Max)?, 0.0_f64.to_ne_bytes());
    Ok(())
}

#[mpi_test(ranks = 2.., timeout = 120)]
fn integers_wrap(world: &Group) -> Result<()> {
    macro_rules! check {
        ($($type:ty),*) => {$(
            let own = <$type>::MAX / 2 + 2;
            let terms = std::iter::repeat_n(own, world.size());
            let (sum, product) = (terms.clone().fold(0, <$type>::wrapping_add), terms.fold(1, <$type>::wrapping_mul));
            assert_eq!(on_every_path(world, own, Op::Sum)?, sum.to_ne_bytes());
            assert_eq!(on_every_path(world, own, Op::Product)?, product.to_ne_bytes());
        )*};
    }
    check!(i8, u8, i16, u16, i32, u64);
    Ok(())
}

#[mpi_test(ranks = 2.., timeout = 120)]
fn sums_that_round_have_the_same_bits_on_all_ranks(world: &Group) -> Result<()> {
    let rank = world.rank()?;
    for len in [7, 512, 513, 40_000] {
        let term =
            |index: usize| ((index * 31 + rank * 17) as f64).sin() * 10_f64.powi(rank as i32 % 5);
        let mut sums: Vec<f64> = (0..len).map(term).collect();
        world.all_reduce(&mut sums, Op::Sum)?;
        let mut first = sums.clone();
        world.broadcast(0, &mut first)?;
        assert!(as_bytes(&sums) == as_bytes(&first), "{len} sums");
    }
    Ok(())
}

#[mpi_test]
fn one_number_is_reduced_and_its_lowest_holder_is_found(world: &Group) -> Result<()> {
    let (rank, size) = (world.rank()?, world.size());
    let (last, signed) = (size - 1, rank as i8 - 1);
    assert_eq!(world.sum([1, rank])?, [size, size * last / 2]);
    assert_eq!((world.min(signed)?, world.max(signed)?), (-1, last as i8 - 1));
    assert_eq!(world.min_with_rank(-signed)?, (1 - last as i8, last));
    assert_eq!(world.max_with_rank(u64::MAX - u64::from(rank < last / 2))?, (u64::MAX, last / 2));
    assert_eq!(world.max_with_rank(-0.5_f32 - rank as f32)?, (-0.5, 0));
    assert_eq!(world.min_with_rank(if rank == last { -0.0 } else { 0.0 })?.1, last);
    let own = if rank >= size / 2 { f64::NAN } else { f64::INFINITY };
    for (value, holder) in [world.min_with_rank(-own)?, world.max_with_rank(own)?] {
        assert!(value.is_nan() && holder == size / 2);
    }
    Ok(())
}

#[mpi_test(ranks = 2..)]
fn a_mismatch_leaves_all_buffers_alone_whether_or_not_data_travels_with_it(
    world: &Group,
) -> Result<()> {
    let is_odd = world.rank()? == 1;
    for (usual, odd) in [(2, 3), (2, 9000), (9000, 2), (9000, 9001)] {
        let own = vec![world.rank()? + 1; if is_odd { odd } else { usual }];
        let (mut data, mut out) = (own.clone(), own.clone());
        assert_all_fail(world, world.all_reduce(&mut data, Op::Sum), "rank 1 calls");
        assert_all_fail(world, world.scan(&mut data, Op::Sum), "rank 1 calls");
        assert_all_fail(world, world.broadcast(0, &mut data), "rank 1 calls");
        assert_all_fail(world, world.all_gather_into(&own, &mut out), "rank 1 calls");
        let mixed = if is_odd {
            world.broadcast_vec(1, &mut out)
        } else {
            world.all_reduce(&mut data, Op::Max)
        };
        assert_all_fail(world, mixed, "rank 1 calls broadcast_vec");
        assert!(data == own && out == own);
    }
    let mixed = if is_odd {
        world.sum_exact([1_f32]).map(drop)
    } else {
        world.sum_exact([1_f64]).map(drop)
    };
    assert!(matches!(assert_all_fail(world, mixed, "1 x f32").kind(), ErrorKind::Mismatch { .. }));
    Ok(())
}
