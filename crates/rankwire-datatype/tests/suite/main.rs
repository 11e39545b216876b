//! Datatypes against what MPI itself says of them, and does with them.

mod elements;
mod inspect;
mod layouts;
mod lifetime;
#[allow(dead_code, reason = "the other crate's tests use the rest")]
#[path = "../../../rankwire-layout/tests/suite/model.rs"]
mod model;
