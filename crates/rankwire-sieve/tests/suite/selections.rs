//! Parts of arrays, and records of them.

use rankwire_sieve::layout::{Block, Element, Layout, Selection, as_bytes};
use rankwire_sieve::{Options, View};

use crate::Result;
use crate::ram::Ram;

#[test]
fn blocks_with_ghosts_fill_records_and_keep_their_ghosts() -> Result {
    let (ram, mut file) = Ram::holding(b"", Options::new())?;
    let blocks = [(0, 2), (2, 3)];
    for (record, (start, width)) in [1, 0].into_iter().flat_map(|r| blocks.map(|block| (r, block)))
    {
        let part = Selection::subarray::<i32>([3, 5], Block::new([0, start], [3, width])?)?;
        let part = part.with_ghosts(1)?;
        let mut grid = vec![-1; part.memory_len()];
        for (row, column) in (0..3).flat_map(|row| (0..width).map(move |column| (row, column))) {
            grid[(row + 1) * (width + 2) + column + 1] =
                (record * 15 + row * 5 + start + column) as i32;
        }
        assert_eq!(file.write_record(record as u64, &part, &grid)?.piece_count(), 3);
        let mut back = vec![-1; grid.len()];
        file.read_record(record as u64, &part, &mut back)?;
        assert_eq!(back, grid);
    }
    assert_eq!(ram.state().bytes, as_bytes(&(0..30).collect::<Vec<i32>>()));
    Ok(())
}

#[test]
fn an_array_can_follow_a_header() -> Result {
    let (ram, mut file) = Ram::holding(b"head.....", Options::new())?;
    let part = Selection::indexed::<u8>(5, [Some(4), None, Some(0), Some(1)])?;
    assert_eq!(file.write_at(4, &part, b"z?ab")?.piece_count(), 2);
    let mut back = *b"----";
    file.read_at(4, &part, &mut back)?;
    assert_eq!((&ram.state().bytes[..], &back), (&b"headab..z"[..], b"z-ab"));
    Ok(())
}

#[test]
fn padding_never_reaches_the_file() -> Result {
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    #[repr(C)]
    struct Padded(u8, [u16; 1]);
    let data = [b"aAA", b"bBB"].map(|b| Padded(b[0], [u16::from_ne_bytes([b[1], b[2]])]));

    let (ram, mut file) = Ram::holding(b"..............", Options::new())?;
    file.write_view(&View::contiguous(8), 0, &data)?;
    file.write_record(0, &Selection::indexed::<Padded>(2, [1, 0])?, &data)?;
    assert_eq!(ram.state().bytes, b"b.BBa.AAaAAbBB");
    let mut back = [Padded(0, [0]); 2];
    file.read_view(&View::contiguous(8), 0, &mut back)?;
    assert_eq!(back, data);
    Ok(())
}

#[test]
fn calls_that_share_layouts_each_count_their_own_pieces() -> Result {
    let (_, mut file) = Ram::holding(b"", Options::new())?;
    let (shown, memory) = (Layout::bytes(2).vector(2, 1, 2)?, Layout::bytes(4).vector(3, 1, 2)?);
    // With an extent of 6, each repeat's last piece runs on into the next repeat.
    for (extent, offset, pieces) in [(8, 0, 6), (8, 1, 9), (6, 1, 6), (8, 1, 9), (8, 0, 6)] {
        let view = View::new(0, &shown.resized(0, extent)?)?;
        assert_eq!(file.write_layout(&view, offset, &memory, &[1_u8; 20])?.piece_count(), pieces);
    }
    Ok(())
}
