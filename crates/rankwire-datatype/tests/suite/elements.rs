//! Rust types map to the MPI types that have their fields.

use std::mem::offset_of;

use anyhow::Result;
use rankwire_datatype::layout::{Element, Layout};
use rankwire_datatype::{Datatype, Error, ffi};
use rankwire_group::Group;
use rankwire_test::mpi_test;

use crate::inspect::{commits_piece_by_piece, measure, pack};
use crate::model::noise;

#[derive(Clone, Copy, Element)]
struct Pair<T> {
    flag: u8,
    values: [T; 2],
    id: u16,
}

#[derive(Clone, Copy, Element)]
#[repr(C, align(32))]
struct Aligned(f32, [u8; 0], i64);

#[derive(Clone, Copy, Element)]
struct Nothing;

#[mpi_test(ranks = 1)]
fn numbers_map_by_width_and_sign(_: &Group) -> Result<()> {
    macro_rules! assert_maps {
        ($($type:ty => $mpi:ident),*) => {$(
            // SAFETY: a constant.
            assert_eq!(Datatype::of::<$type>()?.raw(), unsafe { ffi::$mpi }, stringify!($type));
        )*};
    }
    assert_maps!(i8 => RSMPI_INT8_T, i16 => RSMPI_INT16_T, i32 => RSMPI_INT32_T);
    assert_maps!(u8 => RSMPI_UINT8_T, u16 => RSMPI_UINT16_T, u32 => RSMPI_UINT32_T);
    assert_maps!(i64 => RSMPI_INT64_T, isize => RSMPI_INT64_T, f32 => RSMPI_FLOAT);
    assert_maps!(u64 => RSMPI_UINT64_T, usize => RSMPI_UINT64_T, f64 => RSMPI_DOUBLE);
    #[cfg(feature = "num-complex-0_4")]
    assert_maps!(num_complex::Complex32 => RSMPI_FLOAT_COMPLEX, num_complex::Complex64 => RSMPI_DOUBLE_COMPLEX);
    Ok(())
}

/// Checks that three of `T` pack as the `fields`, each an offset and a size, in address order.
fn assert_fields<T: Element>(fields: &[(usize, usize)]) -> Result<()> {
    let mut bytes: Vec<usize> = fields.iter().flat_map(|&(at, size)| at..at + size).collect();
    bytes.sort_unstable();
    let memory = noise(3 * size_of::<T>() + 8, 1);
    let places = (0..3).flat_map(|item| bytes.iter().map(move |at| item * size_of::<T>() + at));
    let expected: Vec<u8> = places.map(|at| memory[at]).collect();
    for datatype in [Datatype::of::<T>()?, Datatype::of_layout(&Layout::of::<T>())?] {
        assert_eq!(measure(&datatype), (bytes.len() as u64, 0, size_of::<T>() as i64));
        assert_eq!(datatype.extent(), size_of::<T>());
        assert_eq!(pack(&datatype, 3, &memory, 0), expected);
    }
    Ok(())
}

#[mpi_test(ranks = 1)]
fn arrays_and_structs_have_their_fields_and_their_size(_: &Group) -> Result<()> {
    assert_fields::<i128>(&[(0, 16)])?;
    assert_fields::<[[u16; 3]; 2]>(&[(0, 12)])?;
    assert_fields::<[f64; 0]>(&[])?;
    assert_fields::<Nothing>(&[])?;
    assert_fields::<Aligned>(&[(0, 4), (8, 8)])?;
    assert_fields::<[Aligned; 2]>(&[(0, 4), (8, 8), (32, 4), (40, 8)])?;
    type Doubles = Pair<f64>;
    assert_fields::<Doubles>(&[
        (offset_of!(Doubles, flag), 1),
        (offset_of!(Doubles, values), 16),
        (offset_of!(Doubles, id), 2),
    ])?;
    type Nested = Pair<Aligned>;
    let values = [(0, 4), (8, 8), (32, 4), (40, 8)]
        .map(|(at, size)| (offset_of!(Nested, values) + at, size));
    assert_fields::<Nested>(
        &[&values[..], &[(offset_of!(Nested, flag), 1), (offset_of!(Nested, id), 2)]].concat(),
    )?;

    let many = (1 << 32) + 7;
    let aligned = Datatype::of::<Aligned>()?;
    if !commits_piece_by_piece() {
        assert_eq!(measure(&aligned.repeated(many)?), (12 * many as u64, 0, 32 * many as i64));
    }
    assert_eq!(aligned.repeated(usize::MAX / 32).unwrap_err(), Error::Overflow);
    Ok(())
}
