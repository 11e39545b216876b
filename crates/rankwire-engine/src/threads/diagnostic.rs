//! The compiler's error for a handle that is sent to another thread, or shared with one.

/// The condition under which a handle would be `Send` and `Sync`. Nothing implements it.
#[diagnostic::on_unimplemented(
    message = "this handle of rankwire must stay on the thread that started MPI",
    label = "used on another thread here",
    note = "to send and receive on other threads, use the `SharedDispatcher` that `Dispatcher::serve` gives",
    note = "for collectives, exchanges and files, give the threads the data, and make the call on MPI's thread",
    note = "the documentation of `Group` has more, under \"Threads\""
)]
pub trait LeavesMpiThread {}

/// Keeps a type from being `Send` or `Sync` by the error of [`LeavesMpiThread`], in place of one
/// error for each `Rc` and `Cell` within it.
#[macro_export]
macro_rules! stays_on_mpi_thread {
    ($handle:ty) => {
        // Without `for<'a>`, the compiler would refuse a bound that can never hold.
        // SAFETY: The bound never holds. This crate does not implement the trait, and the orphan
        // rule keeps all others from doing so for `&()`.
        unsafe impl Send for $handle where for<'a> &'a (): $crate::LeavesMpiThread {}
        // SAFETY: As above.
        unsafe impl Sync for $handle where for<'a> &'a (): $crate::LeavesMpiThread {}
    };
}
