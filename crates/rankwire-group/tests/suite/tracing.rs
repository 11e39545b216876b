//! The events that operations emit.

use std::fmt::{Debug, Write};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use rankwire_group::{Group, Source, Tag};
use rankwire_test::mpi_test;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber, field::Field};

/// Keeps the fields of each event as one line.
#[derive(Default)]
struct Lines(Mutex<Vec<String>>);

impl Subscriber for Lines {
    fn event(&self, event: &Event<'_>) {
        let mut line = String::new();
        event.record(&mut |field: &Field, value: &dyn Debug| {
            write!(line, "{field}={value:?} ").unwrap()
        });
        self.0.lock().unwrap().push(line.trim_end().replace('"', ""));
    }
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target() == "rankwire"
    }
    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[mpi_test(ranks = 1)]
fn each_operation_names_its_group_peer_type_size_and_label(world: &Group) -> Result<()> {
    let lines = Arc::new(Lines::default());
    tracing::subscriber::with_default(Arc::clone(&lines), || -> Result<()> {
        world.with_label("fluxes").send(0, 5, &[1.0_f64; 3])?;
        world.recv_vec::<f64>(Source::Any, Tag::Any)?;
        Ok(world.broadcast(0, &mut [[0_u16; 2]; 4])?)
    })?;
    let expected = [
        "group=all operation=send peer=0 tag=5 element=f64 bytes=24 label=fluxes",
        "group=all operation=recv_vec peer=0 tag=5 element=f64 bytes=24",
        "group=all operation=broadcast peer=0 element=[u16; 2] bytes=16",
    ];
    assert_eq!(*lines.0.lock().unwrap(), expected);
    Ok(())
}
