//! The harness of the benchmark suites, which are the programs in `src/bin`.
//!
//! A suite declares cases. A case has some state, and methods that do the same work on it:
//! rankwire's, its peers', and references that only give a sense of scale. The harness verifies each
//! method, then times them in alternation, because a machine drifts too much for any figures but
//! ratios within one launch. `cargo xtask bench` launches the suites and judges their targets.
//!
//! ```no_run
//! use anyhow::ensure;
//! use rankwire_benches::Target;
//!
//! fn main() -> std::process::ExitCode {
//!     rankwire_benches::run("fill", |suite| {
//!         let len = if suite.tiny() { 64 } else { 1 << 20 };
//!         suite
//!             .case("bytes", len as u64, &mut vec![0_u8; len])
//!             .scrub(|data| Ok(data.fill(0)))
//!             .verify(|data| Ok(ensure!(data.iter().all(|&byte| byte == 7))))
//!             .rankwire(|data| Ok(data.fill(7)))
//!             .peer("loop", |data| Ok(data.iter_mut().for_each(|byte| *byte = 7)))
//!             .target(Target::speedup(0.9))
//!             .run()
//!     })
//! }
//! ```

mod alternate;
mod case;
mod context;
mod datatypes;
pub mod file_race;
pub mod mpi_io;
mod mpi_type;
mod row;
mod save;
mod subarray;
mod suite;
mod target;
#[cfg(feature = "criterion")]
mod under_criterion;

pub use alternate::median;
pub use case::Case;
pub use row::{Context, Role, Row, Target};
pub use save::{Stage, save};
pub use subarray::subarray;
pub use suite::{Suite, run, run_threaded, run_with};
