//! The windows of a request.

use std::ops::Range;

use rankwire_sieve::layout::Layout;
use rankwire_sieve::{Mode, Options, Plan, Route, View};

use crate::{Result, strided};

fn windows(plan: Plan) -> Vec<(Range<u64>, Route)> {
    plan.map(|window| (window.range(), window.route())).collect()
}

fn pieces(pieces: &[(i64, usize)]) -> Result<Layout> {
    Ok(Layout::bytes(1).hindexed(pieces.iter().copied())?)
}

#[test]
fn edges_in_a_dense_run_fall_on_multiples_of_the_buffer_even_in_holes() -> Result {
    let options = Options::new().with_write_buffer(100);
    let plan = Plan::write(&strided(35, 4, 16)?, 0, &Layout::bytes(80), &options)?;
    let expected = [35..100, 100..200, 200..300, 300..343];
    assert_eq!(windows(plan), expected.map(|range| (range, Route::Sieved)));
    Ok(())
}

#[test]
fn a_gap_wider_than_the_threshold_of_its_direction_ends_the_window() -> Result {
    let layout = pieces(&[(0, 2), (12, 2), (25, 2), (30, 2)])?;
    let (view, memory) = (View::new(0, &layout)?, Layout::bytes(8));
    let options = Options::new().with_read_gap(10).with_write_gap(11);
    let read = windows(Plan::read(&view, 0, &memory, &options)?);
    assert_eq!(read, [(0..14, Route::Sieved), (25..32, Route::Sieved)]);
    assert_eq!(windows(Plan::write(&view, 0, &memory, &options)?), [(0..32, Route::Sieved)]);
    assert_eq!(Plan::write(&view, 0, &memory, &options.with_write_mode(Mode::Never))?.count(), 4);
    Ok(())
}

#[test]
fn a_large_piece_among_small_ones_bypasses_the_buffer() -> Result {
    let layout = pieces(&[(0, 2), (4, 2), (10, 100_000), (100_020, 2), (100_024, 2)])?;
    let (plain, options) = (Layout::bytes(100_008), Options::new());
    assert_eq!(
        windows(Plan::write(&View::new(0, &layout)?, 0, &plain, &options)?),
        [(0..6, Route::Sieved), (10..100_010, Route::Direct), (100_020..100_026, Route::Sieved)]
    );
    assert_eq!(
        windows(Plan::write(&View::contiguous(0), 0, &layout, &options)?),
        [(0..4, Route::Buffered), (4..100_004, Route::Direct), (100_004..100_008, Route::Buffered)]
    );
    Ok(())
}

#[test]
fn a_trillion_pieces_are_planned_without_a_walk() -> Result {
    let memory = Layout::bytes(8).hvector(1_000_000_000_000, 1, 24)?;
    let rows = Layout::bytes(8).hvector(1000, 1, 16)?.hvector(1_000_000_000, 1, 16_008)?;
    for view in [strided(0, 8, 16)?, View::new(0, &rows)?] {
        for offset in [0, 7_999_999_999_001] {
            let mut plan = Plan::write(&view, offset, &memory, &Options::new())?;
            let (first, second) = plan.next().zip(plan.next()).ok_or("two windows")?;
            assert_eq!(second.range(), first.range().end..first.range().end + (1 << 20));
        }
    }
    Ok(())
}
