//! Calls that send and receive at once, by which all ranks pass data round a ring.

use anyhow::Result;
use fastrand::Rng;
use rankwire_group::Batch;

use crate::data::{Key, Parcel, check};
use crate::items::{Item, Stripes};
use crate::stage::Stage;

/// A pending wildcard would take these messages, so this never runs as an interlude.
pub fn shift<T: Item>(stage: &Stage, plan: &mut Rng) -> Result<()> {
    let Stage { group, ref post, rank, size, .. } = *stage;
    let (key, distance) = (Key::draw(plan), plan.usize(..size));
    let (dest, source) = ((rank + distance) % size, (rank + size - distance) % size);
    let (own, due): (Vec<T>, Vec<T>) = (key.of(rank).items(), key.of(source).items());

    let mut buffer = vec![T::UNTOUCHED; due.len()];
    group.send_recv(dest, 0, &own, &mut buffer, source, 0)?;
    check("send_recv", &buffer, &due)?;

    let [from, to] = [own.len(), due.len()].map(|len| Stripes::new(len, plan.u64(..)));
    let batch = Batch::new().send(dest, 0, from.layout::<T>()?).recv(source, 0, to.layout::<T>()?);
    let mut buffer: Vec<T> = to.blank();
    group.start_batch(&batch, &from.spread(&own))?.wait(&mut buffer)?;
    check("start_batch", &buffer, &to.spread(&due))?;

    let mut parcel = Parcel::default();
    post.send_recv(dest, 0, &key.of(rank).parcel(), &mut parcel, source, 0)?;
    check("send_recv of values", &[parcel], &[key.of(source).parcel()])?;
    // The next activity may receive with a wildcard.
    Ok(group.barrier()?)
}
