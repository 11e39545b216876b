//! Which instructions the kernels may use.

use std::cell::Cell;

thread_local! {
    /// Never more than the processor has.
    static CHOSEN: Cell<Instructions> = Cell::new(Instructions::detect());
}

/// A set of kernels. A processor that can run one can run those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Instructions {
    /// What the build's target has.
    Portable,
    /// The portable kernels, compiled for 32-byte vectors.
    Avx2,
    /// Masked loads and stores, and byte-wise compression.
    Avx512,
}

impl Instructions {
    /// Every set that this processor can run. A thread begins with the last.
    pub fn available() -> impl DoubleEndedIterator<Item = Self> {
        [Self::Portable, Self::Avx2, Self::Avx512].into_iter().filter(|&set| set <= Self::detect())
    }

    /// Keeps this thread to this set, so that tests and benchmarks can reach each.
    pub fn choose(self) {
        CHOSEN.set(self.min(Self::detect()));
    }

    #[inline]
    pub(super) fn chosen() -> Self {
        CHOSEN.get()
    }

    fn detect() -> Self {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            let masks = is_x86_feature_detected!("avx512f")
                && is_x86_feature_detected!("avx512bw")
                && is_x86_feature_detected!("avx512vl")
                && is_x86_feature_detected!("avx512vbmi2")
                && is_x86_feature_detected!("bmi2");
            return if masks { Self::Avx512 } else { Self::Avx2 };
        }
        Self::Portable
    }
}
