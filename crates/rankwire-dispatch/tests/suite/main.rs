//! The dispatcher on real MPI.

mod collectives;
mod exchange;
mod large;
mod lifetime;
mod list;
mod messages;
mod model;
mod products;
mod progress;
mod refusal;
mod samples;
mod schedules;
#[path = "../../../rankwire-group/tests/suite/subscriber.rs"]
mod subscriber;
mod user_code;
