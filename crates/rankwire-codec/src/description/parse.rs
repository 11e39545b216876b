//! From the text of a description to its graph, in one pass.

use super::graph::{Description, Kind, Node, Part, spread};
use crate::Error;

/// The most bytes in a description.
const LONGEST: usize = 4 << 20;
/// The most brackets that may enclose each other.
const DEEPEST: usize = 512;
/// What ends a word. A name is any text without these.
const PUNCTUATION: [char; 13] = [':', ',', ';', '{', '}', '(', ')', '<', '>', '[', ']', '#', '@'];

impl<'a> Description<'a> {
    /// Parses `text`, in linear time and memory.
    ///
    /// # Errors
    ///
    /// If it is no description, has more than 4 MiB, or nests more than 512 brackets.
    pub fn parse(text: &'a str) -> Result<Self, Error> {
        if text.len() > LONGEST {
            return Err(Error::custom(format_args!(
                "the description of the type has {} bytes, and the limit is {LONGEST}",
                text.len()
            )));
        }
        let mut parser = Parser { text, at: 0, nodes: Vec::new(), numbered: Vec::new() };
        parser.any_type(0)?;
        if parser.at < text.len() {
            return Err(parser.expected("the end"));
        }
        let mut nodes = parser.nodes;
        let mut custom: Vec<bool> = nodes.iter().map(|node| node.kind == Kind::Custom).collect();
        let edges = nodes.iter().enumerate();
        let edges = edges.flat_map(|(at, node)| node.parts.iter().map(move |part| (at, part.node)));
        spread(&mut custom, edges);
        nodes.iter_mut().zip(custom).for_each(|(node, custom)| node.has_custom = custom);
        Ok(Self { text, nodes })
    }
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    nodes: Vec<Node<'a>>,
    /// The node of each `#N`.
    numbered: Vec<usize>,
}

impl<'a> Parser<'a> {
    /// Reads a type inside `depth` brackets, and returns its node.
    fn any_type(&mut self, depth: usize) -> Result<usize, Error> {
        if self.eat("#") {
            let node = self.number().map(|number| self.numbered.get(number).copied())?;
            return node.ok_or_else(|| self.expected("the number of an earlier struct or enum"));
        }
        let (index, start) = (self.nodes.len(), self.at);
        let kind = self.opening()?;
        self.begin(kind, start);
        match kind {
            Kind::Struct => self.list(index, "}", depth)?,
            Kind::Enum => self.list(index, ">", depth)?,
            Kind::Custom => self.list(index, ")", depth)?,
            Kind::Map => {
                self.part(index, "", depth)?;
                self.require(",")?;
                self.part(index, "", depth)?;
                self.require("]")?;
            }
            Kind::Sequence
            | Kind::Set
            | Kind::Heap
            | Kind::Inclusive
            | Kind::NonZero
            | Kind::Ndarray { .. } => {
                self.part(index, "", depth)?;
                self.nodes[index].kind = self.closing(kind)?;
            }
            _ => {}
        }
        Ok(self.end(index))
    }

    fn variant(&mut self, depth: usize) -> Result<usize, Error> {
        let index = self.nodes.len();
        self.begin(Kind::Variant, self.at);
        self.require("(")?;
        self.list(index, ")", depth)?;
        Ok(self.end(index))
    }

    /// Reads the parts of the node at `index`, and `close`.
    fn list(&mut self, index: usize, close: &str, depth: usize) -> Result<(), Error> {
        while !self.eat(close) {
            if !self.nodes[index].parts.is_empty() {
                self.require(",")?;
            }
            let name = self.name();
            self.part(index, name, depth)?;
        }
        Ok(())
    }

    fn part(&mut self, index: usize, name: &'a str, depth: usize) -> Result<(), Error> {
        if depth == DEEPEST {
            return Err(too_deep());
        }
        let start = self.at;
        let node = match self.nodes[index].kind {
            Kind::Enum => self.variant(depth + 1),
            _ => self.any_type(depth + 1),
        }?;
        self.nodes[index].parts.push(Part { name, node, span: start..self.at });
        Ok(())
    }

