//! The header of a `.npy` file.

use std::fmt;

use rankwire_layout::{Element, Order, Selection, Shape};

use super::descr::{self, TOO_LARGE};
use super::dtype::{self, Dtype};
use super::frame::{self, Preamble};
use super::limits;
use super::literal::{self, Value};
use super::matching::Pairing;
use super::text::{quoted, tuple};
use crate::error::Error;

/// What a `.npy` file says about its array. It prints as `'<f8', shape (3, 4), C order`.
///
/// | Element | In NumPy |
/// |---|---|
/// | An integer of up to 64 bits, a float or a complex number | The same number |
/// | An array such as `[f64; 3]` | More dimensions: the last ones in C order, the first ones in Fortran order |
/// | A struct | A structured type with the same names and offsets |
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NpyHeader {
    pub(super) dtype: Dtype,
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
    /// If NumPy could not load the array: it has no type like `T`, or the array has over 64
    /// dimensions or is too large.
    pub fn new<T: Element>(shape: impl AsRef<[usize]>, order: Order) -> Result<Self, Error> {
        Self::of_elements(T::SHAPE, shape.as_ref(), order)
    }

    /// The header of the array from which `selection` selects. It fails as [`new`](Self::new) does.
    pub fn of(selection: &Selection) -> Result<Self, Error> {
        Self::of_elements(selection.element(), selection.shape(), selection.order())
    }

    fn of_elements(element: &Shape, shape: &[usize], order: Order) -> Result<Self, Error> {
        let shape = join_dimensions(shape, &dtype::split_dimensions(element).0, order);
        let header = Dtype::of(element).and_then(|dtype| {
            limits::check(&dtype, &shape)?;
            // Other spacing would move the arrays of files that programs have already written.
            let fortran = if order == Order::Fortran { "True" } else { "False" };
            let lengths: String = shape.iter().map(|len| format!("{len}, ")).collect();
            let text =
                format!("{{'descr': {dtype}, 'fortran_order': {fortran}, 'shape': ({lengths}), }}");
            // This holds the text to Python's limit on nesting, and to what can be read back.
            Self::parse(&frame::encode(&text)?)
        });
        header.map_err(|problem| Error::NotForNumpy { problem })
    }

    /// Parses the start of a file, which holds the whole header unless that is damaged. It is
    /// public for fuzzing only, and any release may change it.
    #[doc(hidden)]
    pub fn parse(start: &[u8]) -> Result<Self, String> {
        let preamble = Preamble::parse(start)?;
        // Python 2 could not write version 3.
        let value = literal::parse(&preamble.decode(start)?, preamble.version < 3)
            .map_err(|cause| format!("its header is damaged: {cause}"))?;
        let [descr, fortran, shape] = entries(value)?;
        let order = match fortran {
            Value::Bool(false) => Order::C,
            Value::Bool(true) => Order::Fortran,
            _ => return Err("its 'fortran_order' is neither True nor False".into()),
        };
        let Value::Tuple(shape) = shape else { return Err("its 'shape' is no tuple".into()) };
        let (dtype, shape) = (descr::dtype(&descr)?, descr::lengths(&shape)?);

        let bytes = start[..preamble.text.end].to_vec();
        let data = dtype::array_size(dtype.size(), &shape);
        let total = data.and_then(|data| i64::try_from(data + bytes.len()).ok());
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

    /// Whether the array is made of `T` as this machine's memory holds it, so that any call can
    /// read it from [`data_start`](Self::data_start) on.
    pub fn holds<T: Element>(&self) -> bool {
        Dtype::of(T::SHAPE).is_ok_and(|own| own == self.dtype)
    }

    /// Whether [`read_npy_all`](crate::SharedFile::read_npy_all) takes the array's type for `T`.
    /// Unlike [`holds`](Self::holds), this allows the other byte order, `bool` for `u8`, and fields
    /// at other offsets. Neither looks at the shape.
    pub fn is_readable_as<T: Element>(&self) -> bool {
        Pairing::new(&self.dtype, T::SHAPE).is_ok()
    }

    /// The offset of the array in the file, which is the length of the header.
    pub fn data_start(&self) -> u64 {
        self.bytes.len() as u64
    }

    /// The header as the file holds it.
    #[doc(hidden)]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The length of the header and the array together.
    pub fn file_size(&self) -> u64 {
        self.file_size
    }
}

impl NpyHeader {
    /// The length of the slowest dimension and the shape of the others, unless there is none.
    pub(crate) fn records(&self) -> Option<(&usize, &[usize])> {
        if self.order == Order::C { self.shape.split_first() } else { self.shape.split_last() }
    }

    /// A text that is equal for arrays that differ only in their number of records.
    pub(super) fn record_type(&self) -> String {
        format!("{} {:?} {:?}", self.dtype, self.records().map(|(_, shape)| shape), self.order)
    }
}

impl fmt::Display for NpyHeader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, shape {}, {:?} order", self.dtype, tuple(&self.shape), self.order)
    }
}

/// The values of the three keys that a header has. As in Python, the last of equal keys counts.
fn entries(header: Value) -> Result<[Value; 3], String> {
    let Value::Dict(entries) = header else { return Err("its header is no dictionary".into()) };
    let (mut descr, mut fortran, mut shape) = (None, None, None);
    for (key, value) in entries {
        let Value::Str(key) = key else {
            return Err("its header has a key that is no string".into());
        };
        match &*key {
            "descr" => descr = Some(value),
            "fortran_order" => fortran = Some(value),
            "shape" => shape = Some(value),
            _ => return Err(format!("its header has the unknown key {}", quoted(&key))),
        }
    }
    Ok([
        descr.ok_or("its header has no 'descr'")?,
        fortran.ok_or("its header has no 'fortran_order'")?,
        shape.ok_or("its header has no 'shape'")?,
    ])
}

/// Joins the dimensions of an array with the `inner` ones of its elements. Those vary fastest, so
/// they come last in C order, and first and reversed in Fortran order.
pub(super) fn join_dimensions(outer: &[usize], inner: &[usize], order: Order) -> Vec<usize> {
    match order {
        Order::C => [outer, inner].concat(),
        Order::Fortran => inner.iter().rev().chain(outer).copied().collect(),
    }
}
