//! Elements as HDF5 types, and HDF5 types as the values that they hold.

use std::ffi::{CStr, c_char};
use std::ptr::null_mut;

use hdf5_metno_sys::h5::H5free_memory;
use hdf5_metno_sys::h5t::*;
use rankwire_layout::{Form, Scalar, Shape};

use super::call::{Id, c_string, call, h5};
use super::space::{Extent, lengths};
use crate::element::{self, Values};
use crate::error::{Result, require};

/// The type that has the same memory as `element`.
pub(super) fn native(element: &Shape) -> Result<Id> {
    require!(element.size > 0, WrongType, "HDF5 cannot hold {element}, which has no bytes");
    match element.form {
        Form::Scalar(scalar) => number(scalar),
        Form::Array(..) => {
            let (dimensions, item) = element::split(element);
            array_of(native(item)?, &dimensions)
        }
        Form::Struct(fields) => {
            let members = fields.iter().map(|it| Ok((it.name, it.offset, native(it.shape)?)));
            compound(element.size, members)
        }
    }
}

/// An array of `item`, or the item itself if there are no dimensions.
pub(super) fn array_of(item: Id, dimensions: &[usize]) -> Result<Id> {
    if dimensions.is_empty() {
        return Ok(item);
    }
    let lengths = lengths(dimensions);
    // SAFETY: it reads that many lengths.
    call(|| unsafe { H5Tarray_create2(item.0, lengths.len() as u32, lengths.as_ptr()) }).map(Id)
}

fn number(scalar: Scalar) -> Result<Id> {
    let complex = |part: Scalar| {
        let members =
            [("r", 0), ("i", part.size())].map(|(name, at)| Ok((name, at, number(part)?)));
        compound(scalar.size(), members)
    };
    let model = match scalar {
        Scalar::I8 => H5T_STD_I8LE,
        Scalar::I16 => H5T_STD_I16LE,
        Scalar::I32 => H5T_STD_I32LE,
        Scalar::I64 | Scalar::I128 => H5T_STD_I64LE,
        Scalar::U8 => H5T_STD_U8LE,
        Scalar::U16 => H5T_STD_U16LE,
        Scalar::U32 => H5T_STD_U32LE,
        Scalar::U64 | Scalar::U128 => H5T_STD_U64LE,
        Scalar::F32 => H5T_IEEE_F32LE,
        Scalar::F64 => H5T_IEEE_F64LE,
        Scalar::Complex32 => return complex(Scalar::F32),
        Scalar::Complex64 => return complex(Scalar::F64),
    };
    let number = Id(h5!(H5Tcopy(*model))?);
    if scalar.size() == 16 {
        h5!(H5Tset_precision(&number, 128_usize))?;
    }
    Ok(number)
}

/// Each member has a name, an offset and a type.
fn compound<'a>(
    size: usize,
    members: impl IntoIterator<Item = Result<(&'a str, usize, Id)>>,
) -> Result<Id> {
    let compound = Id(h5!(H5Tcreate(H5T_COMPOUND, size))?);
    for member in members {
        let (name, offset, datatype) = member?;
        let name = c_string(name)?;
        h5!(H5Tinsert(&compound, &*name, offset, &datatype))?;
    }
    Ok(compound)
}

/// A type of strings that take `size` bytes, or any number for `H5T_VARIABLE`.
pub(super) fn text(size: usize, encoding: H5T_cset_t) -> Result<Id> {
    let text = Id(h5!(H5Tcopy(*H5T_C_S1))?);
    h5!(H5Tset_size(&text, size))?;
    h5!(H5Tset_cset(&text, encoding))?;
    Ok(text)
}

pub(super) fn values_of(datatype: &Id) -> Result<Values> {
    let base = || values_of(&Id(h5!(H5Tget_super(datatype))?));
    Ok(match h5!(H5Tget_class(datatype))? {
        H5T_INTEGER => Values::Integer {
            signed: h5!(H5Tget_sign(datatype))? != H5T_SGN_NONE,
            bits: h5!(H5Tget_precision(datatype))?,
        },
        H5T_FLOAT => {
            let (mut exponent, mut mantissa, no) = (0, 0, null_mut());
            // SAFETY: it writes one number through each pointer that is not null.
            call(|| unsafe {
                H5Tget_fields(datatype.0, no, no, &mut exponent, no, &mut mantissa)
            })?;
            Values::Float { exponent, mantissa }
        }
        // This is how h5py stores a `bool`.
        H5T_ENUM if member_names(datatype)? == ["FALSE", "TRUE"] => Values::BOOL,
        H5T_ENUM => base()?,
        H5T_COMPOUND => {
            let field = |(index, name)| {
                Ok((name, values_of(&Id(h5!(H5Tget_member_type(datatype, index))?))?))
            };
            Values::Struct(
                (0_u32..).zip(member_names(datatype)?).map(field).collect::<Result<_>>()?,
            )
        }
        H5T_ARRAY => {
            let mut lengths = [0; Extent::MOST_DIMENSIONS];
            // SAFETY: an array type holds its lengths in an array of this size.
            let rank = call(|| unsafe { H5Tget_array_dims2(datatype.0, lengths.as_mut_ptr()) })?;
            let dimensions = lengths.iter().take(rank as usize).map(|&len| len as usize);
            Values::Array(dimensions.collect(), base()?.into())
        }
        H5T_STRING => Values::Text,
        H5T_VLEN => Values::Other("lists of varying length"),
        H5T_REFERENCE => Values::Other("references"),
        H5T_BITFIELD | H5T_OPAQUE => Values::Other("opaque bytes"),
        _ => Values::Other("values of a class that has no counterpart"),
    })
}

fn member_names(datatype: &Id) -> Result<Vec<String>> {
    let name = |index| {
        let mut name = null_mut();
        call(|| {
            // SAFETY: HDF5 checks the index.
            name = unsafe { H5Tget_member_name(datatype.0, index) };
            -i32::from(name.is_null())
        })?;
        // SAFETY: HDF5 has allocated the name for us.
        Ok(String::from_utf8_lossy(&unsafe { take_string(name) }).into_owned())
    };
    (0..h5!(H5Tget_nmembers(datatype))? as u32).map(name).collect()
}

/// # Safety
///
/// `string` is null, or a C string that HDF5 has allocated and that nobody else frees.
pub(super) unsafe fn take_string(string: *mut c_char) -> Vec<u8> {
    if string.is_null() {
        return Vec::new();
    }
    // SAFETY: by the caller's promise.
    let bytes = unsafe { CStr::from_ptr(string) }.to_bytes().to_vec();
    // SAFETY: likewise. It cannot fail.
    let _ = call(|| unsafe { H5free_memory(string.cast()) });
    bytes
}
