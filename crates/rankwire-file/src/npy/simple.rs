//! NumPy's types that have no fields, such as `<f8`.

use std::ffi::c_long;
use std::fmt;

use rankwire_layout::Scalar;

use super::text::quoted;

const BIG_ENDIAN_MACHINE: bool = cfg!(target_endian = "big");
const LONG: usize = size_of::<c_long>();
const POINTER: usize = size_of::<usize>();

/// Each kind and size of number, with its one-letter codes and its names.
const NUMBERS: &[(char, usize, &str, &[&str])] = &[
    ('b', 1, "?", &["bool", "bool_", "bool8"]),
    ('i', 1, "b", &["int8", "byte"]),
    ('i', 2, "h", &["int16", "short"]),
    ('i', 4, "i", &["int32", "intc"]),
    ('i', 8, "q", &["int64", "longlong"]),
    ('i', LONG, "l", &["long"]),
    ('i', POINTER, "pn", &["int", "int_", "intp", "int0"]),
    ('u', 1, "B", &["uint8", "ubyte"]),
    ('u', 2, "H", &["uint16", "ushort"]),
    ('u', 4, "I", &["uint32", "uintc"]),
    ('u', 8, "Q", &["uint64", "ulonglong"]),
    ('u', LONG, "L", &["ulong"]),
    ('u', POINTER, "PN", &["uint", "uintp", "uint0"]),
    ('f', 2, "e", &["float16", "half"]),
    ('f', 4, "f", &["float32", "single"]),
    ('f', 8, "d", &["float64", "double", "float", "float_"]),
    ('f', 12, "", &["float96"]),
    ('f', 16, "g", &["float128", "longdouble", "longfloat"]),
    ('c', 8, "F", &["complex64", "csingle", "singlecomplex"]),
    ('c', 16, "D", &["complex128", "cdouble", "complex", "complex_", "cfloat"]),
    ('c', 24, "", &["complex192"]),
    ('c', 32, "G", &["complex256", "clongdouble", "clongfloat", "longcomplex"]),
];

const TIME_UNITS: [&str; 15] =
    ["Y", "M", "W", "D", "h", "m", "s", "ms", "us", "μs", "ns", "ps", "fs", "as", "generic"];

/// A number, a string, a time or raw bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Simple {
    /// NumPy's `dtype.kind`.
    kind: char,
    pub(super) size: usize,
    /// Whether it has a byte order, and that is not this machine's.
    pub(super) swapped: bool,
    /// The unit of a time, with its brackets.
    unit: String,
}

impl Simple {
    /// The type that has the same bytes as `scalar`, or why there is none.
    pub(super) fn of(scalar: Scalar) -> Result<Self, String> {
        let kind = match scalar {
            Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 => 'i',
            Scalar::U8 | Scalar::U16 | Scalar::U32 | Scalar::U64 => 'u',
            Scalar::F32 | Scalar::F64 => 'f',
            Scalar::Complex32 | Scalar::Complex64 => 'c',
            Scalar::I128 | Scalar::U128 => return Err(format!("it has no type like {scalar}")),
        };
        Ok(Self::native(kind, scalar.size()))
    }

