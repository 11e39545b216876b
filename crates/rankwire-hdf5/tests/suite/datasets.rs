//! Datasets that rankwire writes.

use anyhow::Result;
use num_complex::Complex64;
use rankwire_hdf5::Hdf5File;
use rankwire_hdf5::group::Group;
use rankwire_hdf5::layout::{Block, Element, Order, Selection, Slicer};
use rankwire_test::mpi_test;

use crate::support::{Part, on_root, python, scratch};

const SHAPE: &[usize] = &[7, 5, 9];

/// Padded, with an array and another struct in it.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Hit {
    kind: u8,
    at: [f32; 2],
    track: Track,
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Track {
    id: i64,
    #[rankwire(rename = "größe")]
    size: u16,
}

fn hit(index: usize) -> Hit {
    Hit {
        kind: index as u8,
        at: [index as f32, -1.0],
        track: Track { id: -(index as i64), size: 7 },
    }
}

/// Writes a dataset through each kind of selection, and reads each through all of them.
fn round_trip<T: Element + PartialEq + std::fmt::Debug>(
    world: &Group,
    file: &mut Hdf5File,
    group: &str,
    value: impl Fn(usize) -> T + Copy,
) -> Result<()> {
    let parts = Part::all::<T>(world, SHAPE)?;
    for (number, part) in parts.iter().enumerate() {
        let path = format!("{group}/{number}");
        if part.selection.block().is_none() {
            file.define::<T>(&path, SHAPE).create()?;
        }
        file.write_all(&path, &part.selection, &part.data(value))?;
        parts
            .iter()
            .for_each(|part| part.check(value, |part, data| file.read_all(&path, part, data)));
    }
    // In Fortran order, the element after the first is the first of the second plane.
    let twice = Selection::indexed_for_reading::<T>(315, [1, 0, 1])?.with_order(Order::Fortran)?;
    let part = Part { selection: twice, slots: vec![Some(45), Some(0), Some(45)] };
    part.check(value, |part, data| file.read_all(&format!("{group}/0"), part, data));
    Ok(())
}

#[mpi_test]
fn every_kind_of_element_and_selection_gives_h5py_the_same_array(world: &Group) -> Result<()> {
    let mut file = Hdf5File::create(world, scratch("all.h5"))?;
    round_trip(world, &mut file, "f64", |index| index as f64)?;
    round_trip(world, &mut file, "i16", |index| -(index as i16))?;
    round_trip(world, &mut file, "u128", |index| (index as u128) << 100)?;
    round_trip(world, &mut file, "vectors", |index| [[index as u32, 1], [2, 3], [4, 5]])?;
    round_trip(world, &mut file, "complex", |index| Complex64::new(index as f64, 0.5))?;
    round_trip(world, &mut file, "a/deep/group", hit)?;
    file.close()?;
    python(
        world,
        "
import h5py
f, due = h5py.File('all.h5'), ramp(7, 5, 9)
assert os.listdir() == ['all.h5']
for n in '0123':
    same(f['f64'][n], due); same(f['i16'][n], -due); same(f['complex'][n], due + 0.5j)
    assert (f['i16'][n].dtype, f['vectors'][n].shape) == ('<i2', (7, 5, 9, 3, 2))
    same(f['vectors'][n][..., 0, 0], due); assert (f['vectors'][n][..., 2, 1] == 5).all()
    hits = f['a/deep/group'][n][...]
    same(hits['kind'], due % 256); same(hits['at'][..., 0], due); same(hits['track']['id'], -due)
    assert (hits['track']['größe'] == 7).all()
",
    )
}

