//! What is saved comes back, under any split, and is what the format says it is.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use rankwire_checkpoint::group::Group;
use rankwire_checkpoint::layout::{Block, Element, Order, Selection, Slicer};
use rankwire_checkpoint::{Checkpoint, CheckpointWriter};
use rankwire_test::mpi_test;

use crate::{current, listing, manifest, on_root, sample, scratch};

/// Reads a checkpoint by the specification alone, and leaves its arrays in `arrays`.
const READER: &str = r#"
import json, os, sys, zlib, numpy
raw = open(sys.argv[1] + "/manifest.json", "rb").read()
assert raw[-29:] == b',\n  "checksum": "%08x"\n}\n' % zlib.crc32(raw[:-29])
manifest, arrays = json.loads(raw), {}
os.chdir(os.path.join(sys.argv[1], manifest["generation"]))
for name, entry in manifest["entries"].items():
    for stored in (entry[part] for part in ("data", "index") if part in entry):
        data, sums = (open(stored["file"] + end, "rb").read() for end in ("", ".crc"))
        due = [zlib.crc32(data[at:at + 65536]) for at in range(0, len(data), 65536)]
        assert list(numpy.frombuffer(sums, "<u4")) == due, stored
        assert (len(data), zlib.crc32(sums)) == (stored["size"], stored["checksum"]), stored
    if entry["kind"] == "array":
        arrays[name] = numpy.load(entry["data"]["file"])
    if entry["kind"] == "records":
        index = numpy.fromfile(entry["index"]["file"], "<u8")
        assert (index[0], index[-1], len(index)) == (0, entry["data"]["size"], entry["count"] + 1)
"#;

fn check_in_python(world: &Group, folder: &Path, more: &str) -> Result<()> {
    on_root(world, || {
        let python = std::env::var_os("RANKWIRE_PYTHON").unwrap_or_else(|| "python3".into());
        let script = [READER, more].concat();
        ensure!(Command::new(python).args(["-c", &script]).arg(folder).status()?.success());
        Ok(())
    })
}

/// Calls `work` with the group of the first `ranks` ranks, on those.
fn on_first(world: &Group, ranks: usize, work: impl FnOnce(&Group) -> Result<()>) -> Result<()> {
    let first = world.subgroup("first", 0..ranks)?;
    if first.is_member() {
        work(&first)?;
    }
    world.unregister("first")?;
    Ok(world.barrier()?)
}

#[mpi_test(ranks = 4)]
fn any_number_of_ranks_reads_what_any_number_wrote_into_the_same_files(
    world: &Group,
) -> Result<()> {
    let folder = |writers: usize| scratch(&format!("nested/of {writers}"));
    for writers in 1..=4 {
        on_first(world, writers, |group| Ok(sample::save(group, &folder(writers), 5)?))?;
        assert_eq!(manifest(&folder(writers))?["entries"], manifest(&folder(1))?["entries"]);
    }
    for readers in 1..=4 {
        on_first(world, readers, |group| {
            assert_eq!(sample::check(group, &folder(5 - readers))?, 5);
            Ok(())
        })?;
    }
    let rho = "assert (numpy.load('rho.npy') == 5 + numpy.arange(8398).reshape(13, 17, 38)).all()";
    check_in_python(world, &folder(3), rho)
}

/// Three ranks wrote it under Open MPI. It must open in every release, so never write it again.
#[mpi_test]
fn the_stored_checkpoint_opens(world: &Group) -> Result<()> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/version-1");
    assert_eq!(sample::check(world, &folder)?, 7);
    let saved = Checkpoint::open(world, &folder)?;
    saved.verify()?;
    assert_eq!(saved.names().collect::<Vec<_>>(), ["rho", "step", "tracks", "units/SI"]);
    assert!(saved.contains("rho") && !saved.contains("Rho"));
    assert_eq!(saved.array_shape("rho")?, sample::SHAPE);
    assert_eq!(saved.record_count("tracks")?, sample::TRACKS);

    // The entries hold the checksums of all files, so the format has not drifted either.
    sample::save(world, &scratch("again"), 7)?;
    assert_eq!(manifest(&scratch("again"))?["entries"], manifest(&folder)?["entries"]);
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Cell {
    kind: u8,
    mass: f64,
    age: u16,
}

