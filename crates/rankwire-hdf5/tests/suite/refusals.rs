//! Bad files and bad arguments: one error on all ranks, and nothing lost.

use anyhow::Result;
use rankwire_hdf5::ErrorKind::{
    self, Busy, Coverage, Format, InvalidArgument, NotFound, Unsupported, WrongShape, WrongType,
};
use rankwire_hdf5::group::Group;
use rankwire_hdf5::layout::{Element, Order, Selection};
use rankwire_hdf5::{Error, Hdf5File, Series};
use rankwire_test::{Output, mpi_test};

use crate::support::{Part, python, refused, scratch};

const SHAPE: &[usize] = &[6, 8];

#[derive(Clone, Copy, Debug, Element)]
struct Point {
    x: f32,
    y: f32,
}

fn is_silent(output: &Output) {
    assert!(!output.text().contains("HDF5"), "{}", output.text());
}

fn read<T: Element>(world: &Group, file: &mut Hdf5File, path: &str) -> Result<(), Error> {
    let part = Part::block::<T>(world, SHAPE, Order::C).unwrap();
    file.read_all(path, &part.selection, &mut part.data::<T>(|_| rankwire_hdf5::layout::zeroed()))
}

#[mpi_test(ranks = 2, check_output = is_silent)]
fn a_dataset_that_cannot_be_read_right_names_the_cause(world: &Group) -> Result<()> {
    python(
        world,
        "
import h5py
due = ramp(6, 8)
with h5py.File('odd.h5', 'w') as f:
    f['f64'] = due; f['i64'] = due.astype('i8'); f['turned'] = due.T; f['text'] = due.astype('S4')
    f['only x'] = np.zeros((6, 8), [('x', 'f4')])
    f['with z'] = np.zeros((6, 8), [('x', 'f4'), ('y', 'f4'), ('z', 'f4')])
    f['wide y'] = np.zeros((6, 8), [('x', 'f4'), ('y', 'f8')])
    f.create_dataset('lzf', data=due, compression='lzf')
    d = f.create_dataset('checked', data=due, chunks=(1, 1), fletcher32=True)
    last = d.id.get_chunk_info(47).byte_offset
    f.create_group('group')
with open('odd.h5', 'r+b') as f: f.seek(last); f.write(b'!')
",
    )?;
    let file = &mut Hdf5File::open(world, scratch("odd.h5"))?;
    refused(world, read::<f32>(world, file, "f64"), WrongType, &["odd.h5", "f64", "f32", "lost"]);
    refused(world, read::<f64>(world, file, "i64"), WrongType, &["holds i64", "as f64"]);
    refused(world, read::<u64>(world, file, "i64"), WrongType, &["holds i64", "as u64"]);
    refused(world, read::<u8>(world, file, "text"), WrongType, &["holds text"]);
    refused(world, read::<Point>(world, file, "only x"), WrongType, &["the file has no field `y`"]);
    refused(
        world,
        read::<Point>(world, file, "with z"),
        WrongType,
        &["the struct has no field `z`"],
    );
    refused(
        world,
        read::<Point>(world, file, "wide y"),
        WrongType,
        &["`y` is f64", "f32 in the struct"],
    );
    refused(world, read::<f64>(world, file, "turned"), WrongShape, &["[8, 6]", "[6, 8]"]);
    refused(world, read::<[f64; 3]>(world, file, "f64"), WrongShape, &["[6, 8]", "[f64; 3]"]);
    refused(world, read::<f64>(world, file, "lzf"), Unsupported, &["filter", "lzf", "32000"]);
    refused(world, read::<f64>(world, file, "checked"), Format, &["checked", "checksum"]);
    refused(world, read::<f64>(world, file, "group"), InvalidArgument, &["no dataset"]);
    refused(world, read::<f64>(world, file, "f64/below"), NotFound, &["f64/below"]);
    let row = Part::block::<f64>(world, &[8], Order::C)?;
    let outcome = file.read_record_all("f64", 6, &row.selection, &mut row.data(|_| 0.0));
    refused(world, outcome, NotFound, &["6 records"]);
    refused(world, file.create_group("new"), InvalidArgument, &["reading only"]);
    Ok(read::<f64>(world, file, "f64")?)
}

#[mpi_test(ranks = 2, check_output = is_silent)]
fn a_file_that_is_not_whole_hdf5_is_refused_and_left_alone(world: &Group) -> Result<()> {
    python(
        world,
        "
import h5py, netCDF4
netCDF4.Dataset('classic.nc', 'w', format='NETCDF3_64BIT_OFFSET').close()
open('text.h5', 'w').write('not what its name says')
with h5py.File('whole.h5', 'w', libver='latest') as f: f['a'] = ramp(6, 8)
whole = open('whole.h5', 'rb').read()
open('short.h5', 'wb').write(whole[:-1])
at = whole.rindex(b'OHDR') + 20
open('flipped.h5', 'wb').write(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1:])
",
    )?;
    let cases: [(&str, ErrorKind, &[&str]); 3] = [
        ("classic.nc", Format, &["classic.nc", "classic NetCDF", "nccopy"]),
        ("text.h5", Format, &["text.h5", "no HDF5 file", "signature"]),
        ("short.h5", Format, &["short.h5", "damaged", "truncated"]),
    ];
    for (name, kind, phrases) in cases {
        let before = std::fs::read(scratch(name))?;
        refused(world, Hdf5File::open(world, scratch(name)), kind, phrases);
        refused(world, Hdf5File::update(world, scratch(name)), kind, phrases);
        assert!(std::fs::read(scratch(name))? == before);
    }
    refused(world, Hdf5File::open(world, scratch("absent.h5")), NotFound, &["absent.h5"]);
    let lost = scratch("no folder/a.h5");
    refused(world, Hdf5File::create(world, &lost), NotFound, &[", create: ", "no folder"]);
    refused(world, Series::create(world, &lost), NotFound, &[", create: ", "no folder"]);
    refused(world, Series::resume(world, &lost), NotFound, &[", resume: ", "no folder"]);
    let file = &mut Hdf5File::open(world, scratch("flipped.h5"))?;
    refused(world, read::<f64>(world, file, "a"), Format, &["flipped.h5", "checksum"]);
    refused(world, file.list(), Format, &["/a", "checksum"]);
    Ok(())
}

