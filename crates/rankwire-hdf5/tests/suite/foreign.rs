//! Files that h5py and netCDF4-python write.

use anyhow::Result;
use num_complex::Complex64;
use rankwire_hdf5::Hdf5File;
use rankwire_hdf5::group::Group;
use rankwire_hdf5::layout::{Element, Order};
use rankwire_test::mpi_test;

use crate::support::{Part, python, scratch};

const SHAPE: &[usize] = &[7, 5, 9];

const STORAGES: &str = "
import h5py
due = ramp(7, 5, 9)
with h5py.File('source.h5', 'w') as f: f['a'] = due
for name, options in [('old', {}), ('new', dict(libver='latest')), ('block', dict(userblock_size=1024))]:
    with h5py.File(name + '.h5', 'w', **options) as f:
        f['contiguous'] = due
        f.create_dataset('edge chunks', data=due, chunks=(3, 2, 4))
        f.create_dataset('one chunk', data=due, chunks=due.shape)
        f.create_dataset('wide chunks', data=due, chunks=(9, 5, 16), maxshape=(None, 5, None))
        f.create_dataset('last unlimited', data=due, chunks=(1, 5, 9), maxshape=(7, 5, None))
        f.create_dataset('gzip', data=due, chunks=(4, 4, 4), compression='gzip', shuffle=True, fletcher32=True)
        f.create_dataset('external', data=due, external=[(os.path.abspath(name + '.raw'), 0, due.nbytes)])
        for kind in ['>f8', 'f4', 'f2', '>i2', 'u4']: f[kind] = due.astype(kind)
        layout = h5py.VirtualLayout(due.shape, 'f8'); layout[...] = h5py.VirtualSource('source.h5', 'a', due.shape)
        f.create_virtual_dataset('virtual', layout)
        f['linked'] = h5py.ExternalLink('source.h5', 'a')
        p = h5py.h5p.create(h5py.h5p.DATASET_CREATE); p.set_layout(h5py.h5d.COMPACT)
        h5py.h5d.create(f.id, b'compact', h5py.h5t.IEEE_F64LE, h5py.h5s.create_simple(due.shape), p)
        f['compact'][...] = due
        f.create_dataset('array type', (7, 5), np.dtype(('>f8', (9,))))[...] = due
";

