//! What is sent.

use anyhow::Result;
use rankwire_codec::{Decode, Encode, Products};
use rankwire_layout::{as_bytes, as_bytes_mut};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::floor::Floor;

pub trait Payload: Encode + Decode + Serialize + DeserializeOwned + PartialEq {
    /// How bare MPI calls move it, if they can.
    const FLOOR: Option<Bare<Self>> = None;

    /// Its useful bytes.
    fn bytes(&self) -> usize;

    /// Spoils the contents, and keeps the sizes that the floor relies on.
    fn scrub(&mut self);
}

pub struct Bare<P> {
    pub send: fn(&P, &Floor) -> Result<()>,
    pub receive: fn(&mut P, &Floor) -> Result<()>,
}

pub fn array(bytes: usize) -> Vec<f64> {
    (0..bytes / size_of::<f64>()).map(|at| at as f64 + 0.5).collect()
}

impl Payload for Vec<f64> {
    const FLOOR: Option<Bare<Self>> = Some(Bare {
        send: |array, floor| floor.send(as_bytes(array)),
        receive: |array, floor| floor.receive(as_bytes_mut(array)),
    });

    fn bytes(&self) -> usize {
        size_of_val(&self[..])
    }

    fn scrub(&mut self) {
        self.fill(0.0);
    }
}

#[derive(PartialEq, Products, Serialize, Deserialize)]
pub struct Event {
    id: u64,
    name: String,
    x: Vec<f32>,
    y: Vec<f32>,
    z: Vec<f32>,
    charge: Vec<f32>,
    time: Option<Vec<f32>>,
}

const NAME: &str = "minimum bias";

impl Event {
    pub fn new(len: usize) -> Self {
        let [x, y, z, charge] =
            [1, 2, 3, 4].map(|step| (1..=len).map(|at| (at * step) as f32).collect());
        Self { id: 42, name: NAME.into(), x, y, z, charge, time: None }
    }
}

impl Payload for Event {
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

    fn bytes(&self) -> usize {
        8 + self.name.len() + 4 * size_of_val(&self.x[..])
    }

    fn scrub(&mut self) {
        (self.id, self.name, self.time) = (0, String::new(), Some(vec![0.0]));
        for column in [&mut self.x, &mut self.y, &mut self.z, &mut self.charge] {
            column.fill(0.0);
        }
    }
}

#[derive(PartialEq, Encode, Decode, Serialize, Deserialize)]
pub struct Record {
    id: u64,
    position: [f64; 3],
    label: String,
    hits: Vec<u32>,
}

pub fn records(count: usize) -> Vec<Record> {
    let mut random = fastrand::Rng::with_seed(5);
    let record = |id: u64| Record {
        id,
        position: [random.f64(), random.f64(), random.f64()],
        label: format!("track-{id:06}"),
        hits: (0..random.usize(0..=8)).map(|_| random.u32(..100_000)).collect(),
    };
    (0..count as u64).map(record).collect()
}

impl Payload for Vec<Record> {
    fn bytes(&self) -> usize {
        self.iter().map(|record| 32 + record.label.len() + size_of_val(&record.hits[..])).sum()
    }

    fn scrub(&mut self) {
        self.clear();
    }
}
