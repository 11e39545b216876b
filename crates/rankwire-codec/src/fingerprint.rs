//! From a schema to its canonical text and that text's hash.

use std::any::{TypeId, type_name};
use std::cell::RefCell;
use std::hash::Hash;

use rankwire_layout::Scalar;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::schema::{Node, Schema};
use crate::{Decode, Error, ErrorKind};

thread_local! {
    /// Keyed by the address of `describe`. A function may have several addresses, which costs an
    /// entry each, and two functions share one only if they do the same.
    static KNOWN: RefCell<FxHashMap<usize, u64>> =
        const { RefCell::new(FxHashMap::with_hasher(FxBuildHasher)) };
}

/// The fingerprint of the schema that `describe` returns.
#[inline]
pub(crate) fn of(describe: fn() -> Schema) -> u64 {
    let known = KNOWN.try_with(|known| known.borrow().get(&(describe as usize)).copied());
    known.ok().flatten().unwrap_or_else(|| learn(describe))
}

#[cold]
fn learn(describe: fn() -> Schema) -> u64 {
    let fingerprint = fnv(description(describe()).as_bytes());
    // A thread that is ending has no cache.
    let _ = KNOWN.try_with(|known| known.borrow_mut().insert(describe as usize, fingerprint));
    fingerprint
}

/// Checks that a value with the fingerprint `found` is a `T`.
#[inline]
pub(crate) fn check<T: Decode>(found: u64) -> Result<(), Error> {
    if found == of(T::describe) {
        Ok(())
    } else {
        Err(wrong_type(type_name::<T>(), T::describe, found))
    }
}

#[cold]
fn wrong_type(expected: &'static str, describe: fn() -> Schema, found: u64) -> Error {
    ErrorKind::WrongType { expected, description: description(describe()), found }.into()
}

/// What can be said of a value from its fingerprint alone. Simple types are found by trying them.
pub(crate) fn explain(found: u64) -> String {
    const LONGEST_ARRAY: usize = 16;
    let others = [Schema::of::<bool>(), Schema::of::<str>()];
    let items = Scalar::ALL.into_iter().map(Schema::leaf).chain(others);
    let simple = items.flat_map(|item| {
        let alone = [item.clone(), Schema::sequence(item.clone())];
        alone
            .into_iter()
            .chain((1..=LONGEST_ARRAY).map(move |len| Schema::array(item.clone(), len)))
    });
    match simple.map(description).find(|text| fnv(text.as_bytes()) == found) {
        Some(text) => format!("it has the fingerprint of {text}"),
        None => format!("its fingerprint is {found:#018x}"),
    }
}

/// 64-bit FNV-1a, which unlike the hashers of `std` is the same in every release.
pub(crate) const fn fnv(mut bytes: &[u8]) -> u64 {
    let mut hash = 0xcbf2_9ce4_8422_2325_u64;
    while let [byte, rest @ ..] = bytes {
        hash = (hash ^ *byte as u64).wrapping_mul(0x100_0000_01b3);
        bytes = rest;
    }
    hash
}

/// The text of a schema, which depends on its structure and not on which Rust types form it.
pub(crate) fn description(schema: Schema) -> String {
    let mut graph = Graph::default();
    let root = graph.add(schema);
    let mut text = String::new();
    graph.write(root, &graph.classes(), &mut FxHashMap::default(), &mut text);
    text
}

#[derive(Default)]
struct Graph {
    vertices: Vec<Vertex>,
    /// By type and function, as a hand-written `describe` may name one type for several schemas.
    expanded: FxHashMap<(TypeId, usize), usize>,
}

#[derive(Default)]
struct Vertex {
    pieces: Vec<String>,
    children: Vec<usize>,
    /// Whether it is a struct or an enum. Every cycle passes through one.
    numbered: bool,
}

impl Graph {
    fn add(&mut self, Schema(mut node): Schema) -> usize {
        let index = self.vertices.len();
        let key = match node {
            Node::Struct(id, fields) => Some((id, fields as usize)),
            Node::Enum(id, variants) => Some((id, variants as usize)),
            Node::Text(..) => None,
        };
        let first = key.map_or(index, |key| *self.expanded.entry(key).or_insert(index));
        if first != index {
            return first;
        }
        let numbered = key.is_some();
        self.vertices.push(Vertex::default());
        let (pieces, children) = loop {
            node = match node {
                Node::Text(pieces, children) => break (pieces, children),
                Node::Struct(_, fields) => Schema::list("{", fields(), "}").0,
                Node::Enum(_, variants) => {
                    let variants = variants().into_iter();
                    let variants = variants.map(|(name, all)| (name, Schema::list("(", all, ")")));
                    Schema::list("<", variants, ">").0
                }
            };
        };
        let children = children.into_iter().map(|child| self.add(child)).collect();
        self.vertices[index] = Vertex { pieces, children, numbered };
        index
    }

    /// A number per vertex, equal where two vertices unfold to the same, perhaps endless, tree.
    fn classes(&self) -> Vec<usize> {
        let mut classes = number(self.vertices.iter().map(|vertex| &vertex.pieces));
        loop {
            let refined = number(self.vertices.iter().zip(&classes).map(|(vertex, &class)| {
                (class, vertex.children.iter().map(|&child| classes[child]).collect::<Vec<_>>())
            }));
            if refined == classes {
                return classes;
            }
            classes = refined;
        }
    }

    fn write(
        &self,
        index: usize,
        classes: &[usize],
        seen: &mut FxHashMap<usize, usize>,
        text: &mut String,
    ) {
        let vertex = &self.vertices[index];
        if vertex.numbered {
            let next = seen.len();
            let first = *seen.entry(classes[index]).or_insert(next);
            if first != next {
                return text.push_str(&format!("#{first}"));
            }
        }
        for (position, piece) in vertex.pieces.iter().enumerate() {
            text.push_str(piece);
            if let Some(&child) = vertex.children.get(position) {
                self.write(child, classes, seen, text);
            }
        }
    }
}

/// Numbers equal keys alike, in the order of their first appearance.
fn number<K: Hash + Eq>(keys: impl Iterator<Item = K>) -> Vec<usize> {
    let mut numbers = FxHashMap::default();
    keys.map(|key| {
        let next = numbers.len();
        *numbers.entry(key).or_insert(next)
    })
    .collect()
}
