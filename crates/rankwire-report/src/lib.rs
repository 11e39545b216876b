//! Per-rank timings, gathered on one rank into tables, CSV and JSON.
//!
//! A [`Report`] answers two questions: how fast was each phase, and which rank held it up. It takes
//! [`Timers`] for the phases of any program, and [`Sample`]s of a write and a read time for I/O
//! benchmarks, each under the [`Config`] that was measured.
//!
//! ```no_run
//! use rankwire_report::{Error, Report, Timers, group};
//!
//! fn main() -> std::process::ExitCode {
//!     group::run(|world| -> Result<(), Error> {
//!         let timers = Timers::new();
//!         let mut field = timers.time("fill", || vec![1.0_f64; 1 << 20]);
//!         timers.time("reduce", || world.all_reduce(&mut field, group::Op::Sum))?;
//!         timers.add_bytes("reduce", 8 << 20);
//!
//!         let mut report = Report::new(world, 0)?;
//!         report.add_timers(&timers)?;
//!         print!("{report}"); // Prints nothing on other ranks than the root.
//!         Ok(())
//!     })
//! }
//! ```
//!
//! The table has a line for each phase, with the minimum, median and maximum time, the slowest rank
//! and the bandwidth. `{report:#}` adds a line for each rank. [`Summary`] defines the figures.

#![forbid(unsafe_code)]

mod config;
mod error;
mod export;
mod report;
mod sample;
mod summary;
mod table;
mod timers;

pub use config::Config;
pub use error::Error;
pub use rankwire_group as group;
pub use report::Report;
pub use sample::{Sample, Timing};
pub use summary::Summary;
pub use timers::Timers;
