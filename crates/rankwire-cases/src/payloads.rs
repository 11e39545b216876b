//! The values that are encoded and sent. `tiny` asks for sizes that only serve to check results.

use rankwire_codec::{Decode, Encode, Products};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// A value that rankwire and serde can both move.
pub trait Payload: Encode + Decode + Serialize + DeserializeOwned + PartialEq {
    /// Its useful bytes.
    fn bytes(&self) -> usize;

    /// Spoils the contents, and keeps the sizes of plain arrays.
    fn scrub(&mut self);
}

fn shrunk(len: usize, tiny: bool) -> usize {
    if tiny { len.min(20_000) / 8 } else { len }
}

/// The name and the bytes of each [`array()`] that is measured.
pub fn arrays(tiny: bool) -> [(&'static str, usize); 5] {
    let [a1m, a64m] = [1 << 20, 64 << 20].map(|bytes| shrunk(bytes, tiny));
    [("a8", 8), ("a1k", 1 << 10), ("a64k", 64 << 10), ("a1m", a1m), ("a64m", a64m)]
}

/// An array of so many bytes.
pub fn array(bytes: usize) -> Vec<f64> {
    (0..bytes / size_of::<f64>()).map(|at| at as f64 + 0.5).collect()
}

impl Payload for Vec<f64> {
    fn bytes(&self) -> usize {
        size_of_val(&self[..])
    }

    fn scrub(&mut self) {
        self.fill(0.0);
    }
}

/// A few small products, and four columns.
#[derive(Debug, PartialEq, Products, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the fields stand for any event's")]
pub struct Event {
    pub id: u64,
    pub name: String,
    pub x: Vec<f32>,
    pub y: Vec<f32>,
    pub z: Vec<f32>,
    pub charge: Vec<f32>,
    pub time: Option<Vec<f32>>,
}

/// The name of every [`event`].
pub const NAME: &str = "minimum bias";

/// An event of 1 MiB.
pub fn event(tiny: bool) -> Event {
    let len = shrunk(64 << 10, tiny);
    let [x, y, z, charge] =
        [1, 2, 3, 4].map(|step| (1..=len).map(|at| (at * step) as f32).collect());
    Event { id: 42, name: NAME.into(), x, y, z, charge, time: None }
}

impl Payload for Event {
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

/// A small struct with parts on the heap, so that a vector of them lends nothing.
#[derive(Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub struct Record {
    id: u64,
    position: [f64; 3],
    label: String,
    hits: Vec<u32>,
}

/// Ten thousand records.
pub fn records(tiny: bool) -> Vec<Record> {
    let mut random = fastrand::Rng::with_seed(5);
    let record = |id: u64| Record {
        id,
        position: [random.f64(), random.f64(), random.f64()],
        label: format!("track-{id:06}"),
        hits: (0..random.usize(0..=8)).map(|_| random.u32(..100_000)).collect(),
    };
    (0..shrunk(10_000, tiny) as u64).map(record).collect()
}

impl Payload for Vec<Record> {
    fn bytes(&self) -> usize {
        self.iter().map(|record| 32 + record.label.len() + size_of_val(&record.hits[..])).sum()
    }

    fn scrub(&mut self) {
        self.clear();
    }
}
