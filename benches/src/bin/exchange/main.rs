//! The suite `exchange`: plans against what a C programmer writes by hand.
//!
//! Before each call, an untimed sweep reads the last result and writes new input, as a solver would.

mod bare;
mod ghosts;
mod halo;
mod migrate;
mod remap;

use std::process::ExitCode;

use crate::bare::Bare;

fn main() -> ExitCode {
    rankwire_benches::run("exchange", |suite| {
        let bare = Bare::new(suite.world())?;
        halo::measure(suite, &bare)?;
        ghosts::measure(suite, &bare)?;
        remap::measure(suite, &bare)?;
        migrate::measure(suite, &bare)
    })
}
