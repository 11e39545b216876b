//! How to do collective I/O, as set by a program or through the environment.

use std::ffi::OsStr;
use std::fmt;

use rankwire_sieve as sieve;
use rankwire_sieve::hooks::{ExactSize, parse_size, parse_switch};

use crate::error::Error;

const LARGEST_BUFFER: usize = 1 << 30;

/// How a shared file is read and written.
///
/// A file starts with [`Options::from_env`], so that a run can be tuned without a rebuild. All
/// members must have the same options, except for those of the [sieve](Self::with_sieve).
///
/// | Method | Variable | Values | Default on a local file system | On any other |
/// |---|---|---|---|---|
/// | [`with_aggregators`](Self::with_aggregators) | `RANKWIRE_AGGREGATORS` | a number, from 1 | every rank | 4 ranks of each host |
/// | [`with_collective_buffer`](Self::with_collective_buffer) | `RANKWIRE_COLLECTIVE_BUFFER` | a size, from 1 to `1GiB` | `1MiB` | `4MiB` |
/// | [`with_stripe`](Self::with_stripe) | `RANKWIRE_STRIPE` | a size, from 1 | `4KiB` | its block size (`st_blksize`) if that is over `4KiB`, else `1MiB` |
/// | [`with_always_exchange`](Self::with_always_exchange) | `RANKWIRE_ALWAYS_EXCHANGE` | `true`, `false`, `1`, `0` | `false` | `false` |
///
/// Sizes are written as for [`sieve::Options`], and an empty variable counts as unset. Options
/// print as the variables that set them; `{:#}` leaves out those that have their default.
///
/// ```
/// let options = rankwire_file::Options::new().with_aggregators(8).with_stripe(4 << 20);
/// assert_eq!(format!("{options:#}"), "RANKWIRE_AGGREGATORS=8 RANKWIRE_STRIPE=4MiB");
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Options {
    pub(crate) aggregators: Option<usize>,
    pub(crate) buffer: Option<usize>,
    pub(crate) stripe: Option<u64>,
    pub(crate) always_exchange: bool,
    pub(crate) sieve: sieve::Options,
}

impl Options {
    /// The defaults, whatever the environment says.
    pub const fn new() -> Self {
        let sieve = sieve::Options::new();
        Self { aggregators: None, buffer: None, stripe: None, always_exchange: false, sieve }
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
        let variables: Vec<_> = variables.into_iter().collect();
        let sieve = sieve::Options::from_variables(variables.iter().map(|(a, b)| (a, b)))?;
        variables.iter().try_fold(Self::new().with_sieve(sieve), |options, (name, value)| {
            let (name, value) = (name.as_ref().to_string_lossy(), value.as_ref().to_string_lossy());
            let (name, value) = (&*name, value.trim());
            let size = || parse_size(name, value).unwrap_or(0);
            let options = match name {
                _ if value.is_empty() => options,
                "RANKWIRE_AGGREGATORS" => options.with_aggregators(value.parse().unwrap_or(0)),
                "RANKWIRE_COLLECTIVE_BUFFER" => {
                    options.with_collective_buffer(size().try_into().unwrap_or(0))
                }
                "RANKWIRE_STRIPE" => options.with_stripe(size()),
                "RANKWIRE_ALWAYS_EXCHANGE" => {
                    options.with_always_exchange(parse_switch(name, value)?)
                }
                _ => options,
            };
            options.check().map(|()| options).map_err(|error| match error {
                Error::Option { expected, .. } => invalid_option(name, value, expected),
                other => other,
            })
        })
    }

    /// Sets how many ranks read and write the file for the others. They are spread evenly over the
    /// hosts. A number above the size of the group means all.
    pub const fn with_aggregators(mut self, count: usize) -> Self {
        self.aggregators = Some(count);
        self
    }

    /// Sets the most that an aggregator reads or writes in one round. It bounds memory use.
    pub const fn with_collective_buffer(mut self, bytes: usize) -> Self {
        self.buffer = Some(bytes);
        self
    }

    /// Puts the edges of domains on multiples of this size, so that no two aggregators write to
    /// one stripe or block of the file system.
    pub const fn with_stripe(mut self, bytes: u64) -> Self {
        self.stripe = Some(bytes);
        self
    }

    /// Has ranks go through the aggregators even where they would go straight to the file. This
    /// helps when very many ranks each have one small piece.
    pub const fn with_always_exchange(mut self, always: bool) -> Self {
        self.always_exchange = always;
        self
    }

    /// Sets the options of independent calls. Their modes and gaps also tell an aggregator which
    /// holes it may pass over. A collective call is never [atomic](sieve::Options::with_atomic) as a
    /// whole, since no lock is held while ranks communicate.
    pub const fn with_sieve(mut self, options: sieve::Options) -> Self {
        self.sieve = options;
        self
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.aggregators == Some(0) {
            Err(invalid_option("aggregators", 0, "a number of ranks, from 1"))
        } else if let Some(bytes) = self.buffer.filter(|size| !(1..=LARGEST_BUFFER).contains(size))
        {
            Err(invalid_option(
                "collective_buffer",
                bytes,
                "a size from 1 byte to 1GiB, such as 4MiB",
            ))
        } else if self.stripe == Some(0) {
            Err(invalid_option("stripe", 0, "a size of at least 1 byte, such as 1MiB"))
        } else {
            Ok(())
        }
    }

    /// What all members must have in common, as it should appear in an error.
    pub(crate) fn common(&self) -> String {
        let text = format!("{:#}", self.with_sieve(sieve::Options::new()));
        if text.is_empty() { "default options".into() } else { text }
    }
}

impl fmt::Display for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = |bytes: u64| ExactSize(bytes).to_string();
        let always = self.always_exchange;
        let own = [
            ("RANKWIRE_AGGREGATORS", self.aggregators.map(|count| count.to_string())),
            ("RANKWIRE_COLLECTIVE_BUFFER", self.buffer.map(|bytes| size(bytes as u64))),
            ("RANKWIRE_STRIPE", self.stripe.map(size)),
            ("RANKWIRE_ALWAYS_EXCHANGE", (always || !f.alternate()).then(|| always.to_string())),
        ];
        let shown = own.into_iter().filter(|(_, value)| value.is_some() || !f.alternate());
        let mut words: Vec<String> =
            shown.map(|(name, value)| format!("{name}={}", value.unwrap_or_default())).collect();
        words.push(if f.alternate() {
            format!("{:#}", self.sieve)
        } else {
            self.sieve.to_string()
        });
        f.pad(words.join(" ").trim_end())
    }
}

fn invalid_option(name: &str, value: impl ToString, expected: &'static str) -> Error {
    Error::Option { name: name.into(), value: value.to_string(), expected }
}