    /// Reads a type up to its first part. Its [`closing`](Self::closing) may refine the kind.
    fn opening(&mut self) -> Result<Kind, Error> {
        let brackets = [
            ("{", Kind::Struct),
            ("<", Kind::Enum),
            ("[", Kind::Sequence),
            ("map[", Kind::Map),
            ("set[", Kind::Set),
            ("heap[", Kind::Heap),
            ("inclusive[", Kind::Inclusive),
            ("nonzero[", Kind::NonZero),
            ("ndarray[", Kind::Ndarray { axes: None }),
        ];
        if let Some((_, kind)) = brackets.into_iter().find(|(open, _)| self.eat(open)) {
            return Ok(kind);
        }
        if self.eat("@") {
            let len = self.number()?;
            self.require(":")?;
            self.at += self.rest().get(..len).ok_or_else(|| self.expected("a whole name"))?.len();
            return self.require("(").map(|()| Kind::Custom);
        }
        let word = self.word();
        let kind = leaf(word).ok_or_else(|| self.expected("a type"))?;
        self.at += word.len();
        Ok(kind)
    }

    /// Reads what follows the only part of a `kind`.
    fn closing(&mut self, kind: Kind) -> Result<Kind, Error> {
        let kind = match kind {
            Kind::Sequence if self.eat(";") => Kind::Array(self.number()?),
            Kind::Ndarray { .. } if !self.eat(";dyn") => {
                self.require(";")?;
                Kind::Ndarray { axes: Some(self.number()?) }
            }
            kind => kind,
        };
        self.require("]").map(|()| kind)
    }

    fn begin(&mut self, kind: Kind, start: usize) {
        self.numbered.extend(kind.is_numbered().then_some(self.nodes.len()));
        let (parts, span) = (Vec::new(), start..start);
        self.nodes.push(Node { kind, parts, span, size: None, has_custom: false });
    }

    /// Completes a node. One that is still open has no size, so neither has any node on a cycle.
    fn end(&mut self, index: usize) -> usize {
        let Node { kind, parts, .. } = &self.nodes[index];
        let mut sizes = parts.iter().map(|part| self.nodes[part.node].size);
        let sum = sizes.try_fold(0_usize, |sum, size| Some(sum.saturating_add(size?)));
        let size = match *kind {
            Kind::Unsigned(size) | Kind::Signed(size) => Some(size),
            Kind::Bool => Some(1),
            Kind::F32 | Kind::Char => Some(4),
            Kind::F64 | Kind::Complex32 => Some(8),
            Kind::Duration => Some(12),
            Kind::Complex64 => Some(16),
            Kind::Array(0) => Some(0),
            Kind::Array(len) => sum.map(|size| size.saturating_mul(len)),
            Kind::Inclusive => sum.map(|size| size.saturating_mul(2)),
            Kind::Struct | Kind::Variant | Kind::NonZero => sum,
            _ => None,
        };
        let node = &mut self.nodes[index];
        (node.size, node.span.end) = (size, self.at);
        index
    }

    /// Reads `name:`, which a part of a hand-written schema may lack.
    fn name(&mut self) -> &'a str {
        let word = self.word();
        if word.is_empty() || !self.rest()[word.len()..].starts_with(':') {
            return "";
        }
        self.at += word.len() + 1;
        word
    }

    fn number(&mut self) -> Result<usize, Error> {
        let word = self.word();
        let number = word.parse().ok().filter(|number: &usize| number.to_string() == word);
        let number = number.ok_or_else(|| self.expected("a number"))?;
        self.at += word.len();
        Ok(number)
    }

    /// The text up to the next punctuation, which stays unread.
    fn word(&self) -> &'a str {
        self.rest().split(PUNCTUATION).next().unwrap_or_default()
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    fn require(&mut self, token: &str) -> Result<(), Error> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    #[cold]
    fn expected(&self, what: &str) -> Error {
        let found: String = self.rest().chars().take(20).collect();
        Error::custom(format_args!(
            "the description of the type is invalid: expected {what} at byte {}, before {found:?}",
            self.at
        ))
    }
}

#[cold]
fn too_deep() -> Error {
    Error::custom(format_args!("the description of the type nests more than {DEEPEST} brackets"))
}

fn leaf(word: &str) -> Option<Kind> {
    Some(match word {
        "u8" => Kind::Unsigned(1),
        "u16" => Kind::Unsigned(2),
        "u32" => Kind::Unsigned(4),
        "u64" => Kind::Unsigned(8),
        "u128" => Kind::Unsigned(16),
        "i8" => Kind::Signed(1),
        "i16" => Kind::Signed(2),
        "i32" => Kind::Signed(4),
        "i64" => Kind::Signed(8),
        "i128" => Kind::Signed(16),
        "f32" => Kind::F32,
        "f64" => Kind::F64,
        "complex32" => Kind::Complex32,
        "complex64" => Kind::Complex64,
        "bool" => Kind::Bool,
        "char" => Kind::Char,
        "str" => Kind::Str,
        "duration" => Kind::Duration,
        "serde" => Kind::Serde,
        "event" => Kind::Event,
        _ => return None,
    })
}
