//! How bare MPI calls move each payload.

use anyhow::Result;
use rankwire_cases::payloads::{Event, NAME, Payload, Record};
use rankwire_layout::{as_bytes, as_bytes_mut};

use crate::floor::Floor;

pub trait Sent: Payload {
    /// The calls, if there are any that can move it.
    const FLOOR: Option<Bare<Self>> = None;
}

pub struct Bare<P> {
    pub send: fn(&P, &Floor) -> Result<()>,
    pub receive: fn(&mut P, &Floor) -> Result<()>,
}

impl Sent for Vec<f64> {
    const FLOOR: Option<Bare<Self>> = Some(Bare {
        send: |array, floor| floor.send(as_bytes(array)),
        receive: |array, floor| floor.receive(as_bytes_mut(array)),
    });
}

impl Sent for Event {
    const FLOOR: Option<Bare<Self>> = Some(Bare {
        send: |Self { id, name, x, y, z, charge, .. }, floor| {
            let mut header = [0; 8 + NAME.len()];
            header[..8].copy_from_slice(&id.to_le_bytes());
            header[8..].copy_from_slice(name.as_bytes());
            floor.send_all([&header, as_bytes(x), as_bytes(y), as_bytes(z), as_bytes(charge)])
        },
        receive: |Self { id, name, x, y, z, charge, time }, floor| {
            let mut header = [0; 8 + NAME.len()];
            let [x, y, z, charge] = [x, y, z, charge].map(|column| as_bytes_mut(column));
            floor.receive_all([&mut header, x, y, z, charge])?;
            (*id, *time) = (u64::from_le_bytes(header[..8].try_into()?), None);
            name.replace_range(.., str::from_utf8(&header[8..])?);
            Ok(())
        },
    });
}

impl Sent for Vec<Record> {}
