//! The record indexes of checkpoints. An input is the size of the data as a `u64`, and an index.

use rankwire_layout::as_bytes;
use rankwire_store::index::parse_index;

use crate::memory::within;

/// Indexes of no records, of empty ones, and of the largest file.
pub fn seeds() -> Vec<Vec<u8>> {
    let largest = i64::MAX as u64;
    let words: [&[u64]; 3] = [&[0, 0], &[90, 0, 7, 7, 30, 90], &[largest, 5, 1 << 40, largest]];
    words.map(|words| as_bytes(words).to_vec()).into()
}

/// Exactly the indexes whose records lie in order within the data are accepted, and unchanged.
pub fn check(bytes: &[u8]) {
    let Some((size, index)) = bytes.split_first_chunk() else { return };
    let size = u64::from_le_bytes(*size);
    let end = index.chunks(size_of::<u64>()).try_fold(0, |start, word| {
        let end = u64::from_le_bytes(word.try_into().ok()?);
        (start..=size).contains(&end).then_some(end)
    });
    let offsets = within(256 + index.len(), || parse_index(index, size));
    assert_eq!(offsets.as_deref().ok().map(as_bytes), end.map(|_| index));
}
