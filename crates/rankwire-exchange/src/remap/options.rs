//! The settings of a remap.

/// The settings of a [`Remap`](crate::Remap).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RemapOptions {
    pub(super) axes: Option<Vec<usize>>,
    pub(super) buffer_size: usize,
}

impl RemapOptions {
    /// The defaults.
    pub const fn new() -> Self {
        Self { axes: None, buffer_size: 32 << 20 }
    }

    /// Permutes the dimensions: dimension d of the target array is dimension `axes[d]` of the
    /// source, as in NumPy's `transpose`. It must be the same on every member, and both sides must
    /// be blocks: an index list has one dimension, and says its order itself.
    #[must_use]
    pub fn with_axes(self, axes: impl AsRef<[usize]>) -> Self {
        Self { axes: Some(axes.as_ref().to_vec()), ..self }
    }

    /// Sets the most memory in bytes, shared memory included, that this rank's blocking runs move
    /// their data through. The default is 32 MiB. A rank takes 2 KiB for each partner if that is more.
    #[must_use]
    pub fn with_buffer_size(self, bytes: usize) -> Self {
        Self { buffer_size: bytes, ..self }
    }
}

impl Default for RemapOptions {
    fn default() -> Self {
        Self::new()
    }
}
