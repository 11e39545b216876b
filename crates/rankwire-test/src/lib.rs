//! Tests on several MPI ranks, under plain `cargo test` and nextest.
//!
//! [`mpi_test`] turns a function of the world into a test. The test starts its own binary again
//! under the `mpiexec` of the MPI library that the binary has loaded, once per rank count. It passes
//! only if the world had the right size and every rank finished; otherwise it shows what each rank
//! printed.
//!
//! ```
//! use rankwire_test::group::{Error, Group, Op};
//! use rankwire_test::mpi_test;
//!
//! #[mpi_test(ranks = [1, 2, 3])]
//! fn everyone_is_counted(world: &Group) -> Result<(), Error> {
//!     let mut count = [1_usize];
//!     world.all_reduce(&mut count, Op::Sum)?;
//!     assert_eq!(count, [world.size()]);
//!     Ok(())
//! }
//! # fn main() {}
//! ```
//!
//! Tests work as root and with more ranks than cores. Those that run at the same time queue for the
//! cores, and their timeouts start only when they are launched.
//!
//! # Environment
//!
//! | Variable | Effect |
//! |---|---|
//! | `RANKWIRE_TEST_LAUNCHER` | The command to use in place of `mpiexec`, such as `srun --mpi=pmix`. It is split as a shell would, and `-n RANKS` is appended |
//! | `RANKWIRE_TEST_RANKS` | Runs each test on this one rank count, and skips those that do not admit it |
//! | `RANKWIRE_TEST_LOG` | A file to which each test appends `passed`, `failed` or `skipped`, a tab, and its name |
//!
//! Ranks leave their output in a folder beside the test binary, so every host must be able to write
//! there.

mod case;
mod cores;
mod job;
mod launcher;
mod output;
mod programs;
mod rank;
mod sizes;
mod system;

#[doc(hidden)]
pub use case::Case;
#[doc(hidden)]
pub use launcher::mpiexec;
pub use output::Output;
pub use rank::scratch_dir;
pub use rankwire_group as group;
#[doc(hidden)]
pub use {programs::Others, rank::Attendance, system::mpi_library};

/// Runs `fn name(world: &Group)` on several ranks, as the test `name::mpi`.
///
/// The function returns `()`, or `Result<(), E>` for any `E` that converts into `Box<dyn Error>`.
/// `#[ignore]` works as usual, when it follows this attribute.
///
/// | Option | Default | Meaning |
/// |---|---|---|
/// | `ranks = 2`, `[1, 3]`, `2..=4` or `2..` | `1..` | The sizes of world that the test admits. An open range runs on its first two, unless `RANKWIRE_TEST_RANKS` picks another |
/// | `timeout = SECONDS` | 60 | A job that takes longer is killed and fails, even with `should_fail` |
/// | `should_fail = "text"` or `["a", "b"]` | | The job must end with a non-zero status, and print every text |
/// | `check_output = FUNCTION` | | Called with the job's [`Output`] once all else is right; fails the test by panicking |
/// | `large = true` | `false` | The test is named `name::mpi_large`, is ignored unless asked for, and runs alone |
///
/// ```
/// use rankwire_test::group::{Error, Group};
/// use rankwire_test::mpi_test;
///
/// #[mpi_test(
///     ranks = 2..,
///     should_fail = ["rank 1", "out of fuel"],
///     check_output = |output| assert_eq!(output.count("out of fuel"), 1),
/// )]
/// fn a_panic_ends_the_job(world: &Group) -> Result<(), Error> {
///     assert!(world.rank()? != 1, "out of fuel");
///     world.barrier()
/// }
/// # fn main() {}
/// ```
pub use rankwire_derive::mpi_test;
