//! The dispatcher on real MPI.

mod awaiting;
mod backlog;
mod collectives;
mod exchange;
#[path = "../../../rankwire-group/tests/suite/flags.rs"]
mod flags;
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
mod serving;
#[path = "../../../rankwire-group/tests/suite/subscriber.rs"]
mod subscriber;
mod threads;
mod timeouts;
mod user_code;
