//! A description as a graph of types, in which `#N` is an edge and is never unfolded.

use std::ops::Range;

use rustc_hash::FxHashMap;

/// The parsed text of a [`Schema`](crate::Schema).
#[derive(Debug)]
pub struct Description<'a> {
    pub(super) text: &'a str,
    pub(super) nodes: Vec<Node<'a>>,
}

/// One type in a description, or one variant.
#[derive(Debug)]
pub struct Node<'a> {
    /// How it is encoded.
    pub kind: Kind,
    /// Its fields or variants, or the types of its items.
    pub parts: Vec<Part<'a>>,
    pub(super) span: Range<usize>,
    /// Its bytes, if every value has the same number. This saturates.
    pub(super) size: Option<usize>,
    /// Whether it is or may contain a custom encoding, whose end only its Rust type can find.
    pub(crate) has_custom: bool,
}

/// An edge to a field, a variant or the type of an item.
#[derive(Debug)]
pub struct Part<'a> {
    /// It is empty for an item.
    pub name: &'a str,
    /// The index of its node.
    pub node: usize,
    /// The text of the node, or of the `#N` that stands for it.
    pub(super) span: Range<usize>,
}

/// A row of the table of skeletons in the wire format. A number has its size in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Kind {
    Unsigned(usize),
    Signed(usize),
    F32,
    F64,
    Complex32,
    Complex64,
    Bool,
    Char,
    Str,
    Duration,
    Serde,
    Event,
    Custom,
    Array(usize),
    Sequence,
    Map,
    Set,
    Heap,
    Inclusive,
    NonZero,
    Ndarray { axes: Option<usize> },
    Struct,
    Enum,
    Variant,
}

impl Kind {
    /// Whether a description writes it once, and `#N` from then on.
    pub(super) fn is_numbered(self) -> bool {
        matches!(self, Self::Struct | Self::Enum)
    }
}

impl<'a> Description<'a> {
    /// The index of the node of the whole type.
    pub const ROOT: usize = 0;

    /// The node at an `index` that came from this description.
    pub fn node(&self, index: usize) -> &Node<'a> {
        &self.nodes[index]
    }

    /// The description that the node at `index` would have alone, or `None` if that has more than
    /// `limit` bytes. It takes time in proportion to `limit` at most.
    pub(crate) fn text_within(&self, index: usize, limit: usize) -> Option<String> {
        let text = self.prefix(index, limit + 1);
        (text.len() <= limit).then_some(text)
    }

    /// The start of the description of the node at `index`, for a message.
    pub fn brief(&self, index: usize) -> String {
        const SHOWN: usize = 200;
        self.text_within(index, SHOWN).unwrap_or_else(|| self.prefix(index, SHOWN) + "...")
    }

    /// Writes the description of a node until it has `limit` bytes, ending at a whole character.
    fn prefix(&self, index: usize, limit: usize) -> String {
        let (mut text, mut numbers) = (String::new(), FxHashMap::default());
        // Each open node, with the number of its parts that are written.
        let mut open = vec![(index, 0_usize)];
        while let Some((index, done)) = open.pop().filter(|_| text.len() < limit) {
            let Node { kind, parts, span, .. } = &self.nodes[index];
            if done == 0 && kind.is_numbered() {
                let next = numbers.len();
                let number = *numbers.entry(index).or_insert(next);
                if number != next {
                    text += &format!("#{number}");
                    continue;
                }
            }
            let start = done.checked_sub(1).map_or(span.start, |last| parts[last].span.end);
            let end = parts.get(done).map_or(span.end, |part| part.span.start);
            let (piece, room) = (&self.text[start..end], limit - text.len());
            let cut = (room..piece.len()).find(|&cut| piece.is_char_boundary(cut));
            text += &piece[..cut.unwrap_or(piece.len())];
            if let Some(part) = parts.get(done) {
                open.extend([(index, done + 1), (part.node, 0)]);
            }
        }
        text
    }
}

/// Marks each vertex from which a marked one can be reached, along `edges` from parent to child.
pub(crate) fn spread(marks: &mut [bool], edges: impl Iterator<Item = (usize, usize)>) {
    let mut pending: Vec<usize> = (0..marks.len()).filter(|&vertex| marks[vertex]).collect();
    if pending.is_empty() {
        return;
    }
    let mut parents = vec![Vec::new(); marks.len()];
    edges.for_each(|(parent, child)| parents[child].push(parent));
    while let Some(child) = pending.pop() {
        let unmarked = |parent: &&usize| !std::mem::replace(&mut marks[**parent], true);
        pending.extend(parents[child].iter().filter(unmarked));
    }
}
