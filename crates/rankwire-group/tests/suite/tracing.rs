//! The events that operations emit.

use anyhow::Result;
use rankwire_group::{Group, Op, Ragged, Source, Tag};
use rankwire_test::mpi_test;

use crate::subscriber::events;

#[mpi_test(ranks = 1)]
fn each_operation_names_its_group_peer_type_size_and_label(world: &Group) -> Result<()> {
    let work = || {
        world.with_label("fluxes").send(0, 5, &[1.0_f64; 3])?;
        world.recv_vec::<f64>(Source::Any, Tag::Any)?;
        Ok(world.broadcast(0, &mut [[0_u16; 2]; 4])?)
    };
    let expected = [
        "group=all operation=send peer=0 tag=5 element=f64 bytes=24 label=fluxes",
        "group=all operation=recv_vec peer=0 tag=5 element=f64 bytes=24",
        "group=all operation=broadcast peer=0 element=[u16; 2] bytes=16",
    ];
    assert_eq!(events(|| (), work)?, expected);
    Ok(())
}

#[mpi_test(ranks = 1)]
fn every_collective_emits_one_event(world: &Group) -> Result<()> {
    let (own, parts) = ([1_u8], Ragged::from_iter([[1_u8]]));
    let work = || {
        world.barrier()?;
        world.broadcast_vec(0, &mut own.to_vec())?;
        world.reduce(0, &mut { own }, Op::Sum)?;
        world.all_reduce(&mut { own }, Op::Sum)?;
        world.scan(&mut { own }, Op::Sum)?;
        world.exclusive_scan(&mut { own }, Op::Sum)?;
        world.gather(0, &own)?;
        world.gather_ragged(0, &own)?;
        world.all_gather(&own)?;
        world.all_gather_ragged(&own)?;
        world.scatter(0, &own)?;
        world.scatter_ragged(0, &parts)?;
        world.all_to_all(&own)?;
        world.all_to_all_ragged(&parts)?;
        Ok(())
    };
    let due = "barrier broadcast_vec reduce all_reduce scan exclusive_scan gather gather_ragged \
               all_gather all_gather_ragged scatter scatter_ragged all_to_all all_to_all_ragged";
    let lines = events(|| (), work)?;
    let names = lines.iter().filter_map(|line| line.split(' ').nth(1)?.strip_prefix("operation="));
    assert_eq!(names.collect::<Vec<_>>().join(" "), due);
    Ok(())
}

#[mpi_test(ranks = 3)]
fn a_group_prints_its_name_its_members_and_this_ranks_place(world: &Group) -> Result<()> {
    let rank = world.rank()?;
    assert_eq!(
        world.to_string(),
        format!("group \"all\" (ranks 0-2 of the job, here rank {rank})")
    );
    let place = ["rank 1", "no member", "rank 0"][rank];
    let ends = world.subgroup("ends", [2, 0])?;
    assert_eq!(ends.to_string(), format!("group \"ends\" (ranks 2, 0 of the job, here {place})"));
    assert_eq!(
        world.none_group().to_string(),
        "group \"none\" (no rank of the job, here no member)"
    );
    Ok(())
}
