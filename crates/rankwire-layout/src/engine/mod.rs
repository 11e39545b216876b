//! Moving the bytes of a tree.

use crate::tree::{Node, Tree};

pub(crate) trait Direction {
    const PACKS: bool;
}
pub(crate) enum Pack {}
pub(crate) enum Unpack {}
impl Direction for Pack {
    const PACKS: bool = true;
}
impl Direction for Unpack {
    const PACKS: bool = false;
}

pub(crate) unsafe fn transfer<D: Direction>(
    node: &Node,
    first: *mut u8,
    position: u64,
    packed: *mut u8,
    len: usize,
) {
    let (mut done, mut next) = (0, None);
    while done < len {
        let spot = next.unwrap_or_else(|| node.descend(position + done as u64));
        let step = (spot.left as usize).min(len - done);
        let (memory, packed) =
            (first.wrapping_offset(spot.offset as isize), packed.wrapping_add(done));
        let (from, to) = if D::PACKS { (memory, packed) } else { (packed, memory) };
        // SAFETY: the caller's promise.
        unsafe { to.copy_from_nonoverlapping(from, step) };
        (done, next) = (done + step, spot.next_run());
    }
}

pub(crate) struct Side<'a>(&'a Node, *mut u8, u64);

impl<'a> Side<'a> {
    pub(crate) fn new(tree: &'a Tree, base: *mut u8, position: u64) -> Self {
        Self(&tree.node, base.wrapping_offset(tree.origin as isize), position)
    }
}

pub(crate) unsafe fn copy(source: Side<'_>, target: Side<'_>, len: usize) {
    let mut stage = [0u8; 4096];
    for done in (0..len).step_by(stage.len()) {
        let step = stage.len().min(len - done);
        // SAFETY: the caller's promise.
        unsafe {
            transfer::<Pack>(source.0, source.1, source.2 + done as u64, stage.as_mut_ptr(), step);
            transfer::<Unpack>(
                target.0,
                target.1,
                target.2 + done as u64,
                stage.as_mut_ptr(),
                step,
            );
        }
    }
}
