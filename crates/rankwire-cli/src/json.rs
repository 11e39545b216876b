//! The syntax of JSON, written as it comes and without recursion.

use std::io::{self, Write};

use serde::Serialize;

/// A line is held back until it is this long, so that an error seldom leaves half of one.
const HELD: usize = 1 << 20;

/// How the items of a compound value are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// `[a,b]`
    Array,
    /// `{"name":a}`, from the names of the items.
    Object,
    /// `{a:b}`, from items that are strings and values in turn.
    Keyed,
    /// `[[a,b],[c,d]]`
    Pairs,
    /// The only item, with nothing around it.
    Bare,
}

/// Writes values, one to a line. Each value inside another starts with [`item`](Self::item).
pub struct Json<W> {
    out: W,
    line: Vec<u8>,
    /// The open values, each with the number of its items so far.
    open: Vec<(Style, usize)>,
}

impl<W: Write> Json<W> {
    pub fn new(out: W) -> Self {
        Self { out, line: Vec::new(), open: Vec::new() }
    }

    pub fn open(&mut self, style: Style) {
        self.open.push((style, 0));
        self.put(match style {
            Style::Array | Style::Pairs => "[",
            Style::Object | Style::Keyed => "{",
            Style::Bare => "",
        });
    }

    /// Starts the next item of the innermost open value, if there is one.
    pub fn item(&mut self, name: &str) -> io::Result<()> {
        if self.line.len() >= HELD {
            self.pass_on()?;
        }
        let Some((style, count)) = self.open.last_mut() else { return Ok(()) };
        let (style, index) = (*style, *count);
        *count += 1;
        self.put(match (style, index) {
            (Style::Pairs, 0) => "[",
            (_, 0) => "",
            (Style::Pairs, _) if index % 2 == 0 => "],[",
            (Style::Keyed, _) if index % 2 == 1 => ":",
            _ => ",",
        });
        if style == Style::Object {
            self.value(name)?;
            self.put(":");
        }
        Ok(())
    }

    pub fn close(&mut self) {
        let end = match self.open.pop() {
            Some((Style::Pairs, 1..)) => "]]",
            Some((Style::Array | Style::Pairs, _)) => "]",
            Some((Style::Object | Style::Keyed, _)) => "}",
            Some((Style::Bare, _)) | None => "",
        };
        self.put(end);
    }

    pub fn style(&self) -> Option<Style> {
        self.open.last().map(|&(style, _)| style)
    }

    /// Writes anything but a float, which may not be finite.
    pub fn value(&mut self, value: impl Serialize) -> io::Result<()> {
        Ok(serde_json::to_writer(&mut self.line, &value)?)
    }

    /// JSON has no numbers that are not finite. Python and JavaScript convert these strings.
    pub fn float(&mut self, number: impl Serialize + Into<f64> + Copy) -> io::Result<()> {
        match number.into() {
            f64::INFINITY => self.value("Infinity"),
            f64::NEG_INFINITY => self.value("-Infinity"),
            wide if wide.is_nan() => self.value("NaN"),
            _ => self.value(number),
        }
    }

    /// Writes an object of two members.
    pub fn pair<T>(
        &mut self,
        members: [(&str, T); 2],
        write: impl Fn(&mut Self, T) -> io::Result<()>,
    ) -> io::Result<()> {
        self.open(Style::Object);
        for (name, value) in members {
            self.item(name)?;
            write(self, value)?;
        }
        self.close();
        Ok(())
    }

    pub fn end_line(&mut self) -> io::Result<()> {
        self.put("\n");
        self.pass_on()
    }

    fn put(&mut self, text: &str) {
        self.line.extend_from_slice(text.as_bytes());
    }

    fn pass_on(&mut self) -> io::Result<()> {
        self.out.write_all(&self.line).map(|()| self.line.clear())
    }
}
