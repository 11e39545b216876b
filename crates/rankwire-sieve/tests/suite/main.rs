//! The sieve as its users meet it.

mod concurrent;
mod decomposition;
mod faults;
mod model;
mod names;
mod options;
mod plans;
mod ram;
mod refusals;
mod selections;
mod views;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// `len` bytes in every `stride`, from `displacement` on.
fn strided(displacement: u64, len: usize, stride: i64) -> Result<rankwire_sieve::View> {
    let layout = rankwire_sieve::layout::Layout::bytes(len).resized(0, stride)?;
    Ok(rankwire_sieve::View::new(displacement, &layout)?)
}

/// Bytes that are never 0 and do not repeat at any power of two.
fn stamped(len: usize) -> Vec<u8> {
    (0..len).map(|index| (index % 251) as u8 + 1).collect()
}

/// The message of the error in `result`.
#[track_caller]
fn message<T: std::fmt::Debug>(result: std::result::Result<T, rankwire_sieve::Error>) -> String {
    result.expect_err("this should be refused").to_string()
}
