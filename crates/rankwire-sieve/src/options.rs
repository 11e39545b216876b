//! How to sieve, as set by a program or through the environment.

use std::ffi::OsStr;
use std::fmt;

use crate::error::Error;
use crate::size::ExactSize;

/// Whether holes between pieces are read, and written back, to save system calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Sieves reads everywhere, and writes where locks are known to exclude every other writer.
    #[default]
    Auto,
    /// Sieves writes on any file system that grants locks. You vouch that they reach every host
    /// that writes to the file, or that there is only one.
    Always,
    /// Touches no hole. This is the mode for writing beside programs that take no locks.
    Never,
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Auto => "auto",
            Self::Always => "always",
            Self::Never => "never",
        })
    }
}

/// The options of one direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Tuning {
    pub(crate) mode: Mode,
    pub(crate) buffer: usize,
    pub(crate) gap: u64,
}

/// How a file is sieved.
///
/// A file starts with [`Options::from_env`], so that a run can be tuned without a rebuild.
///
/// | Method | Variable | Values | Default |
/// |---|---|---|---|
/// | [`with_read_mode`](Self::with_read_mode) | `RANKWIRE_READ_MODE` | `auto`, `always`, `never` | `auto` |
/// | [`with_read_buffer`](Self::with_read_buffer) | `RANKWIRE_READ_BUFFER` | a size, from 1 | `1MiB` |
/// | [`with_read_gap`](Self::with_read_gap) | `RANKWIRE_READ_GAP` | a size | `8KiB` |
/// | [`with_write_mode`](Self::with_write_mode) | `RANKWIRE_WRITE_MODE` | `auto`, `always`, `never` | `auto` |
/// | [`with_write_buffer`](Self::with_write_buffer) | `RANKWIRE_WRITE_BUFFER` | a size, from 1 | `1MiB` |
/// | [`with_write_gap`](Self::with_write_gap) | `RANKWIRE_WRITE_GAP` | a size | `16KiB` |
/// | [`with_atomic`](Self::with_atomic) | `RANKWIRE_ATOMIC` | `true`, `false`, `1`, `0` | `false` |
///
/// A size is a number of bytes with an optional unit. `K`, `KB` and `KiB` all mean 1,024, and so
/// on upwards. An empty variable counts as unset. Options print as the variables that set them;
/// `{:#}` leaves out those that have their default.
///
/// ```
/// use rankwire_sieve::{Mode, Options};
///
/// let options = Options::new().with_read_buffer(4 << 20).with_write_mode(Mode::Never);
/// assert_eq!(format!("{options:#}"), "RANKWIRE_READ_BUFFER=4MiB RANKWIRE_WRITE_MODE=never");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Options {
    pub(crate) read: Tuning,
    pub(crate) write: Tuning,
    pub(crate) atomic: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

impl Options {
    /// The defaults, whatever the environment says.
    pub const fn new() -> Self {
        Self {
            read: Tuning { mode: Mode::Auto, buffer: 1 << 20, gap: 8 << 10 },
            write: Tuning { mode: Mode::Auto, buffer: 1 << 20, gap: 16 << 10 },
            atomic: false,
        }
    }

    /// The defaults, changed by the environment. A bad value is an error that names its variable.
    pub fn from_env() -> Result<Self, Error> {
        Self::from_variables(std::env::vars_os())
    }

