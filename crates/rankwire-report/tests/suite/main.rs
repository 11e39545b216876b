//! Reports on real ranks.

mod formats;
mod gathering;
mod threads;
