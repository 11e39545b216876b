//! The harness passes sound jobs and fails broken ones.

mod broken;
mod sound;
