//! Checking a message against the type that its receive takes.

use rankwire_engine::{Mailbox, Message, TypeCode};
use rankwire_layout::{Element, Shape};

/// The type that a receive takes, and its code.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ExpectedType {
    pub(crate) shape: &'static Shape,
    pub(crate) code: TypeCode,
}

impl ExpectedType {
    #[inline]
    pub(super) fn of<T: Element>(mailbox: &Mailbox) -> Self {
        Self { shape: T::SHAPE, code: mailbox.code_of(T::SHAPE) }
    }

    /// How many `T` the message fills, or why it is refused.
    #[inline]
    pub(super) fn count<T: Element>(self, message: &Message) -> Result<usize, String> {
        let (Self { shape, code }, size) = (self, message.envelope().size());
        if !code.accepts(message.code()) {
            return Err(format!("holds {}, not {shape}", message.code()));
        }
        if !size.is_multiple_of(T::SHAPE.data_size) {
            return Err(format!("is no whole number of {shape}"));
        }
        Ok(size / T::SHAPE.data_size)
    }
}
