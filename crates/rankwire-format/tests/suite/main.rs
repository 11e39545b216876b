//! The formats, against bytes that were not written by this crate.

mod head;
mod metadata;

fn hex(text: &str) -> Vec<u8> {
    let text = text.replace(' ', "");
    let byte = |at| u8::from_str_radix(&text[at..at + 2], 16).unwrap();
    (0..text.len()).step_by(2).map(byte).collect()
}
