//! Progress while the program computes.

use rankwire_engine::{Error, Operation};

use crate::group::Group;

impl Group {
    /// Runs `work` on a new thread, and returns its result. Meanwhile this thread advances the
    /// pending operations of all groups and dispatchers, and sleeps when none moves. Not collective.
    ///
    /// If `work` panics, the job ends.
    ///
    /// ```no_run
    /// # fn step(world: &rankwire_group::Group, grid: &mut [f64]) -> anyhow::Result<()> {
    /// let edge = world.irecv_vec::<f64>(1, 0)?;
    /// world.serve(|| grid.iter_mut().for_each(|cell| *cell *= 0.5))?;
    /// let (edge, _) = edge.wait()?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// If no thread can be started. After an error, `work` has not run.
    pub fn serve<R: Send>(&self, work: impl FnOnce() -> R + Send) -> Result<R, Error> {
        Operation::begin(self, "serve")?.advance_during(work)
    }
}
