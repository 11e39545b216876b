//! Heads, and the region lengths that follow them.

use rankwire_codec::hooks::{self, Framing, Incoming, Outgoing};
use rankwire_codec::{Limits, from_bytes_with, to_bytes};
use rankwire_format::{Carries, Head, Sizes};

use crate::memory::within;

type Value = Vec<Vec<u16>>;

const LIMITS: Limits = Limits::new().with_size(1 << 14);

/// A head of each kind, and a stored value.
pub fn seeds() -> Vec<Vec<u8>> {
    let value: Value = vec![vec![1; 40], vec![2], vec![3; 20]];
    let heads = [(999, 999), (999, 9), (40, 9), (0, 9)].map(|(threshold, lend_from)| {
        let (mut out, framing) = (Outgoing::default(), Framing::default());
        out.encode(&value, &Framing { threshold, lend_from, part: 32, ..framing }).unwrap();
        out.head().to_vec()
    });
    heads.into_iter().chain(to_bytes(&value)).collect()
}

/// Only what a sender can write is accepted, and the receiver lends exactly the body's memory.
pub fn check(bytes: &[u8]) {
    if let Ok(value) = from_bytes_with::<Value>(bytes, LIMITS) {
        assert_eq!(to_bytes(&value).unwrap(), bytes);
    }
    let head = match within(0, || Head::parse(bytes)) {
        Ok(head) => head,
        Err(fault) => return assert!(fault.offset() <= bytes.len()),
    };
    assert_eq!(rewrite(&head, bytes[1]), bytes);
    assert!(head.body_len() == 0 || (1..=i32::MAX as usize).contains(&head.part_len()));

    let mut incoming = Incoming::<Value>::owning(None);
    if hooks::accept::<Value>(&head, LIMITS).is_err() {
        return;
    }
    // A growing vector holds its old and its new items at once.
    within(2 * LIMITS.size(), || match head.front() {
        _ if head.body_len() == 0 => drop(incoming.decode_whole(&head, LIMITS)),
        Some(front) => {
            let Ok(parts) = incoming.decode(&head, front, LIMITS) else { return };
            let sizes = parts.map(|part| part.len());
            let sizes = sizes.inspect(|size| assert!((1..=head.part_len()).contains(size)));
            assert_eq!(sizes.sum::<usize>(), head.body_len());
        }
        None => assert_eq!(head.body_len(), head.payload_len()),
    });
}

fn rewrite(head: &Head<'_>, kind: u8) -> Vec<u8> {
    let sizes = Sizes {
        skeleton: head.skeleton_len(),
        regions: (head.front_len() - head.skeleton_len()) / size_of::<u64>(),
        region_bytes: head.payload_len() - head.front_len(),
        part: head.part_len(),
    };
    let mut bytes = Vec::new();
    let kinds = [None, Some(Carries::Payload), Some(Carries::Front), Some(Carries::Nothing)];
    match kinds[usize::from(kind)] {
        Some(carries) => Head::put_long(head.fingerprint(), carries, sizes, &mut bytes),
        None => Head::put_short(head.fingerprint(), &mut bytes),
    }
    Head::set_ticket(&mut bytes, head.ticket());
    [&bytes, head.carried()].concat()
}
