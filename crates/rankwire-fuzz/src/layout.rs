//! The byte form of layouts.

use rankwire_layout::{Block, Error, Layout, Order};

use crate::memory::within;

/// The most bytes that a layout may span or hold to be packed.
const SMALL: u64 = 1 << 12;

/// Layouts with each kind of node.
pub fn seeds() -> Vec<Vec<u8>> {
    let layouts = || -> Result<_, Error> {
        let (int, block) = (Layout::of::<i32>(), Block::new([1, 2], [2, 3])?);
        let (strided, ragged) = (int.vector(3, 2, -5)?, int.indexed([(9, 1), (0, 3), (5, 2)])?);
        let listed = strided.hindexed([(0, 1), (700, 1), (100, 1), (250, 1)])?;
        let mixed = Layout::structure([(0, &listed), (900, &ragged), (-7, &strided), (3, &int)])?;
        let nested = mixed.resized(-3, 1000)?.contiguous(3)?;
        let (grid, huge) = (int.subarray([4, 5], &block, Order::C)?, ragged.vector(1 << 40, 1, 2)?);
        Ok([Layout::bytes(0), int, strided, ragged, listed, mixed, nested, grid, huge])
    };
    layouts().unwrap().iter().map(Layout::to_bytes).collect()
}

/// Memory follows the length of the input. What is accepted survives a round trip, can be sought
/// in, and packs the bytes of its pieces, which lie within its true bounds.
pub fn check(bytes: &[u8]) {
    let Ok(layout) = within(1024 + 256 * bytes.len(), || Layout::from_bytes(bytes)) else { return };
    let again = Layout::from_bytes(&layout.to_bytes()).unwrap();
    assert_eq!(outline(&again), outline(&layout));
    for position in [0, layout.size() / 3, layout.size().saturating_sub(2)] {
        assert_eq!(pieces(&again, position, 8), pieces(&layout, position, 8));
    }
    if layout.size() > SMALL {
        return;
    }
    let all = pieces(&layout, 0, usize::MAX);
    assert_eq!(all.len() as u64, layout.piece_count());
    assert_eq!(all.iter().map(|&(_, size)| size).sum::<u64>(), layout.size());

    let start = layout.true_lower_bound();
    let at_zero = start.checked_neg().and_then(|shift| layout.shifted(shift).ok());
    let Some(at_zero) = at_zero.filter(|_| layout.true_extent() as u64 <= SMALL) else { return };
    let source: Vec<u8> = (0..layout.true_extent()).map(|at| (at % 251) as u8).collect();
    let expected = all.iter().map(|&(at, size)| &source[(at - start) as usize..][..size as usize]);
    let mut packed = vec![0_u8; layout.size() as usize];
    at_zero.pack(&source, &mut packed).unwrap();
    assert_eq!(packed, expected.collect::<Vec<_>>().concat());
    let mut target = source.clone();
    at_zero.unpack(&packed, &mut target).unwrap();
    assert_eq!(target, source);
}

fn outline(layout: &Layout) -> ([u64; 2], [i64; 4]) {
    let (lower, upper) = (layout.true_lower_bound(), layout.true_upper_bound());
    ([layout.size(), layout.piece_count()], [layout.lower_bound(), layout.extent(), lower, upper])
}

/// The displacements and sizes of at most `count` pieces from `position` of the packed stream on.
fn pieces(layout: &Layout, position: u64, count: usize) -> Vec<(i64, u64)> {
    let mut cursor = layout.cursor();
    cursor.seek(position).unwrap();
    let pieces = std::iter::from_fn(|| cursor.next_piece(SMALL)).take(count);
    let pieces = pieces.inspect(|piece| {
        assert!(layout.true_lower_bound() <= piece.displacement());
        assert!(piece.end() <= layout.true_upper_bound());
    });
    pieces.map(|piece| (piece.displacement(), piece.size())).collect()
}
