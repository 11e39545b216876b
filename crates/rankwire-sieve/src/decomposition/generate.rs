//! A map with the structure of a real one, for demonstrations and benchmarks.
//!
//! The model is the atmosphere of E3SM on 16 tasks. Its columns are dealt round-robin to 64
//! chunks, and each task owns four chunks, often neighbouring ones. In memory a chunk is an array
//! of levels by 16 columns, of which the last two or three are unused.

use super::Decomposition;

const COLUMNS: u64 = 866;
const LEVELS: u64 = 72;
const CHUNKS: u64 = 64;
const CHUNKS_PER_TASK: usize = 4;
const SLOTS_PER_LEVEL: u64 = 16;

impl Decomposition {
    /// A map like that of a 3-D variable of the E3SM atmosphere: 866 columns by 72 levels over 16
    /// tasks, none of which has two elements that are neighbours in both memory and file.
    pub fn generate(seed: u64) -> Self {
        // Shuffling in pairs gives the real map's runs in the file: two elements long, on average.
        let mut pairs: Vec<u64> = (0..CHUNKS / 2).collect();
        fastrand::Rng::with_seed(seed).shuffle(&mut pairs);

        let (mut starts, mut slots) = (vec![0], Vec::new());
        for owned in pairs.chunks_mut(CHUNKS_PER_TASK / 2) {
            owned.sort_unstable();
            for chunk in owned.iter().flat_map(|pair| [2 * pair, 2 * pair + 1]) {
                for level in 0..LEVELS {
                    slots.extend((0..SLOTS_PER_LEVEL).map(|slot| match chunk + slot * CHUNKS {
                        column @ ..COLUMNS => level * COLUMNS + column + 1,
                        _ => 0,
                    }));
                }
            }
            starts.push(slots.len());
        }
        Self {
            dimensions: vec![COLUMNS as usize, LEVELS as usize],
            elements: COLUMNS * LEVELS,
            starts,
            slots,
        }
    }
}
