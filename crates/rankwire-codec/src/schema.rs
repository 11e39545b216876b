//! How a type describes its structure.

use std::any::TypeId;
use std::fmt;

use crate::Encode;

/// The names and schemas of a struct's or a variant's fields, in the order they are encoded.
pub type Fields = Vec<(&'static str, Schema)>;

/// The structure of a type, from which its fingerprint is computed.
///
/// Two types with equal schemas must encode alike. It displays as the text that is hashed, such as
/// `{id:u64,hits:[f32]}`.
#[derive(Clone, Debug)]
pub struct Schema(pub(crate) Node);

#[derive(Clone, Debug)]
pub(crate) enum Node {
    /// Text with a child between each two pieces.
    Text(Vec<String>, Vec<Schema>),
    /// Structs and enums are expanded on demand, once each, because they may contain themselves.
    Struct(TypeId, fn() -> Fields),
    Enum(TypeId, fn() -> Vec<(&'static str, Fields)>),
}

impl Schema {
    /// The schema of `T`: [`Encode::describe`], without the need to name the trait.
    pub fn of<T: Encode + ?Sized>() -> Self {
        T::describe()
    }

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
        f.write_str(&crate::fingerprint::description(self.clone()))
    }
}
