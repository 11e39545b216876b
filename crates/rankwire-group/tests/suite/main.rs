//! Groups on real MPI.

mod agreement;
mod closing;
mod collectives;
mod ending;
mod failure;
mod flags;
mod hosting;
mod large;
mod launch;
mod layouts;
mod messages;
mod polling;
mod reductions;
mod registry;
mod samples;
mod subscriber;
mod tracing;
mod waiting;
