//! Messages of plain elements between two members.

pub(crate) mod expected;
pub(crate) mod pending_recv;
pub(crate) mod pending_send;
mod receive;
mod send;
