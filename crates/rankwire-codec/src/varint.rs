//! Lengths and variant indices, as unsigned LEB128.

use crate::Error;

#[inline(always)]
pub(crate) fn put(value: usize, out: &mut Vec<u8>) {
    if value < 0x80 { out.push(value as u8) } else { put_long(value, out) }
}

fn put_long(mut value: usize, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

#[inline(always)]
pub(crate) fn take(input: &mut &[u8]) -> Result<usize, Error> {
    match **input {
        [byte @ ..0x80, ref rest @ ..] => {
            *input = rest;
            Ok(byte.into())
        }
        _ => take_long(input),
    }
}

/// Takes the index of a variant, of an enum that has `count`.
#[inline(always)]
pub(crate) fn take_variant(input: &mut &[u8], count: usize) -> Result<usize, Error> {
    match take(input)? {
        index if index < count => Ok(index),
        index => Err(no_such_variant(index, count)),
    }
}

#[cold]
fn no_such_variant(index: usize, count: usize) -> Error {
    Error::damaged(format_args!("variant {index} of an enum that has {count}"))
}

fn take_long(input: &mut &[u8]) -> Result<usize, Error> {
    let mut value = 0_u128;
    for (index, &byte) in input.iter().take(10).enumerate() {
        value |= u128::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            *input = &input[index + 1..];
            return (usize::try_from(value).ok().filter(|_| byte != 0)).ok_or_else(|| {
                Error::damaged("a length overflows or is not in its shortest form")
            });
        }
    }
    Err(Error::damaged("a length or variant index does not end"))
}
