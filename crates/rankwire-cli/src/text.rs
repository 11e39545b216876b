//! Text from files on its way to a terminal.

use std::fmt::Display;

/// `text` with its control characters escaped, so that it stays on its line and moves no cursor.
pub fn printable(text: impl Display) -> String {
    let escape = |letter: char| match letter.is_control() {
        true => letter.escape_default().to_string(),
        false => letter.to_string(),
    };
    text.to_string().chars().map(escape).collect()
}
