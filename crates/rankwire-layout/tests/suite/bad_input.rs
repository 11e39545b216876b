//! Mistakes are errors that name their cause, and nothing is written.

use proptest::prelude::*;
use rankwire_layout::{Block, Distribution, Error, Layout, Order, Selection, Slicer};

use crate::Result;

use crate::model::seeded;

#[track_caller]
fn refused<T: std::fmt::Debug>(result: Result<T>, cause: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn a_layout_must_fit_its_buffers() -> Result<()> {
    let (layout, mut target) = (Layout::of::<i32>().vector(2, 1, 3)?, [7; 4]);
    refused(layout.unpack(&[1, 2], &mut target[..3]), "reaches bytes 0..16, but the buffer has 12");
    refused(layout.shifted(-1)?.unpack(&[1, 2], &mut target), "reaches bytes -1..15");
    refused(layout.unpack(&[1], &mut target), "source has 4 bytes, but the target takes 8");
    refused(layout.pack(&[0; 4], &mut target), "source has 8 bytes, but the target takes 16");
    refused(layout.pack(&[0; 3], &mut target[..2]), "the buffer has 12");
    refused(
        layout.copy(&[0; 4], &Layout::bytes(12), &mut target),
        "8 bytes, but the target takes 12",
    );
    refused(layout.copy(&[0; 4], &layout.shifted(4)?, &mut target), "reaches bytes 4..20");
    refused(layout.cursor().seek(9), "position 9 is past the end of a layout of 8 bytes");
    assert_eq!(target, [7; 4]);
    Ok(())
}

#[test]
fn overflow_and_negative_extents_are_refused() -> Result<()> {
    let item = Layout::bytes(8);
    refused(item.resized(0, -1), "extent -1 is negative");
    for result in [
        item.contiguous(1 << 60),
        item.hvector(1 << 60, 1, 0),
        item.vector(2, 1, 1 << 60),
        item.hvector(2, 1, i64::MIN),
        item.hindexed([(i64::MAX - 7, 1)]),
        item.hindexed_block(1, [i64::MIN, 0, 5]),
        item.indexed([(0, usize::MAX)]),
        item.resized(i64::MAX, 1),
        item.resized(0, i64::MAX)?.contiguous(2),
        Layout::structure([(-1 << 62, &item), (1 << 62, &item)]),
        item.subarray([1 << 31; 2], &Block::new([0; 2], [1; 2])?, Order::C),
    ] {
        assert_eq!(result.unwrap_err(), Error::Overflow);
    }
    Ok(())
}

#[test]
fn nesting_has_a_limit_up_to_which_everything_works() -> Result<()> {
    let wrap = |inner: &Layout| {
        let mut members = vec![(0, inner.clone())];
        members.extend((1..9).map(|at| (at * 100, Layout::bytes(1).hvector(9, 1, 2).unwrap())));
        Layout::structure(members)
    };
    let mut layout = Layout::bytes(1).hvector(9, 1, 3)?;
    for _ in 1..Layout::MAX_DEPTH {
        layout = wrap(&layout)?;
    }
    refused(wrap(&layout), "nested more than 128 levels");
    let (decoded, mut stream) =
        (Layout::from_bytes(&layout.to_bytes())?, vec![0_u8; layout.size() as usize]);
    decoded.pack(&[1_u8; 1000], &mut stream)?;
    assert!(stream.iter().all(|&byte| byte == 1));
    assert_eq!(decoded.cursor().count() as u64, layout.piece_count());

    let merged =
        (0..1000).try_fold(Layout::bytes(1), |inner, _| Layout::structure([(1, inner)]))?;
    assert_eq!(merged.true_lower_bound(), 1000);
    Ok(())
}

#[test]
fn mistakes_in_arrays_name_the_dimension_or_the_slot() -> Result<()> {
    let (item, block) = (Layout::bytes(1), Block::new([0, 3], [2, 3])?);
    refused(
        item.subarray([4, 5], &block, Order::C),
        "dimension 1, a block of 3 from 3 on does not fit in an array of 5",
    );
    refused(item.subarray([4], &block, Order::C), "block has 2 dimensions instead of 1");
    refused(Block::new([0], [1, 1]), "start has 1 dimensions instead of 2");
    refused(Block::new([usize::MAX], [1]), "overflows");
    let deal =
        |distribution, ranks, rank| item.distributed([10], [distribution], [ranks], rank, Order::C);
    refused(deal(Distribution::BlockOf(3), 3, 0), "3 blocks of 3 do not cover 10");
    refused(deal(Distribution::BlockCyclic(0), 3, 0), "3 blocks of 0 do not cover 10");
    refused(deal(Distribution::Block, 3, 3), "rank 3 is not on a grid of 3");
    refused(deal(Distribution::Block, 0, 0), "over 0 ranks");
    refused(Slicer::along([4, 4], 2, 2), "no dimension 2");
    refused(Slicer::balanced([4, 4], 0), "over 0 ranks");
    refused(
        Selection::indexed::<u8>(5, [Some(1), None, Some(5)]),
        "slot 2 has the index 5, but the array has 5",
    );
    refused(Selection::indexed::<u8>(5, [3, 1, 0, 3]), "slots 0 and 3 both have the index 3");
    refused(Selection::indexed::<u8>(5, [1])?.with_ghosts(1), "index list");
    refused(Selection::subarray::<u8>([4, 6], block)?.with_ghosts(usize::MAX), "overflows");
    Ok(())
}

#[test]
fn a_byte_form_is_validated() {
    refused(Layout::from_bytes(b"hello"), "does not start like a layout");
    refused(Layout::from_bytes(b"RWL\x02"), "version 2");
    refused(Layout::from_bytes(&[&Layout::bytes(1).to_bytes()[..], &[0]].concat()), "bytes follow");
    refused(Layout::from_bytes(b"RWL\x01\0\0\0\x01\0\x02\x02\x05"), "child that is not before it");
    refused(Layout::from_bytes(b"RWL\x01\0\0\0\x03\xff\xff\xff\xff\x7f"), "longer than the bytes");
    refused(Layout::from_bytes(b"RWL\x01\0\x01\0\0\x01\x05"), "negative");
}

fn extreme() -> impl Strategy<Value = i64> {
    let edges = [0, 0, 0, 0, 1 << 31, 1 << 61, 1 << 62, -1 << 62, i64::MAX, i64::MIN];
    (proptest::sample::select(edges.to_vec()), -3..4i64)
        .prop_map(|(edge, by)| edge.wrapping_add(by))
}

proptest! {
    #![proptest_config(seeded(3000))]

    /// Tests are built with overflow checks, so that any unchecked step would panic.
    #[test]
    fn extreme_arguments_give_an_error_or_a_layout_that_can_be_searched(
        steps in proptest::collection::vec((0..8, extreme(), extreme(), extreme()), 1..5),
        probe in extreme(),
    ) {
        let mut layout = Layout::bytes(2);
        for (kind, a, b, c) in steps {
            let (m, n) = (a as usize, b as usize);
            let built = match kind {
                0 => layout.hvector(m, n, c),
                1 => layout.hindexed([(a, n), (c, 1)]),
                2 => layout.hindexed_block(1, [a, b, c]),
                3 => Layout::structure([(a, &layout), (b, &Layout::bytes(3))]),
                4 => layout.resized(a, b),
                5 => layout.shifted(a),
                6 => Block::new([c as usize], [n]).and_then(|block| layout.subarray([m], &block, Order::C)),
                _ => layout.distributed([m], [Distribution::BlockCyclic(n)], [c as usize], 1, Order::C),
            };
            layout = built.unwrap_or(layout);
        }
        let range = layout.size() / 3..layout.size() - layout.size() / 5;
        let clipped = layout.clip(range.clone()).unwrap();
        assert_eq!(clipped.piece_count(), layout.pieces_in(range.clone()));
        assert_eq!(clipped.true_lower_bound()..clipped.true_upper_bound(), layout.span(range.clone()));
        let found = layout.position_reaching(range.start, probe);
        assert!(layout.displacement_at(found).is_none_or(|at| at >= probe));
        assert!(layout.next_gap(range.clone(), probe as u64).is_none_or(|at| range.contains(&at)));
        assert!(layout.next_long_piece(range.clone(), probe as u64).is_none_or(|at| range.contains(&at)));
        assert_eq!(Layout::from_bytes(&layout.to_bytes()).unwrap().piece_count(), layout.piece_count());
    }
}
