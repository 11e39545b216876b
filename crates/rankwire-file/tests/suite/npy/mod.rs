//! `.npy` files against real NumPy, in both directions.

mod conversion;
mod headers;
mod limits;

use std::process::Command;
use std::{env, fs};

use anyhow::{Result, ensure};
use num_complex::Complex64;
use rankwire_file::group::Group;
use rankwire_file::layout::{Block, Element, Order, Selection, Slicer};
use rankwire_file::{Error, NpyHeader, SharedFile};
use rankwire_test::mpi_test;

use crate::{on_root, refused, scratch};

#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
#[repr(C)]
struct Cell {
    état: u8,
    flow: [f64; 2],
    age: u16,
}

fn cell(index: usize) -> Cell {
    Cell { état: index as u8, flow: [index as f64, -1.0], age: 3 * index as u16 }
}

const PRELUDE: &str = "
import numpy as np
def count(*shape): return np.arange(int(np.prod(shape))).reshape(shape)
cells = np.zeros(7, np.dtype([('état', 'u1'), ('flow', 'f8', 2), ('age', 'u2')], align=True))
cells['état'], cells['flow'][:, 0], cells['flow'][:, 1], cells['age'] = count(7), count(7), -1, 3 * count(7)
";

/// Has rank 0 run a script in the folder of the test.
fn numpy(world: &Group, script: &str) -> Result<()> {
    on_root(world, || {
        let python = env::var_os("RANKWIRE_PYTHON").unwrap_or("python3".into());
        let script = [PRELUDE, script].concat();
        let output =
            Command::new(python).args(["-c", &script]).current_dir(scratch(".")).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(())
    })
}

/// This rank's block with a ghost layer, and its memory, in which an element is the `value` of its
/// index in C order, whatever the `order` of the memory.
fn block_of<T: Element + Default>(
    world: &Group,
    (shape, order): (&[usize], Order),
    value: impl Fn(usize) -> T,
) -> Result<(Selection, Vec<T>)> {
    let block = match shape.len().checked_sub(1) {
        Some(last) => Slicer::along(shape, last, world.size())?.block(world.rank()?),
        None => Block::new([], [])?,
    };
    let part = Selection::subarray::<T>(shape, &block)?.with_order(order)?.with_ghosts(1)?;
    let slot = |mut slot: usize| {
        let mut index = 0;
        for step in 0..shape.len() {
            let axis = if order == Order::C { shape.len() - 1 - step } else { step };
            let (len, stride) = (block.shape()[axis], shape[axis + 1..].iter().product::<usize>());
            let inside = (slot % (len + 2)).checked_sub(1).filter(|&at| at < len)?;
            (index, slot) = (index + (block.start()[axis] + inside) * stride, slot / (len + 2));
        }
        Some(value(index))
    };
    let data = (0..part.memory_len()).map(|at| slot(at).unwrap_or_default()).collect();
    Ok((part, data))
}

fn save<T: Element + Default>(
    world: &Group,
    name: &str,
    array: (&[usize], Order),
    value: impl Fn(usize) -> T,
) -> Result<()> {
    let (part, data) = block_of(world, array, value)?;
    SharedFile::create(world, scratch(name))?.write_npy_all(&part, &data)?;
    Ok(())
}

fn check<T: Element + Default + PartialEq + std::fmt::Debug>(
    world: &Group,
    name: &str,
    array: (&[usize], Order),
    value: impl Fn(usize) -> T,
) -> Result<()> {
    let (part, expected) = block_of(world, array, value)?;
    let mut data = vec![T::default(); expected.len()];
    SharedFile::open(world, scratch(name))?.read_npy_all(&part, &mut data)?;
    assert_eq!(data, expected, "{name} as {array:?}");
    Ok(())
}

fn triple(index: usize) -> [i32; 3] {
    [0, 1, 2].map(|at| 3 * index as i32 + at)
}

