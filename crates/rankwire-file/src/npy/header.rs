//! The header of a `.npy` file.

use std::fmt;
use std::ops::Range;

use npyz::{DType, WriteOptions, WriterBuilder};
use rankwire_layout::{Element, Order, Selection, Shape};

use super::dtype;
use crate::error::Error;

const MAGIC: &[u8] = b"\x93NUMPY";
/// The magic string, the version, and the longest form of the text's length.
pub(super) const PREAMBLE: usize = 12;
/// The longest header to accept. NumPy's default limit is about a hundredth of this.
pub(super) const LONGEST: usize = 1 << 20;
/// The parser recurses and backtracks at every bracket. This admits six levels of structs.
const DEEPEST: usize = 16;

/// What a `.npy` file says about its array. It prints as `'<f8', shape (3, 4), C order`.
///
/// | Element | In NumPy |
/// |---|---|
/// | An integer of up to 64 bits, a float or a complex number | The same number |
/// | An array such as `[f64; 3]` | More dimensions: the last ones in C order, the first ones in Fortran order |
/// | A struct | A structured type with the same names and offsets |
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NpyHeader {
    pub(super) dtype: DType,
    shape: Vec<usize>,
    order: Order,
    pub(super) bytes: Vec<u8>,
    file_size: u64,
}

impl NpyHeader {
    /// The header of an array of `T`.
    ///
    /// # Errors
    ///
    /// If NumPy has no type like `T`, or the array is too large for a file.
    pub fn new<T: Element>(shape: impl AsRef<[usize]>, order: Order) -> Result<Self, Error> {
        Self::of_elements(T::SHAPE, shape.as_ref(), order)
    }

    /// The header of the array from which `selection` selects. It fails as [`new`](Self::new) does.
    pub fn of(selection: &Selection) -> Result<Self, Error> {
        Self::of_elements(selection.element(), selection.shape(), selection.order())
    }

    fn of_elements(element: &Shape, shape: &[usize], order: Order) -> Result<Self, Error> {
        let (inner, item) = dtype::split_dimensions(element);
        let shape = join_dimensions(shape, &inner, order);
        let header = dtype::of(item).and_then(|dtype| {
            let fortran = order == Order::Fortran;
            let bytes = WriteOptions::new_header_only()
                .order(if fortran { npyz::Order::Fortran } else { npyz::Order::C })
                .dtype(dtype.clone())
                .shape(&lengths(&shape)?)
                .writer(Vec::new())
                .write_header_only()
                .map_err(|cause| cause.to_string())?;
            Self::from_parts(dtype, shape, order, bytes)
        });
        header.map_err(|problem| Error::NotForNumpy { problem })
    }

    /// Parses the start of a file, which holds the whole header unless that is damaged.
    pub(super) fn parse(start: &[u8]) -> Result<Self, String> {
        let Preamble { version, text: Range { start: text_start, end } } = parse_preamble(start)?;
        let Some(text) = start.get(text_start..end) else {
            return Err(format!("its header has {end} bytes, but the file only {}", start.len()));
        };
        // The parser takes every version for UTF-8, which only version 3 is.
        let text: String = match version {
            3 => String::from_utf8_lossy(text).into_owned(),
            _ => text.iter().copied().map(char::from).collect(),
        };
        check_limits(&text)?;
        let length = (text.len() as u32).to_le_bytes();
        let parsed =
            npyz::NpyHeader::from_reader(&*[MAGIC, &[3, 0], &length, text.as_bytes()].concat());
        let parsed = parsed.map_err(|cause| {
            let cause = cause.to_string();
            format!("its header is damaged: {}", cause.lines().next().unwrap_or_default())
        })?;
        if parsed.uses_pickled_array() {
            return Err("it holds pickled Python objects".into());
        }
        let order = if parsed.order() == npyz::Order::C { Order::C } else { Order::Fortran };
        let shape = parsed.shape().iter().map(|&len| len as usize).collect();
        Self::from_parts(parsed.dtype(), shape, order, start[..end].to_vec())
    }

    fn from_parts(
        dtype: DType,
        shape: Vec<usize>,
        order: Order,
        bytes: Vec<u8>,
    ) -> Result<Self, String> {
        let data = dtype
            .num_bytes()
            .and_then(|item| shape.iter().try_fold(item, |bytes, &len| bytes.checked_mul(len)));
        let total = data.and_then(|data| i64::try_from(data.checked_add(bytes.len())?).ok());
        let file_size = total.ok_or(TOO_LARGE)? as u64;
        Ok(Self { dtype, shape, order, bytes, file_size })
    }

