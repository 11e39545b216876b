//! Stored descriptions of types, and the values that are walked or converted by them.
//!
//! An input is a description, a line feed, and a record.

use std::collections::BTreeMap;

use rankwire_codec::hooks::{self, Conversion, Description, Step, Walk};
use rankwire_codec::{Decode, Encode, Error, Limits, Serde};

use crate::memory::within;
use crate::values::{self, Hit, Tree};

const LIMITS: Limits = Limits::new().with_size(1 << 16).with_depth(24);

#[derive(Encode)]
struct Old<T> {
    id: u32,
    gone: T,
    next: Vec<Old<T>>,
    kinds: BTreeMap<u8, Option<u16>>,
}

#[derive(Encode, Decode)]
#[rankwire(removed = ["gone", "name" as u8])]
struct New {
    #[rankwire(default)]
    kinds: BTreeMap<u8, Kind>,
    #[rankwire(default, was = ["id", "number"])]
    key: u32,
    #[rankwire(default)]
    name: String,
    #[rankwire(default)]
    next: Vec<New>,
}

#[derive(Encode, Decode)]
enum Kind {
    Other(Box<New>),
    #[rankwire(was = "Some")]
    Known(u16, #[rankwire(default)] [u8; 2]),
    None,
}

/// Drops a value of any type.
#[derive(Decode)]
#[rankwire(removed = "gone")]
struct Nothing {}

/// Each kind of type as a removed field, and descriptions that promise much and take no bytes.
pub fn seeds() -> Vec<Vec<u8>> {
    let mut seeds: Vec<Vec<u8>> = values::trees().iter().map(seed).collect();
    seeds.extend(values::trees().into_iter().map(|tree| seed(&old(tree))));
    seeds.extend(values::events().into_iter().map(|event| seed(&old(event))));
    seeds.extend(values::foreign().into_iter().map(|value| seed(&old(Serde(value)))));
    seeds.push(seed(&Old { next: vec![old('a')], ..old('b') }));
    let texts = ["{gone:#0}\n", "{gone:[{};99999]}\n", "{a:[@1:a(u8)],b:u8}\n\x02ab"];
    seeds.extend(texts.map(Vec::from));
    seeds
}

fn old<T>(gone: T) -> Old<T> {
    Old { id: 7, gone, next: Vec::new(), kinds: [(1, None), (2, Some(3))].into() }
}

fn seed<T: Encode>(value: &T) -> Vec<u8> {
    [hooks::description::<T>().into_bytes(), vec![b'\n'], canonical(value)].concat()
}

fn canonical<T: Encode>(value: &T) -> Vec<u8> {
    let mut bytes = Vec::new();
    hooks::append_canonical(value, &mut bytes, Limits::new()).unwrap();
    bytes
}

/// Memory is linear, a description is written back as it was read, and walking, skipping and
/// converting agree on where a value ends.
pub fn check(bytes: &[u8]) {
    let mut lines = bytes.splitn(2, |&byte| byte == b'\n');
    let Some(Ok(text)) = lines.next().map(str::from_utf8) else { return };
    let record = lines.next().unwrap_or_default();
    let memory = (1 << 20) + 1024 * text.len();
    let Ok(description) = within(memory, || Description::parse(text)) else { return };
    let brief = description.brief(Description::ROOT);
    assert!(brief == text || text.starts_with(brief.strip_suffix("...").unwrap()));

    let walked = within(memory, || walk(&description, record));
    // Another struct in front would shift the numbers.
    if walked.is_ok() && !text.contains(['#', '@']) {
        let (stored, mut rest) = (format!("{{gone:{text}}}"), record);
        if let Ok(conversion) = Conversion::<Nothing>::new(&stored) {
            conversion.read_record(&mut rest, LIMITS).unwrap();
            assert!(rest.is_empty());
        }
    }
    within(memory, || convert::<New>(text, record));
    within(memory, || convert::<Tree<Hit>>(text, record));
}

fn walk(description: &Description<'_>, record: &[u8]) -> Result<(), Error> {
    let (mut walk, mut depth) = (Walk::new(description, record), 0_usize);
    while let Some((_, step)) = walk.step()? {
        match step {
            Step::Begin { .. } => depth += 1,
            Step::End => depth = depth.checked_sub(1).unwrap(),
            _ => {}
        }
    }
    assert_eq!(depth, 0);
    Ok(())
}

fn convert<T: Encode + Decode>(text: &str, mut record: &[u8]) {
    let read = Conversion::<T>::new(text).and_then(|it| it.read_record(&mut record, LIMITS));
    if let Ok(value) = read {
        let bytes = canonical(&value);
        let again: T = hooks::read_record(&mut &bytes[..], Limits::new()).unwrap();
        assert_eq!(canonical(&again), bytes);
    }
}
