//! Layouts against a naive model, and against known answers.

mod kernels;
mod model;
mod properties;
