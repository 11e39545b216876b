//! Files by which ranks put their steps in order without calling MPI.

use std::time::{Duration, Instant};

use rankwire_test::scratch_dir;

pub const LONG: Duration = Duration::from_secs(20);

pub fn raise(flag: &str) {
    std::fs::write(scratch_dir().join(flag), "").unwrap();
}

pub fn is_raised(flag: &str) -> bool {
    scratch_dir().join(flag).exists()
}

/// Stays out of MPI until the flag is raised, and says whether that was in time.
pub fn compute_until(flag: &str, most: Duration) -> bool {
    let start = Instant::now();
    while !is_raised(flag) && start.elapsed() < most {
        std::thread::sleep(Duration::from_millis(1));
    }
    is_raised(flag)
}
