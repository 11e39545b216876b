//! Values that say where they came from.

use std::fmt::Debug;

use rankwire_group::layout::Element;
use rankwire_group::{Error, Group};

/// More elements than any MPI sends before the receive is posted.
pub const BEYOND_EAGER: usize = 100_000;

pub trait Sample: Element + PartialEq + Debug {
    fn at(seed: usize) -> Self;
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(align(32))]
pub struct Padded {
    pub flag: u8,
    pub position: [f64; 2],
    pub id: u16,
}

impl Sample for Padded {
    fn at(seed: usize) -> Self {
        Self { flag: seed as u8, position: [seed as f64, -(seed as f64)], id: (seed / 7) as u16 }
    }
}

impl Sample for u8 {
    fn at(seed: usize) -> Self {
        (seed % 251) as u8
    }
}

impl Sample for [f32; 3] {
    fn at(seed: usize) -> Self {
        [seed as f32, 0.5, -(seed as f32)]
    }
}

/// `len` values that differ by sender, receiver and position.
pub fn share<T: Sample>(from: usize, to: usize, len: usize) -> Vec<T> {
    (0..len).map(|index| T::at(from * 10_007 + to * 101 + index)).collect()
}

/// The next and the previous rank in a ring.
pub fn ring(group: &Group) -> Result<(usize, usize), Error> {
    let (rank, size) = (group.rank()?, group.size());
    Ok(((rank + 1) % size, (rank + size - 1) % size))
}

#[track_caller]
pub fn assert_fails<T: Debug>(result: Result<T, Error>, text: &str) -> Error {
    let error = result.expect_err(text);
    assert!(error.to_string().contains(text), "{error:#} does not say {text:?}");
    error
}

/// Asserts that all members fail with one and the same message, and can go on after it.
#[track_caller]
pub fn assert_all_fail<T: Debug>(group: &Group, result: Result<T, Error>, text: &str) -> Error {
    let error = assert_fails(result, text);
    let message = error.to_string();
    let messages = group.all_gather_ragged(message.as_bytes()).expect("the group is usable");
    assert!(
        messages.iter().all(|other| other == message.as_bytes()),
        "others differ from {message}"
    );
    error
}
