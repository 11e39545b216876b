//! Rust values as a small skeleton plus borrowed memory regions.
