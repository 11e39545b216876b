//! The index of a list: where each record ends in the file of their encodings.

use std::ops::Range;

/// The bytes of one offset.
pub const STRIDE: u64 = 8;

/// The size of the index of `count` records, which has a 0 before their ends.
pub fn size(count: usize) -> Option<u64> {
    (count as u64).checked_add(1)?.checked_mul(STRIDE)
}

/// The part of an index that holds the starts and ends of these records of its list.
pub(crate) fn span(records: &Range<usize>) -> Range<u64> {
    records.start as u64 * STRIDE..(records.end as u64 + 1) * STRIDE
}

/// The offsets in a part of an index, which must ascend within a file of `data_size` bytes.
pub fn parse_index(bytes: &[u8], data_size: u64) -> Result<Vec<u64>, String> {
    let (words, []) = bytes.as_chunks() else { return Err("it ends within an offset".into()) };
    let offsets: Vec<u64> = words.iter().copied().map(u64::from_le_bytes).collect();
    match offsets.last() {
        _ if !offsets.is_sorted() => Err("a record ends before it starts".into()),
        Some(&end) if end > data_size => {
            Err(format!("a record ends at byte {end} of a file of {data_size}"))
        }
        _ => Ok(offsets),
    }
}
