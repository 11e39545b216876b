//! Parts of a header, as Python prints them and as errors quote them.

use std::fmt::Display;

/// A shape as Python prints it.
pub(super) fn tuple(shape: &[usize]) -> String {
    let lengths: Vec<String> = shape.iter().map(usize::to_string).collect();
    format!("({}{})", lengths.join(", "), if shape.len() == 1 { "," } else { "" })
}

/// The inside of a Python string in single quotes.
pub(super) fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        match character {
            '\\' | '\'' => escaped.extend(['\\', character]),
            _ if character.is_control() => escaped += &format!("\\x{:02x}", character as u32),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// The start of `text`. A header can have a megabyte, which does not belong in every rank's log.
pub(super) fn brief(text: impl Display) -> String {
    let mut text = text.to_string();
    if let Some((end, _)) = text.char_indices().nth(200) {
        text.replace_range(end.., "...");
    }
    text
}

/// A string of a header, for an error.
pub(super) fn quoted(text: &str) -> String {
    format!("'{}'", brief(escaped(text)))
}
