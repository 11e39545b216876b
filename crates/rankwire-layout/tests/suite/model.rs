//! Random nested layouts, each beside a naive model: the list of its bytes' displacements.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rankwire_layout::{Block, Distribution, Layout, Order};

/// The same `cases` on every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// `len` bytes in which no short stretch repeats.
pub fn noise(len: usize, seed: u64) -> Vec<u8> {
    let next = |state: &u64| Some(state.wrapping_mul(6364136223846793005).wrapping_add(1));
    std::iter::successors(Some(seed), next)
        .skip(2)
        .take(len)
        .map(|state| (state >> 56) as u8)
        .collect()
}

#[derive(Clone, Debug)]
pub struct Model {
    pub layout: Layout,
    pub bytes: Vec<i64>,
    pub lower_bound: i64,
    pub extent: i64,
}

impl Model {
    pub fn bytes(len: usize) -> Self {
        let extent = len as i64;
        Self { layout: Layout::bytes(len), bytes: (0..extent).collect(), lower_bound: 0, extent }
    }

    /// `layout`, which should be each item at its displacement.
    fn of<'a>(layout: Layout, items: impl IntoIterator<Item = (i64, &'a Self)>) -> Self {
        let items: Vec<_> = items.into_iter().filter(|(_, item)| !item.bytes.is_empty()).collect();
        let bytes =
            items.iter().flat_map(|(at, item)| item.bytes.iter().map(move |byte| at + byte));
        let lower_bound = items.iter().map(|(at, item)| at + item.lower_bound).min().unwrap_or(0);
        let upper = items.iter().map(|(at, item)| at + item.lower_bound + item.extent).max();
        Self {
            layout,
            bytes: bytes.collect(),
            lower_bound,
            extent: upper.unwrap_or(0) - lower_bound,
        }
    }

    /// `layout`, which should be blocks of this item, each a displacement in bytes and a length.
    fn blocks(&self, layout: Layout, blocks: impl IntoIterator<Item = (i64, usize)>) -> Self {
        let items = |(at, len)| (0..len as i64).map(move |index| (at + index * self.extent, self));
        Self::of(layout, blocks.into_iter().flat_map(items))
    }

    pub fn hvector(&self, count: usize, len: usize, stride: i64) -> Self {
        let layout = self.layout.hvector(count, len, stride).unwrap();
        self.blocks(layout, (0..count as i64).map(|index| (index * stride, len)))
    }

    pub fn hindexed(&self, blocks: &[(i64, usize)]) -> Self {
        self.blocks(self.layout.hindexed(blocks.to_vec()).unwrap(), blocks.to_vec())
    }

    fn vector(&self, count: usize, len: usize, stride: i64) -> Self {
        let layout = self.layout.vector(count, len, stride).unwrap();
        Self { layout, ..self.hvector(count, len, stride * self.extent) }
    }

    /// `layout`, which should be the elements of an array whose every index is `chosen`.
    fn array(
        &self,
        layout: Layout,
        shape: &[usize],
        order: Order,
        chosen: impl Fn(usize, usize) -> bool,
    ) -> Self {
        let len: usize = shape.iter().product();
        let is_chosen = |&flat: &usize| {
            (0..shape.len()).all(|at| {
                let faster = if order == Order::C { &shape[at + 1..] } else { &shape[..at] };
                chosen(at, flat / faster.iter().product::<usize>() % shape[at])
            })
        };
        let items = (0..len).filter(is_chosen).map(|flat| (flat as i64 * self.extent, self));
        Self { lower_bound: 0, extent: len as i64 * self.extent, ..Self::of(layout, items) }
    }

    /// `dimensions` holds the lengths before, in and after the block.
    fn subarray(&self, dimensions: &[[usize; 3]], order: Order) -> Self {
        let shape: Vec<usize> = dimensions.iter().map(|lens| lens.iter().sum()).collect();
        let (start, lens): (Vec<_>, Vec<_>) =
            dimensions.iter().map(|lens| (lens[0], lens[1])).unzip();
        let layout = self.layout.subarray(&shape, &Block::new(&start, &lens).unwrap(), order);
        self.array(layout.unwrap(), &shape, order, |at, index| {
            (start[at]..start[at] + lens[at]).contains(&index)
        })
    }

    /// `dimensions` holds the length, the ranks, and which distribution.
    fn distributed(&self, dimensions: &[(usize, usize, usize)], rank: usize, order: Order) -> Self {
        let (shape, grid): (Vec<_>, Vec<_>) =
            dimensions.iter().map(|&(len, ranks, _)| (len, ranks)).unzip();
        let distribution = |&(len, ranks, kind): &(usize, usize, usize)| match kind {
            0 => (Distribution::Block, len.div_ceil(ranks)),
            1 => (Distribution::Cyclic, 1),
            2 => (Distribution::BlockOf(len / ranks + 1), len / ranks + 1),
            _ => (Distribution::BlockCyclic(kind - 1), kind - 1),
        };
        let (kinds, blocks): (Vec<_>, Vec<_>) = dimensions.iter().map(distribution).unzip();
        let rank = rank % grid.iter().product::<usize>();
        let layout = self.layout.distributed(&shape, kinds, &grid, rank, order).unwrap();
        self.array(layout, &shape, order, |at, index| {
            index / blocks[at] % grid[at]
                == rank / grid[at + 1..].iter().product::<usize>() % grid[at]
        })
    }

    /// Moved so that its lowest byte is at 0, and the length of a buffer that just holds it.
    pub fn in_buffer(&self) -> (Self, usize) {
        let low = self.bytes.iter().min().copied().unwrap_or(0);
        let moved = Self {
            layout: self.layout.shifted(-low).unwrap(),
            bytes: self.bytes.iter().map(|byte| byte - low).collect(),
            lower_bound: self.lower_bound - low,
            extent: self.extent,
        };
        let len = moved.bytes.iter().max().map_or(0, |&high| high as usize + 1);
        (moved, len)
    }

    pub fn pack(&self, source: &[u8]) -> Vec<u8> {
        self.bytes.iter().map(|&at| source[at as usize]).collect()
    }
}