#[mpi_test(ranks = 2..=3, check_output = is_silent)]
fn a_refused_write_changes_nothing(world: &Group) -> Result<()> {
    python(
        world,
        "
import h5py
with h5py.File('other.h5', 'w') as f: f['a'] = ramp(6, 8)
with h5py.File('kept.h5', 'w') as f:
    f['a'] = ramp(6, 8); f['swapped'] = ramp(6, 8).astype('>f8'); f['f32'] = ramp(6, 8).astype('f4')
    f.create_dataset('gzip', data=ramp(6, 8), compression='gzip'); f['linked'] = h5py.ExternalLink('other.h5', 'a')
",
    )?;
    let contents = || ["kept.h5", "other.h5"].map(|name| std::fs::read(scratch(name)).unwrap());
    // HDF5 completes the superblock of an old format when it first opens the file for writing.
    Hdf5File::update(world, scratch("kept.h5"))?.close()?;
    let before = contents();
    let mut file = Hdf5File::update(world, scratch("kept.h5"))?;
    let [whole, turned, row] =
        [SHAPE, &[8, 6], &[8]].map(|it| Part::block::<f64>(world, it, Order::C).unwrap());
    let holes = Part::list::<f64>(world, SHAPE, Order::C, |index| index != 5)?;
    let twice = Selection::indexed_for_reading::<f64>(48, [1, 1])?;
    refused(world, file.write_all("a", &twice, &[1.0; 2]), InvalidArgument, &["repeats an index"]);
    let mut write =
        |path: &str, part: &Part| file.write_all(path, &part.selection, &part.data(|_| 1.0));
    refused(world, write("new/holes", &holes), Coverage, &["holes", "48", "47", "fill value"]);
    refused(world, write("a", &turned), WrongShape, &["[6, 8]", "[8, 6]"]);
    refused(world, write("f32", &whole), WrongType, &["f32", "f64"]);
    refused(world, write("swapped", &whole), Unsupported, &["byte order"]);
    refused(world, write("gzip", &whole), Unsupported, &["compressed"]);
    refused(world, write("linked", &whole), Format, &["linked", "open"]);
    refused(world, write("a/b", &whole), InvalidArgument, &["no group"]);
    refused(world, write("new/nul\0", &whole), InvalidArgument, &["NUL"]);
    refused(world, write(&"long".repeat(70), &whole), InvalidArgument, &["255 bytes"]);
    refused(
        world,
        file.write_record_all("a", 6, &row.selection, &row.data(|_| 1.0)),
        WrongShape,
        &["6 records"],
    );
    refused(
        world,
        file.write_all("b", &whole.selection, &whole.data(|_| 1_i64)),
        WrongType,
        &["f64", "i64"],
    );
    let short = &whole.data(|_| 1.0)[usize::from(world.rank()? + 1 == world.size())..];
    refused(world, file.write_all("b", &whole.selection, short), WrongShape, &["in memory"]);
    refused(world, file.define::<f64>("a", [1]).create(), InvalidArgument, &["exists"]);
    refused(
        world,
        file.define::<f64>("b", [2, 3]).axes(["x"]).create(),
        WrongShape,
        &["2 dimensions"],
    );
    refused(
        world,
        file.define::<f64>("b", [2, 3]).axes(["x", "x"]).create(),
        WrongShape,
        &["two lengths"],
    );
    refused(
        world,
        file.define::<f64>("b", [2, 3]).axes(["x", "a"]).create(),
        InvalidArgument,
        &["another object"],
    );
    refused(world, file.define::<f64>("b", [1 << 40; 2]).create(), WrongShape, &["too large"]);
    refused(world, file.define::<f64>("b", [1; 33]).create(), WrongShape, &["33"]);
    refused(world, file.define("b", [2]).fill([1, 2]).create(), InvalidArgument, &["fill value"]);
    refused(world, Hdf5File::create(world, scratch("kept.h5")), Busy, &["open for writing"]);
    if world.size() > 1 {
        let rank = world.rank()?;
        let outcome = file.write_all(&format!("of {rank}"), &whole.selection, &whole.data(|_| 1.0));
        refused(world, outcome, ErrorKind::Group, &["of 0", "of 1"]);
        refused(world, file.set_attribute("/", "rank", &[rank]), ErrorKind::Group, &["rank"]);
        let part = if rank == 0 { &whole } else { &turned };
        refused(
            world,
            file.write_all("b", &part.selection, &part.data(|_| 1.0)),
            WrongShape,
            &["[8, 6]"],
        );
    }
    file.close()?;
    assert!(contents() == before);
    Ok(())
}
