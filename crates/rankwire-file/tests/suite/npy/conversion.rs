//! Arrays that hold the right numbers, but not as this machine's memory does.

use std::fmt::Debug;

use anyhow::Result;
use num_complex::{Complex32, Complex64};
use rankwire_file::group::Group;
use rankwire_file::layout::{Element, Order, Selection};
use rankwire_file::{Options, SharedFile};
use rankwire_test::mpi_test;

use super::{Cell, block_of, cell, check, numpy};
use crate::{refused, scratch};

/// `save` writes an array of shape (3, 4, 5, ..) in both orders.
const SAVE: &str = "
def save(name, array):
    np.save(open(name, 'wb'), array)
    np.save(open(name + '-fortran', 'wb'), np.asfortranarray(array))
def cells_as(dtype, index=count(3, 4, 5)):
    array = np.frombuffer(b'\\xee' * (index.size * np.dtype(dtype).itemsize), dtype).reshape(index.shape).copy()
    array['état'], array['flow'][..., 0], array['flow'][..., 1], array['age'] = index, index, -1, 3 * index
    return array
";

/// Reads what `save` wrote by blocks with ghosts in either order, and by index lists with unused
/// slots, both directly and through aggregators.
fn check_every_way<T: Element + Default + PartialEq + Debug>(
    world: &Group,
    name: &str,
    value: impl Fn(usize) -> T,
) -> Result<()> {
    for order in [Order::C, Order::Fortran] {
        check(world, name, (&[3, 4, 5], order), &value)?;
        check(world, &format!("{name}-fortran"), (&[3, 4, 5], order), &value)?;
    }

    let own = (0..60).rev().skip(world.rank()?).step_by(world.size());
    let slots: Vec<_> = own.map(|index| (index % 7 != 3).then_some(index)).collect();
    let list = Selection::indexed::<T>(60, slots.iter().copied())?;
    // A slot that is not selected keeps its bytes in their order.
    let expected: Vec<T> = slots.iter().map(|slot| value(slot.unwrap_or(1))).collect();
    let mut file = SharedFile::open(world, scratch(name))?;
    // Rounds of 100 bytes end in the middle of numbers.
    for options in
        [Options::new(), Options::new().with_always_exchange(true).with_collective_buffer(100)]
    {
        file.set_options(options)?;
        let mut data = vec![value(1); slots.len()];
        file.read_npy_all(&list, &mut data)?;
        assert_eq!(data, expected, "{name} by a list");
    }
    Ok(())
}

#[mpi_test(ranks = [1, 3])]
fn every_number_is_read_in_either_byte_order(world: &Group) -> Result<()> {
    let script = "
for order, name in ('<', 'little'), ('>', 'big'):
    for code in 'i1 i2 i4 i8 u1 u2 u4 u8 f4 f8'.split():
        save(f'{name}-{code}', count(3, 4, 5).astype(order + code))
    for code in 'c8', 'c16':
        save(f'{name}-{code}', (count(3, 4, 5) - 2j).astype(order + code))
    save(f'{name}-triples', count(3, 4, 5, 3).astype(order + 'i4'))
    save(f'{name}-long', count(100003).astype(order + 'f8'))
";
    numpy(world, &[SAVE, script].concat())?;
    for order in ["little", "big"] {
        macro_rules! numbers {
            ($($code:literal $type:ty),*) => {$(
                check_every_way(world, &format!("{order}-{}", $code), |index| index as $type)?;
            )*};
        }
        numbers!("i1" i8, "i2" i16, "i4" i32, "i8" i64, "u1" u8, "u2" u16, "u4" u32, "u8" u64);
        numbers!("f4" f32, "f8" f64);
        check_every_way(world, &format!("{order}-c8"), |at| Complex32::new(at as f32, -2.0))?;
        check_every_way(world, &format!("{order}-c16"), |at| Complex64::new(at as f64, -2.0))?;
        check(world, &format!("{order}-long"), (&[100_003], Order::C), |index| index as f64)?;
        for name in [format!("{order}-triples"), format!("{order}-triples-fortran")] {
            check(world, &name, (&[3, 4, 5], Order::C), super::triple)?;
        }
    }
    Ok(())
}

