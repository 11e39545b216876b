//! `#[derive(Encode)]`, `#[derive(Decode)]` and `#[derive(Products)]`.

mod bounds;
mod conversion;
mod item;
mod products;
mod values;

pub(crate) use products::products;
pub(crate) use values::{decode, encode};

/// Which trait is being implemented.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Encode,
    Decode,
}
