//! Values between two members.

mod list;
mod pending_recv;
mod pending_send;
mod probe;
mod receive;
mod send;

pub use list::{Key, MessageList, Pending};
pub use pending_recv::{PendingRecv, RecvFuture};
pub use pending_send::{PendingSend, SendFuture};
