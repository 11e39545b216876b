//! Layouts against a naive model, and against known answers.

mod arrays;
mod bad_input;
mod elements;
mod fences;
mod kernels;
mod known;
mod model;
mod properties;
mod scale;
mod stored;

type Result<T> = std::result::Result<T, rankwire_layout::Error>;
