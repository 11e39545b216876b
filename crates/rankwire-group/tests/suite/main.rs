//! Groups on real MPI.

mod agreement;
mod closing;
mod collectives;
mod failure;
mod hosting;
mod large;
mod layouts;
mod messages;
mod reductions;
mod registry;
mod samples;
mod subscriber;
mod tracing;
