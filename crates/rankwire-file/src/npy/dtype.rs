//! Elements as NumPy describes them.

use std::fmt;

use rankwire_layout::{Form, Shape};

use super::simple::Simple;
use super::text::escaped;

/// The type of an array's items. It prints as the `descr` of a header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Dtype {
    Simple(Simple),
    /// Fields that ascend without overlap. The other bytes are padding.
    Struct {
        fields: Vec<Field>,
        size: usize,
    },
}

/// A field of a structured type. Its end does not overflow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Field {
    pub(super) name: String,
    pub(super) offset: usize,
    /// Empty unless the field is an array.
    pub(super) shape: Vec<usize>,
    pub(super) item: Dtype,
}

/// Splits an element such as `[[f64; 3]; 2]` into its dimensions, `[2, 3]`, and its item, `f64`.
pub(super) fn split_dimensions(mut shape: &Shape) -> (Vec<usize>, &Shape) {
    let mut dimensions = Vec::new();
    while let Form::Array(item, len) = shape.form {
        dimensions.push(len);
        shape = item;
    }
    (dimensions, shape)
}

/// The bytes of an array, unless it is too large for a file. As in NumPy, an empty array is too
/// large if it would be without its lengths of zero.
pub(super) fn array_size(item_size: usize, shape: &[usize]) -> Option<usize> {
    let most = shape.iter().try_fold(item_size.max(1), |all, &len| all.checked_mul(len.max(1)))?;
    isize::try_from(most).ok()?;
    Some(if item_size == 0 || shape.contains(&0) { 0 } else { most })
}

impl Dtype {
    /// The type that has the same bytes as the items of `element`, or why there is none.
    pub(super) fn of(element: &Shape) -> Result<Self, String> {
        let members = match element.form {
            Form::Scalar(scalar) => return Simple::of(scalar).map(Self::Simple),
            Form::Array(item, _) => return Self::of(item),
            Form::Struct(members) => members,
        };
        let mut by_address: Vec<_> = members.iter().collect();
        by_address.sort_by_key(|member| (member.offset, member.shape.size));
        let mut fields = Vec::new();
        for member in by_address {
            let (shape, item) = split_dimensions(member.shape);
            let (name, offset) = (member.name.into(), member.offset);
            fields.push(Field { name, offset, shape, item: Self::of(item)? });
        }
        Ok(Self::Struct { fields, size: element.size })
    }

    pub(super) fn size(&self) -> usize {
        match self {
            Self::Simple(simple) => simple.size,
            Self::Struct { size, .. } => *size,
        }
    }
}

impl Field {
    /// The number of its items.
    pub(super) fn count(&self) -> usize {
        self.shape.iter().fold(1, |all, &len| all.saturating_mul(len))
    }
}

impl fmt::Display for Dtype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (fields, size) = match self {
            Self::Simple(simple) => return simple.fmt(f),
            Self::Struct { fields, size } => (fields, *size),
        };
        f.write_str("[")?;
        let mut end = 0;
        for field @ Field { name, offset, shape, item } in fields {
            write_padding(f, offset.saturating_sub(end))?;
            write!(f, "('{}', {item}", escaped(name))?;
            if !shape.is_empty() {
                let lengths: String = shape.iter().map(|len| format!("{len},")).collect();
                write!(f, ", ({lengths})")?;
            }
            f.write_str("), ")?;
            end = end.max(offset + field.count() * item.size());
        }
        write_padding(f, size - end)?;
        f.write_str("]")
    }
}

/// NumPy writes padding as a field of raw bytes without a name.
fn write_padding(f: &mut fmt::Formatter<'_>, bytes: usize) -> fmt::Result {
    if bytes == 0 { Ok(()) } else { write!(f, "('', '|V{bytes}'), ") }
}
