//! The largest arrays and types that can be written.

use std::fs;

use anyhow::Result;
use rankwire_file::group::Group;
use rankwire_file::layout::{Block, Element, Order, Selection};
use rankwire_file::{Error, NpyHeader, SharedFile};
use rankwire_test::mpi_test;

use super::{Cell, cell, check, numpy, save};
use crate::{on_root, refused, scratch};

#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
struct One<T> {
    inner: T,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
struct Two<T> {
    the_first_of_two_fields_with_long_names: T,
    the_second_of_two_fields_with_long_names: T,
}

type Sixteen<T> = Two<Two<Two<Two<T>>>>;
type Nest4<T> = One<One<One<One<T>>>>;
type Dimensions4<T> = [[[[T; 1]; 1]; 1]; 1];
type Dimensions16<T> = Dimensions4<Dimensions4<Dimensions4<Dimensions4<T>>>>;
type Dimensions64<T> = Dimensions16<Dimensions16<Dimensions16<Dimensions16<T>>>>;

fn whole<T: Element>(shape: &[usize]) -> Result<Selection> {
    Ok(Selection::subarray::<T>(shape, Block::new(vec![0; shape.len()], shape)?)?)
}

#[mpi_test(ranks = 2)]
fn what_numpy_cannot_load_is_not_written(world: &Group) -> Result<()> {
    save(world, "kept", (&[4], Order::C), |index| index as f64)?;
    let before = fs::read(scratch("kept"))?;
    let mut file = SharedFile::update(world, scratch("kept"))?;
    let outcome = file.write_npy_all(&whole::<f64>(&[1; 70])?, &[1.0]);
    refused(world, outcome, &["kept: ", "70 dimensions", "64"]);
    let outcome = file.write_npy_all(&whole::<[u8; 1]>(&[1; 64])?, &[[1_u8]]);
    refused(world, outcome, &["kept: ", "65 dimensions"]);
    assert_eq!(fs::read(scratch("kept"))?, before);

    NpyHeader::new::<f64>([1; 64], Order::C)?;
    NpyHeader::new::<One<Dimensions64<u8>>>([1], Order::C)?;
    for (outcome, phrase) in [
        (NpyHeader::new::<One<[Dimensions64<u8>; 1]>>([1], Order::C), "65 dimensions"),
        (NpyHeader::new::<One<[u8; 1 << 31]>>([1], Order::C), "2147483648 bytes"),
        (NpyHeader::new::<One<[[u8; 0]; 1 << 31]>>([1], Order::C), "2147483648"),
        (NpyHeader::new::<f64>([0, 1 << 60], Order::C), "too large"),
        (NpyHeader::new::<Sixteen<Sixteen<Sixteen<Two<Two<u8>>>>>>([1], Order::C), "the limit is"),
    ] {
        let error = outcome.unwrap_err();
        assert!(matches!(error, Error::NotForNumpy { .. }), "{error}");
        assert!(error.to_string().contains(phrase), "{error}");
    }
    Ok(())
}

#[mpi_test(ranks = 1)]
fn long_deep_and_empty_structs_go_both_ways(world: &Group) -> Result<()> {
    type Long = Sixteen<Sixteen<Two<Two<u8>>>>;
    type Deep = Nest4<Nest4<Nest4<Nest4<u16>>>>;
    save(world, "long", (&[2], Order::C), |_| Long::default())?;
    save(world, "deep", (&[2], Order::C), |_| Deep::default())?;
    save(world, "hollow", (&[2], Order::C), |_| One::<[f64; 0]>::default())?;
    numpy(
        world,
        "
for name, size in dict(long=1024, deep=2, hollow=0).items():
    array = np.load(name, allow_pickle=True)  # which lifts the limit on the length of a header
    assert (array.shape, array.itemsize) == ((2,), size), name
    np.save(open(name, 'wb'), array.astype(array.dtype.newbyteorder()))
",
    )?;
    check(world, "long", (&[2], Order::C), |_| Long::default())?;
    check(world, "deep", (&[2], Order::C), |_| Deep::default())?;
    check(world, "hollow", (&[2], Order::C), |_| One::<[f64; 0]>::default())
}

/// Programs compute `data_start` for files that they wrote earlier, and checkpoints hold such files.
#[mpi_test(ranks = 1)]
#[cfg(target_endian = "little")]
fn files_of_version_0_1_are_written_alike_and_still_read(world: &Group) -> Result<()> {
    let text = "{'descr': [('état', '|u1'), ('', '|V7'), ('flow', '<f8', (2,)), ('age', '<u2'), \
                ('', '|V6'), ], 'fortran_order': True, 'shape': (3, 2, ), }";
    save(world, "cells", (&[3, 2], Order::Fortran), cell)?;
    let start = NpyHeader::new::<Cell>([3, 2], Order::Fortran)?.data_start() as usize;
    let expected = [b"\x93NUMPY\x03\0\xb4\0\0\0", format!("{text:178}\n").as_bytes()].concat();
    assert_eq!(fs::read(scratch("cells"))?[..start], expected);

    let shape = "1, ".repeat(70);
    let text = format!("{{'descr': '|u1', 'fortran_order': False, 'shape': ({shape}), }}");
    let bytes = [b"\x93NUMPY\x01\0\x36\x01", format!("{text:309}\n\x07").as_bytes()].concat();
    on_root(world, || Ok(fs::write(scratch("seventy"), bytes)?))?;
    let (mut file, mut data) = (SharedFile::open(world, scratch("seventy"))?, [0_u8]);
    file.read_npy_all(&whole::<u8>(&[1; 70])?, &mut data)?;
    assert_eq!(data, [7]);
    Ok(())
}
