//! Writes that are kept in memory.

use std::collections::BTreeMap;
use std::ops::Range;

/// Runs of bytes by their offset in a file. They do not overlap.
#[derive(Debug, Default)]
pub(crate) struct Overlay(BTreeMap<u64, Vec<u8>>);

impl Overlay {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn write(&mut self, offset: u64, bytes: &[u8]) {
        if !bytes.is_empty() {
            self.take(offset..offset + bytes.len() as u64);
            self.0.insert(offset, bytes.to_vec());
        }
    }

    /// Copies what it has of the bytes from `offset` on into `buffer`, and leaves the rest.
    pub(crate) fn read(&self, offset: u64, buffer: &mut [u8]) {
        let end = offset + buffer.len() as u64;
        for (&start, run) in self.0.range(..end).rev() {
            let (from, to) = (start.max(offset), end.min(start + run.len() as u64));
            if from >= to {
                break;
            }
            buffer[(from - offset) as usize..(to - offset) as usize]
                .copy_from_slice(&run[(from - start) as usize..(to - start) as usize]);
        }
    }

    /// Removes and returns the bytes in `range`, in ascending order. Runs that touch are joined.
    pub(crate) fn take(&mut self, range: Range<u64>) -> Vec<(u64, Vec<u8>)> {
        self.split_at(range.start);
        self.split_at(range.end);
        let mut runs: Vec<(u64, Vec<u8>)> = Vec::new();
        while let Some((&start, _)) = self.0.range(range.clone()).next() {
            let run = self.0.remove(&start).unwrap_or_default();
            match runs.last_mut() {
                Some((first, last)) if *first + last.len() as u64 == start => last.extend(run),
                _ => runs.push((start, run)),
            }
        }
        runs
    }

    fn split_at(&mut self, offset: u64) {
        if let Some((&start, run)) = self.0.range_mut(..offset).next_back()
            && start + run.len() as u64 > offset
        {
            let tail = run.split_off((offset - start) as usize);
            self.0.insert(offset, tail);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_behaves_like_an_array_of_optional_bytes() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut overlay, mut model) = (Overlay::default(), [0_u8; 200]);
        for _ in 0..5000 {
            let start = random.usize(..160);
            let range = start..start + random.usize(..40);
            let mut found = vec![0; range.len()];
            match random.u8(..4) {
                0 => {
                    for (offset, run) in overlay.take(start as u64..range.end as u64) {
                        found[offset as usize - start..][..run.len()].copy_from_slice(&run);
                    }
                    assert_eq!(found, model[range.clone()]);
                    model[range].fill(0);
                }
                1 => {
                    overlay.read(start as u64, &mut found);
                    assert_eq!(found, model[range]);
                }
                _ => {
                    model[range.clone()].fill_with(|| random.u8(1..));
                    overlay.write(start as u64, &model[range]);
                }
            }
        }
    }
}
