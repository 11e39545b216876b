//! Runs [`rankwire_fuzz::description`].

#![allow(unexpected_cfgs, reason = "cargo-fuzz sets `fuzzing`")]
#![cfg_attr(fuzzing, no_main)]

rankwire_fuzz::target!(description);
