//! Packing or unpacking, as a type, so that each kernel is compiled for both.

/// Which way bytes move.
pub(crate) trait Direction {
    const PACKS: bool;

    /// The source and the target.
    #[inline(always)]
    fn ends<T>(scattered: T, packed: T) -> (T, T) {
        if Self::PACKS { (scattered, packed) } else { (packed, scattered) }
    }
}

pub(crate) enum Pack {}

impl Direction for Pack {
    const PACKS: bool = true;
}

pub(crate) enum Unpack {}

impl Direction for Unpack {
    const PACKS: bool = false;
}
