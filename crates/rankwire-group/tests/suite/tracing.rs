//! The events that operations emit.

use anyhow::Result;
use rankwire_group::{Group, Source, Tag};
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
