//! The type and the shapes in a header, from their Python values.

use std::collections::HashSet;

use super::dtype::{Dtype, Field, array_size};
use super::literal::{self, Value};
use super::simple::Simple;
use super::text::{brief, quoted, tuple};

pub(super) const TOO_LARGE: &str = "its shape is too large for any file";

/// The type of a whole array, as `numpy.lib.format.descr_to_dtype` finds it.
pub(super) fn dtype(descr: &Value) -> Result<Dtype, String> {
    let Typed { item, shape } = typed(descr)?;
    // NumPy loads an array of arrays only if each of those has one item.
    if shape.iter().all(|&len| len == 1) {
        return Ok(item);
    }
    let shape = brief(tuple(&shape));
    Err(format!("its type is itself an array of shape {shape}, which only a field may be"))
}

/// The lengths of a shape.
pub(super) fn lengths(values: &[Value]) -> Result<Vec<usize>, String> {
    let length = |value: &Value| match *value {
        Value::Int(len @ ..0) => {
            Err(format!("a shape in its header has the negative length {len}"))
        }
        Value::Int(len) => usize::try_from(len).map_err(|_| TOO_LARGE.into()),
        _ => Err("a shape in its header has a length that is no whole number".into()),
    };
    values.iter().map(length).collect()
}

/// One item, or an array of them.
struct Typed {
    item: Dtype,
    shape: Vec<usize>,
}

impl Typed {
    fn single(item: Dtype) -> Self {
        Self { item, shape: Vec::new() }
    }

    /// An array of this, as `numpy.dtype((self, shape))` makes.
    fn repeated(mut self, shape: &Value) -> Result<Self, String> {
        let outer = match shape {
            Value::Tuple(values) => lengths(values)?,
            Value::List(values) if !values.is_empty() => lengths(values)?,
            length => lengths(std::slice::from_ref(length))?,
        };
        if let (Value::Int(_), Dtype::Simple(simple), []) = (shape, &self.item, &*self.shape)
            && let Some(sized) = simple.with_len(outer[0])
        {
            return Ok(Self::single(Dtype::Simple(sized)));
        }
        self.shape.splice(..0, outer);
        Ok(self)
    }
}

/// The depth of the literal bounds this recursion.
fn typed(descr: &Value) -> Result<Typed, String> {
    match descr {
        Value::Str(text) => from_string(text),
        Value::List(fields) => from_list(fields).map(Typed::single),
        Value::Tuple(pair) if pair.len() == 2 => typed(&pair[0])?.repeated(&pair[1]),
        _ => Err("a type in its header is neither a string nor a list of fields".into()),
    }
}

fn from_list(list: &[Value]) -> Result<Dtype, String> {
    const MALFORMED: &str = "a field in its header is not a name, a type and perhaps a shape";
    let (mut fields, mut names) = (Fields::default(), HashSet::new());
    for field in list {
        let (Value::Tuple(parts) | Value::List(parts)) = field else {
            return Err(MALFORMED.into());
        };
        let (label, member) = match &**parts {
            [label, descr] => (label, typed(descr)?),
            [label, descr, shape] => (label, typed(descr)?.repeated(shape)?),
            _ => return Err(MALFORMED.into()),
        };
        // To NumPy an array is raw bytes too.
        let is_raw =
            !member.shape.is_empty() || matches!(&member.item, Dtype::Simple(it) if it.is_raw());
        let name = match label {
            Value::Str(name) if name.is_empty() && is_raw => None,
            Value::Str(name) => Some(name),
            Value::Tuple(titled) => match &**titled {
                [_title, Value::Str(name)] => Some(name),
                _ => return Err(MALFORMED.into()),
            },
            _ => return Err(MALFORMED.into()),
        };
        if let Some(name) = name.filter(|&name| !names.insert(name)) {
            return Err(format!("its header has two fields named {}", quoted(name)));
        }
        fields.push(name.cloned(), member)?;
    }
    Ok(fields.finish())
}

/// Parses `<f8`, an array such as `(2,3)f8`, or a list such as `u1, 3f8` of fields `f0` and `f1`.
fn from_string(text: &str) -> Result<Typed, String> {
    let mut in_brackets = false;
    let mut parts: Vec<&str> = (text.split(|character| {
        in_brackets = character == '(' || (in_brackets && character != ')');
        character == ',' && !in_brackets
    }))
    .collect();
    if parts.len() == 1 {
        return from_part(text);
    }
    parts.pop_if(|last| last.trim_ascii().is_empty());
    let mut fields = Fields::default();
    for (index, part) in parts.into_iter().enumerate() {
        fields.push(Some(format!("f{index}")), from_part(part.trim_ascii())?)?;
    }
    Ok(Typed::single(fields.finish()))
}

/// Parses a simple type, with perhaps a shape before or after its byte order.
fn from_part(text: &str) -> Result<Typed, String> {
    let (order, rest) = text.split_at(text.starts_with(['<', '>', '=', '|']).into());
    let code = rest.trim_start_matches(|c: char| c.is_ascii_digit() || "(), ".contains(c));
    let simple = |text: &str| Ok(Typed::single(Dtype::Simple(Simple::parse(text)?)));
    let shape = &rest[..rest.len() - code.len()];
    match (!shape.is_empty() && !code.is_empty()).then(|| literal::parse(shape, false)) {
        Some(Ok(shape)) => simple(&[order, code].concat())?.repeated(&shape),
        _ => simple(text),
    }
}

/// A structured type that is being built, each field right after the last.
#[derive(Default)]
struct Fields {
    fields: Vec<Field>,
    size: usize,
}

impl Fields {
    /// Adds a field, or padding if there is no `name`.
    fn push(&mut self, name: Option<String>, Typed { item, shape }: Typed) -> Result<(), String> {
        let offset = self.size;
        let end = array_size(item.size(), &shape).and_then(|size| offset.checked_add(size));
        self.size = end.ok_or("its type is too large for any file")?;
        self.fields.extend(name.map(|name| Field { name, offset, shape, item }));
        Ok(())
    }

    fn finish(self) -> Dtype {
        Dtype::Struct { fields: self.fields, size: self.size }
    }
}