#[mpi_test]
fn cells_that_nobody_writes_have_the_fill_value(world: &Group) -> Result<()> {
    // The new file must show nothing of an older one, nor of what a killed job has left at its end.
    on_root(world, || Ok(std::fs::write(scratch("fill.nc"), vec![0x55; 1 << 20])?))?;
    Hdf5File::create(world, scratch("fill.nc"))?.close()?;
    python(world, "open('fill.nc', 'ab').write(b'U' * 2**20)")?;

    let mut file = Hdf5File::update(world, scratch("fill.nc"))?;
    let thirds = |rest| Part::list::<f32>(world, SHAPE, Order::C, move |index| index % 3 == rest);
    let (first, second) = (thirds(0)?, thirds(1)?);
    let [ones, twos] = [first.data(|_| 1.0_f32), second.data(|_| 2.0_f32)];
    file.define::<f32>("x", [9]).axes(["x"]).create()?;
    let line = Part::block::<f32>(world, &[9], Order::C)?;
    file.write_all("x", &line.selection, &line.data(|index| index as f32 / 2.0))?;
    file.define::<f32>("twice", SHAPE).axes(["z", "y", "x"]).fill(-9.0).create()?;
    file.define::<f32>("never", SHAPE).axes(["z", "y", "x"]).fill(-9.0).create()?;
    file.define::<f32>("inner/zeros", SHAPE).axes(["z", "y", "x"]).create()?;
    file.define::<f32>("records", SHAPE)
        .records()
        .axes(["t", "z", "y", "x"])
        .fill(-9.0)
        .create()?;
    file.define::<f32>("rows", [3, 7, 5, 9]).axes(["row", "z", "y", "x"]).fill(-9.0).create()?;
    file.write_all("twice", &first.selection, &ones)?;
    file.write_all("twice", &second.selection, &twos)?;
    file.write_all("inner/zeros", &first.selection, &ones)?;
    file.write_record_all("records", 2, &first.selection, &ones)?;
    let whole = Part::block::<f32>(world, SHAPE, Order::C)?;
    file.write_record_all("rows", 1, &whole.selection, &whole.data(|index| index as f32))?;
    whole.check(|_| -9.0_f32, |part, data| file.read_all("never", part, data));
    whole.check(|_| -9.0_f32, |part, data| file.read_record_all("records", 1, part, data));
    drop(file);
    python(
        world,
        "
import netCDF4
thirds = ramp(7, 5, 9) % 3
with netCDF4.Dataset('fill.nc', 'a') as f:
    assert f['twice'].dimensions == f['inner/zeros'].dimensions == ('z', 'y', 'x')
    assert not f['inner'].dimensions and f.dimensions['t'].isunlimited() and 'y' not in f.variables
    same(f['x'][:], ramp(9) / 2)
    same(f['twice'][:].mask, thirds == 2); same(f['twice'][:].data, np.choose(thirds.astype(int), [1, 2, -9]))
    same(f['inner/zeros'][:], thirds == 0)
    assert f['never'][:].mask.all() and f['records'][:2].mask.all() and f['rows'][::2].mask.all()
    same(f['records'][2].mask, thirds != 0); same(f['rows'][1], ramp(7, 5, 9))
    f['records'][3] = ramp(7, 5, 9)
",
    )?;
    let mut file = Hdf5File::open(world, scratch("fill.nc"))?;
    whole.check(|index| index as f32, |part, data| file.read_record_all("records", 3, part, data));
    Ok(())
}

#[mpi_test]
fn scalars_empty_arrays_and_ranks_without_a_share_are_written(world: &Group) -> Result<()> {
    let is_last = world.rank()? + 1 == world.size();
    let mut file = Hdf5File::create(world, scratch("edges.h5"))?;
    let nothing = Selection::indexed::<i32>(6, [0; 0])?;
    let all = Selection::subarray::<i32>([2, 3], Block::new([0, 0], [2, 3])?)?;
    let (part, data) = if is_last { (&all, &[0, 1, 2, 3, 4, 5][..]) } else { (&nothing, &[][..]) };
    file.write_all("lopsided", part, data)?;

    let empty = Selection::subarray::<i32>([0, 3], Block::new([0, 0], [0, 3])?)?;
    file.write_all::<i32>("empty", &empty, &[])?;
    file.read_all::<i32>("empty", &empty, &mut [])?;

    let one = Selection::indexed::<f64>(1, is_last.then_some(0))?;
    file.define::<f64>("scalar", []).create()?;
    file.write_all("scalar", &one, &[2.5][..one.len()])?;
    file.define::<f64>("log", []).records().create()?;
    (0..3).try_for_each(|step| {
        file.write_record_all("log", step, &one, &[step as f64][..one.len()])
    })?;
    let mut found = [0.0];
    // What is known of a dataset from one read must not be taken for another.
    let everyones = Selection::indexed::<f64>(1, [0])?;
    for (path, record, due) in
        [("log", 1, 1.0), ("log", 2, 2.0), ("log", 0, 0.0), ("lopsided", 0, -1.0)]
    {
        let outcome = file.read_record_all(path, record, &everyones, &mut found);
        assert_eq!(outcome.map_or(-1.0, |()| found[0]), due);
    }
    file.read_all("scalar", &everyones, &mut found)?;
    assert_eq!(found, [2.5]);
    file.sync()?;
    python(
        world,
        "
import h5py
f = h5py.File('edges.h5')
same(f['lopsided'], ramp(2, 3)); same(f['log'], ramp(3))
assert f['empty'].shape == (0, 3) and f['scalar'][()] == 2.5
",
    )
}

