//! Random splits that all ranks draw alike, and checks of errors.

use std::fmt::Debug;

use fastrand::Rng;
use rankwire_exchange::group::{Error, Group};
use rankwire_exchange::layout::{Block, Element, Order, Selection};

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
pub struct Padded {
    flag: u8,
    value: u64,
    tail: u16,
}

impl Padded {
    pub fn of(value: u64) -> Self {
        Self { flag: value as u8, value, tail: !value as u16 }
    }
}

/// One block for each rank, from random cuts of the array and of its parts. Some are empty.
pub fn tiling(random: &mut Rng, shape: &[usize], ranks: usize) -> Vec<Block> {
    let mut blocks = vec![Block::new(vec![0; shape.len()], shape).unwrap()];
    while blocks.len() < ranks {
        let block = blocks.swap_remove(random.usize(..blocks.len()));
        let (mut start, mut lens) = (block.start().to_vec(), block.shape().to_vec());
        let axis = random.usize(..shape.len());
        lens[axis] = random.usize(..=lens[axis]);
        blocks.push(Block::new(&start, &lens).unwrap());
        (start[axis], lens[axis]) = (start[axis] + lens[axis], block.shape()[axis] - lens[axis]);
        blocks.push(Block::new(start, lens).unwrap());
    }
    random.shuffle(&mut blocks);
    blocks
}

pub fn any_order(random: &mut Rng) -> Order {
    if random.bool() { Order::C } else { Order::Fortran }
}

/// The index of the element at `flat` in an array of `shape`.
pub fn unflatten(mut flat: usize, shape: &[usize], order: Order) -> Vec<usize> {
    let mut index = vec![0; shape.len()];
    for step in 0..shape.len() {
        let axis = if order == Order::C { shape.len() - 1 - step } else { step };
        (index[axis], flat) = (flat % shape[axis], flat / shape[axis]);
    }
    index
}

/// For each slot of a block's memory: its index in the array, which may lie outside it, and along
/// how many axes it is outside the block.
pub fn slots(part: &Selection) -> Vec<(Vec<i64>, usize)> {
    let block = part.block().unwrap();
    let slot = |flat: usize| {
        let (mut index, mut outside) = (Vec::new(), 0);
        for (axis, at) in unflatten(flat, part.memory_shape(), part.order()).into_iter().enumerate()
        {
            let inner = at as i64 - (part.memory_shape()[axis] - block.shape()[axis]) as i64 / 2;
            outside += usize::from(!(0..block.shape()[axis] as i64).contains(&inner));
            index.push(block.start()[axis] as i64 + inner);
        }
        (index, outside)
    };
    (0..part.memory_len()).map(slot).collect()
}

#[track_caller]
pub fn assert_fails<T: Debug>(result: Result<T, Error>, phrase: &str) -> String {
    let text = result.expect_err(phrase).to_string();
    assert!(text.contains(phrase), "{text:?} does not say {phrase:?}");
    text
}

/// All members get one and the same error, and the group is usable after it.
#[track_caller]
pub fn fails_on_all<T: Debug>(world: &Group, result: Result<T, Error>, phrase: &str) {
    let text = assert_fails(result, phrase);
    let all = world.all_gather_ragged(text.as_bytes()).unwrap();
    assert_eq!(all.values(), text.repeat(world.size()).as_bytes(), "only here: {text}");
}
