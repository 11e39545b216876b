//! Layouts far too large to walk. A test here would not finish if anything walked them.

use rankwire_layout::{Distribution, Element, Error, Layout, Order, Selection};

use crate::Result;

const MILLION: usize = 1_000_000;

#[test]
fn a_million_million_pieces_are_built_searched_clipped_and_encoded() -> Result<()> {
    let layout =
        Layout::bytes(8).hvector(MILLION, 1, 16)?.hvector(MILLION, 1, 20 * MILLION as i64)?;
    let (row, middle) = (8 * MILLION as u64, 4_000_000_000_003);
    assert_eq!(layout.piece_count(), 1_000_000_000_000);
    let mut cursor = layout.cursor();
    cursor.seek(middle)?;
    let piece = cursor.next().unwrap();
    assert_eq!((piece.displacement(), piece.size()), (10_000_000_000_003, 5));
    assert_eq!(layout.position_reaching(0, piece.displacement()), middle);
    assert_eq!(layout.next_gap(middle..u64::MAX, 8), Some(middle - 3 + row));
    assert_eq!(layout.next_long_piece(middle..u64::MAX, 9), None);
    assert_eq!(layout.pieces_in(middle..u64::MAX), 500_000_000_000);
    let clipped = layout.clip(3..middle)?;
    assert!(clipped.size() == middle - 3 && clipped.to_bytes().len() < 128);

    let cyclic = [Distribution::BlockCyclic(7); 2];
    let part = Layout::bytes(8).distributed([100 * MILLION; 2], cyclic, [3, 3], 4, Order::C)?;
    assert!(part.piece_count() > 1 << 40 && part.to_bytes().len() < 128);
    Ok(())
}

#[test]
fn padding_is_checked_once_for_each_place_in_an_element() -> Result<()> {
    #[derive(Clone, Copy, Element)]
    #[repr(C)]
    struct Padded(f64, u8);

    let count = MILLION * MILLION;
    let first_padding = |layout: &Layout| match layout.check_fits::<Padded>(3 * count + 1) {
        Ok(()) => None,
        Err(Error::Padding { displacement, .. }) => Some(displacement),
        Err(other) => panic!("{other}"),
    };
    // Of each 16 bytes, the first 9 are fields.
    let fields = Layout::of::<Padded>().vector(count, 2, 3)?;
    assert_eq!(first_padding(&fields), None);
    let end = 48 * count as i64;
    let then_one_more = Layout::structure([(0, &fields), (end, &Layout::bytes(10))])?;
    assert_eq!(first_padding(&then_one_more), Some(end + 9));
    // A stride of 17 moves one byte further into each element, so the tenth step meets padding.
    assert_eq!(first_padding(&Layout::bytes(1).hvector(count, 1, 17)?), Some(9 * 17));
    assert_eq!(first_padding(&Layout::bytes(1).hvector(9, 1, 17)?), None);
    // A stride of 24 only ever reaches bytes 0 and 8 of an element.
    assert_eq!(first_padding(&Layout::bytes(1).hvector(count, 1, 24)?), None);
    Ok(())
}

#[test]
fn a_layout_that_is_used_twice_at_each_level_is_stored_once() -> Result<()> {
    let mut layout = Layout::bytes(1).hvector(9, 1, 2)?;
    for _ in 0..40 {
        let end = layout.extent();
        layout =
            Layout::structure([(0, &layout), (end + 1, &Layout::bytes(3)), (end + 5, &layout)])?;
    }
    assert_eq!(layout.piece_count(), (10 << 40) - 1);
    let bytes = layout.to_bytes();
    assert!(bytes.len() < 4000);
    assert_eq!(Layout::from_bytes(&bytes)?.pieces_in(1..u64::MAX), layout.piece_count() - 1);
    Ok(())
}

#[test]
fn a_regular_index_list_becomes_a_repeat() -> Result<()> {
    let listed = Layout::of::<f64>().indexed((0..10_000).map(|at| (5 * at, 2)))?;
    assert_eq!(listed.to_bytes(), Layout::of::<f64>().vector(10_000, 2, 5)?.to_bytes());
    Ok(())
}

#[test]
fn a_long_index_list_is_searched_without_a_walk() -> Result<()> {
    const LEN: usize = 200_000;
    // Two elements in every three, in a scrambled order, so that each pair is a piece.
    let indices = (0..LEN).map(|slot| slot * 7919 % LEN).map(|at| at / 2 * 3 + at % 2);
    let part = Selection::indexed::<f64>(2 * LEN, indices)?;
    for pair in (0..LEN as u64 / 2).step_by(13) {
        assert_eq!(part.file().position_reaching(0, 24 * pair as i64 - 8), 16 * pair);
        assert_eq!(part.file().pieces_in(0..16 * pair + 1), pair + 1);
    }
    Ok(())
}
