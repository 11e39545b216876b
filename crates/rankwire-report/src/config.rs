//! What an I/O sample measured.

use std::fmt;

/// The way of doing I/O that a [`Sample`](crate::Sample) measured. With a rank, it is a sample's key.
///
/// ```
/// let config = rankwire_report::Config::new("sieve", 4).with_element("f64").with_iterations(10);
/// assert_eq!((config.backend(), config.ranks(), config.options()), ("sieve", 4, ""));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Config {
    backend: String,
    options: String,
    ranks: usize,
    element: String,
    iterations: usize,
}

impl Config {
    /// One iteration of `backend` on the first `ranks` ranks, with no options or element type.
    pub fn new(backend: impl Into<String>, ranks: usize) -> Self {
        let (options, element) = Default::default();
        Self { backend: backend.into(), options, ranks, element, iterations: 1 }
    }

    /// Sets the backend's options, as any text.
    pub fn with_options(self, options: impl Into<String>) -> Self {
        Self { options: options.into(), ..self }
    }

    /// Sets the name of the element type.
    pub fn with_element(self, element: impl Into<String>) -> Self {
        Self { element: element.into(), ..self }
    }

    /// Sets the number of iterations. It is a label: times are not divided by it.
    pub fn with_iterations(self, iterations: usize) -> Self {
        Self { iterations, ..self }
    }

    /// The name of the backend.
    pub fn backend(&self) -> &str {
        &self.backend
    }

    /// The backend's options.
    pub fn options(&self) -> &str {
        &self.options
    }

    /// How many ranks take part, from rank 0 on.
    pub fn ranks(&self) -> usize {
        self.ranks
    }

    /// The name of the element type.
    pub fn element(&self) -> &str {
        &self.element
    }

    /// The number of iterations.
    pub fn iterations(&self) -> usize {
        self.iterations
    }
}

impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { backend, options, ranks, element, iterations } = self;
        write!(f, "backend {backend:?}, options {options:?}, rank count {ranks}, ")?;
        write!(f, "element {element:?}, iterations {iterations}")
    }
}
