//! A sender, a receiver and sample values.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use rankwire_codec::hooks::{self, Framing, Head, Incoming, Outgoing};
use rankwire_codec::layout::{Element, Plain};
use rankwire_codec::{Decode, Encode, Error, Limits, Products};

/// The head and the body parts.
pub fn send<T: Encode + ?Sized>(value: &T, threshold: usize, lend_from: usize) -> Vec<Vec<u8>> {
    let mut out = Outgoing::default();
    out.encode(value, &Framing { threshold, part: 50, lend_from, ..Framing::default() }).unwrap();
    out.set_ticket(7);
    let head = out.head().to_vec();
    [head].into_iter().chain(std::iter::from_fn(|| out.next_part().map(Vec::from))).collect()
}

pub fn receive<T: Decode>(value: &mut T, messages: &[Vec<u8>]) -> Result<(), Error> {
    let (head, limits) = (Head::parse(&messages[0])?, Limits::new().with_size(1 << 24));
    if head.body_len() == 0 {
        return hooks::decode_whole_into(value, &head, limits);
    }
    hooks::accept::<T>(&head, limits)?;
    let mut body = messages[1..].iter();
    let mut fill = |part: &mut [u8]| {
        let sent = body.next().filter(|sent| sent.len() == part.len());
        sent.map(|sent| part.copy_from_slice(sent)).ok_or(Error::custom("another part was sent"))
    };
    let mut front = head.carried().to_vec();
    if head.front().is_none() {
        hooks::size_front(&mut front, &head)?;
        front.chunks_mut(head.part_len()).try_for_each(&mut fill)?;
    }
    let mut incoming = Incoming::borrowing(value);
    incoming.decode(&head, &front, limits)?.try_for_each(fill)?;
    incoming.finish()
}

#[derive(Clone, Copy, Debug, PartialEq, Element, Plain, Encode, Decode)]
#[repr(C)]
pub struct Hit(pub u32, pub [u16; 2]);

#[derive(Debug, Default, PartialEq, Encode, Decode)]
pub enum Tree<T> {
    #[default]
    Empty,
    Leaf(Box<[T]>, Arc<[T]>, VecDeque<T>),
    Map(BTreeMap<String, Vec<T>>, Vec<()>, bool, char),
    Fork {
        left: Box<Self>,
        rest: Vec<Self>,
    },
}

#[derive(Debug, Default, PartialEq, Encode, Decode)]
#[rankwire(trivial_copy, finish = Self::check)]
pub struct Columns(pub Vec<u32>, pub Vec<u32>);

impl Columns {
    fn check(&self) -> Result<(), Error> {
        if self.0.is_sorted() { Ok(()) } else { Err(Error::custom("not sorted")) }
    }
}

#[derive(Debug, Default, PartialEq, Products)]
pub struct Event {
    pub tree: Tree<u32>,
    pub hits: Option<Vec<Hit>>,
    pub name: String,
    pub columns: Columns,
}

/// A seeded generator of numbers and values.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % end
    }

    fn numbers(&mut self) -> Vec<u32> {
        (0..self.below(4) * 11).map(|_| self.below(1 << 30) as u32).collect()
    }

    fn tree(&mut self) -> Tree<u32> {
        match self.below(4) {
            0 => Tree::Empty,
            1 => Tree::Leaf(self.numbers().into(), self.numbers().into(), self.numbers().into()),
            2 => Tree::Map(
                [("é\t\0".into(), self.numbers())].into(),
                vec![(); self.below(5)],
                true,
                'ß',
            ),
            _ => Tree::Fork {
                left: Box::new(self.tree()),
                rest: (0..self.below(3)).map(|_| self.tree()).collect(),
            },
        }
    }

    pub fn event(&mut self) -> Event {
        let hits =
            (self.below(3) > 0).then(|| self.numbers().iter().map(|&id| Hit(id, [1, 2])).collect());
        let name = ('a'..).take(self.below(40)).collect();
        Event { tree: self.tree(), hits, name, columns: Columns((0..9).collect(), self.numbers()) }
    }
}
