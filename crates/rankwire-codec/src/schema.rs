//! How a type describes its structure, and the canonical text of that description.

use std::any::TypeId;
use std::fmt;
use std::hash::Hash;

use rustc_hash::FxHashMap;

/// The names and schemas of a struct's or a variant's fields, in the order they are encoded.
pub type Fields = Vec<(&'static str, Schema)>;

/// The structure of a type, from which its fingerprint is computed.
///
/// Two types with equal schemas must encode alike. It displays as the text that is hashed, such as
/// `{id:u64,hits:[f32]}`.
#[derive(Clone, Debug)]
pub struct Schema(Node);

#[derive(Clone, Debug)]
enum Node {
    /// Text with a child between each two pieces.
    Text(Vec<String>, Vec<Schema>),
    /// Structs and enums are expanded on demand, once each, because they may contain themselves.
    Struct(TypeId, fn() -> Fields),
    Enum(TypeId, fn() -> Vec<(&'static str, Fields)>),
}

impl Schema {
    /// A struct `T` that encodes `fields` one after the other. They may contain `T`.
    pub fn structure<T: ?Sized>(fields: fn() -> Fields) -> Self {
        Self(Node::Struct(typeid::of::<T>(), fields))
    }

    /// An enum `T` that encodes the index of one of its `variants`, and then that variant's fields.
    /// They may contain `T`.
    pub fn enumeration<T: ?Sized>(variants: fn() -> Vec<(&'static str, Fields)>) -> Self {
        Self(Node::Enum(typeid::of::<T>(), variants))
    }

    /// An encoding of your own, made of `parts`. It equals only another with that name and those parts.
    pub fn custom(name: &str, parts: impl IntoIterator<Item = Self>) -> Self {
        Self::list(
            &format!("@{}:{name}(", name.len()),
            parts.into_iter().map(|part| ("", part)),
            ")",
        )
    }

    pub(crate) fn leaf(text: impl fmt::Display) -> Self {
        Self(Node::Text(vec![text.to_string()], Vec::new()))
    }

    pub(crate) fn around(open: &str, inner: Self, close: &str) -> Self {
        Self::list(open, [("", inner)], close)
    }

    /// `open`, the items with their names if they have any, and `close`.
    pub(crate) fn list<'a>(
        open: &str,
        items: impl IntoIterator<Item = (&'a str, Self)>,
        close: &str,
    ) -> Self {
        let (mut pieces, mut children) = (Vec::new(), Vec::new());
        let mut text = open.to_owned();
        for (name, item) in items {
            text.extend((!children.is_empty()).then_some(","));
            text.extend((!name.is_empty()).then(|| format!("{name}:")));
            pieces.push(std::mem::take(&mut text));
            children.push(item);
        }
        pieces.push(text + close);
        Self(Node::Text(pieces, children))
    }

    pub(crate) fn array(item: Self, len: usize) -> Self {
        Self::around("[", item, &format!(";{len}]"))
    }

    pub(crate) fn sequence(item: Self) -> Self {
        Self::around("[", item, "]")
    }
}

impl fmt::Display for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&description(self.clone()))
    }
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
