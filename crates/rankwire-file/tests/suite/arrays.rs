//! Members that mean different arrays, or different places for one.

use std::fs;
use std::ops::Range;

use anyhow::Result;
use rankwire_file::group::Group;
use rankwire_file::layout::{Block, Order, Selection, as_bytes};
use rankwire_file::{Error, NpyHeader, SharedFile, View, check_coverage};
use rankwire_test::mpi_test;

use crate::{on_root, refused, scratch};

/// Some `rows` of an array of `u32`.
fn rows(shape: &[usize], rows: Range<usize>, order: Order) -> Result<Selection> {
    let (mut start, mut lens) = (vec![0; shape.len()], shape.to_vec());
    (start[0], lens[0]) = (rows.start, rows.len());
    Ok(Selection::subarray::<u32>(shape, Block::new(start, lens)?)?.with_order(order)?)
}

#[mpi_test(ranks = 3)]
fn blocks_of_different_shapes_or_orders_are_refused(world: &Group) -> Result<()> {
    let (rank, path) = (world.rank()?, scratch("file"));
    let mut file = SharedFile::create(world, &path)?;
    for (other, text) in [
        (rows(&[2, 8], 1..2, Order::C)?, "[2, 8] in C order"),
        (rows(&[4, 4], 2..4, Order::Fortran)?, "[4, 4] in Fortran order"),
    ] {
        let list = Selection::indexed::<u32>(16, [0; 0])?;
        let part = &[list, rows(&[4, 4], 0..2, Order::C)?, other][rank];
        let mut data = vec![7_u32; part.memory_len()];
        let phrases = ["rank 2", text, "that of rank 1 is of [4, 4] in C order"];
        refused(world, file.write_all(part, &data), &phrases);
        refused(world, file.write_record_all(rank as u64, part, &data), &phrases);
        refused(world, file.read_all(part, &mut data), &phrases);
        refused(world, file.read_record_all(0, part, &mut data), &phrases);
        refused(world, check_coverage(world, part), &phrases);
        assert_eq!(fs::read(&path)?, []);
    }
    Ok(())
}

#[mpi_test(ranks = 3)]
fn shapes_may_differ_where_that_moves_no_element(world: &Group) -> Result<()> {
    let (rank, path, (c, fortran)) = (world.rank()?, scratch("file"), (Order::C, Order::Fortran));
    for parts in [
        [rows(&[2, 3], 0..1, c)?, Selection::indexed::<u32>(6, 3..6)?, rows(&[3, 2], 0..0, c)?],
        [rows(&[6], 0..3, c)?, rows(&[6, 1], 3..6, fortran)?, rows(&[6], 0..0, c)?],
    ] {
        let own: Vec<u32> = (3 * rank as u32..).take(parts[rank].len()).collect();
        check_coverage(world, &parts[rank])?;
        SharedFile::create(world, &path)?.write_all(&parts[rank], &own)?;
        assert_eq!(fs::read(&path)?, as_bytes(&[0_u32, 1, 2, 3, 4, 5]));
    }
    let whole = rows([&[2, 3], &[3, 2], &[1, 6]][rank], 0..[2, 3, 1][rank], c)?;
    SharedFile::create(world, &path)?.write_at_all(24 * rank as u64, &whole, &[rank as u32; 6])?;
    assert_eq!(fs::read(&path)?, as_bytes(&[[0_u32; 6], [1; 6], [2; 6]]));
    Ok(())
}

