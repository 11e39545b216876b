//! The part of a file that a caller sees.

use rankwire_layout::{self as layout, Layout};

use crate::error::Error;

/// The bytes of a file that a layout shows, when it is repeated at its extent from a displacement
/// on (`MPI_File_set_view`).
///
/// Offsets into a view count only the bytes that it shows. The layout's lower bound does not shift
/// them. An empty view shows nothing, and calls through it succeed without touching anything.
#[derive(Clone, Debug)]
pub struct View {
    displacement: u64,
    layout: Layout,
    overlaps: bool,
}

impl View {
    /// Repeats `layout` from byte `displacement` of the file on.
    ///
    /// # Errors
    ///
    /// If a piece starts below 0 or before the start of the previous piece, within a repeat or
    /// across two. Pieces may overlap, but such a view can only be read.
    pub fn new(displacement: u64, layout: &Layout) -> Result<Self, Error> {
        if layout.true_lower_bound() < 0 {
            return Err(Error::NegativeView { offset: layout.true_lower_bound() });
        } else if !layout.is_forward() {
            return Err(Error::BackwardView { across_repeats: false });
        }
        let repeated = match layout.contiguous(2) {
            // No file is long enough for a second repeat, so no request will get there.
            Err(layout::Error::Overflow) => layout.clone(),
            repeated => repeated?,
        };
        if !repeated.is_forward() {
            return Err(Error::BackwardView { across_repeats: true });
        }
        Ok(Self { displacement, layout: layout.clone(), overlaps: !repeated.is_ascending() })
    }

    /// Shows every byte from `displacement` on.
    pub fn contiguous(displacement: u64) -> Self {
        Self { displacement, layout: Layout::bytes(1), overlaps: false }
    }

    /// Where the first repeat starts in the file.
    pub fn displacement(&self) -> u64 {
        self.displacement
    }

    /// What is repeated.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Whether some bytes show more than once, so that the view cannot be written.
    pub fn overlaps(&self) -> bool {
        self.overlaps
    }
}