    /// Like [`from_env`](Self::from_env), from pairs of a name and a value. Other names are ignored.
    #[doc(hidden)]
    pub fn from_variables(
        variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> Result<Self, Error> {
        variables.into_iter().try_fold(Self::new(), |options, (name, value)| {
            let (name, value) = (name.as_ref().to_string_lossy(), value.as_ref().to_string_lossy());
            let (name, value) = (&*name, value.trim());
            Ok(match name {
                _ if value.is_empty() => options,
                "RANKWIRE_READ_MODE" => options.with_read_mode(parse_mode(name, value)?),
                "RANKWIRE_READ_BUFFER" => options.with_read_buffer(parse_buffer(name, value)?),
                "RANKWIRE_READ_GAP" => options.with_read_gap(parse_size(name, value)?),
                "RANKWIRE_WRITE_MODE" => options.with_write_mode(parse_mode(name, value)?),
                "RANKWIRE_WRITE_BUFFER" => options.with_write_buffer(parse_buffer(name, value)?),
                "RANKWIRE_WRITE_GAP" => options.with_write_gap(parse_size(name, value)?),
                "RANKWIRE_ATOMIC" => options.with_atomic(parse_switch(name, value)?),
                _ => options,
            })
        })
    }

    /// Sets whether reads are sieved.
    pub const fn with_read_mode(mut self, mode: Mode) -> Self {
        self.read.mode = mode;
        self
    }

    /// Sets the largest window of a read, which bounds its memory use. It cannot be 0.
    pub const fn with_read_buffer(mut self, bytes: usize) -> Self {
        self.read.buffer = bytes;
        self
    }

    /// Sets the widest hole that a read passes over. A wider one ends the window.
    pub const fn with_read_gap(mut self, bytes: u64) -> Self {
        self.read.gap = bytes;
        self
    }

    /// Sets whether writes are sieved.
    pub const fn with_write_mode(mut self, mode: Mode) -> Self {
        self.write.mode = mode;
        self
    }

    /// Sets the largest window of a write, which bounds its memory use. It cannot be 0.
    pub const fn with_write_buffer(mut self, bytes: usize) -> Self {
        self.write.buffer = bytes;
        self
    }

    /// Sets the widest hole that a write passes over. A wider one ends the window.
    pub const fn with_write_gap(mut self, bytes: u64) -> Self {
        self.write.gap = bytes;
        self
    }

    /// Makes each call hold one lock on its whole request, so that a reader with this option sees
    /// all of a write with this option or none of it. Calls then fail where there are no locks.
    pub const fn with_atomic(mut self, atomic: bool) -> Self {
        self.atomic = atomic;
        self
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        match (self.read.buffer, self.write.buffer) {
            (0, _) => Err(refuse("read_buffer", "0", BUFFER)),
            (_, 0) => Err(refuse("write_buffer", "0", BUFFER)),
            _ => Ok(()),
        }
    }

    fn variables(&self) -> [String; 7] {
        [
            format!("RANKWIRE_READ_MODE={}", self.read.mode),
            format!("RANKWIRE_READ_BUFFER={}", ExactSize(self.read.buffer as u64)),
            format!("RANKWIRE_READ_GAP={}", ExactSize(self.read.gap)),
            format!("RANKWIRE_WRITE_MODE={}", self.write.mode),
            format!("RANKWIRE_WRITE_BUFFER={}", ExactSize(self.write.buffer as u64)),
            format!("RANKWIRE_WRITE_GAP={}", ExactSize(self.write.gap)),
            format!("RANKWIRE_ATOMIC={}", self.atomic),
        ]
    }
}

impl fmt::Display for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut variables = self.variables().to_vec();
        if f.alternate() {
            let defaults = Self::new().variables();
            variables.retain(|variable| !defaults.contains(variable));
        }
        f.pad(&variables.join(" "))
    }
}

const BUFFER: &str = "a size of at least 1 byte, such as 512KiB";

fn refuse(name: &str, value: &str, expected: &'static str) -> Error {
    Error::Option { name: name.into(), value: value.into(), expected }
}

/// Parses the value of the variable `name` as a size.
pub fn parse_size(name: &str, value: &str) -> Result<u64, Error> {
    let parsed = parse_size::Config::new().with_binary().parse_size(value);
    parsed.map_err(|_| refuse(name, value, "a size, such as 4096 or 16KiB"))
}

/// Parses the value of the variable `name` as a size of memory that is not 0.
pub fn parse_buffer(name: &str, value: &str) -> Result<usize, Error> {
    let bytes = parse_size(name, value).ok().and_then(|bytes| usize::try_from(bytes).ok());
    bytes.filter(|&bytes| bytes > 0).ok_or_else(|| refuse(name, value, BUFFER))
}

fn parse_mode(name: &str, value: &str) -> Result<Mode, Error> {
    match &*value.to_ascii_lowercase() {
        "auto" | "automatic" => Ok(Mode::Auto),
        "always" => Ok(Mode::Always),
        "never" => Ok(Mode::Never),
        _ => Err(refuse(name, value, "auto, always or never")),
    }
}

/// Parses the value of the variable `name` as true or false.
pub fn parse_switch(name: &str, value: &str) -> Result<bool, Error> {
    match &*value.to_ascii_lowercase() {
        "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => Err(refuse(name, value, "true or false")),
    }
}
