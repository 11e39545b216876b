//! The command as users run it, on copies of the checkpoint that 0.1.0 has stored.

mod ls;
mod repair;
mod show;
mod support;
mod verify;
