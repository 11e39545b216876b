//! Reductions and scans, against a serial fold.

use std::fmt::Debug;

use anyhow::Result;
use rankwire_group::{Group, Number, Op};
use rankwire_test::mpi_test;

use crate::samples::assert_all_fail;

/// Runs each form of reduction on `len` values, of which rank r holds `value(r, index)`.
fn check<T: Number + PartialEq + Debug>(
    group: &Group,
    (op, identity, combine): (Op, T, fn(T, T) -> T),
    len: usize,
    value: impl Fn(usize, usize) -> T,
) -> Result<()> {
    let (rank, size) = (group.rank()?, group.size());
    let own: Vec<T> = (0..len).map(|index| value(rank, index)).collect();
    let of_first = |ranks: usize| -> Vec<T> {
        (0..len)
            .map(|index| (0..ranks).map(|rank| value(rank, index)).fold(identity, combine))
            .collect()
    };
    let after = |reduce: &dyn Fn(&mut [T]) -> Result<(), rankwire_group::Error>| {
        let mut data = own.clone();
        reduce(&mut data).map(|()| data)
    };
    let (all, name) = (of_first(size), format!("{op} of {len} {}", std::any::type_name::<T>()));
    assert!(after(&|data| group.all_reduce(data, op))? == all, "all_reduce: {name}");
    assert!(after(&|data| group.scan(data, op))? == of_first(rank + 1), "scan: {name}");
    assert!(after(&|data| group.exclusive_scan(data, op))? == of_first(rank), "exclusive: {name}");
    for root in 0..size {
        let expected = if rank == root { &all } else { &own };
        assert!(after(&|data| group.reduce(root, data, op))? == *expected, "reduce: {name}");
    }
    Ok(())
}

/// Bits that fill any width, so that half of the values have their top bit set.
fn noise(rank: usize, index: usize) -> u64 {
    (rank as u64 * 977 + index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23)
}

/// 1, or 2 on one rank, so that no sum or product overflows.
fn small(rank: usize, index: usize) -> u8 {
    1 + u8::from(rank == index % 3)
}

#[mpi_test(ranks = 2)]
fn every_type_is_reduced_with_its_own_width_and_sign(world: &Group) -> Result<()> {
    macro_rules! integers {
        ($($type:ty),*) => {$(for len in [3, 300] {
            let bits = |rank, index| noise(rank, index) as $type;
            let few = |rank, index| small(rank, index) as $type;
            check(world, (Op::Sum, 0, |a, b| a + b), len, few)?;
            check(world, (Op::Product, 1, |a, b| a * b), len, few)?;
            check(world, (Op::Min, <$type>::MAX, Ord::min), len, bits)?;
            check(world, (Op::Max, <$type>::MIN, Ord::max), len, bits)?;
            check(world, (Op::BitAnd, !0, |a, b| a & b), len, bits)?;
            check(world, (Op::BitOr, 0, |a, b| a | b), len, bits)?;
            check(world, (Op::BitXor, 0, |a, b| a ^ b), len, bits)?;
        })*};
    }
    integers!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
    let signed = |rank, index| f32::from(noise(rank, index) as i8);
    check(world, (Op::Min, f32::INFINITY, f32::min), 50, signed)?;
    check(world, (Op::Max, f32::NEG_INFINITY, f32::max), 50, signed)?;
    check(world, (Op::Product, 1.0, |a, b| a * b), 50, signed)?;
    #[cfg(feature = "num-complex-0_4")]
    {
        use num_complex::Complex64;
        let value = |rank, index| Complex64::new(signed(rank, index).into(), 2.0);
        check(world, (Op::Product, Complex64::ONE, |a, b| a * b), 5, value)?;
        assert_all_fail(
            world,
            world.all_reduce(&mut [Complex64::I], Op::Max),
            "max is not defined",
        );
    }
    let error = world.all_reduce(&mut [1.0_f64], Op::BitOr);
    assert_all_fail(world, error, "bitwise or is not defined for f64");
    Ok(())
}

#[mpi_test(timeout = 120)]
fn reductions_agree_with_a_fold_for_every_root_and_length(world: &Group) -> Result<()> {
    for len in [0, 1, 5000] {
        check(world, (Op::Sum, 0.0, |a, b| a + b), len, |rank, index| (rank * 3 + index) as f64)?;
        check(world, (Op::Max, 0, Ord::max), len, |rank, index| noise(rank, index) as u32)?;
    }
    check(world, (Op::BitXor, 0, |a, b| a ^ b), 0, small)?;
    let rows = |rank: usize, index: usize| [rank as i64, -(index as i64)];
    check(world, (Op::Sum, [0, 0], |a, b| [a[0] + b[0], a[1] + b[1]]), 4, rows)
}

#[mpi_test(ranks = 2)]
fn a_reduction_of_more_than_one_chunk_agrees_with_a_fold(world: &Group) -> Result<()> {
    check(world, (Op::Max, 0, Ord::max), (1 << 19) + 3, noise)
}
