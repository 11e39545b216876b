//! Lending a dispatcher to other threads.

use std::sync::Arc;

use rankwire_engine::{Operation, Server as _, uninterrupted};

use super::call::Connection;
use super::handle::SharedDispatcher;
use super::server::Server;
use crate::dispatcher::Dispatcher;
use crate::error::Error;

impl Dispatcher {
    /// Runs `work` on a new thread, with a handle that any thread or task can send and receive
    /// through, and returns its result. Not collective.
    ///
    /// Meanwhile this thread makes the MPI calls for them, and advances the pending operations of all
    /// groups and dispatchers. It sleeps when it has nothing to do. If `work` panics, the job ends.
    /// An error on another thread ends nothing until `work` returns it, so `work` should not wait for
    /// a thread that needs a message from one that can fail.
    ///
    /// ```
    /// # fn main() -> std::process::ExitCode { rankwire_dispatch::group::run(|world| -> anyhow::Result<()> {
    /// use rankwire_dispatch::{Dispatcher, Error};
    ///
    /// let post = Dispatcher::new(world)?;
    /// let next = (post.rank() + 1) % post.size();
    /// let previous = (post.rank() + post.size() - 1) % post.size();
    /// post.serve(|shared| {
    ///     std::thread::scope(|scope| {
    ///         let streams = [0, 1, 2, 3].map(|stream| scope.spawn(move || -> Result<(), Error> {
    ///             shared.send(next, stream, &format!("stream {stream}"))?;
    ///             let (text, _) = shared.recv::<String>(previous, stream)?;
    ///             assert_eq!(text, format!("stream {stream}"));
    ///             Ok(())
    ///         }));
    ///         streams.into_iter().try_for_each(|stream| stream.join().unwrap())
    ///     })
    /// })??;
    /// # Ok(()) }) }
    /// ```
    ///
    /// A clone of the handle may outlive `work`. Its calls then fail with
    /// [`NotServed`](crate::ErrorKind::NotServed), and so do those that are pending. Nothing is lost:
    /// their sends go on, and their messages stay for this dispatcher. Only a blocking call whose
    /// message is on its way is finished first.
    ///
    /// # Errors
    ///
    /// If no thread can be started. After an error, `work` has not run.
    pub fn serve<R: Send>(
        &self,
        work: impl FnOnce(&SharedDispatcher) -> R + Send,
    ) -> Result<R, Error> {
        let operation = Operation::begin(&self.endpoint.group, "serve")?;
        let mut server = Server::new(&self.endpoint)?;
        let connection = Connection::new(&self.endpoint.group, self.rank(), &self.options());
        let shared = SharedDispatcher(Arc::new(connection));
        let result = operation.serve(&shared.0.queue, &mut server, || work(&shared))?;
        uninterrupted(|| server.stop());
        if let Some(unfinished) = server.unfinished() {
            unfinished.wait(|_| {
                server.reply();
                server.unfinished().is_none().then_some(())
            });
        }
        Ok(result)
    }
}
