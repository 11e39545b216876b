//! The MessagePack of a serde part, as JSON.

use std::io::Write;

use anyhow::{Result, ensure};
use rankwire_codec::Limits;
use rankwire_codec::hooks::serde::Token;

use crate::json::{Json, Style};

/// Where a token stands.
#[derive(Clone, Copy)]
struct Position {
    /// If it is a key, the number of its map among those of the value.
    key_of: Option<usize>,
    /// How many arrays and maps end with it. An empty one ends with its own token.
    ends: usize,
}

pub fn write(bytes: &[u8], json: &mut Json<impl Write>) -> Result<()> {
    // A map becomes an object only if all its keys are strings, which takes a pass to find out.
    let mut styles = Vec::new();
    each_token(bytes, |token, position| {
        if let Some(map) = position.key_of.filter(|_| !matches!(token, Token::Text(_))) {
            styles[map] = Style::Pairs;
        }
        styles.extend(matches!(token, Token::Map(_)).then_some(Style::Keyed));
        Ok(())
    })?;
    let mut styles = styles.into_iter();
    json.open(Style::Bare);
    each_token(bytes, |token, position| {
        json.item("")?;
        match token {
            Token::Nil(somes) => nil(somes, json)?,
            Token::Bool(value) => json.value(value)?,
            Token::Unsigned(value) => json.value(value)?,
            Token::Signed(value) => json.value(value)?,
            Token::LargeUnsigned(value) => json.value(value)?,
            Token::LargeSigned(value) => json.value(value)?,
            Token::F32(value) => json.float(value)?,
            Token::F64(value) => json.float(value)?,
            Token::Text(value) => json.value(value)?,
            Token::Bytes(value) => json.value(value)?,
            Token::Array(_) => json.open(Style::Array),
            Token::Map(_) => json.open(styles.next().unwrap_or(Style::Pairs)),
        }
        (0..position.ends).for_each(|_| json.close());
        Ok(())
    })?;
    json.close();
    Ok(())
}

/// Writes `null` inside so many `Some`s.
fn nil(somes: u32, json: &mut Json<impl Write>) -> Result<()> {
    let limit = Limits::new().depth();
    ensure!(somes as usize <= limit, "a serde value nests more than {limit} options");
    for _ in 0..somes {
        json.open(Style::Object);
        json.item("Some")?;
    }
    json.value(())?;
    (0..somes).for_each(|_| json.close());
    Ok(())
}

fn each_token<'a>(
    mut input: &'a [u8],
    mut take: impl FnMut(Token<'a>, Position) -> Result<()>,
) -> Result<()> {
    // For each open array or map: how many values it still has, and its number if it is a map.
    let (mut open, mut maps) = (Vec::<(usize, Option<usize>)>::new(), 0..);
    loop {
        let token = Token::read(&mut input)?;
        let key_of = open.last_mut().and_then(|(left, map)| {
            *left -= 1;
            map.filter(|_| *left % 2 == 1)
        });
        match token {
            Token::Array(len) => open.push((len, None)),
            Token::Map(len) => open.push((2 * len, maps.next())),
            _ => {}
        }
        let ends = open.iter().rev().take_while(|(left, _)| *left == 0).count();
        open.truncate(open.len() - ends);
        take(token, Position { key_of, ends })?;
        if open.is_empty() {
            ensure!(input.is_empty(), "{} bytes follow a serde value", input.len());
            return Ok(());
        }
    }
}
