//! Groups on real MPI.

mod agreement;
mod closing;
mod collectives;
mod defined;
mod ending;
mod exact;
mod failure;
mod flags;
mod hosting;
mod hosts;
mod large;
mod launch;
mod layouts;
mod messages;
mod pending;
mod polling;
mod reductions;
mod registry;
mod samples;
mod subscriber;
mod tracing;
mod waiting;