#[mpi_test(ranks = [1, 3])]
fn bool_is_read_as_u8_and_as_nothing_else(world: &Group) -> Result<()> {
    numpy(world, &[SAVE, "save('mask', count(3, 4, 5) % 3 == 1)"].concat())?;
    check_every_way(world, "mask", |index| u8::from(index % 3 == 1))?;
    let (part, mut data) = block_of(world, (&[3, 4, 5], Order::C), |_| 0_i8)?;
    let outcome = SharedFile::open(world, scratch("mask"))?.read_npy_all(&part, &mut data);
    refused(world, outcome, &["mask: ", "'|b1'", "i8", "as u8"]);
    Ok(())
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
struct Patch {
    alive: u8,
    cells: [[Cell; 2]; 1],
    phase: Complex32,
}

#[mpi_test(ranks = [1, 3])]
fn fields_are_matched_by_name_wherever_they_lie(world: &Group) -> Result<()> {
    let script = "
packed = [('état', 'u1'), ('flow', 'f8', 2), ('age', 'u2')]
mixed = [('age', '>u2'), ('état', 'u1'), ('flow', '<f8', 2)]
save('packed', cells_as(packed))
save('reversed', cells_as(packed[::-1]))
save('mixed', cells_as(mixed))
save('swapped', cells_as(cells.dtype.newbyteorder()))
save('spread', cells_as(dict(names=['flow', 'état', 'age'], formats=[('>f8', 2), 'u1', 'u2'],
    offsets=[3, 40, 51], itemsize=61, titles=['Flow in m/s', None, None])))
save('pairs', cells_as(mixed, count(3, 4, 5, 2)))
save('many', cells_as(mixed, count(20011)))
patches = np.zeros((3, 4, 5), [('phase', '>c8'), ('cells', (mixed, 2), (1,)), ('alive', '?')])
patches['phase'], patches['alive'] = count(3, 4, 5) + 1j, count(3, 4, 5) % 2
patches['cells'] = cells_as(mixed, count(3, 4, 5, 1, 2))
save('patches', patches)
";
    numpy(world, &[SAVE, script].concat())?;
    for name in ["packed", "reversed", "mixed", "swapped", "spread"] {
        check_every_way(world, name, cell)?;
    }
    check(world, "many", (&[20_011], Order::C), cell)?;
    let pair = |index: usize| [cell(2 * index), cell(2 * index + 1)];
    check(world, "pairs", (&[3, 4, 5], Order::C), pair)?;
    check(world, "pairs-fortran", (&[3, 4, 5], Order::C), pair)?;
    let (list, mut data) = (Selection::indexed::<[Cell; 2]>(60, [59, 4])?, [pair(0); 2]);
    SharedFile::open(world, scratch("pairs"))?.read_npy_all(&list, &mut data)?;
    assert_eq!(data, [pair(59), pair(4)]);
    check_every_way(world, "patches", |index| Patch {
        alive: index as u8 % 2,
        cells: [pair(index)],
        phase: Complex32::new(index as f32, 1.0),
    })?;

    // Only an array that `holds` the type may be read as raw bytes.
    for name in ["packed", "swapped"] {
        let header = SharedFile::open(world, scratch(name))?.read_npy_header_all()?;
        assert!(!header.holds::<Cell>(), "{name}");
        assert!(header.is_readable_as::<Cell>() && !header.is_readable_as::<Patch>(), "{name}");
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn no_number_is_converted_and_no_field_is_dropped(world: &Group) -> Result<()> {
    let script = "
state, flow, age = ('état', 'u1'), ('flow', 'f8', 2), ('age', 'u2')
for name, dtype in dict(
    missing=[state, flow], extra=[state, flow, age, ('label', 'U3')], wider=[state, flow, ('age', '>u4')],
    signed=[state, flow, ('age', 'i2')], longer=[state, ('flow', 'f8', 3), age], plain='f8',
    nested=[state, flow, ('age', [('years', 'u2')])], wide=[state, flow, age] + [(f'x{n}', 'u1') for n in range(3000)],
    single='>f4', integer='>i8', half='f2', text='U2', bytes='S8', raw='V8', date='M8[ns]', complex='c8',
).items():
    np.save(open(name, 'wb'), np.zeros(6, dtype))
";
    numpy(world, script)?;
    let (part, before) = block_of(world, (&[6], Order::C), cell)?;
    for (name, phrase) in [
        ("missing", "the file has no field `age`"),
        ("extra", "the struct has no field `label`"),
        ("wider", "`age` is '>u4' in the file, and u16"),
        ("signed", "i2' in the file, and u16"),
        ("longer", "`flow` has shape (3,) in the file, and (2,)"),
        ("plain", "f8', but the selection is of {état: u8"),
        ("nested", "`age` is [('years'"),
        ("wide", "the struct has no field `x0`"),
    ] {
        let mut data = before.clone();
        let outcome = SharedFile::open(world, scratch(name))?.read_npy_all(&part, &mut data);
        let error = refused(world, outcome, &[&format!("{name}: "), phrase]);
        assert!(data == before && error.to_string().len() < 1000, "{error}");
    }
    let (part, before) = block_of(world, (&[6], Order::C), |index| index as f64)?;
    for (name, phrase) in [
        ("single", "'>f4'"),
        ("integer", "'>i8'"),
        ("half", "f2'"),
        ("text", "U2'"),
        ("bytes", "'|S8'"),
        ("raw", "'|V8'"),
        ("date", "M8[ns]'"),
        ("complex", "c8'"),
    ] {
        let (mut data, mut file) = (before.clone(), SharedFile::open(world, scratch(name))?);
        assert_eq!(file.read_npy_header_all()?.file_size(), file.size()?, "{name}");
        refused(world, file.read_npy_all(&part, &mut data), &[&format!("{name}: "), phrase, "f64"]);
        assert_eq!(data, before);
    }
    Ok(())
}
