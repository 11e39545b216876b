//! Lengths that do not fit an `int`.

use anyhow::Result;
use rankwire_group::layout::Layout;
use rankwire_group::{Group, Op, Ragged};
use rankwire_test::mpi_test;

const MIB: usize = 1 << 20;

/// A prime number of bytes, so that data which lands a power of two away does not match.
fn period(seed: usize) -> Vec<u8> {
    (0..65_521_usize).map(|index| (index * 7 + index / 256 + seed * 31) as u8).collect()
}

fn fill(vector: &mut Vec<u8>, seed: usize, len: usize) {
    let (period, end) = (period(seed), vector.len() + len);
    vector.reserve(len);
    while vector.len() < end {
        vector.extend_from_slice(&period[..period.len().min(end - vector.len())]);
    }
}

#[track_caller]
fn check(data: &[u8], seed: usize, len: usize) {
    let period = period(seed);
    assert_eq!(data.len(), len);
    assert!(data.chunks(period.len()).all(|chunk| *chunk == period[..chunk.len()]));
}

#[mpi_test(ranks = 2, large = true, timeout = 600)]
fn a_message_a_broadcast_and_a_reduction_pass_the_limits_of_an_int(world: &Group) -> Result<()> {
    let (message, broadcast) = ((1 << 31) + 1, 4096 * MIB + 3);
    let mut data: Vec<u8> = Vec::with_capacity(broadcast);
    if world.rank()? == 0 {
        fill(&mut data, 1, broadcast);
        world.send(1, 0, &data[..message])?;
    } else {
        assert_eq!(world.recv_vec_into(&mut data, 0, 0)?.size(), message);
        check(&data, 1, message);
    }
    world.broadcast_vec(0, &mut data)?;
    check(&data, 1, broadcast);
    world.all_reduce(&mut data[..message], Op::BitXor)?;
    assert!(data[..message].chunks(4096).all(|chunk| *chunk == [0; 4096][..chunk.len()]));
    assert_eq!(data[message], period(1)[message % 65_521]);
    Ok(())
}

#[mpi_test(ranks = 3, large = true, timeout = 600)]
fn gathers_and_scatters_pass_two_gibibytes(world: &Group) -> Result<()> {
    let (rank, len) = (world.rank()?, 800 * MIB);
    let (mut own, mut all): (Vec<u8>, Vec<u8>) = (Vec::new(), Vec::new());
    fill(&mut own, rank, len);
    world.gather_into(1, &own, &mut all)?;
    assert_eq!(all.len(), if rank == 1 { 3 * len } else { 0 });
    all.chunks(len).enumerate().for_each(|(from, share)| check(share, from, len));
    own.fill(0);
    world.scatter_into(1, &all, &mut own)?;
    check(&own, rank, len);
    world.all_gather_into(&own, &mut all)?;
    (0..3).for_each(|from| check(&all[from * len..][..len], from, len));
    let swapped = world.all_to_all(&all)?;
    (0..3).for_each(|from| check(&swapped[from * len..][..len], rank, len));
    Ok(())
}

#[mpi_test(ranks = 2, large = true, timeout = 600)]
fn one_ragged_part_passes_two_gibibytes(world: &Group) -> Result<()> {
    let (rank, lens) = (world.rank()?, [2048 * MIB + 5, 9]);
    let (mut own, mut all): (Vec<u8>, Ragged<u8>) = (Vec::new(), Ragged::new());
    fill(&mut own, rank, lens[rank]);
    world.gather_ragged_into(1, &own, &mut all)?;
    assert_eq!(all.len(), rank * 2);
    all.iter().enumerate().for_each(|(from, part)| check(part, from, lens[from]));
    own.fill(0);
    world.scatter_ragged_into(1, &all, &mut own)?;
    check(&own, rank, lens[rank]);
    world.all_gather_ragged_into(&own, &mut all)?;
    (0..2).for_each(|from| check(&all[from], from, lens[from]));
    drop(own);
    let swapped = world.all_to_all_ragged(&all)?;
    (0..2).for_each(|from| check(&swapped[from], rank, lens[rank]));
    Ok(())
}

#[mpi_test(ranks = 2, large = true, timeout = 600)]
fn reductions_and_scans_pass_two_gibibytes(world: &Group) -> Result<()> {
    let (rank, len) = (world.rank()?, 2048 * MIB + 5);
    let is_all = |data: &[u8], due: u8| data.chunks(4096).all(|c| *c == [due; 4096][..c.len()]);
    let mut data = vec![rank as u8 + 1; len];
    world.reduce(1, &mut data, Op::Sum)?;
    assert!(is_all(&data, [1, 3][rank]));
    world.scan(&mut data, Op::Sum)?;
    assert!(is_all(&data, [1, 4][rank]));
    world.exclusive_scan(&mut data, Op::Sum)?;
    assert!(is_all(&data, [0, 1][rank]));
    Ok(())
}

#[mpi_test(ranks = 2, large = true, timeout = 600)]
fn pending_messages_and_layouts_pass_two_gibibytes(world: &Group) -> Result<()> {
    let len = 2048 * MIB + 5;
    if world.rank()? == 0 {
        let mut data = Vec::new();
        fill(&mut data, 1, len);
        let mut data = world.isend(1, 0, data)?.wait()?;
        data.insert(1000, 0);
        let around_it = Layout::of::<u8>().indexed([(0, 1000), (1001, len - 1000)])?;
        return Ok(world.send_layout(1, 0, &around_it, &data)?);
    }
    (0..2).try_for_each(|_| {
        check(&world.irecv_vec::<u8>(0, 0)?.wait()?.0, 1, len);
        Ok(())
    })
}