    /// Parses a type as `numpy.dtype` does.
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let code = text.strip_prefix(['<', '>', '=', '|']).unwrap_or(text);
        if matches!(code, "O" | "O4" | "O8" | "T" | "object" | "object_") {
            return Err("it holds pickled Python objects".into());
        }
        let found = Self::named(text).or_else(|| Self::time(code)).or_else(|| Self::coded(code));
        let mut found =
            found.ok_or_else(|| format!("its header has the unknown type {}", quoted(text)))?;
        let other_order = if BIG_ENDIAN_MACHINE { '<' } else { '>' };
        found.swapped = found.has_order() && text.starts_with(other_order);
        Ok(found)
    }

    fn native(kind: char, size: usize) -> Self {
        Self { kind, size, swapped: false, unit: String::new() }
    }

    /// Parses a name such as `float64`, which takes no byte order.
    fn named(name: &str) -> Option<Self> {
        match name {
            "bytes" | "bytes_" | "string_" => Some(Self::native('S', 0)),
            "str" | "str_" | "unicode" | "unicode_" => Some(Self::native('U', 0)),
            "void" => Some(Self::native('V', 0)),
            _ => Self::number(|&(.., names)| names.contains(&name)),
        }
    }

    /// Parses a time such as `M8[ns]`.
    fn time(code: &str) -> Option<Self> {
        let (name, unit) = code.split_at(code.find('[').unwrap_or(code.len()));
        let kind = match name {
            "M8" | "datetime64" => 'M',
            "m8" | "timedelta64" => 'm',
            _ => return None,
        };
        let inside = unit.strip_prefix('[').and_then(|unit| unit.strip_suffix(']'));
        let base = inside.map(|inside| inside.trim_start_matches(|c: char| c.is_ascii_digit()));
        let known = unit.is_empty() || base.is_some_and(|base| TIME_UNITS.contains(&base));
        known.then(|| Self { unit: unit.into(), ..Self::native(kind, 8) })
    }

    /// Parses one letter such as `d`, or a kind and a length such as `f8`.
    fn coded(code: &str) -> Option<Self> {
        let mut chars = code.chars();
        let letter = chars.next()?;
        let len = match chars.as_str() {
            "" => None,
            digits => Some(digits.trim_ascii_start().parse::<usize>().ok()?),
        };
        match (letter, len) {
            ('S' | 'a', _) => Some(Self::native('S', len.unwrap_or(0))),
            ('M' | 'm', None) => Some(Self::native(letter, 8)),
            ('c', None) => Some(Self::native('S', 1)),
            ('U', _) => Some(Self::native('U', len.unwrap_or(0).checked_mul(4)?)),
            ('V', _) => Some(Self::native('V', len.unwrap_or(0))),
            (_, None) => Self::number(|&(_, _, letters, _)| letters.contains(letter)),
            (_, Some(len)) => Self::number(|&(kind, size, ..)| (kind, size) == (letter, len)),
        }
    }

    fn number(fits: impl Fn(&(char, usize, &str, &[&str])) -> bool) -> Option<Self> {
        NUMBERS.iter().find(|row| fits(row)).map(|&(kind, size, ..)| Self::native(kind, size))
    }

    /// Whether it is the number `scalar`, in either byte order.
    pub(super) fn is(&self, scalar: Scalar) -> bool {
        Self::of(scalar).is_ok_and(|own| (own.kind, own.size) == (self.kind, self.size))
    }

    pub(super) fn is_bool(&self) -> bool {
        self.kind == 'b'
    }

    pub(super) fn is_raw(&self) -> bool {
        self.kind == 'V'
    }

    /// The bytes that a change of byte order reverses. A complex number has two such words.
    pub(super) fn word_size(&self) -> usize {
        if self.kind == 'c' { self.size / 2 } else { self.size }
    }

    /// This type with `len` characters or bytes, if it has no length yet, as in `('S', 5)`.
    pub(super) fn with_len(&self, len: usize) -> Option<Self> {
        let size = len.saturating_mul(self.character_size());
        (self.size == 0).then(|| Self { size, ..self.clone() })
    }

    fn character_size(&self) -> usize {
        if self.kind == 'U' { 4 } else { 1 }
    }

    fn has_order(&self) -> bool {
        self.size != 1 && !matches!(self.kind, 'S' | 'V')
    }
}

impl fmt::Display for Simple {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let order = match (self.has_order(), self.swapped != BIG_ENDIAN_MACHINE) {
            (false, _) => '|',
            (true, false) => '<',
            (true, true) => '>',
        };
        write!(f, "'{order}{}{}{}'", self.kind, self.size / self.character_size(), self.unit)
    }
}