#[mpi_test]
fn every_storage_reads_right_through_every_selection(world: &Group) -> Result<()> {
    python(world, STORAGES)?;
    let (parts, planes) = (Part::all::<f64>(world, SHAPE)?, Part::all::<f64>(world, &SHAPE[1..])?);
    let rows = Part::block::<[f64; 9]>(world, &SHAPE[..2], Order::C)?;
    for name in ["old.h5", "new.h5", "block.h5"] {
        let mut file = Hdf5File::open(world, scratch(name))?;
        let entries = file.list()?;
        assert_eq!(entries.len(), 17);
        for path in entries[1..].iter().map(|entry| entry.path()) {
            println!("{name} {path}");
            for (part, plane) in parts.iter().zip(&planes) {
                part.check(|index| index as f64, |part, data| file.read_all(path, part, data));
                let value = |index| (4 * 45 + index) as f64;
                plane.check(value, |part, data| file.read_record_all(path, 4, part, data));
            }
            let row = |row: usize| std::array::from_fn::<_, 9, _>(|at| (9 * row + at) as f64);
            rows.check(row, |part, data| file.read_all(path, part, data));
        }
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn large_chunks_in_any_order_and_arrays_of_several_slabs_read_right(world: &Group) -> Result<()> {
    python(
        world,
        "
import h5py
due = ramp(5, 300, 400)
with h5py.File('large.h5', 'w') as f:
    d = f.create_dataset('slabs', due.shape, 'f8', chunks=(1, 128, 400))
    for plane in [3, 0, 4, 2, 1]: d[plane] = due[plane]
    f.create_dataset('gzip', data=due, dtype='f4', compression=1)
    f.create_dataset('holes', due.shape, 'f8', chunks=(1, 300, 400), fillvalue=-1)[2] = due[2]
    p = h5py.h5p.create(h5py.h5p.DATASET_CREATE); p.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
    h5py.h5d.create(f.id, b'blank', h5py.h5t.IEEE_F64LE, h5py.h5s.create_simple((7, 5, 9)), p)
",
    )?;
    let mut file = Hdf5File::open(world, scratch("large.h5"))?;
    let (part, shape) = (Part::block::<f64>(world, SHAPE, Order::C)?, [5, 300, 400]);
    let mut found = part.data(|_| 1.0);
    file.read_all("blank", &part.selection, &mut found)?;
    assert_eq!(found, part.data(|_| 0.0));
    let sparse = Part::list::<f64>(world, &shape, Order::C, |index| index % 97 == 0)?;
    for part in [Part::block::<f64>(world, &shape, Order::Fortran)?, sparse] {
        for path in ["slabs", "gzip"] {
            part.check(|index| index as f64, |part, data| file.read_all(path, part, data));
        }
        let value = |index| if index / 120_000 == 2 { index as f64 } else { -1.0 };
        part.check(value, |part, data| file.read_all("holes", part, data));
    }
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Star {
    mass: f64,
    at: [f32; 2],
    is_bright: u8,
}

#[mpi_test(ranks = 2)]
fn compounds_match_by_name_and_enums_and_complex_numbers_convert(world: &Group) -> Result<()> {
    python(
        world,
        "
import h5py
stars = np.zeros((7, 5, 9), [('is_bright', '?'), ('at', '>f4', (2,)), ('mass', '>i4')])
stars['mass'] = ramp(7, 5, 9); stars['at'][..., 1] = 0.5; stars['is_bright'] = stars['mass'] % 2
with h5py.File('stars.h5', 'w') as f:
    f['packed'] = stars; f.create_dataset('gzip', data=stars, compression='gzip')
    f['complex'] = (ramp(7, 5, 9) * 1j).astype('c8')
    f.create_dataset('enum', data=ramp(7, 5, 9).astype('i2') % 2, dtype=h5py.enum_dtype(dict(a=0, b=1), 'i2'))
",
    )?;
    let mut file = Hdf5File::open(world, scratch("stars.h5"))?;
    let star =
        |index: usize| Star { mass: index as f64, at: [0.0, 0.5], is_bright: index as u8 % 2 };
    for part in Part::all::<Star>(world, SHAPE)? {
        for path in ["packed", "gzip"] {
            part.check(star, |part, data| file.read_all(path, part, data));
        }
    }
    Part::block::<Complex64>(world, SHAPE, Order::C)?.check(
        |index| Complex64::new(0.0, index as f64),
        |part, data| file.read_all("complex", part, data),
    );
    Part::block::<i32>(world, SHAPE, Order::C)?
        .check(|index| index as i32 % 2, |part, data| file.read_all("enum", part, data));
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_netcdf_file_is_read_and_added_to(world: &Group) -> Result<()> {
    python(
        world,
        "
import netCDF4
with netCDF4.Dataset('climate.nc', 'w') as f:
    for name, len in [('time', None), ('lev', 7), ('lat', 5), ('lon', 9)]: f.createDimension(name, len)
    axes = list(f.dimensions)
    f.createVariable('zipped', 'f4', axes, zlib=True)[1] = ramp(7, 5, 9)
    f.createVariable('tiled', 'f4', axes, chunksizes=(3, 4, 2, 9), fill_value=-1)[0] = 7
    f.createVariable('declared', 'f4', axes[1:], fill_value=-1).units = '°C'
",
    )?;
    let mut file = Hdf5File::update(world, scratch("climate.nc"))?;
    let whole = Part::block::<f32>(world, SHAPE, Order::C)?;
    let even = Part::list::<f32>(world, SHAPE, Order::C, |index| index % 2 == 0)?;
    whole.check(|index| index as f32, |part, data| file.read_record_all("zipped", 1, part, data));
    assert_eq!(file.attribute_text("declared", "units")?, "°C");
    file.write_record_all("tiled", 4, &whole.selection, &whole.data(|index| index as f32))?;
    file.write_all("declared", &even.selection, &even.data(|_| 2.0_f32))?;
    file.define::<f32>("added", SHAPE).axes(["lev", "lat", "lon"]).create()?;
    file.write_all("added", &whole.selection, &whole.data(|index| index as f32))?;
    file.close()?;
    python(
        world,
        "
import netCDF4
with netCDF4.Dataset('climate.nc', 'a') as f:
    assert len(f.dimensions['time']) == 5 and f['added'].dimensions == ('lev', 'lat', 'lon')
    same(f['added'][:], ramp(7, 5, 9)); same(f['tiled'][4], ramp(7, 5, 9)); same(f['zipped'][1], ramp(7, 5, 9))
    f['tiled'][6] = 1
    assert (f['tiled'][0] == 7).all() and f['tiled'][1:4].mask.all() and f['tiled'][5].mask.all()
    same(f['declared'][:].mask, ramp(7, 5, 9) % 2 == 1)
",
    )
}

#[mpi_test(ranks = 2)]
fn files_of_every_format_are_updated_and_readable_after_each_commit(world: &Group) -> Result<()> {
    python(world, STORAGES)?;
    let paged = "h5py.File('paged.h5', 'w', fs_strategy='page', fs_persist=True)";
    python(world, &format!("import h5py\nwith {paged} as f: f['contiguous'] = ramp(7, 5, 9)"))?;
    let part = Part::block::<f64>(world, SHAPE, Order::C)?;
    let (negative, mut open) = (part.data(|index| -(index as f64)), Vec::new());
    for name in ["old.h5", "new.h5", "block.h5", "paged.h5"] {
        let mut file = Hdf5File::update(world, scratch(name))?;
        for path in ["contiguous", "edge chunks", "last unlimited", "added"] {
            file.write_all(path, &part.selection, &negative)?;
        }
        file.sync()?;
        open.push(file);
    }
    python(
        world,
        "
import h5py
for name in ['old.h5', 'new.h5', 'block.h5', 'paged.h5']:
    f = h5py.File(name)
    for path in ['contiguous', 'edge chunks', 'last unlimited', 'added']: same(f[path], -ramp(7, 5, 9))
    if 'gzip' in f: same(f['gzip'], ramp(7, 5, 9))
",
    )
}

#[mpi_test(ranks = 2)]
fn compressed_data_is_not_read_from_a_file_that_has_replaced_the_open_one(
    world: &Group,
) -> Result<()> {
    let write = "import h5py
for name in 'ab':
    with h5py.File(name, 'w') as f: f.create_dataset('x', data=ramp(4), compression='gzip')";
    python(world, write)?;
    let mut file = Hdf5File::open(world, scratch("a"))?;
    python(world, "os.rename('b', 'a')")?;
    let part = Part::block::<f64>(world, &[4], Order::C)?;
    let outcome = file.read_all("x", &part.selection, &mut part.data(|_| 0.0));
    crate::support::refused(world, outcome, rankwire_hdf5::ErrorKind::Io, &["replaced"]);
    Ok(())
}
