//! Random nested layouts do what the naive model says.

use std::ops::Range;

use proptest::prelude::*;
use proptest::sample::Index;
use rankwire_layout::{Element, Error, Layout};

use crate::kernels::{copies_as_modelled, moves_as_modelled};
use crate::model::{Model, models, seeded};

fn pieces(bytes: &[i64]) -> Vec<Range<i64>> {
    bytes.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len() as i64).collect()
}

fn pieces_of(layout: &Layout) -> Vec<Range<i64>> {
    layout.cursor().map(|piece| piece.displacement()..piece.end()).collect()
}

fn span(bytes: &[i64]) -> Range<i64> {
    bytes.iter().min().map_or(0, |&low| low)..bytes.iter().max().map_or(0, |high| high + 1)
}

fn cut(model: &Model, ends: [Index; 2]) -> Range<usize> {
    let [a, b] = ends.map(|end| end.index(model.bytes.len() + 1));
    a.min(b)..a.max(b)
}

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Inner(u16, u8);

/// Its padding is at 13, 17, 18 and 19.
#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Outer([u32; 2], u16, [Inner; 2]);

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn queries_and_pieces_match(model in models()) {
        let (layout, pieces) = (&model.layout, pieces(&model.bytes));
        assert_eq!(layout.size(), model.bytes.len() as u64);
        assert_eq!((layout.lower_bound(), layout.extent()), (model.lower_bound, model.extent));
        assert_eq!(layout.true_lower_bound()..layout.true_upper_bound(), span(&model.bytes));
        assert_eq!(pieces_of(layout), pieces);
        assert_eq!(layout.piece_count(), pieces.len() as u64);
        assert_eq!(layout.is_contiguous(), pieces.len() <= 1);
        assert_eq!(layout.is_forward(), pieces.is_sorted_by_key(|piece| piece.start));
        assert_eq!(layout.is_ascending(), pieces.is_sorted_by(|a, b| a.end < b.start));
        let gaps = pieces.windows(2).map(|pair| pair[1].start - pair[0].end);
        assert_eq!(layout.widest_gap() as i64, gaps.fold(0, i64::max));
        let sizes = pieces.iter().map(|piece| piece.end - piece.start);
        assert_eq!(layout.longest_piece() as i64, sizes.fold(0, i64::max));

        let decoded = Layout::from_bytes(&layout.to_bytes()).unwrap();
        assert_eq!(pieces_of(&decoded), pieces);
        assert_eq!((decoded.lower_bound(), decoded.extent()), (model.lower_bound, model.extent));
    }

    #[test]
    fn any_range_of_the_stream_matches(model in models(), ends: [Index; 2], at: Index, limit in 1..20usize) {
        let (layout, range) = (&model.layout, cut(&model, ends));
        let (bytes, wide) = (&model.bytes[range.clone()], range.start as u64..range.end as u64);
        let position = |at: Option<usize>| at.map(|at| (range.start + at) as u64);
        assert_eq!(pieces_of(&layout.clip(wide.clone()).unwrap()), pieces(bytes));
        assert_eq!(layout.pieces_in(wide.clone()), pieces(bytes).len() as u64);
        assert_eq!(layout.span(wide.clone()), span(bytes));
        assert_eq!(layout.displacement_at(wide.start), model.bytes.get(range.start).copied());

        let gap = bytes.windows(2).position(|pair| pair[1] - pair[0] > limit as i64);
        assert_eq!(layout.next_gap(wide.clone(), limit as u64 - 1), position(gap.map(|at| at + 1)));
        let run = bytes.windows(limit).position(|run| run.is_sorted_by(|a, b| a + 1 == *b));
        assert_eq!(layout.next_long_piece(wide.clone(), limit as u64), position(run));
        let target = layout.true_lower_bound() - 2 + at.index(layout.true_extent() as usize + 4) as i64;
        let reaching = model.bytes[range.start..].iter().position(|&byte| byte >= target);
        assert_eq!(layout.position_reaching(wide.start, target), position(reaching).unwrap_or(layout.size()));

        let mut cursor = layout.cursor();
        cursor.seek(wide.start).unwrap();
        for run in model.bytes[range.start..].chunk_by(|a, b| a + 1 == *b).flat_map(|run| run.chunks(limit)) {
            let piece = cursor.next_piece(limit as u64).unwrap();
            assert_eq!((piece.displacement(), piece.size()), (run[0], run.len() as u64));
        }
        assert_eq!(cursor.next(), None);
    }

    #[test]
    fn packing_cut_at_random_bytes_matches(model in models(), ends: [Index; 2]) {
        moves_as_modelled(&model, cut(&model, ends));
    }

    #[test]
    fn runs_and_scaled_patterns_match(model in models(), ends: [Index; 2]) {
        let (range, mut visited) = (cut(&model, ends), Vec::new());
        let visit = |at: i64, len: usize| visited.extend(at..at + len as i64);
        model.layout.for_each_run(range.start as u64..range.end as u64, visit);
        assert_eq!(visited, model.bytes[range]);

        let item = Layout::bytes(1).hindexed([(0, 2), (3, 1)]).unwrap().resized(0, 5).unwrap();
        let bytes = model.bytes.iter().flat_map(|at| [0, 1, 3].map(|byte| 5 * at + byte));
        assert_eq!(pieces_of(&item.at_each(&model.layout).unwrap()), pieces(&Vec::from_iter(bytes)));
    }

    #[test]
    fn copying_between_layouts_matches(from in models(), to in models()) {
        copies_as_modelled(&from, &to);
    }

    #[test]
    fn the_first_byte_of_padding_is_found(model in models(), shift in 0..20i64) {
        let (model, len) = model.in_buffer();
        let padding = model.bytes.iter().map(|at| at + shift).find(|at| matches!(at % 20, 13 | 17..));
        match model.layout.shifted(shift).unwrap().check_fits::<Outer>(len / 20 + 2) {
            Err(Error::Padding { displacement, .. }) => assert_eq!(Some(displacement), padding),
            other => assert_eq!((other, padding), (Ok(()), None)),
        }
    }

    #[test]
    fn a_damaged_byte_form_is_refused_or_is_a_sound_layout(model in models(), at: Index, byte: u8) {
        let mut bytes = model.layout.to_bytes();
        let at = at.index(bytes.len());
        assert!(matches!(Layout::from_bytes(&bytes[..at]), Err(Error::Damaged { .. })));
        bytes[at] = byte;
        if let Ok(layout) = Layout::from_bytes(&bytes) {
            let bounds = layout.true_lower_bound()..=layout.true_upper_bound();
            for piece in layout.cursor().take(100) {
                assert!(bounds.contains(&piece.displacement()) && bounds.contains(&piece.end()));
            }
        }
    }
}