#[mpi_test]
fn every_form_of_array_comes_back_and_opens_in_numpy(world: &Group) -> Result<()> {
    let (rank, size, path) = (world.rank()?, world.size(), scratch("arrays"));
    let cell = |at: usize| Cell { kind: at as u8, mass: at as f64 / 4.0, age: at as u16 };
    let mut shuffled: Vec<usize> = (0..6_000).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut shuffled);
    let dealt = |turn: usize| shuffled.iter().copied().skip((rank + turn) % size).step_by(size);
    let columns = Slicer::along([3, 2], 1, size)?.block(rank);
    let flows: Vec<[i32; 2]> = (columns.ranges().nth(1).into_iter().flatten())
        .flat_map(|column| (0..3).map(move |row| [row, column as i32]))
        .collect();
    let nothing = Selection::subarray::<u8>([4, 0], Block::new([0, 0], [0, 0])?)?;

    let mut save = CheckpointWriter::create(world, &path)?;
    let cells: Vec<Cell> = dealt(0).map(cell).collect();
    save.write_array("cells", &Selection::indexed::<Cell>(6_000, dealt(0))?, &cells)?;
    let part = Selection::subarray::<[i32; 2]>([3, 2], columns)?.with_order(Order::Fortran)?;
    save.write_array("flow", &part, &flows)?;
    save.write_array::<u8>("nothing", &nothing, &[])?;
    save.commit()?;

    let saved = Checkpoint::open(world, &path)?;
    let mut cells = vec![cell(0); dealt(1).len()];
    saved.read_array("cells", &Selection::indexed::<Cell>(6_000, dealt(1))?, &mut cells)?;
    assert_eq!(cells, dealt(1).map(cell).collect::<Vec<_>>());
    // Every rank reads the same row, and nobody the others.
    let row = Selection::subarray::<[i32; 2]>([3, 2], Block::new([2, 0], [1, 2])?)?;
    let mut flows = [[0; 2]; 2];
    saved.read_array("flow", &row.with_order(Order::Fortran)?, &mut flows)?;
    assert_eq!((flows, saved.array_shape("flow")?), ([[2, 0], [2, 1]], &[3, 2][..]));
    saved.read_array::<u8>("nothing", &nothing, &mut [])?;
    let numpy = "
cells, at = arrays['cells'], numpy.arange(6000)
assert (cells['kind'] == at % 256).all() and (cells['mass'] == at / 4).all() and (cells['age'] == at).all()
assert (arrays['flow'] == numpy.indices((3, 2))).all() and arrays['nothing'].shape == (4, 0)";
    check_in_python(world, &path, numpy)
}

#[mpi_test]
fn lists_of_any_size_come_back_in_any_ranges(world: &Group) -> Result<()> {
    let (rank, size, path) = (world.rank()?, world.size(), scratch("lists"));
    // More records than a batch, and a record larger than a chunk between small ones.
    let many: Vec<u32> = (0..if rank == size - 1 { 140_000 } else { 0 }).collect();
    let blobs = |rank: usize| [3, 1_200_000, 0, 70_000].map(|len| vec![rank as u8; len]);
    let table: HashMap<u32, String> = (0..50).map(|key| (key, key.to_string())).collect();
    let mut save = CheckpointWriter::create(world, &path)?;
    save.write_records("many", &many)?;
    save.write_records("blobs", &blobs(rank))?;
    save.write_records("units", &[(); 2])?;
    save.write_records::<String>("none", &[])?;
    save.write_value("table", &table)?;
    save.write_value("title", "a str")?;
    save.write_value("unit", &())?;
    save.commit()?;

    let saved = Checkpoint::open(world, &path)?;
    let range = if rank == 0 { 5..139_999 } else { 139_999..139_999 + rank % 2 };
    let numbers = saved.read_record_range::<u32>("many", range.clone())?;
    assert!(numbers.into_iter().eq(range.map(|number| number as u32)));
    let next = (rank + 1) % size;
    assert!(saved.read_record_range::<Vec<u8>>("blobs", 4 * next..4 * next + 4)? == blobs(next));
    assert_eq!(saved.read_records::<()>("units")?.len(), 2);
    assert!(saved.read_records::<String>("none")?.is_empty());
    assert_eq!(saved.read_value::<HashMap<u32, String>>("table")?, table);
    assert_eq!(saved.read_value::<String>("title")?, "a str");
    saved.read_value::<()>("unit")?;
    saved.verify()?;
    check_in_python(world, &path, "")
}

#[mpi_test(ranks = 2)]
fn any_text_is_a_name_and_stays_in_the_folder(world: &Group) -> Result<()> {
    let (path, long) = (scratch("outer/names"), "x".repeat(5_000));
    let odd =
        ["", ".", "../../up", "/etc/up", "a/b", "a_b", "-rf", "ρ", "π", "\0\n\"\\", "manifest"];
    let names = [&["rho", "Rho", "rho.1", &long, &long[1..]], &odd[..]].concat();
    let mut save = CheckpointWriter::create(world, &path)?;
    for (number, name) in names.iter().enumerate() {
        save.write_value(name, &number)?;
    }
    save.commit()?;

    let saved = Checkpoint::open(world, &path)?;
    for (number, name) in names.iter().enumerate() {
        assert_eq!(saved.read_value::<usize>(name)?, number);
    }
    assert_eq!([listing(&scratch(""))?, listing(&scratch("outer"))?], [["outer"], ["names"]]);
    let home = current(&path)?;
    assert_eq!(fs::read(home.join("rho.value"))?, 0_u64.to_le_bytes());
    let mut files: Vec<String> = listing(&home)?.iter().map(|file| file.to_lowercase()).collect();
    files.sort();
    files.dedup();
    assert_eq!(files.len(), 2 * names.len() + 2);
    assert!(files.iter().all(|file| file.is_ascii() && !file.starts_with(['-', '.'])), "{files:?}");
    Ok(())
}
