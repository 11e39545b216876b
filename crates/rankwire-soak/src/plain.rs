//! Every call that sends or receives one plain message.

use anyhow::Result;
use fastrand::Rng;
use rankwire_group::{Batch, Envelope, Group, Source, Tag};

use crate::data::{Key, check};
use crate::items::{Item, Stripes};

/// What is left to do after a call has returned: wait for it, if it is pending, and check its data.
pub type Rest<R> = Box<dyn FnOnce() -> Result<R>>;

#[derive(Clone, Copy, Debug)]
pub enum Sending {
    Slice,
    Layout,
    Pending,
}

#[derive(Clone, Copy, Debug)]
pub enum Receiving {
    /// Into a slice that is longer than the message.
    Slice,
    ProbedSlice,
    Vector,
    ReusedVector,
    Layout,
    Batch,
    PendingVector,
    PendingReusedVector,
}

impl Sending {
    pub fn draw(plan: &mut Rng) -> Self {
        [Self::Slice, Self::Layout, Self::Pending][plan.usize(..3)]
    }

    /// Sends the items of `key`.
    pub fn start<T: Item>(
        self,
        group: &Group,
        dest: usize,
        tag: u32,
        key: Key,
    ) -> Result<Option<Rest<()>>> {
        let items: Vec<T> = key.items();
        match self {
            Self::Slice => group.send(dest, tag, &items)?,
            Self::Layout => {
                let stripes = Stripes::new(items.len(), key.word(0));
                group.send_layout(dest, tag, &stripes.layout::<T>()?, &stripes.spread(&items))?;
            }
            Self::Pending => {
                let pending = group.isend(dest, tag, items.clone())?;
                return Ok(Some(Box::new(move || check("sent items", &pending.wait()?, &items))));
            }
        }
        Ok(None)
    }
}

impl Receiving {
    pub fn draw(plan: &mut Rng) -> Self {
        let all = [
            Self::Slice,
            Self::ProbedSlice,
            Self::Vector,
            Self::ReusedVector,
            Self::Layout,
            Self::Batch,
            Self::PendingVector,
            Self::PendingReusedVector,
        ];
        all[plan.usize(..all.len())]
    }

    /// Receives the items of `key`. The check covers the whole buffer, gaps included.
    pub fn start<T: Item>(
        self,
        group: &Group,
        source: Source,
        tag: Tag,
        key: Key,
    ) -> Result<Rest<Envelope>> {
        let mut due: Vec<T> = key.items();
        let stripes = Stripes::new(due.len(), key.word(1));
        let mut buffer: Vec<T>;
        let envelope: Envelope;
        match self {
            Self::Slice => {
                due.push(T::UNTOUCHED);
                buffer = vec![T::UNTOUCHED; due.len()];
                envelope = group.recv_into(&mut buffer, source, tag)?;
            }
            Self::ProbedSlice => {
                buffer = vec![T::UNTOUCHED; group.probe(source, tag)?.count::<T>()];
                envelope = group.recv_into(&mut buffer, source, tag)?;
            }
            Self::Vector => (buffer, envelope) = group.recv_vec(source, tag)?,
            Self::ReusedVector => {
                buffer = key.of(0).items();
                envelope = group.recv_vec_into(&mut buffer, source, tag)?;
            }
            Self::Layout => {
                (buffer, due) = (stripes.blank(), stripes.spread(&due));
                let layout = stripes.layout::<T>()?;
                envelope = group.recv_layout_into(&layout, &mut buffer, source, tag)?;
            }
            Self::Batch => {
                (buffer, due) = (stripes.blank(), stripes.spread(&due));
                let batch = Batch::new().recv(source, tag, stripes.layout::<T>()?);
                envelope = group.run_batch(&batch, &mut buffer)?[0];
            }
            Self::PendingVector => {
                let pending = group.irecv_vec(source, tag)?;
                return Ok(Box::new(move || checked(pending.wait()?, &due)));
            }
            Self::PendingReusedVector => {
                let pending = group.irecv_vec_into(key.of(0).items(), source, tag)?;
                return Ok(Box::new(move || checked(pending.wait()?, &due)));
            }
        }
        Ok(Box::new(move || checked((buffer, envelope), &due)))
    }
}

fn checked<T: Item>((buffer, envelope): (Vec<T>, Envelope), due: &[T]) -> Result<Envelope> {
    check("received items", &buffer, due).map(|()| envelope)
}
