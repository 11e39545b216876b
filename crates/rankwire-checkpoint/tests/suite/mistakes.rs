//! A wrong call, even of one rank, is the same error on all.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ops::Range;

use anyhow::Result;
use rankwire_checkpoint::ErrorKind::{InvalidCall, NoEntry, WrongType};
use rankwire_checkpoint::codec::{self, Encode, Encoder, Schema};
use rankwire_checkpoint::group::Group;
use rankwire_checkpoint::layout::{Block, Element, Selection};
use rankwire_checkpoint::{Checkpoint, CheckpointWriter, Error};
use rankwire_test::mpi_test;

use crate::sample::{self, Track};
use crate::{refused, scratch};

/// Its length changes by `.1` each time that it is encoded.
struct Restless(Cell<usize>, isize);

impl Encode for Restless {
    fn describe() -> Schema {
        str::describe()
    }

    fn encode<'a>(&'a self, encoder: &mut Encoder<'a>) -> Result<(), codec::Error> {
        encoder.copy(&"x".repeat(self.0.replace(self.0.get().wrapping_add_signed(self.1))))
    }
}

fn part<T: Element>(len: usize, range: Range<usize>) -> Selection {
    Selection::subarray::<T>([len], Block::new([range.start], [range.len()]).unwrap()).unwrap()
}

#[mpi_test(ranks = 2)]
fn a_wrong_write_fails_the_whole_save(world: &Group) -> Result<()> {
    let (path, rank) = (scratch("run"), world.rank()?);
    sample::save(world, &path, 1)?;
    let fails = |phrases: &[&str], write: &dyn Fn(&mut CheckpointWriter) -> Result<(), Error>| {
        let mut save = CheckpointWriter::create(world, &path).unwrap();
        save.write_value("step", &2_u64).unwrap();
        refused(world, write(&mut save), InvalidCall, phrases);
        refused(world, save.write_value("more", &2), InvalidCall, &["cannot go on"]);
        refused(world, save.commit(), InvalidCall, &["cannot go on"]);
    };
    for (ranges, phrase) in [
        ([0..4, 5..10], "select 9, which leaves holes"),
        ([0..6, 5..10], "select 11, so they overlap"),
        ([0..6, 5..9], "some twice and others never"),
    ] {
        let own = part::<f32>(10, ranges[rank].clone());
        fails(&["\"a\"", phrase], &|save| save.write_array("a", &own, &vec![0_f32; own.len()]));
    }
    let (own, half) = (5 * rank..5 * rank + 5, [0_f32; 5]);
    let array = |selection: Selection, len: usize| {
        move |save: &mut CheckpointWriter| save.write_array("a", &selection, &half[..len])
    };
    fails(&["rank 1", "5 x f32", "4 x f32"], &array(part::<f32>(10, own.clone()), 5 - rank));
    fails(&["5 x i32", "5 x f32"], &array(part::<i32>(10, own.clone()), 5));
    fails(&["[10]", "[11]"], &array(part::<f32>(10 + rank, own.clone()), 5));
    let wide = part::<u128>(10, own);
    fails(&["NumPy", "u128"], &|save| save.write_array("a", &wide, &[0_u128; 5]));

    fails(&["\"step\" already"], &|save| save.write_records("step", &[1]));
    fails(&["\"a\"", "\"b\""], &|save| save.write_value(["a", "b"][rank], &1));
    fails(&["\"a\" differs between ranks"], &|save| save.write_value("a", &rank));
    let swapped = HashMap::from([(1, rank), (2, 1 - rank)]);
    fails(&["\"a\" differs between ranks"], &|save| save.write_value("a", &swapped));
    fails(&["i32", "f64"], &|save| match rank {
        0 => save.write_records("a", &[1]),
        _ => save.write_records("a", &[1.0]),
    });
    fails(&["write_value", "write_records"], &|save| match rank {
        0 => save.write_value("a", &1),
        _ => save.write_records("a", &[1]),
    });
    let cells = [RefCell::new(1), RefCell::new(2)];
    let _borrowed = (rank == 1).then(|| cells[1].borrow_mut());
    fails(&["rank 1", "record 1 of \"a\""], &|save| save.write_records("a", &cells));
    fails(&["rank 1", "cannot encode \"a\""], &|save| save.write_value("a", &cells));
    for change in [-1, 1] {
        let restless = [Restless(Cell::new(5), change * rank as isize)];
        fails(&["rank 1", "changed while"], &|save| save.write_records("a", &restless));
    }

    // One rank gives up and goes on, while the other commits.
    let save = CheckpointWriter::create(world, &path)?;
    let text = match rank {
        0 => save.commit().unwrap_err().to_string(),
        _ => world.barrier().unwrap_err().to_string(),
    };
    assert!(text.contains("commit") && text.contains("barrier"), "{text}");
    assert_eq!(sample::check(world, &path)?, 1);
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_wrong_read_names_both_sides_and_spoils_nothing(world: &Group) -> Result<()> {
    let (path, rank) = (scratch("run"), world.rank()?);
    sample::save(world, &path, 1)?;
    let saved = Checkpoint::open(world, &path)?;
    let (own, mut grid) = sample::density(world, 1)?;

    refused(world, saved.read_value::<u64>("stop"), NoEntry, &["\"stop\"", "\"step\""]);
    refused(world, saved.read_value::<i64>("step"), WrongType, &["type u64", "type i64"]);
    refused(world, saved.read_value::<u64>("rho"), WrongType, &["an array of [13, 17, 38] x f64"]);
    refused(world, saved.read_value::<u64>(["step", "x"][rank]), InvalidCall, &["\"x\""]);
    refused(world, saved.array_shape("tracks"), WrongType, &["a list of 23", "not an array"]);
    refused(world, saved.read_array("step", &own, &mut grid), WrongType, &["not an array"]);
    refused(world, saved.read_records::<u64>("step"), WrongType, &["not a list"]);
    let one_wrong = match rank {
        0 => saved.read_records::<Track>("tracks").map(drop),
        _ => saved.read_records::<(u64, String)>("tracks").map(drop),
    };
    refused(world, one_wrong, WrongType, &["rank 1", "label:str", "1:str"]);
    for range in [20..23 + rank, 5 + rank..5] {
        let outcome = saved.read_record_range::<Track>("tracks", range);
        refused(world, outcome, InvalidCall, &["rank 1", "has 23 records"]);
    }

    let corner = Block::new([0; 3], [1; 3])?;
    let integers = Selection::subarray::<i64>(sample::SHAPE, &corner)?;
    let outcome = saved.read_array("rho", &integers, &mut [0_i64]);
    refused(world, outcome, WrongType, &["rho.npy", "f8", "i64"]);
    let larger = Selection::subarray::<f64>([13, 17, 38 + rank], &corner)?;
    let outcome = saved.read_array("rho", &larger, &mut [0.0]);
    refused(world, outcome, WrongType, &["(13, 17, 38)", "(13, 17, 39)"]);
    refused(world, saved.read_array("rho", &own, &mut grid[rank..]), InvalidCall, &["rank 1"]);

    saved.read_array("rho", &own, &mut grid)?;
    assert_eq!(saved.read_value::<u64>("step")?, 1);
    Ok(())
}
