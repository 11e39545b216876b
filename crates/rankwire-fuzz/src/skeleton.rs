//! Skeletons of trees, events and serde values.
//!
//! An input is a byte that picks the type, the number of regions, each region after its length,
//! and the skeleton. The target adds the head, so that no mutation is wasted on it.

use rankwire_codec::hooks::{self, Framing, Head, Incoming, Outgoing};
use rankwire_codec::{Decode, Encode, Error, ErrorKind, Filtered, Limits, ReceivedProducts, Serde};
use rankwire_format::{Carries, Sizes};

use crate::memory::within;
use crate::values::{self, BoxedHit, Event, Foreign, Hit, Tree};

const LIMITS: Limits = Limits::new().with_size(1 << 16).with_depth(24);
/// A vector that grows, or becomes an `Arc`, holds its old and its new items at once.
const MEMORY: usize = 2 * LIMITS.size();

struct Message<'a> {
    skeleton: &'a [u8],
    regions: Vec<&'a [u8]>,
}

/// Each variant of each type, with and without regions.
pub fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = vec![seed(1, &Filtered::<Event<Hit>>::Out, 1)];
    for lend_from in [16, usize::MAX] {
        seeds.extend(values::trees().iter().map(|tree| seed(0, tree, lend_from)));
        seeds.extend(values::events().iter().map(|event| seed(1, event, lend_from)));
    }
    // Levels that are decoded partly in place and partly anew, into each kind of old value.
    let fork = |left: Tree<Hit>| Tree::Fork { left: Box::new(left), rest: Vec::new() };
    let nested = fork(fork(Tree::Wide(Vec::new())));
    seeds.extend((0..5).map(|old| seed(3 * old, &nested, usize::MAX)));
    let unsized_bytes = |value| [&[2, 0], &canonical(&Serde(value))[size_of::<u64>()..]].concat();
    seeds.extend(values::foreign().into_iter().map(unsized_bytes));
    seeds
}

fn seed<T: Encode>(kind: u8, value: &T, lend_from: usize) -> Vec<u8> {
    let mut out = Outgoing::default();
    out.encode(value, &Framing { lend_from, ..Framing::default() }).unwrap();
    let head = Head::parse(out.head()).unwrap();
    let (front, mut regions) = head.carried().split_at(head.front_len());
    let (skeleton, lengths) = front.split_at(head.skeleton_len());
    let mut bytes = vec![kind, (lengths.len() / size_of::<u64>()) as u8];
    for &len in lengths.iter().step_by(size_of::<u64>()) {
        bytes.push(len);
        bytes.extend(regions.split_off(..len.into()).unwrap());
    }
    [&bytes, skeleton].concat()
}

/// Memory stays within the limit, every way of receiving gives the same value, types with one
/// fingerprint read each other's bytes, and what is accepted survives a round trip.
pub fn check(bytes: &[u8]) {
    let Some((kind, message)) = Message::parse(bytes) else { return };
    match kind % 3 {
        0 => {
            let old = values::trees().swap_remove(usize::from(kind / 3) % 5);
            message.check::<Tree<Hit>, Tree<BoxedHit>>(old);
        }
        1 => {
            let old = Filtered::Kept(values::events().swap_remove(usize::from(kind / 3) % 5));
            message.check::<Filtered<Event<Hit>>, Filtered<Event<BoxedHit>>>(old);
            message.check_list();
        }
        _ => {
            let skeleton = &[&message.skeleton.len().to_le_bytes(), message.skeleton].concat();
            Message { skeleton, ..message }.check::<_, Serde<Foreign>>(Serde(Foreign::Unit));
        }
    }
}

fn canonical<T: Encode>(value: &T) -> Vec<u8> {
    let mut bytes = Vec::new();
    hooks::append_canonical(value, &mut bytes, Limits::new()).unwrap();
    bytes
}

