//! What NumPy can load. Only writing is held to this, since older files may lie beyond it.

use std::ffi::c_int;

use super::descr::TOO_LARGE;
use super::dtype::{Dtype, array_size};

/// The most dimensions in NumPy 2. Earlier versions allow 32.
const MOST_DIMENSIONS: usize = 64;
/// NumPy counts the bytes of a type, and the items of a field, in a C `int`.
const LARGEST_TYPE: usize = c_int::MAX as usize;

/// Checks an array of this type and shape.
pub(super) fn check(dtype: &Dtype, shape: &[usize]) -> Result<(), String> {
    check_dimensions("it", shape)?;
    array_size(dtype.size(), shape).ok_or(TOO_LARGE)?;
    check_type(dtype)
}

fn check_type(dtype: &Dtype) -> Result<(), String> {
    let Dtype::Struct { fields, size } = dtype else { return Ok(()) };
    if *size > LARGEST_TYPE {
        return Err(format!("a struct has {size} bytes, and the limit is {LARGEST_TYPE}"));
    }
    fields.iter().try_for_each(|field| {
        let what = format!("field `{}`", field.name);
        check_dimensions(&what, &field.shape)?;
        let longest = field.shape.iter().copied().fold(field.count(), usize::max);
        if longest > LARGEST_TYPE {
            return Err(format!(
                "{what} has the length {longest}, and the limit is {LARGEST_TYPE}"
            ));
        }
        check_type(&field.item)
    })
}

fn check_dimensions(what: &str, shape: &[usize]) -> Result<(), String> {
    match shape.len() {
        ..=MOST_DIMENSIONS => Ok(()),
        count => Err(format!("{what} has {count} dimensions, and the limit is {MOST_DIMENSIONS}")),
    }
}
