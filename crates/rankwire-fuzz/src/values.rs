//! Types that reach every decoder, and valid values of them.

use std::collections::{BTreeMap, BinaryHeap, HashMap, HashSet, VecDeque};
use std::num::NonZero;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ndarray::{ArrayD, IxDyn};
use rankwire_codec::layout::{Element, Plain};
use rankwire_codec::{Decode, Encode, Products, Serde};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Element, Plain, Encode, Decode)]
#[repr(C)]
pub(crate) struct Hit(u32, [u16; 2]);

/// Has the fingerprint of [`Hit`], and is not plain.
pub(crate) type BoxedHit = (Box<u32>, [Arc<u16>; 2]);

#[derive(Encode, Decode)]
pub(crate) enum Tree<H> {
    Empty,
    Arrays(Vec<H>, Box<[H]>, Arc<[H]>, VecDeque<H>, Mutex<Vec<f32>>),
    Grid(ArrayD<H>),
    Maps(HashMap<String, Vec<H>>, BTreeMap<u8, Self>, HashSet<char>, BinaryHeap<i16>),
    Checked(bool, Duration, NonZero<u8>, RangeInclusive<u8>, Vec<()>, Result<Arc<str>, u128>),
    Foreign(#[rankwire(serde)] Foreign),
    Wide(Vec<Option<[u8; 300]>>),
    Fork { left: Box<Self>, rest: Vec<Self> },
}

#[derive(Encode, Decode)]
#[rankwire(trivial_copy)]
pub(crate) struct Columns<H>(Vec<H>, Vec<String>, BTreeMap<u8, Vec<H>>);

#[derive(Products)]
pub(crate) struct Event<H> {
    tree: Tree<H>,
    hits: Option<Vec<H>>,
    name: String,
    columns: Columns<H>,
    foreign: Option<Serde<Foreign>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Chain(Option<Box<Chain>>);

#[derive(Serialize, Deserialize)]
pub(crate) enum Foreign {
    Unit,
    Chain(Chain),
    Numbers(i8, u64, i128, u128, f32, f64, char, Option<Option<()>>),
    Wide(Vec<Option<[u64; 32]>>),
    Record {
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        children: Vec<Foreign>,
        tagged: Tagged,
        #[serde(flatten)]
        rest: BTreeMap<String, Untagged>,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind")]
pub(crate) enum Tagged {
    Point { x: Option<Option<i32>> },
    Origin,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Untagged {
    Number(i64),
    Text(String),
    List(Vec<Untagged>),
}

fn hits(count: u16) -> Vec<Hit> {
    (0..count).map(|id| Hit(id.into(), [id, 7])).collect()
}

pub(crate) fn foreign() -> Vec<Foreign> {
    let list = Untagged::List(vec![Untagged::Number(-300), Untagged::Text("é".into())]);
    vec![
        Foreign::Chain(Chain(Some(Box::new(Chain(None))))),
        Foreign::Numbers(-1, 1 << 40, i128::MIN, u128::MAX, 0.5, 1.5, 'ß', Some(None)),
        Foreign::Wide(vec![None, Some([1; 32])]),
        Foreign::Record {
            children: vec![Foreign::Unit],
            tagged: Tagged::Point { x: Some(None) },
            rest: [("more".into(), list)].into(),
        },
    ]
}

pub(crate) fn trees() -> Vec<Tree<Hit>> {
    let (time, lock) = (Duration::new(1, 2), Mutex::new(vec![0.5; 4]));
    let trees = [
        Tree::Arrays(hits(3), hits(1).into(), hits(2).into(), hits(2).into(), lock),
        Tree::Grid(ArrayD::from_shape_vec(IxDyn(&[2, 2]), hits(4)).unwrap()),
        Tree::Maps(
            [("a".into(), hits(2)), ("b".into(), hits(0))].into(),
            [(1, Tree::Empty)].into(),
            ['x', 'y'].into(),
            [3, -3].into(),
        ),
        Tree::Checked(true, time, NonZero::<u8>::MAX, 1..=2, vec![(); 2], Ok("text".into())),
        Tree::Fork { left: Box::new(Tree::Empty), rest: vec![Tree::Wide(vec![None, None])] },
    ];
    trees.into_iter().chain(foreign().into_iter().map(Tree::Foreign)).collect()
}

pub(crate) fn events() -> Vec<Event<Hit>> {
    let event = |(tree, index): (Tree<Hit>, u16)| Event {
        tree,
        hits: (index > 0).then(|| hits(index)),
        name: "run 7".into(),
        columns: Columns(hits(index % 3), vec!["x".into()], [(1, hits(1))].into()),
        foreign: (index == 1).then_some(Serde(Foreign::Unit)),
    };
    trees().into_iter().zip(0..).map(event).collect()
}
