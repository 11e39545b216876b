//! Python literals, of which the text of a header is one.
//!
//! The parser never goes back, so its time is linear, and [`DEEPEST`] bounds its recursion.

use std::str::Chars;

/// The most brackets that may be open at once, as in Python.
const DEEPEST: usize = 200;

/// What `ast.literal_eval` gives.
#[derive(Debug)]
pub(super) enum Value {
    Bool(bool),
    /// An integer, saturated if it is too large.
    Int(i128),
    Str(String),
    Tuple(Vec<Value>),
    List(Vec<Value>),
    Dict(Vec<(Value, Value)>),
    /// `None`, a float or a byte string. A header has these only as titles of fields.
    Other,
}

/// Parses all of `text`. With `python2`, an integer may end in `L`.
pub(super) fn parse(text: &str, python2: bool) -> Result<Value, String> {
    let mut parser = Parser { text, rest: text, python2 };
    let value = parser.value(0)?;
    parser.skip_blanks();
    if parser.rest.is_empty() { Ok(value) } else { Err(parser.expected("the end")) }
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    python2: bool,
}

impl<'a> Parser<'a> {
    /// Parses a value that lies within `depth` brackets.
    fn value(&mut self, depth: usize) -> Result<Value, String> {
        self.skip_blanks();
        if depth == DEEPEST && self.rest.starts_with(['(', '[', '{']) {
            return Err(format!("it nests more than {DEEPEST} deep"));
        }
        if self.eat("(") {
            let (mut items, comma) = self.items(")", |parser| parser.value(depth + 1))?;
            // Without a comma, round brackets only group.
            Ok(if items.len() == 1 && !comma { items.remove(0) } else { Value::Tuple(items) })
        } else if self.eat("[") {
            Ok(Value::List(self.items("]", |parser| parser.value(depth + 1))?.0))
        } else if self.eat("{") {
            Ok(Value::Dict(self.items("}", |parser| parser.entry(depth + 1))?.0))
        } else if self.string_prefix().is_some() {
            self.strings()
        } else if self.rest.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) {
            self.number()
        } else if self.eat("True") {
            Ok(Value::Bool(true))
        } else if self.eat("False") {
            Ok(Value::Bool(false))
        } else if self.eat("None") {
            Ok(Value::Other)
        } else {
            Err(self.expected("a value"))
        }
    }

    /// Parses items up to the bracket `close`, and tells whether a comma follows the last.
    fn items<T>(
        &mut self,
        close: &str,
        item: impl Fn(&mut Self) -> Result<T, String>,
    ) -> Result<(Vec<T>, bool), String> {
        let (mut items, mut comma) = (Vec::new(), false);
        while !self.eat(close) {
            if !items.is_empty() && !comma {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
            comma = self.eat(",");
        }
        Ok((items, comma))
    }

    fn entry(&mut self, depth: usize) -> Result<(Value, Value), String> {
        let key = self.value(depth)?;
        if self.eat(":") { Ok((key, self.value(depth)?)) } else { Err(self.expected("`:`")) }
    }

    fn number(&mut self) -> Result<Value, String> {
        let negative = !self.eat("+") && self.eat("-");
        self.skip_blanks();
        let token = self.number_token();
        let digits = token.strip_suffix('L').filter(|_| self.python2).unwrap_or(token);
        let value = match integer(digits) {
            Some(value) => Value::Int(if negative { -value } else { value }),
            None if token.contains(['.', 'e', 'E']) && token.parse::<f64>().is_ok() => Value::Other,
            None => return Err(self.expected("a number")),
        };
        self.rest = &self.rest[token.len()..];
        Ok(value)
    }

    /// The characters ahead that can belong to one number.
    fn number_token(&self) -> &'a str {
        let mut in_exponent = false;
        let end = self.rest.find(|c: char| {
            let fits = c.is_ascii_alphanumeric() || "_.".contains(c);
            let is_sign = in_exponent && "+-".contains(c);
            in_exponent = "eE".contains(c);
            !fits && !is_sign
        });
        &self.rest[..end.unwrap_or(self.rest.len())]
    }

    /// The letters before the opening quote, if a string starts here.
    fn string_prefix(&self) -> Option<&'static str> {
        let quote = self.rest.bytes().take(3).position(|byte| matches!(byte, b'\'' | b'"'))?;
        let mut known = ["", "u", "r", "b", "br", "rb"].into_iter();
        known.find(|prefix| prefix.eq_ignore_ascii_case(&self.rest[..quote]))
    }

    /// Parses strings that follow each other, which Python joins.
    fn strings(&mut self) -> Result<Value, String> {
        let (mut joined, mut is_bytes) = (String::new(), false);
        while let Some(prefix) = self.string_prefix() {
            self.rest = &self.rest[prefix.len()..];
            is_bytes |= prefix.contains('b');
            self.string(prefix.contains('r'), &mut joined)?;
            self.skip_blanks();
        }
        Ok(if is_bytes { Value::Other } else { Value::Str(joined) })
    }

    /// Appends the string whose opening quote comes next to `out`.
    fn string(&mut self, raw: bool, out: &mut String) -> Result<(), String> {
        let triple = self.rest.starts_with("'''") || self.rest.starts_with("\"\"\"");
        let (quote, body) = self.rest.split_at(if triple { 3 } else { 1 });
        self.rest = body;
        while !self.rest.starts_with(quote) {
            let mut chars = self.rest.chars();
            let allowed = |&c: &char| c != '\0' && (triple || !"\r\n".contains(c));
            match chars.next().filter(allowed) {
                None => return Err(self.expected("a closing quote")),
                Some('\\') if raw => out.extend(['\\'].into_iter().chain(chars.next())),
                Some('\\') => out.extend(escape(&mut chars).map_err(|what| self.expected(what))?),
                Some(other) => out.push(other),
            }
            self.rest = chars.as_str();
        }
        self.rest = &self.rest[quote.len()..];
        Ok(())
    }

    /// Skips white space, comments, and backslashes that join lines.
    fn skip_blanks(&mut self) {
        loop {
            self.rest = self.rest.trim_ascii_start();
            if self.rest.starts_with('#') {
                self.rest = self.rest.trim_start_matches(|c| !"\r\n\0".contains(c));
            } else if self.rest.starts_with("\\\n") || self.rest.starts_with("\\\r") {
                self.rest = &self.rest[1..];
            } else {
                return;
            }
        }
    }

    /// Skips `token` if it comes next.
    fn eat(&mut self, token: &str) -> bool {
        self.skip_blanks();
        self.rest.strip_prefix(token).inspect(|&rest| self.rest = rest).is_some()
    }

    fn expected(&self, what: &str) -> String {
        let at = self.text[..self.text.len() - self.rest.len()].chars().count();
        match self.rest.chars().take(20).collect::<String>() {
            next if next.is_empty() => format!("expected {what} at character {at}, but it ends"),
            next => format!("expected {what} at character {at}, but found {next:?}"),
        }
    }
}

