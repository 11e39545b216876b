//! What one rank measured.

use std::time::Duration;

/// One rank's time in one phase, and the bytes that it moved in that time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Timing {
    pub(crate) time: Duration,
    pub(crate) bytes: u64,
}

impl Timing {
    /// The time.
    pub fn time(&self) -> Duration {
        self.time
    }

    /// The bytes, which are 0 unless they were given.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub(crate) fn to_words(self) -> [u64; 2] {
        [self.time.as_nanos().try_into().unwrap_or(u64::MAX), self.bytes]
    }

    pub(crate) fn from_words([nanoseconds, bytes]: [u64; 2]) -> Self {
        Self { time: Duration::from_nanos(nanoseconds), bytes }
    }
}

/// One rank's write time and read time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Sample {
    pub(crate) write: Timing,
    pub(crate) read: Timing,
}

impl Sample {
    /// A sample of these times, without a bandwidth.
    pub fn new(write: Duration, read: Duration) -> Self {
        Self { write: Timing { time: write, bytes: 0 }, read: Timing { time: read, bytes: 0 } }
    }

    /// Sets the bytes that this rank wrote and read, which give the bandwidth.
    pub fn with_bytes(mut self, written: u64, read: u64) -> Self {
        (self.write.bytes, self.read.bytes) = (written, read);
        self
    }

    /// The write.
    pub fn write(&self) -> Timing {
        self.write
    }

    /// The read.
    pub fn read(&self) -> Timing {
        self.read
    }
}
