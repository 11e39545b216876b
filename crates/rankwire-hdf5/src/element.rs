//! Elements as HDF5 has them: a type, and the dimensions of the arrays around it.

use std::fmt;

use rankwire_layout::{Element, Form, Layout, Scalar, Shape, zeroed};

use crate::error::{ErrorKind, Result};

/// Splits an element such as `[[f64; 3]; 2]` into its dimensions, `[2, 3]`, and its item, `f64`.
pub(crate) fn split(element: &Shape) -> (Vec<usize>, &Shape) {
    let Form::Array(item, len) = element.form else { return (Vec::new(), element) };
    let (mut dimensions, item) = split(item);
    dimensions.insert(0, len);
    (dimensions, item)
}

/// The memory of `values`, with zeros for its padding.
pub(crate) fn to_image<T: Element>(values: &[T]) -> Result<Vec<u8>> {
    let fields = Layout::of_shape(T::SHAPE)?.contiguous(values.len())?;
    let mut image = vec![0_u8; size_of_val(values)];
    fields.copy(values, &fields, &mut image)?;
    Ok(image)
}

/// The values that have this memory.
pub(crate) fn from_image<T: Element>(image: &[u8]) -> Result<Vec<T>> {
    let mut values = vec![zeroed(); image.len() / size_of::<T>().max(1)];
    let fields = Layout::of_shape(T::SHAPE)?.contiguous(values.len())?;
    fields.copy(image, &fields, &mut values)?;
    Ok(values)
}

/// The values that a type of a file can take, whatever its byte order and offsets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Values {
    Integer {
        signed: bool,
        bits: usize,
    },
    /// The bits of the exponent, and the stored bits of the mantissa.
    Float {
        exponent: usize,
        mantissa: usize,
    },
    Struct(Vec<(String, Values)>),
    Array(Vec<usize>, Box<Values>),
    Text,
    /// What no element can hold, by name.
    Other(&'static str),
}

impl Values {
    pub(crate) const BOOL: Self = Self::Integer { signed: false, bits: 1 };
    const F32: Self = Self::Float { exponent: 8, mantissa: 23 };
    const F64: Self = Self::Float { exponent: 11, mantissa: 52 };

    pub(crate) fn of(element: &Shape) -> Self {
        use Scalar::*;
        // As in h5py.
        let complex =
            |part: Self| Self::Struct(vec![("r".into(), part.clone()), ("i".into(), part)]);
        match element.form {
            Form::Scalar(F32) => Self::F32,
            Form::Scalar(F64) => Self::F64,
            Form::Scalar(Complex32) => complex(Self::F32),
            Form::Scalar(Complex64) => complex(Self::F64),
            Form::Scalar(scalar) => Self::Integer {
                signed: matches!(scalar, I8 | I16 | I32 | I64 | I128),
                bits: 8 * element.size,
            },
            Form::Array(..) => {
                let (dimensions, item) = split(element);
                Self::Array(dimensions, Self::of(item).into())
            }
            Form::Struct(fields) => {
                Self::Struct(fields.iter().map(|it| (it.name.into(), Self::of(it.shape))).collect())
            }
        }
    }

    /// Its dimensions if it is an array, and its item.
    pub(crate) fn split(&self) -> (&[usize], &Self) {
        match self {
            Self::Array(dimensions, item) => (dimensions, item),
            _ => (&[], self),
        }
    }

    /// Fails unless `item` can hold each of these values. HDF5 itself would clamp numbers and
    /// skip fields without a word.
    pub(crate) fn check_fits(&self, item: &Shape) -> Result<()> {
        self.loss("", &Self::of(item)).map_or(Ok(()), |loss| {
            Err(ErrorKind::WrongType
                .because(format_args!("it holds {self}, but is read as {item}: {loss}")))
        })
    }

    /// Whether both take the same values. The order of fields makes no difference.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        self.loss("", other).is_none() && other.loss("", self).is_none()
    }

    /// What would be lost in `target`. `path` leads to a field, and is empty for a whole item.
    fn loss(&self, path: &str, target: &Self) -> Option<String> {
        use Values::*;
        let fits = match (self, target) {
            (&Integer { signed, bits }, &Integer { signed: has_sign, bits: room }) => {
                (has_sign || !signed) && bits + usize::from(has_sign && !signed) <= room
            }
            (&Integer { signed, bits }, &Float { mantissa, .. }) => {
                bits <= mantissa + 1 + usize::from(signed)
            }
            (Float { exponent, mantissa }, Float { exponent: range, mantissa: precision }) => {
                exponent <= range && mantissa <= precision
            }
            (Array(has, item), Array(wants, into)) if has == wants => return item.loss(path, into),
            (Struct(fields), Struct(into)) => return loss_of_fields(path, fields, into),
            _ => false,
        };
        (!fits).then(|| match path {
            "" => "values could be lost".into(),
            _ => format!("`{path}` is {self} in the file, and {target} in the struct"),
        })
    }
}

fn loss_of_fields(
    path: &str,
    file: &[(String, Values)],
    own: &[(String, Values)],
) -> Option<String> {
    let path_to = |name: &str| [path, name].join(if path.is_empty() { "" } else { "." });
    let in_own = own.iter().find_map(|(name, target)| match file.iter().find(|it| it.0 == *name) {
        Some((_, values)) => values.loss(&path_to(name), target),
        None => Some(format!("the file has no field `{}`", path_to(name))),
    });
    in_own.or_else(|| {
        let (name, _) = file.iter().find(|(name, _)| own.iter().all(|it| it.0 != *name))?;
        Some(format!("the struct has no field `{}`", path_to(name).escape_debug()))
    })
}

impl fmt::Display for Values {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            _ if *self == Self::BOOL => f.write_str("bool"),
            Self::Integer { signed, bits } => {
                write!(f, "{}{bits}", if *signed { 'i' } else { 'u' })
            }
            Self::Float { exponent, mantissa } => write!(f, "f{}", 1 + exponent + mantissa),
            Self::Struct(fields) => {
                let field =
                    |(name, values): &(String, Self)| format!("{}: {values}", name.escape_debug());
                write!(f, "{{{}}}", fields.iter().map(field).collect::<Vec<_>>().join(", "))
            }
            Self::Array(dimensions, item) => {
                write!(f, "{}{item}", "[".repeat(dimensions.len()))?;
                dimensions.iter().rev().try_for_each(|len| write!(f, "; {len}]"))
            }
            Self::Text => f.write_str("text"),
            Self::Other(name) => f.write_str(name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_fits_exactly_where_rust_converts_it_without_loss() {
        let all = [
            (i8::SHAPE, "i8 i16 i32 i64 f32 f64"),
            (u8::SHAPE, "u8 i16 u16 i32 u32 i64 u64 f32 f64"),
            (i16::SHAPE, "i16 i32 i64 f32 f64"),
            (u16::SHAPE, "u16 i32 u32 i64 u64 f32 f64"),
            (i32::SHAPE, "i32 i64 f64"),
            (u32::SHAPE, "u32 i64 u64 f64"),
            (i64::SHAPE, "i64"),
            (u64::SHAPE, "u64"),
            (f32::SHAPE, "f32 f64"),
            (f64::SHAPE, "f64"),
        ];
        for (stored, due) in all {
            let fitting =
                all.iter().filter(|(into, _)| Values::of(stored).check_fits(into).is_ok());
            assert_eq!(fitting.map(|it| it.0.to_string()).collect::<Vec<_>>().join(" "), due);
        }
    }
}