/// Boxes take memory and levels, so a limit may refuse one form of a value and not another.
fn is_over_a_limit(error: &Error) -> bool {
    match error.kind() {
        ErrorKind::Product { cause, .. } => is_over_a_limit(cause),
        kind => matches!(kind, ErrorKind::TooLarge { .. } | ErrorKind::TooDeep { .. }),
    }
}

impl<'a> Message<'a> {
    fn parse(mut bytes: &'a [u8]) -> Option<(u8, Self)> {
        let (&kind, &count) = (bytes.split_off_first()?, bytes.split_off_first()?);
        let regions = (0..count).map(|_| {
            let len = bytes.split_off_first().filter(|&&len| len > 0)?;
            bytes.split_off(..usize::from(*len))
        });
        let regions = regions.collect::<Option<_>>()?;
        Some((kind, Self { skeleton: bytes, regions }))
    }

    fn check<T: Encode + Decode, Twin: Encode + Decode>(&self, old: T) {
        let whole = self.receive::<T>(None, Carries::Payload);
        let expected = whole.as_ref().ok().map(canonical);
        let in_parts = self.receive(Some(old), Carries::Front);
        assert_eq!(in_parts.as_ref().ok().map(canonical), expected);

        let (Some(expected), Ok(whole)) = (expected, whole) else { return };
        let again: T = hooks::read_record(&mut &expected[..], Limits::new()).unwrap();
        assert_eq!(canonical(&again), expected);
        let twin = match self.receive::<Twin>(None, Carries::Front) {
            Ok(twin) => canonical(&twin),
            Err(error) => return assert!(is_over_a_limit(&error), "{error}"),
        };
        let back: T = hooks::read_record(&mut &twin[..], Limits::new()).unwrap();
        assert_eq!(canonical(&back), canonical(&whole));
    }

    /// A list holds any event that a struct accepts.
    fn check_list(&self) {
        let head = self.head(hooks::fingerprint::<Event<Hit>>(), Carries::Payload);
        let head = Head::parse(&head).unwrap();
        let list = within(MEMORY, || hooks::decode_whole::<ReceivedProducts>(&head, LIMITS));
        let tree = list.and_then(|list| list.get::<Tree<Hit>>(0));
        if self.receive::<Event<Hit>>(None, Carries::Payload).is_ok() {
            tree.unwrap();
        }
    }

    fn head(&self, fingerprint: u64, carries: Carries) -> Vec<u8> {
        let regions = self.regions.concat();
        let (carries, part, carried) = match carries {
            Carries::Front if !regions.is_empty() => (carries, 5, &[][..]),
            _ => (Carries::Payload, 0, &regions[..]),
        };
        let (skeleton, region_bytes) = (self.skeleton.len(), regions.len());
        let sizes = Sizes { skeleton, regions: self.regions.len(), region_bytes, part };
        let mut head = Vec::new();
        Head::put_long(fingerprint, carries, sizes, &mut head);
        head.extend(self.skeleton);
        head.extend(self.regions.iter().flat_map(|region| region.len().to_le_bytes()));
        [&head, carried].concat()
    }

    fn receive<T: Encode + Decode>(&self, old: Option<T>, carries: Carries) -> Result<T, Error> {
        let head = self.head(hooks::fingerprint::<T>(), carries);
        let (head, mut incoming) = (Head::parse(&head).unwrap(), Incoming::owning(old));
        hooks::accept::<T>(&head, LIMITS)?;
        within(MEMORY, || {
            if head.body_len() == 0 {
                return incoming.decode_whole(&head, LIMITS);
            }
            let mut parts = incoming.decode(&head, head.carried(), LIMITS)?;
            for sent in self.regions.iter().flat_map(|region| region.chunks(head.part_len())) {
                parts.next().unwrap().copy_from_slice(sent);
            }
            assert!(parts.next().is_none());
            drop(parts);
            incoming.finish()
        })?;
        Ok(incoming.take().unwrap())
    }
}
