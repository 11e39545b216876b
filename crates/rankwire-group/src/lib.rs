//! An MPI runtime with named groups, checked collectives and plain-data messages.
