//! The ways in which suites state their targets.

use crate::row::Target;

impl Target {
    /// At least `ratio` times as fast as the fastest peer.
    pub fn speedup(ratio: f64) -> Self {
        Self::within(1.0 / ratio)
    }

    /// At most `factor` times the time of the fastest peer.
    pub fn within(factor: f64) -> Self {
        Self { peer: None, factor, slack: 0.0, mean_of: None }
    }

    /// Allows this much longer.
    pub fn plus_micros(self, micros: f64) -> Self {
        Self { slack: micros * 1e-6, ..self }
    }

    /// Compares with the named method in place of the fastest peer.
    pub fn against(self, method: &str) -> Self {
        Self { peer: Some(method.into()), ..self }
    }

    /// Applies to the geometric mean over all cases whose targets give this `name`.
    pub fn mean_of(self, name: &str) -> Self {
        Self { mean_of: Some(name.into()), ..self }
    }
}