fn integer(token: &str) -> Option<i128> {
    let (radix, digits) = match token.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &token[2..]),
        [b'0', b'o' | b'O', ..] => (8, &token[2..]),
        [b'0', b'b' | b'B', ..] => (2, &token[2..]),
        [b'0'..=b'9', ..] => (10, token),
        _ => return None,
    };
    if digits.is_empty() || digits.ends_with('_') || digits.contains("__") {
        return None;
    }
    let value = digits.chars().filter(|&c| c != '_').try_fold(0_i128, |value, digit| {
        Some(value.saturating_mul(radix.into()).saturating_add(digit.to_digit(radix)?.into()))
    })?;
    // A leading zero meant octal in Python 2, and is an error in Python 3.
    (radix != 10 || value == 0 || !token.starts_with('0')).then_some(value)
}

/// Takes what follows a backslash, and returns the character that it stands for, if any. The error
/// is what was expected.
fn escape(chars: &mut Chars<'_>) -> Result<Option<char>, &'static str> {
    let rest = chars.as_str();
    let code = |digits: usize| {
        let digits = rest.get(1..=digits).filter(|digits| !digits.starts_with('+'))?;
        let code = u32::from_str_radix(digits, 16).ok().filter(|&code| code <= char::MAX.into())?;
        // Python allows half of a surrogate pair, and Rust does not.
        Some(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER))
    };
    let (character, len) = match rest.chars().next() {
        Some('\n') => (None, 1),
        Some(same @ ('\\' | '\'' | '"')) => (Some(same), 1),
        Some('a') => (Some('\x07'), 1),
        Some('b') => (Some('\x08'), 1),
        Some('f') => (Some('\x0c'), 1),
        Some('n') => (Some('\n'), 1),
        Some('r') => (Some('\r'), 1),
        Some('t') => (Some('\t'), 1),
        Some('v') => (Some('\x0b'), 1),
        Some('x') => (Some(code(2).ok_or("2 hexadecimal digits")?), 3),
        Some('u') => (Some(code(4).ok_or("4 hexadecimal digits")?), 5),
        Some('U') => (Some(code(8).ok_or("a code point of 8 hexadecimal digits")?), 9),
        Some('N') => return Err("a character's code, as Unicode names are not supported,"),
        Some('0'..='7') => {
            let len = rest.chars().take(3).take_while(|digit| digit.is_digit(8)).count();
            (u32::from_str_radix(&rest[..len], 8).ok().and_then(char::from_u32), len)
        }
        _ => (Some('\\'), 0),
    };
    *chars = rest[len..].chars();
    Ok(character)
}
