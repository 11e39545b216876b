//! Moving a selection of a dataset.
//!
//! ```text
//! write:  all: compare arguments, survey the selections
//!         root: find or create the dataset, reserve its space  --- segments -->  all
//!         all: fill what the write leaves blank, write through the collective engine
//!
//! read:   all: compare arguments
//!         root: check the type, locate the bytes  --- segments, or none -->  all
//!         all: read through the collective engine, or else each through HDF5
//! ```

mod convert;
mod placement;
mod read;
mod write;

pub(crate) use write::Place;
