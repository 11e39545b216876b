//! Writers that are killed, or whose disk fails. This has a binary to itself, as it takes the place
//! of the C library's calls that change files.

mod every_write;
mod failed_host;
mod full_disk;
mod growth;
mod interpose;
mod run;
mod signals;
#[path = "../suite/support.rs"]
mod support;
