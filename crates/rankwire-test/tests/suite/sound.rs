//! Tests that must pass.

use std::error::Error;
use std::fs;

use rankwire_test::group::Group;
use rankwire_test::{Output, mpi_test, scratch_dir};

fn each_rank_greeted_once(output: &Output) {
    let size = output.count("hello from");
    assert!(size > 0);
    for rank in 0..size {
        assert_eq!(output.of_rank(rank), format!("hello from {rank}\nof {size}\n"));
    }
}

#[mpi_test(check_output = each_rank_greeted_once)]
fn ranks_share_a_folder_and_keep_their_output_apart(world: &Group) -> Result<(), Box<dyn Error>> {
    println!("hello from {}", world.rank()?);
    eprintln!("of {}", world.size());
    fs::write(scratch_dir().join(world.rank()?.to_string()), "")?;
    world.barrier()?;
    assert_eq!(fs::read_dir(scratch_dir())?.count(), world.size());
    Ok(())
}

#[mpi_test(
    ranks = 2,
    should_fail = ["rank 1", "out of fuel"],
    check_output = |output| assert_eq!(output.count("out of fuel"), 1),
)]
fn an_expected_failure_passes(world: &Group) {
    assert!(world.rank().unwrap() != 1, "out of fuel");
    world.barrier().unwrap();
}