/// Layouts of every constructor, nested up to four deep.
pub fn models() -> impl Strategy<Value = Model> {
    let leaves = prop_oneof![8 => 1..10usize, 1 => 0..80usize].prop_map(Model::bytes);
    leaves.prop_recursive(4, 256, 2, |inner| {
        let small = |model: &Model| model.bytes.len() <= 300 && model.extent <= 3000;
        let item = inner
            .prop_map(move |model| if small(&model) { model } else { Model::bytes(4) })
            .boxed();
        let len = || prop_oneof![1 => Just(0), 12 => 1..4usize];
        let order = || prop_oneof![Just(Order::C), Just(Order::Fortran)];
        // Steps that mostly go forwards, so that lists ascend and touch often enough.
        let steps = || vec(prop_oneof![6 => 0..3i64, 1 => -9..9i64], 0..12);
        prop_oneof![
            (item.clone(), 0..6usize).prop_map(|(item, count)| {
                item.blocks(item.layout.contiguous(count).unwrap(), [(0, count)])
            }),
            (item.clone(), 0..9usize, len(), -4..7i64)
                .prop_map(|(item, count, len, stride)| item.vector(count, len, stride)),
            (item.clone(), 1..9usize, len(), -20..70i64)
                .prop_map(|(item, count, len, stride)| item.hvector(count, len, stride)),
            (item.clone(), vec((-40..80i64, len()), 0..6))
                .prop_map(|(item, blocks)| item.hindexed(&blocks)),
            (item.clone(), steps(), vec(len(), 12)).prop_map(|(item, steps, lens)| {
                let blocks = walk(&steps, lens);
                let layout = item.layout.indexed(blocks.clone()).unwrap();
                item.blocks(layout, blocks.iter().map(|&(at, len)| (at * item.extent, len)))
            }),
            (item.clone(), steps(), len()).prop_map(|(item, steps, len)| {
                let blocks = walk(&steps, vec![len; 12]);
                let layout = item.layout.indexed_block(len, blocks.iter().map(|block| block.0));
                item.blocks(
                    layout.unwrap(),
                    blocks.iter().map(|&(at, len)| (at * item.extent, len)),
                )
            }),
            (item.clone(), vec(-40..80i64, 0..6), len()).prop_map(|(item, places, len)| {
                let layout = item.layout.hindexed_block(len, places.clone()).unwrap();
                item.blocks(layout, places.iter().map(|&at| (at, len)))
            }),
            vec((prop_oneof![Just(0), -9..9i64], item.clone()), 0..5).prop_map(|members| {
                let mut end = 0;
                let members = members.iter().map(|(gap, member)| {
                    end += gap + member.extent;
                    (end - member.extent, member)
                });
                let members: Vec<(i64, &Model)> = members.collect();
                let layout =
                    Layout::structure(members.iter().map(|(at, member)| (*at, &member.layout)));
                Model::of(layout.unwrap(), members)
            }),
            (item.clone(), -9..9i64, 0..40i64).prop_map(|(item, lower_bound, extent)| {
                Model {
                    layout: item.layout.resized(lower_bound, extent).unwrap(),
                    lower_bound,
                    extent,
                    ..item
                }
            }),
            (item.clone(), vec((0..2usize, len(), 0..2usize).prop_map(Into::into), 0..4), order())
                .prop_map(|(item, dimensions, order)| item.subarray(&dimensions, order)),
            (item, vec((0..9usize, 1..4usize, 0..6usize), 1..3), 0..9usize, order()).prop_map(
                |(item, dimensions, rank, order)| item.distributed(&dimensions, rank, order)
            ),
        ]
    })
}

/// Blocks of `lens`, each starting its step after the end of the one before.
fn walk(steps: &[i64], lens: Vec<usize>) -> Vec<(i64, usize)> {
    let mut end = 0;
    let block = |(step, len): (&i64, usize)| {
        end += step + len as i64;
        (end - len as i64, len)
    };
    steps.iter().zip(lens).map(block).collect()
}