#[mpi_test(ranks = [1, 3])]
fn numpy_loads_what_ranks_write(world: &Group) -> Result<()> {
    let (c, fortran) = (Order::C, Order::Fortran);
    save(world, "c", (&[3, 4, 5], c), |index| index as f64)?;
    save(world, "fortran", (&[3, 4, 5], fortran), |index| index as f32)?;
    save(world, "five", (&[2, 1, 3, 2, 2], c), |index| index as i16)?;
    save(world, "line", (&[7], fortran), |index| index as u8)?;
    save(world, "point", (&[], c), |_| 0_u64)?;
    save(world, "empty", (&[0, 4], c), |index| index as i8)?;
    save(world, "complex", (&[4], c), |index| Complex64::new(index as f64, 1.0))?;
    save(world, "triples", (&[2, 4], c), triple)?;
    save(world, "columns", (&[4], fortran), triple)?;
    save(world, "cells", (&[7], c), cell)?;

    // Index lists that leave out the last element, in a file that is too long at first.
    let own: Vec<usize> = (0..11).rev().skip(world.rank()?).step_by(world.size()).collect();
    let part = Selection::indexed::<usize>(12, own.iter().copied())?;
    let mut file = SharedFile::create(world, scratch("listed"))?;
    file.resize(1000)?;
    file.write_npy_all(&part, &own)?;
    assert_eq!(file.size()?, file.read_npy_header_all()?.file_size());
    let (header, mut file) =
        (NpyHeader::new::<usize>([3, 4], c)?, SharedFile::create(world, scratch("shaped"))?);
    file.write_npy_header_all(&header)?;
    file.write_at_all(header.data_start(), &part, &own)?;

    numpy(
        world,
        "
for name, expected in dict(
    c=count(3, 4, 5).astype('f8'), fortran=np.asfortranarray(count(3, 4, 5), 'f4'),
    five=count(2, 1, 3, 2, 2).astype('i2'), line=count(7).astype('u1'), point=np.array(0, 'u8'),
    empty=np.zeros((0, 4), 'i1'), complex=count(4) + 1j, triples=count(2, 4, 3).astype('i4'),
    columns=count(4, 3).astype('i4').T, cells=cells,
    listed=count(12).astype('u8') % 11, shaped=count(3, 4).astype('u8') % 11,
).items():
    found = np.load(name)
    assert found.dtype == expected.dtype and np.array_equal(found, expected), (name, found)
    assert found.flags.f_contiguous == expected.flags.f_contiguous, name
",
    )
}

#[mpi_test(ranks = [1, 3])]
fn ranks_read_what_numpy_saves_in_either_order_and_every_version(world: &Group) -> Result<()> {
    numpy(
        world,
        "
def save(name, array, version=None): np.lib.format.write_array(open(name, 'wb'), array, version)
for version in 1, 2, 3:
    save(f'c{version}', count(3, 4, 5).astype('f8'), (version, 0))
    save(f'fortran{version}', np.asfortranarray(count(3, 4, 5), 'f8'), (version, 0))
    save(f'cells{version}', cells, (version, 0))
save('point', np.array(0, 'u1'))
save('empty', np.zeros((0, 4), 'i1'))
save('triples', count(2, 4, 3).astype('i4'))
save('planes', np.asfortranarray(count(2, 4, 3), 'i4'))
save('columns', np.ascontiguousarray(count(4, 3).T, 'i4'))
",
    )?;
    for version in 1..=3 {
        for order in [Order::C, Order::Fortran] {
            check(world, &format!("c{version}"), (&[3, 4, 5], order), |index| index as f64)?;
            check(world, &format!("fortran{version}"), (&[3, 4, 5], order), |index| index as f64)?;
        }
        check(world, &format!("cells{version}"), (&[7], Order::C), cell)?;
    }
    check(world, "point", (&[], Order::C), |_| 0_u8)?;
    check(world, "empty", (&[0, 4], Order::Fortran), |_| 0_i8)?;
    check(world, "triples", (&[2, 4], Order::C), triple)?;
    check(world, "planes", (&[2, 4], Order::C), triple)?;
    check(world, "columns", (&[4], Order::Fortran), triple)?;

    let header = SharedFile::open(world, scratch("fortran2"))?.read_npy_header_all()?;
    assert_eq!((header.shape(), header.order()), (&[3, 4, 5][..], Order::Fortran));
    assert!(header.holds::<f64>() && !header.holds::<u64>());
    let (list, mut data) = (Selection::indexed::<f64>(60, [59, world.rank()?])?, [0.0; 2]);
    SharedFile::open(world, scratch("c1"))?.read_npy_all(&list, &mut data)?;
    assert_eq!(data, [59.0, world.rank()? as f64]);
    Ok(())
}

