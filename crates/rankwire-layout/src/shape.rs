//! What an element is made of, worked out at compile time.

use std::fmt;

/// A kind of number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is the Rust type of that name")]
#[rustfmt::skip]
pub enum Scalar { I8, I16, I32, I64, I128, U8, U16, U32, U64, U128, F32, F64, Complex32, Complex64 }

impl Scalar {
    /// Every kind, in the order of their discriminants.
    #[rustfmt::skip]
    pub const ALL: [Self; 14] = [
        Self::I8, Self::I16, Self::I32, Self::I64, Self::I128, Self::U8, Self::U16, Self::U32,
        Self::U64, Self::U128, Self::F32, Self::F64, Self::Complex32, Self::Complex64,
    ];

    /// Its size in bytes. A complex number is named after the width of one part.
    pub const fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 | Self::Complex32 => 8,
            Self::I128 | Self::U128 | Self::Complex64 => 16,
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// The memory of an element.
#[derive(Debug)]
pub struct Shape {
    /// How it is put together.
    pub form: Form,
    /// Its `size_of`.
    pub size: usize,
    /// The bytes that belong to fields.
    pub data_size: usize,
    /// A hash of its field names, offsets and scalar kinds, equal across builds.
    pub fingerprint: u64,
}

/// How an element is put together.
#[derive(Clone, Copy, Debug)]
pub enum Form {
    /// One number.
    Scalar(Scalar),
    /// So many items in a row.
    Array(&'static Shape, usize),
    /// Fields, in the order of their declaration.
    Struct(&'static [Field]),
}

/// A field of a struct.
#[derive(Debug)]
pub struct Field {
    /// Its name, or its index in a tuple struct.
    pub name: &'static str,
    /// Its `offset_of`.
    pub offset: usize,
    /// Its type.
    pub shape: &'static Shape,
}

impl Field {
    /// Describes a field.
    pub const fn new(name: &'static str, offset: usize, shape: &'static Shape) -> Self {
        Self { name, offset, shape }
    }
}

impl Shape {
    /// The shape of a number.
    pub const fn scalar(scalar: Scalar) -> Self {
        let size = scalar.size();
        let fingerprint = mix(mix(SEED, 0), scalar as u64);
        Self { form: Form::Scalar(scalar), size, data_size: size, fingerprint }
    }

    /// The shape of `[item; len]`.
    pub const fn array(item: &'static Shape, len: usize) -> Self {
        Self {
            form: Form::Array(item, len),
            size: item.size * len,
            data_size: item.data_size * len,
            fingerprint: mix(mix(mix(SEED, 1), item.fingerprint), len as u64),
        }
    }

    /// The shape of a struct of `size` bytes.
    pub const fn structure(size: usize, fields: &'static [Field]) -> Self {
        let mut fingerprint = mix(mix(SEED, 2), size as u64);
        let mut data_size = 0;
        let mut rest = fields;
        while let [field, tail @ ..] = rest {
            data_size += field.shape.data_size;
            fingerprint = fnv(mix(fingerprint, field.name.len() as u64), field.name.as_bytes());
            fingerprint = mix(mix(fingerprint, field.offset as u64), field.shape.fingerprint);
            rest = tail;
        }
        Self { form: Form::Struct(fields), size, data_size, fingerprint }
    }

    /// Whether some of its bytes belong to no field.
    pub const fn is_padded(&self) -> bool {
        self.data_size != self.size
    }

    /// What is left when all array dimensions are taken off.
    pub const fn innermost(&self) -> &Shape {
        match self.form {
            Form::Array(item, _) => item.innermost(),
            Form::Scalar(_) | Form::Struct(_) => self,
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.form {
            Form::Scalar(scalar) => scalar.fmt(f),
            Form::Array(item, len) => write!(f, "[{item}; {len}]"),
            Form::Struct(fields) => {
                f.write_str("{")?;
                for (index, Field { name, shape, .. }) in fields.iter().enumerate() {
                    write!(f, "{}{name}: {shape}", if index == 0 { "" } else { ", " })?;
                }
                f.write_str("}")
            }
        }
    }
}

const SEED: u64 = 0xcbf2_9ce4_8422_2325;

const fn mix(hash: u64, word: u64) -> u64 {
    fnv(hash, &word.to_le_bytes())
}

/// 64-bit FNV-1a. The hashers of `std` are neither `const` nor stable across releases.
const fn fnv(mut hash: u64, mut bytes: &[u8]) -> u64 {
    while let [byte, tail @ ..] = bytes {
        hash = (hash ^ *byte as u64).wrapping_mul(0x100_0000_01b3);
        bytes = tail;
    }
    hash
}
