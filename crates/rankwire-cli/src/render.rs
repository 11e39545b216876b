//! Stored values as JSON, by their description alone.

use std::collections::BTreeMap;
use std::io::{self, Write};

use anyhow::Result;
use rankwire_codec::hooks::{Description, Kind, Leaf, Node, Step, Walk};

use crate::json::{Json, Style};
use crate::message_pack;

/// The key that stands for a part which cannot be shown.
const UNDECODED: &str = "$undecoded";

/// Writes values of one type, one to a line.
pub struct Renderer<'a, W> {
    description: &'a Description<'a>,
    json: Json<W>,
    /// For each node that could not be decoded, the names that led to it the first time.
    undecoded: BTreeMap<usize, String>,
}

/// A part whose own parts are being written.
struct Open<'a> {
    name: &'a str,
    node: &'a Node<'a>,
    /// How many JSON values end with it.
    levels: usize,
    /// Names for the parts, where the description has none.
    labels: std::slice::Iter<'static, &'static str>,
}

impl<'a, W: Write> Renderer<'a, W> {
    pub fn new(description: &'a Description<'a>, out: W) -> Self {
        Self { description, json: Json::new(out), undecoded: BTreeMap::new() }
    }

    /// The path and the type of each part that has not been decoded.
    pub fn undecoded(&self) -> impl Iterator<Item = (&str, String)> {
        self.undecoded.iter().map(|(&node, path)| (path.as_str(), self.description.brief(node)))
    }

    /// Writes the value that takes all of `bytes`.
    pub fn line(&mut self, bytes: &[u8]) -> Result<()> {
        let (mut walk, mut open) = (Walk::new(self.description, bytes), Vec::<Open<'_>>::new());
        while let Some((name, step)) = walk.step()? {
            if step != Step::End {
                let label = open.last_mut().and_then(|parent| parent.labels.next().copied());
                self.json.item(label.unwrap_or(name))?;
            }
            match step {
                Step::Leaf(leaf) => self.leaf(leaf)?,
                Step::Begin { node, shape } => {
                    let node = self.description.node(node);
                    let levels = match open.last().filter(|_| node.kind == Kind::Variant) {
                        Some(parent) => self.begin_variant(name, node, parent.node)?,
                        None => self.begin(node, shape)?,
                    };
                    let labels: &[&str] =
                        if node.kind == Kind::Inclusive { &["start", "end"] } else { &[] };
                    open.push(Open { name, node, levels, labels: labels.iter() });
                }
                Step::End => {
                    (0..open.pop().map_or(0, |it| it.levels)).for_each(|_| self.json.close())
                }
                Step::Opaque { node } => {
                    self.undecoded.entry(node).or_insert_with(|| {
                        let names = open.iter().map(|part| part.name).chain([name]);
                        names.filter(|name| !name.is_empty()).collect::<Vec<_>>().join(".")
                    });
                    self.mark(&self.description.brief(node))?;
                }
                Step::Unreached { node } => {
                    self.mark(&format!(
                        "{}, after a custom encoding",
                        self.description.brief(node)
                    ))?;
                }
                Step::UnreachedItems { count } => self.mark_rest(count)?,
            }
        }
        Ok(self.json.end_line()?)
    }

    /// Opens the JSON values that hold the parts of `node`, and says how many they are.
    fn begin(&mut self, node: &Node<'_>, shape: &[[u8; 8]]) -> io::Result<usize> {
        let has_text_keys = || self.description.node(node.parts[0].node).kind == Kind::Str;
        let style = match node.kind {
            Kind::Ndarray { .. } => {
                self.json.open(Style::Object);
                self.json.item("shape")?;
                self.json.value(Vec::from_iter(shape.iter().copied().map(u64::from_le_bytes)))?;
                self.json.item("data")?;
                self.json.open(Style::Array);
                return Ok(2);
            }
            Kind::Enum | Kind::NonZero => Style::Bare,
            Kind::Struct if is_tuple(node) => Style::Array,
            Kind::Struct | Kind::Inclusive => Style::Object,
            Kind::Map if has_text_keys() => Style::Keyed,
            Kind::Map => Style::Pairs,
            _ => Style::Array,
        };
        self.json.open(style);
        Ok(1)
    }

    /// Likewise for the `variant` of an enum, in serde's default form.
    fn begin_variant(
        &mut self,
        name: &str,
        variant: &Node<'_>,
        owner: &Node<'_>,
    ) -> io::Result<usize> {
        let contents = self.option_of(owner);
        if variant.parts.is_empty() {
            return self.json.value(contents.is_none().then_some(name)).map(|()| 0);
        }
        // `Some` is left out, unless `null` would then mean two things.
        let may_be_null =
            |node: &Node<'_>| node.kind == Kind::Serde || self.option_of(node).is_some();
        if contents.is_some_and(|contents| !may_be_null(contents)) {
            self.json.open(Style::Bare);
            return Ok(1);
        }
        self.json.open(Style::Object);
        self.json.item(name)?;
        self.json.open(match (is_tuple(variant), variant.parts.len()) {
            (true, 1) => Style::Bare,
            (true, _) => Style::Array,
            (false, _) => Style::Object,
        });
        Ok(2)
    }

    /// The type in `Some`, if `node` is an `Option`.
    fn option_of(&self, node: &Node<'_>) -> Option<&'a Node<'a>> {
        let (Kind::Enum, [none, some]) = (node.kind, &node.parts[..]) else { return None };
        let fields = [none, some].map(|variant| &self.description.node(variant.node).parts[..]);
        match (none.name, some.name, fields) {
            ("None", "Some", [[], [only]]) if only.name == "0" => {
                Some(self.description.node(only.node))
            }
            _ => None,
        }
    }

    fn leaf(&mut self, leaf: Leaf<'_>) -> Result<()> {
        let json = &mut self.json;
        Ok(match leaf {
            Leaf::Unsigned(value) => json.value(value),
            Leaf::Signed(value) => json.value(value),
            Leaf::F32(value) => json.float(value),
            Leaf::F64(value) => json.float(value),
            Leaf::Complex32([re, im]) => json.pair([("re", re), ("im", im)], Json::float),
            Leaf::Complex64([re, im]) => json.pair([("re", re), ("im", im)], Json::float),
            Leaf::Bool(value) => json.value(value),
            Leaf::Char(value) => json.value(value),
            Leaf::Str(value) => json.value(value),
            Leaf::Duration(time) => json.pair(
                [("secs", time.as_secs()), ("nanos", time.subsec_nanos().into())],
                Json::value,
            ),
            Leaf::Serde(bytes) => return message_pack::write(bytes, json),
        }?)
    }

    fn mark(&mut self, what: &str) -> io::Result<()> {
        self.json.value(BTreeMap::from([(UNDECODED, what)]))
    }

    /// Marks the last `count` items of a collection, or entries of a map.
    fn mark_rest(&mut self, count: usize) -> io::Result<()> {
        let what = format!("{count} more, after a custom encoding");
        if !matches!(self.json.style(), Some(Style::Keyed | Style::Pairs)) {
            return self.mark(&what);
        }
        self.json.value(UNDECODED)?;
        self.json.item("")?;
        self.json.value(what)
    }
}

/// Whether it has fields, which are named by their positions or not at all.
fn is_tuple(node: &Node<'_>) -> bool {
    let mut names = node.parts.iter().map(|part| part.name).enumerate();
    !node.parts.is_empty()
        && names.all(|(index, name)| name.is_empty() || name.parse() == Ok(index))
}
