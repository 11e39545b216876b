//! Saying where a stored type differs from a Rust type, and which attribute would allow it.

use super::names::Unpaired;
use super::outline::{Field, Members, Rule, Target, Variant};
use crate::Error;
use crate::description::{Description, Kind};

/// A place at which the two types are being compared.
pub(super) struct Place<'a> {
    pub(super) stored: &'a Description<'a>,
    pub(super) node: usize,
    /// Such as `tracks[].parent::Some.0`. It is empty for the whole value.
    pub(super) path: String,
}

/// Appends to a `path` the step to the part at `index` of a `kind`.
pub(super) fn extend(path: &mut String, kind: Kind, index: usize, name: &str) {
    path.extend(match kind {
        Kind::Struct | Kind::Variant => [if path.is_empty() { "" } else { "." }, name],
        Kind::Enum => [if path.is_empty() { "" } else { "::" }, name],
        Kind::Map => [["[key]", "[value]"][index], ""],
        _ => ["[]", ""],
    });
}

impl Place<'_> {
    pub(super) fn other_type(&self, target: Target, is_opaque: bool) -> Error {
        let (stored, new) = (self.stored.brief(self.node), brief(target));
        let reason = if is_opaque && new.contains(['@', '{', '<']) {
            "a type with a hand-written `Decode` is not converted"
        } else if stored == "serde" || new == "serde" {
            "a serde part is not converted"
        } else {
            "no type is converted to another"
        };
        let subject = if self.path.is_empty() { "it".into() } else { format!("`{}`", self.path) };
        Error::custom(format_args!("{subject} was stored as {stored}, and is now {new}; {reason}"))
    }

    pub(super) fn field(&self, unpaired: Unpaired, members: &Members, rule: Rule) -> Error {
        let (parts, fields) = (&self.stored.node(self.node).parts, &members.fields);
        let (problem, remedy) = match unpaired {
            Unpaired::Stored(index) => {
                let (name, stored) = (parts[index].name, self.stored.brief(parts[index].node));
                let remedy = if members.removed.iter().any(|removed| removed.name == name) {
                    "`removed` lists it, but with another type".into()
                } else {
                    format!(
                        "put `#[rankwire(was = {name:?})]` on the field that it has become, or \
                         `#[rankwire(removed = {name:?})]` on its {} to drop it",
                        self.owner()
                    )
                };
                let path = self.to(name);
                (
                    format!("the field `{path}` was stored as {stored}, and the type now lacks it"),
                    remedy,
                )
            }
            Unpaired::New(position) => {
                let Field { names, target, .. } = &fields[position];
                let (path, new) = (self.to(names[0]), brief(*target));
                (
                    format!("the field `{path}` is now {new}, and the stored type lacks it"),
                    "put `#[rankwire(default)]` on it, or `was` if it had another name".into(),
                )
            }
            Unpaired::Moved { stored, new } => self.moved("field", stored, new),
            Unpaired::Twice { new, stored } => self.twice(fields[new].names[0], stored),
        };
        explain(&problem, &remedy, rule)
    }

    pub(super) fn variant(&self, unpaired: Unpaired, variants: &[Variant], rule: Rule) -> Error {
        let (problem, remedy) = match unpaired {
            Unpaired::Stored(index) => {
                let name = self.stored.node(self.node).parts[index].name;
                (
                    format!(
                        "the stored type has the variant `{}`, and the type now lacks it",
                        self.to(name)
                    ),
                    format!(
                        "keep it, or put `#[rankwire(was = {name:?})]` on the variant that it has become"
                    ),
                )
            }
            Unpaired::New(position) => {
                let path = self.to(variants[position].names[0]);
                (
                    format!("the type now has the variant `{path}`, and the stored type lacks it"),
                    "put `#[rankwire(by_name)]` on the enum".into(),
                )
            }
            Unpaired::Moved { stored, new } => self.moved("variant", stored, new),
            Unpaired::Twice { new, stored } => self.twice(variants[new].names[0], stored),
        };
        explain(&problem, &remedy, rule)
    }

    /// The removed field at `index` has a custom encoding, and no type was given for it.
    pub(super) fn endless(&self, index: usize) -> Error {
        let part = &self.stored.node(self.node).parts[index];
        let (path, name, stored) = (self.to(part.name), part.name, self.stored.brief(part.node));
        Error::custom(format_args!(
            "the removed field `{path}` was stored as {stored}, and only its type can find the end \
             of a custom encoding; name that, as in `#[rankwire(removed = {name:?} as Type)]`"
        ))
    }

    /// The field `name` is said to be removed with the very type that it has now.
    pub(super) fn ambiguous(&self, name: &str, target: Target) -> Error {
        Error::custom(format_args!(
            "the removed field `{}` and the present one are both stored as {}, so nothing tells \
             them apart; give the present one another name, if only by `#[rankwire(rename = ..)]`",
            self.to(name),
            brief(target)
        ))
    }

    fn moved(&self, what: &str, stored: usize, new: usize) -> (String, String) {
        let path = self.to(self.stored.node(self.node).parts[stored].name);
        (
            format!("the {what} `{path}` was stored at position {stored}, and is now at {new}"),
            "put `#[rankwire(by_name)]` on its type".into(),
        )
    }

    fn twice(&self, name: &str, stored: [usize; 2]) -> (String, String) {
        let [first, second] = stored.map(|index| self.stored.node(self.node).parts[index].name);
        (
            format!("the stored type has both `{first}` and `{second}` for `{}`", self.to(name)),
            "leave only one of them in its `was`".into(),
        )
    }

    fn owner(&self) -> &'static str {
        if self.stored.node(self.node).kind == Kind::Variant { "variant" } else { "struct" }
    }

    /// The path of the field or variant `name` of this place.
    fn to(&self, name: &str) -> String {
        let mut path = self.path.clone();
        extend(&mut path, self.stored.node(self.node).kind, 0, name);
        path
    }
}

fn explain(problem: &str, remedy: &str, rule: Rule) -> Error {
    let remedy = match rule {
        Rule::Standard => {
            "a tuple or another standard type cannot change, but one that you derive can"
        }
        Rule::InOrder | Rule::ByName => remedy,
    };
    Error::custom(format_args!("{problem}; {remedy}"))
}

fn brief(target: Target) -> String {
    let text = (target.describe)().to_string();
    let brief = Description::parse(&text).map(|parsed| parsed.brief(Description::ROOT));
    brief.unwrap_or(text)
}
