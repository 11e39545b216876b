//! The error type of the serde reader and writer.

use std::fmt::Display;

use crate::Error;

/// An [`Error`] on its way through serde, which keeps serde's traits out of the public API.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub(super) struct Failure(#[from] pub(super) Error);

impl serde::ser::Error for Failure {
    fn custom<T: Display>(message: T) -> Self {
        Self(Error::custom(format_args!("serde: {message}")))
    }
}

impl serde::de::Error for Failure {
    fn custom<T: Display>(message: T) -> Self {
        serde::ser::Error::custom(message)
    }
}