    /// The length of the array along each dimension, as NumPy shows it.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The order of the elements in the file.
    pub fn order(&self) -> Order {
        self.order
    }

    /// Whether the array is made of `T`, in this machine's byte order.
    pub fn holds<T: Element>(&self) -> bool {
        dtype::of(T::SHAPE.innermost()).is_ok_and(|own| dtype::alike(&own, &self.dtype, false))
    }

    /// The offset of the array in the file, which is the length of the header.
    pub fn data_start(&self) -> u64 {
        self.bytes.len() as u64
    }

    /// The length of the header and the array together.
    pub fn file_size(&self) -> u64 {
        self.file_size
    }
}

impl fmt::Display for NpyHeader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, shape {}, {:?} order", self.dtype.descr(), tuple(&self.shape), self.order)
    }
}

const TOO_LARGE: &str = "its shape is too large for any file";

/// A shape as Python prints it.
pub(super) fn tuple(shape: &[usize]) -> String {
    let lengths: Vec<String> = shape.iter().map(usize::to_string).collect();
    format!("({}{})", lengths.join(", "), if shape.len() == 1 { "," } else { "" })
}

/// Joins the dimensions of an array with the `inner` ones of its elements. Those vary fastest, so
/// they come last in C order, and first and reversed in Fortran order.
pub(super) fn join_dimensions(outer: &[usize], inner: &[usize], order: Order) -> Vec<usize> {
    match order {
        Order::C => [outer, inner].concat(),
        Order::Fortran => inner.iter().rev().chain(outer).copied().collect(),
    }
}

/// The lengths of a shape as `u64`, or an error if the product of those above zero overflows.
fn lengths(shape: &[usize]) -> Result<Vec<u64>, String> {
    shape.iter().try_fold(1_usize, |all, &len| all.checked_mul(len.max(1))).ok_or(TOO_LARGE)?;
    Ok(shape.iter().map(|&len| len as u64).collect())
}

/// What the first [`PREAMBLE`] bytes of a file say.
pub(super) struct Preamble {
    version: u8,
    /// Where the header's text lies in the file.
    pub(super) text: Range<usize>,
}

pub(super) fn parse_preamble(start: &[u8]) -> Result<Preamble, String> {
    let (version, text_start, len) = match start.strip_prefix(MAGIC) {
        Some(&[1, 0, a, b, ..]) => (1, 10, u16::from_le_bytes([a, b]).into()),
        Some(&[version @ (2 | 3), 0, a, b, c, d, ..]) => {
            (version, 12, u32::from_le_bytes([a, b, c, d]) as usize)
        }
        Some(&[major, minor, _, _, _, _, ..]) => {
            return Err(format!("its header is of version {major}.{minor}, not 1.0, 2.0 or 3.0"));
        }
        Some(_) => return Err(format!("it ends within its header, after {} bytes", start.len())),
        None if start.is_empty() => return Err("it is empty, and no .npy file".into()),
        None if start.starts_with(b"PK") => {
            return Err("it is a zip archive such as .npz, and no .npy file: unzip it".into());
        }
        None => return Err("it does not start like a .npy file".into()),
    };
    if len > LONGEST {
        return Err(format!("its header has {len} bytes, and the limit is {LONGEST}"));
    }
    Ok(Preamble { version, text: text_start..text_start + len })
}

/// Refuses what would overflow the parser's stack or its arithmetic.
fn check_limits(text: &str) -> Result<(), String> {
    let (mut depth, mut quote, mut escaped) = (0_usize, None, false);
    // Collects the unquoted text at bracket depth 2, where the only numbers are the shape's.
    let mut shape = String::new();
    for character in text.chars() {
        match (quote, character) {
            (Some(_), _) if escaped => escaped = false,
            (Some(_), '\\') => escaped = true,
            (Some(open), _) => quote = quote.filter(|_| character != open),
            (None, '\'' | '"') => quote = Some(character),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth = depth.saturating_sub(1),
            (None, _) if depth == 2 => shape.push(character),
            (None, _) => {}
        }
        if depth > DEEPEST {
            return Err(format!("its header nests more than {DEEPEST} deep"));
        }
    }
    let numbers = shape.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty());
    let shape: Result<Vec<usize>, _> = numbers.map(str::parse).collect();
    lengths(&shape.map_err(|_| TOO_LARGE)?).map(drop)
}