#[mpi_test(ranks = 2)]
fn another_array_or_a_damaged_file_is_an_error_that_names_both_sides(world: &Group) -> Result<()> {
    numpy(
        world,
        r#"
import struct
good = count(3, 4).astype('<f8')
for name, array in dict(good=good, single=good.astype('<f4'), tall=good.T.copy(),
        fortran=np.asfortranarray(good), cells=cells, objects=np.array([None])).items():
    np.save(open(name, 'wb'), array)
np.savez(open('archive', 'wb'), good)
whole = open('good', 'rb').read()
def header(text): return b'\x93NUMPY\x02\x00' + struct.pack('<I', len(text)) + text.encode()
for name, data in dict(short=whole[:-1], headless=whole[:50], stump=whole[:7], raw=good.tobytes(), empty=b'',
        future=whole[:6] + b'\x04' + whole[7:], garbled=whole.replace(b':', b';'),
        long=b'\x93NUMPY\x02\x00\xff\xff\xff\xff', deep=header('{' * 100000),
        huge=header(str(dict(descr='<f8', fortran_order=False, shape=(2**40, 2**40))))).items():
    open(name, 'wb').write(data)
"#,
    )?;
    let (part, expected) = block_of(world, (&[3, 4], Order::C), |index| index as f64)?;
    let mut data = vec![0.0; expected.len()];
    for (name, phrases) in [
        ("single", &["'<f4'", "f64", "'<f8'"][..]),
        ("tall", &["shape (4, 3)", "shape (3, 4)"]),
        ("cells", &["'flow'", "f64"]),
        ("objects", &["pickled"]),
        ("archive", &[".npz"]),
        ("short", &["needs 224 bytes", "has 223"]),
        ("headless", &["128 bytes", "only 50"]),
        ("stump", &["ends within its header"]),
        ("raw", &["does not start like"]),
        ("empty", &["is empty"]),
        ("future", &["version 4.0"]),
        ("garbled", &["header is damaged"]),
        ("long", &["the limit is"]),
        ("deep", &["nests"]),
        ("huge", &["too large"]),
    ] {
        let outcome = SharedFile::open(world, scratch(name))?.read_npy_all(&part, &mut data);
        refused(world, outcome, &[&[&*format!("{name}: ")], phrases].concat());
        assert!(data.iter().all(|&value| value == 0.0));
    }
    let list = Selection::indexed::<f64>(12, [0])?;
    let outcome = SharedFile::open(world, scratch("fortran"))?.read_npy_all(&list, &mut [0.0]);
    refused(world, outcome, &["Fortran order", "C order"]);

    let before = fs::read(scratch("good"))?;
    let mut file = SharedFile::update(world, scratch("good"))?;
    let (own, data) = block_of(world, ([&[3, 4], &[4, 3]][world.rank()?], Order::C), |_| 1.0)?;
    refused(world, file.write_npy_all(&own, &data), &["shape (3, 4)", "shape (4, 3)"]);
    refused(world, file.write_npy_all(&Selection::indexed::<u128>(1, [0])?, &[1_u128]), &["u128"]);
    assert_eq!(fs::read(scratch("good"))?, before);
    let too_large = NpyHeader::new::<f64>([1 << 40, 1 << 40], Order::C);
    assert!(matches!(too_large, Err(Error::NotForNumpy { .. })));
    Ok(())
}
