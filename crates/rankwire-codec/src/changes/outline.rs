//! What a type says about the stored types that it can read.

use std::any::TypeId;

use crate::description::Kind;
use crate::{Decoder, Error, Schema};

/// A Rust type that is to be read. It is outlined on demand, because it may contain itself.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub(super) id: TypeId,
    pub(super) describe: fn() -> Schema,
    pub(super) outline: fn() -> Outline,
}

/// The top level of a type.
#[derive(Debug)]
pub enum Outline {
    /// It reads only what has its own description.
    Opaque,
    /// A collection or the like, with the type of each part.
    Container(Kind, Vec<Target>),
    /// A struct.
    Struct(Rule, Members),
    /// An enum.
    Enum(Rule, Vec<Variant>),
}

/// How the fields or variants of a type are paired with the stored ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// They must be the same. The type is a standard one, which can have no attributes.
    Standard,
    /// They must be the same. The type is derived, and has no attribute that allows more.
    InOrder,
    /// They are found by name.
    ByName,
}

/// The fields of a struct or a variant.
#[derive(Debug)]
pub struct Members {
    /// Those that are stored, in their order.
    pub fields: Vec<Field>,
    /// Those that earlier versions had.
    pub removed: Vec<Removed>,
}

/// A field that is stored.
#[derive(Debug)]
pub struct Field {
    /// Its name, and then its former names.
    pub names: Vec<&'static str>,
    /// Its type.
    pub target: Target,
    /// Whether the stored type may lack it.
    pub has_default: bool,
}

/// A variant of an enum.
#[derive(Debug)]
pub struct Variant {
    /// Its name, and then its former names.
    pub names: Vec<&'static str>,
    /// Its fields.
    pub members: Members,
}

/// Reads a value and drops it.
pub(super) type Discard = fn(&mut Decoder<'_>) -> Result<(), Error>;

/// A stored field that is to be dropped.
#[derive(Debug)]
pub struct Removed {
    pub(super) name: &'static str,
    /// The type that it must have, if any.
    pub(super) typed: Option<(Target, Discard)>,
}

impl Removed {
    /// The field `name`, of any type.
    pub fn named(name: &'static str) -> Self {
        Self { name, typed: None }
    }
}

impl Outline {
    /// A standard struct or tuple.
    pub(crate) fn of_fields(fields: &[(&'static str, Target)]) -> Self {
        Self::Struct(Rule::Standard, Members::standard(fields))
    }

    /// A standard enum, each of whose variants has one field or none.
    pub(crate) fn of_variants(variants: [(&'static str, Option<Target>); 2]) -> Self {
        let variants = variants.map(|(name, field)| Variant {
            names: vec![name],
            members: Members::standard(field.map(|target| ("0", target)).as_slice()),
        });
        Self::Enum(Rule::Standard, variants.into())
    }
}

impl Members {
    fn standard(fields: &[(&'static str, Target)]) -> Self {
        let field = |&(name, target)| Field { names: vec![name], target, has_default: false };
        Self { fields: fields.iter().map(field).collect(), removed: Vec::new() }
    }
}
