//! The bytes around the text of a header: the magic string, the version, the length and padding.

use std::ops::Range;

use crate::header_guard::MAGIC;
/// The magic string, the version, and the longest form of the text's length.
pub(super) const PREAMBLE: usize = 12;
/// The longest header to accept. NumPy's default limit is about a hundredth of this.
const LONGEST: usize = 1 << 20;
/// NumPy starts an array at a multiple of this, so that it can be mapped into memory.
const ALIGNMENT: usize = 64;

/// What the first [`PREAMBLE`] bytes of a file say.
pub(super) struct Preamble {
    pub(super) version: u8,
    /// Where the header's text lies in the file.
    pub(super) text: Range<usize>,
}

impl Preamble {
    pub(super) fn parse(start: &[u8]) -> Result<Self, String> {
        let (version, text_start, len) = match start.strip_prefix(MAGIC) {
            Some(&[1, 0, a, b, ..]) => (1, 10, u16::from_le_bytes([a, b]).into()),
            Some(&[version @ (2 | 3), 0, a, b, c, d, ..]) => {
                (version, 12, u32::from_le_bytes([a, b, c, d]) as usize)
            }
            Some(&[major, minor, _, _, _, _, ..]) => {
                return Err(format!(
                    "its header is of version {major}.{minor}, not 1.0, 2.0 or 3.0"
                ));
            }
            Some(_) => {
                return Err(format!("it ends within its header, after {} bytes", start.len()));
            }
            None if start.is_empty() => return Err("it is empty, and no .npy file".into()),
            None if start.starts_with(b"PK") => {
                return Err("it is a zip archive such as .npz, and no .npy file: unzip it".into());
            }
            None => return Err("it does not start like a .npy file".into()),
        };
        check_length(len)?;
        Ok(Self { version, text: text_start..text_start + len })
    }

    /// The header's text, from the `start` of the file.
    pub(super) fn decode(&self, start: &[u8]) -> Result<String, String> {
        let Some(text) = start.get(self.text.clone()) else {
            let (needs, has) = (self.text.end, start.len());
            return Err(format!("its header has {needs} bytes, but the file only {has}"));
        };
        if self.version < 3 {
            // Latin-1 is the start of Unicode.
            return Ok(text.iter().copied().map(char::from).collect());
        }
        String::from_utf8(text.into())
            .map_err(|cause| format!("its header is of version 3, but not in UTF-8: {cause}"))
    }
}

/// The header with this `text`, in the oldest version that can hold it.
pub(super) fn encode(text: &str) -> Result<Vec<u8>, String> {
    let padded = |start: usize| (start + text.len() + 1).next_multiple_of(ALIGNMENT) - start;
    let mut bytes = match u16::try_from(padded(10)) {
        Ok(len) if text.is_ascii() => [MAGIC, &[1, 0], &len.to_le_bytes()].concat(),
        _ => {
            let (version, len) = (if text.is_ascii() { 2 } else { 3 }, padded(12));
            check_length(len)?;
            [MAGIC, &[version, 0], &(len as u32).to_le_bytes()].concat()
        }
    };
    let end = bytes.len() + padded(bytes.len());
    bytes.extend(text.as_bytes());
    bytes.resize(end - 1, b' ');
    bytes.push(b'\n');
    Ok(bytes)
}

fn check_length(len: usize) -> Result<(), String> {
    if len > LONGEST {
        return Err(format!("its header has {len} bytes, and the limit is {LONGEST}"));
    }
    Ok(())
}
