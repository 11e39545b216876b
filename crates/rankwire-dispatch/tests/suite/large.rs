//! Sizes past what MPI's counts hold.

use anyhow::Result;
use rankwire_dispatch::Dispatcher;
use rankwire_dispatch::group::Group;
use rankwire_test::mpi_test;

use crate::samples::{MIB, bytes};

/// Whether `data` is `bytes(seed, len)`, found without a second copy of it.
fn is_sample(data: &[u8], seed: usize, len: usize) -> bool {
    let periods = bytes(seed, 1009 * 1000);
    data.len() == len && data.chunks(periods.len()).all(|chunk| periods.starts_with(chunk))
}

#[mpi_test(ranks = 2, large = true, timeout = 300)]
fn a_message_of_two_gib_and_a_byte_is_exact(world: &Group) -> Result<()> {
    let (post, len) = (Dispatcher::new(world)?, (1 << 31) + 1);
    match post.rank() {
        0 => post.send(1, 0, &bytes(1, len))?,
        _ => assert!(is_sample(&post.recv::<Vec<u8>>(0, 0)?.0, 1, len)),
    }
    Ok(())
}

#[mpi_test(ranks = 2, large = true, timeout = 300)]
fn a_broadcast_past_four_gib_is_exact(world: &Group) -> Result<()> {
    let (post, len) = (Dispatcher::new(world)?, (1 << 32) + 5);
    let mut data = bytes(2, len * post.rank());
    post.broadcast(1, &mut data)?;
    assert!(is_sample(&data, 2, len));
    Ok(())
}

#[mpi_test(ranks = 3, large = true, timeout = 300)]
fn a_gather_of_three_times_800_mib_is_exact(world: &Group) -> Result<()> {
    let (post, len) = (Dispatcher::new(world)?, 800 * MIB);
    let gathered = post.gather(1, &bytes(post.rank(), len))?;
    assert_eq!(gathered.len(), if post.rank() == 1 { 3 } else { 0 });
    assert!(gathered.iter().enumerate().all(|(rank, data)| is_sample(data, rank, len)));
    Ok(())
}
