//! Fuzz targets for the parsers of rankwire.
//!
//! A target is a module with `seeds`, which makes valid inputs, and `check`, which panics if an
//! input breaks a property. Built by cargo-fuzz, its binary adds the seeds to the corpus and fuzzes.
//! Built by plain cargo, it checks the seeds and the files that its arguments name.

#![allow(unexpected_cfgs, reason = "cargo-fuzz sets `fuzzing`")]

pub mod description;
pub mod head;
pub mod index;
pub mod layout;
pub mod manifest;
mod memory;
pub mod metadata;
#[cfg(feature = "npy")]
pub mod npy;
pub mod skeleton;
mod values;

use std::{env, fs, io, path::Path};

#[cfg(fuzzing)]
pub use libfuzzer_sys::fuzz_target;

/// Makes a binary of the target in a module.
#[macro_export]
macro_rules! target {
    ($name:ident) => {
        #[cfg(fuzzing)]
        $crate::fuzz_target!(
            init: $crate::sow(stringify!($name), $crate::$name::seeds()).expect("a corpus folder"),
            |bytes: &[u8]| $crate::$name::check(bytes)
        );

        #[cfg(not(fuzzing))]
        fn main() -> std::io::Result<()> {
            $crate::replay($crate::$name::seeds(), $crate::$name::check)
        }
    };
}

/// Writes `seeds` into the folder that cargo-fuzz takes as the corpus of `target`.
pub fn sow(target: &str, seeds: Vec<Vec<u8>>) -> io::Result<()> {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
    fs::create_dir_all(&corpus)?;
    (0..).zip(seeds).try_for_each(|(n, seed)| fs::write(corpus.join(format!("seed-{n}")), seed))
}

/// Checks `seeds`, and each file that the program's arguments name.
pub fn replay(seeds: Vec<Vec<u8>>, check: fn(&[u8])) -> io::Result<()> {
    seeds.iter().for_each(|seed| check(seed));
    env::args_os().skip(1).try_for_each(|path| fs::read(path).map(|bytes| check(&bytes)))
}
