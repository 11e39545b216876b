//! What can go wrong.

/// Why a datatype could not be made or used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// MPI has not been started.
    #[error("MPI has not been started")]
    NotStarted,
    /// MPI has ended, and a process cannot start it again.
    #[error("MPI has ended")]
    Ended,
    /// The call came from another thread than the one that started MPI.
    #[error("only the thread that started MPI may call it")]
    WrongThread,
    /// The datatype would span more than `isize::MAX` bytes.
    #[error("the datatype would span more than {} bytes", isize::MAX)]
    Overflow,
    /// An MPI call failed.
    #[error(transparent)]
    Mpi(#[from] MpiError),
}

/// A failed MPI call, with MPI's own account of it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{call} failed with code {code}: {text}")]
pub struct MpiError {
    pub(crate) call: &'static str,
    pub(crate) code: i32,
    pub(crate) text: String,
}

impl MpiError {
    /// The code that MPI returned.
    pub fn code(&self) -> i32 {
        self.code
    }
}