#[mpi_test]
fn the_file_is_the_same_on_any_number_of_ranks(world: &Group) -> Result<()> {
    let write = |group: &Group, name| -> Result<Vec<u8>> {
        let part = Part::block::<f64>(group, SHAPE, Order::C)?;
        let mut file = Hdf5File::create(group, scratch(name))?;
        file.write_all("a/b", &part.selection, &part.data(|index| index as f64))?;
        file.write_record_all("c", 1, &part.selection, &part.data(|index| index as f64))?;
        file.close()?;
        Ok(std::fs::read(scratch(name))?)
    };
    let together = write(world, "together.h5")?;
    on_root(world, || {
        assert!(write(&world.self_group()?, "alone.h5")? == together);
        Ok(())
    })
}

#[mpi_test(ranks = 2)]
fn the_end_of_a_dataset_past_4_gib_is_written_and_read(world: &Group) -> Result<()> {
    const ROWS: usize = 5 << 10;
    python(
        world,
        "
import h5py
p = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
p.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY); p.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
with h5py.File('sparse.h5', 'w') as f:
    h5py.h5d.create(f.id, b'big', h5py.h5t.STD_U64LE, h5py.h5s.create_simple((5 << 10, 1 << 17)), p)
",
    )?;
    let rank = world.rank()?;
    let end =
        Selection::subarray::<u64>([ROWS, 1 << 17], Block::new([ROWS - 1, 2 * rank], [1, 2])?)?;
    let mut file = Hdf5File::update(world, scratch("sparse.h5"))?;
    file.write_all("big", &end, &[2 * rank as u64, 2 * rank as u64 + 1])?;
    let part = Part::block::<f64>(world, SHAPE, Order::C)?;
    file.write_all("behind", &part.selection, &part.data(|index| index as f64))?;
    let mut found = [9_u64; 2];
    file.read_all("big", &end, &mut found)?;
    assert_eq!(found[1], 2 * rank as u64 + 1);
    file.close()?;
    let script = "import h5py; f = h5py.File('sparse.h5'); same(f['behind'], ramp(7, 5, 9))";
    python(world, &format!("{script}; same(f['big'][-1, :{0}], ramp({0}))", 2 * world.size()))
}

#[mpi_test(ranks = 2, large = true, timeout = 600)]
fn a_record_and_a_dataset_of_more_than_4_gib_are_written_and_read(world: &Group) -> Result<()> {
    let shape = [4099, 1 << 17];
    let block = Slicer::along(shape, 0, world.size())?.block(world.rank()?);
    let first = block.start()[0] * shape[1];
    let part = Selection::subarray::<usize>(shape, &block)?;
    let mut data: Vec<usize> = (first..first + block.len()).collect();
    for record in [Some(1), None] {
        let mut file = Hdf5File::create(world, scratch("large.h5"))?;
        match record {
            Some(record) => file.write_record_all("a", record, &part, &data)?,
            None => file.write_all("a", &part, &data)?,
        }
        data.fill(0);
        match record {
            Some(record) => file.read_record_all("a", record, &part, &mut data)?,
            None => file.read_all("a", &part, &mut data)?,
        }
        assert!(data.iter().copied().eq(first..first + block.len()));
        file.close()?;
        let column = "h5py.File('large.h5')['a'][..., 5].reshape(-1, 4099)[-1]";
        python(world, &format!("import h5py; same({column}, ramp(4099) * 2**17 + 5)"))?;
    }
    Ok(())
}
