//! Selections that have an index more than once, through every layer that takes selections.

use anyhow::Result;
use rankwire::prelude::*;
use rankwire_test::{mpi_test, scratch_dir};

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Padded(u8, u32, u16);

fn read_a_ring<T: Element + PartialEq + std::fmt::Debug>(
    world: &Group,
    value: impl Fn(usize) -> T + Copy,
) -> Result<()> {
    let (folder, indices) = (scratch_dir().join("saved"), [7, 0, 1, 2, 3, 4, 5, 6, 7, 0]);
    let block = Slicer::along([8], 0, world.size())?.block(world.rank()?);
    let own = Vec::from_iter(block.ranges().flatten().map(value));
    let (part, ring) =
        (Selection::subarray::<T>([8], block)?, Selection::indexed_for_reading::<T>(8, indices)?);
    let due = indices.map(value);

    let mut file = SharedFile::create(world, scratch_dir().join("raw"))?;
    file.write_all(&part, &own)?;
    let refusal = file.write_all(&ring, &due).unwrap_err().to_string();
    assert!(refusal.contains("overlap"), "{refusal}");
    file.close()?;
    let mut save = CheckpointWriter::create(world, &folder)?;
    save.write_array("ring", &part, &own)?;
    save.commit()?;
    assert!(
        CheckpointWriter::create(world, scratch_dir().join("bad"))?
            .write_array("ring", &ring, &due)
            .is_err()
    );

    let mut read = [[value(99); 10]; 3];
    let mut file = SharedFile::open(world, scratch_dir().join("raw"))?;
    file.read_all(&ring, &mut read[0])?;
    file.read(&ring, &mut read[1])?;
    Checkpoint::open(world, &folder)?.read_array("ring", &ring, &mut read[2])?;
    assert_eq!(read, [due; 3]);
    Ok(world.barrier()?)
}

#[mpi_test(ranks = [1, 2, 3])]
fn a_ring_is_read_with_its_ghosts_and_never_written(world: &Group) -> Result<()> {
    read_a_ring(world, |at| at as f64 + 0.5)?;
    read_a_ring(world, |at| Padded(at as u8, 1000 + at as u32, 7))
}