#[mpi_test(ranks = 2)]
fn holes_and_overlaps_are_found_even_where_they_cancel(world: &Group) -> Result<()> {
    for (ranges, selected, text) in [
        ([0..4, 5..10], 27, "leaves holes"),
        ([0..6, 5..10], 33, "they overlap"),
        ([0..6, 5..9], 30, "some twice and others never"),
    ] {
        let part = rows(&[10, 3], ranges[world.rank()?].clone(), Order::Fortran)?;
        let error = refused(world, check_coverage(world, &part), &[text]);
        assert!(
            matches!(error, Error::Coverage { array_len: 30, selected: n, .. } if n == selected)
        );
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn raw_calls_do_not_take_a_header_for_data(world: &Group) -> Result<()> {
    let (rank, path) = (world.rank()?, scratch("file.npy"));
    let (part, mut data) = (rows(&[2, 3], rank..rank + 1, Order::C)?, [7_u32; 3]);
    let header = NpyHeader::new::<u32>([9, 2, 3], Order::C)?;
    let mut file = SharedFile::create(world, &path)?;
    file.write_npy_header_all(&header)?;
    let (before, phrases) = (fs::read(&path)?, ["file.npy: it has a .npy header of 128 bytes"]);
    refused(world, file.write_record_all(0, &part, &data), &phrases);
    // This one is past the header, but between two records.
    refused(world, file.write_record_all(6, &part, &data), &phrases);
    refused(world, file.write_all(&part, &data), &phrases);
    refused(world, file.write_at_all(120, &part, &data), &phrases);
    refused(world, file.write_record(1, &part, &data), &phrases);
    refused(world, file.write(&part, &data), &phrases);
    let mut reader = SharedFile::open(world, &path)?;
    reader.read_npy_header_all()?;
    refused(world, reader.resize(0), &["open for reading only"]);
    refused(world, reader.read_all(&part, &mut data), &phrases);
    refused(world, reader.read_record(0, &part, &mut data), &phrases);
    assert_eq!((fs::read(&path)?, data), (before, [7; 3]));

    let (magic, mut bytes) = (Selection::indexed::<u8>(6, 1..6)?, [0_u8; 5]);
    reader.read_all(&magic, &mut bytes)?;
    assert_eq!(&bytes, b"NUMPY");
    file.write_at_all(0, &magic, &bytes)?;
    file.write_all(&Selection::indexed::<u32>(34, [32 + rank])?, &[1_u32])?;
    file.write_view_all(&View::contiguous(1), 0, &bytes)?;

    file.resize(0)?;
    file.write_record_all(0, &part, &data)?;
    refused(world, file.write_npy_header_all(&header), &["would overwrite the array"]);
    assert_eq!(fs::read(&path)?, as_bytes(&[7_u32; 6]));
    Ok(())
}

#[mpi_test(ranks = 2)]
fn records_keep_their_layout_and_their_place(world: &Group) -> Result<()> {
    let (path, header) = (scratch("file.npy"), NpyHeader::new::<u32>([1, 3, 4], Order::C)?);
    let mut file = SharedFile::create(world, &path)?;
    file.write_npy_header_all(&header)?;
    let triple = Selection::indexed::<[u32; 3]>(4, [world.rank()?])?;
    refused(world, file.write_npy_record_all(0, &triple, &[[1_u32; 3]]), &["records are not"]);
    let row = Selection::indexed::<[u32; 4]>(3, [world.rank()?])?;
    file.write_npy_record_all(0, &row, &[[1_u32; 4]])?;
    file.write_npy_header_all(&NpyHeader::new::<u32>([2, 3, 4], Order::C)?)?;

    // Another writer has left more room after its header.
    on_root(world, || {
        let mut bytes = fs::read(&path)?;
        bytes[8] += 64;
        bytes.splice(127..127, [b' '; 64]);
        Ok(fs::write(&path, bytes)?)
    })?;
    let (before, mut file) = (fs::read(&path)?, SharedFile::update(world, &path)?);
    file.read_npy_header_all()?;
    let longer = NpyHeader::new::<u32>([3, 3, 4], Order::C)?;
    refused(world, file.write_npy_header_all(&longer), &["would move the records"]);
    assert_eq!(fs::read(&path)?, before);
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_npy_array_is_filled_record_by_record(world: &Group) -> Result<()> {
    let (rank, path) = (world.rank()?, scratch("file.npy"));
    for (shape, order, places) in [
        ([4, 2, 3], Order::C, [0, 1, 2].map(|at| 3 * rank + at)),
        ([2, 3, 4], Order::Fortran, [0, 2, 4].map(|at| rank + at)),
    ] {
        let header = NpyHeader::new::<u32>(shape, order)?;
        SharedFile::create(world, &path)?.write_npy_header_all(&header)?;
        let block = rows(&[2, 3], rank..rank + 1, order)?;
        let list = Selection::indexed::<u32>(6, places)?.with_order(order)?;
        // A later job goes on with the header that it finds.
        let mut file = SharedFile::update(world, &path)?;
        for (record, part) in [(3, &block), (0, &list), (2, &block), (1, &block)] {
            let values = places.map(|place| 6 * record + place as u32);
            file.write_npy_record_all(record.into(), part, &values)?;
        }

        let (data, text) = ([99_u32; 3], "whose records are not");
        refused(world, file.write_npy_record_all(4, &block, &data), &["has 4 records"]);
        let wide = rows(&[3, 2], rank..rank + 1, order)?;
        refused(world, file.write_npy_record_all(0, &wide, &data[..2]), &[text, "(3, 2)"]);
        let other = if order == Order::C { Order::Fortran } else { Order::C };
        refused(world, file.write_npy_record_all(0, &block.with_order(other)?, &data), &[text]);
        let floats = Selection::indexed::<f32>(6, places)?.with_order(order)?;
        refused(world, file.write_npy_record_all(0, &floats, &[0_f32; 3]), &[text, "<f4"]);

        let (written, all) = (fs::read(&path)?, (0..24).collect::<Vec<u32>>());
        assert_eq!(&written[header.data_start() as usize..], as_bytes(&all));
    }
    Ok(())
}

fn one_warning_names_the_file(output: &rankwire_test::Output) {
    assert_eq!(output.count("warning: "), 1);
    assert_eq!(output.count("damaged.npy. To add to that file, use `write_npy_record_all`"), 1);
}

#[mpi_test(ranks = 2, check_output = one_warning_names_the_file)]
fn a_raw_array_over_the_header_of_an_older_file_is_warned_of(world: &Group) -> Result<()> {
    let rank = world.rank()?;
    let part = rows(&[2, 4], 1 - rank..2 - rank, Order::C)?;
    let reopen = |name: &str| -> Result<SharedFile> {
        let mut file = SharedFile::create(world, scratch(name))?;
        file.write_npy_all(&part, &[1_u32; 4])?;
        file.close()?;
        Ok(SharedFile::update(world, scratch(name))?)
    };
    let mut file = reopen("damaged.npy")?;
    file.write_record_all(0, &part, &[2_u32; 4])?;
    file.write_record_all(0, &part, &[3_u32; 4])?;

    let mut file = reopen("emptied.npy")?;
    file.resize(0)?;
    file.write_record_all(0, &part, &[2_u32; 4])?;
    reopen("patched.npy")?.write_at_all(128, &part, &[2_u32; 4])?;
    reopen("copied over.npy")?.write_all(&Selection::indexed::<u8>(2, [rank])?, &[2_u8])?;
    Ok(())
}
