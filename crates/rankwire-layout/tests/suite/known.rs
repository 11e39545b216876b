//! Layouts that other libraries have got wrong.

use rankwire_layout::{Block, Distribution, Layout, Order};

use crate::Result;

fn bounds(layout: &Layout) -> [i64; 4] {
    [layout.lower_bound(), layout.extent(), layout.true_lower_bound(), layout.true_extent()]
}

pub fn packed(layout: &Layout, source: &[i32]) -> Result<Vec<i32>> {
    let mut packed = vec![0; layout.size() as usize / 4];
    layout.pack(source, &mut packed).map(|()| packed)
}

#[test]
fn dense_does_not_mean_in_order() -> Result<()> {
    let layout = Layout::of::<i32>().indexed_block(1, [0, -1])?.contiguous(2)?.shifted(8)?;
    assert_eq!(packed(&layout, &[1, 2, 3, 4, 5, 6])?, [3, 2, 5, 4]);
    assert!(layout.size() == layout.extent() as u64 && !layout.is_contiguous());
    Ok(())
}

#[test]
fn bounds_follow_resized_items_and_negative_strides() -> Result<()> {
    let item = Layout::bytes(4).resized(-3, 9)?;
    assert_eq!(bounds(&item.contiguous(3)?), [-3, 27, 0, 22]);
    assert_eq!(bounds(&item.vector(3, 4, -5)?), [-93, 126, -90, 121]);
    Ok(())
}

#[test]
fn a_struct_is_not_padded_and_its_empty_members_do_not_count() -> Result<()> {
    let (double, byte, nothing) =
        (Layout::of::<f64>(), Layout::bytes(1), Layout::bytes(0).resized(0, 99)?);
    assert_eq!(
        bounds(&Layout::structure([(0, &double), (8, &byte), (500, &nothing)])?),
        [0, 9, 0, 9]
    );
    assert_eq!(
        bounds(&Layout::structure([(0, &double.resized(-2, 4)?), (20, &byte)])?),
        [-2, 23, 0, 21]
    );
    assert_eq!(bounds(&double.indexed([(7, 0)])?), [0; 4]);
    Ok(())
}

#[test]
fn a_short_stream_fills_blocks_in_order_and_skips_empty_ones() -> Result<()> {
    let layout = Layout::of::<i32>().indexed([(0, 1), (1, 0), (4, 2), (2, 1)])?.contiguous(2)?;
    let mut target = [0; 12];
    assert_eq!(layout.cursor().unpack(&[1, 2, 3, 4, 5, 6], &mut target)?, 24);
    assert_eq!(target, [1, 0, 4, 0, 2, 3, 5, 0, 0, 0, 6, 0]);
    Ok(())
}

#[test]
fn gaps_between_elements_survive_an_unpack() -> Result<()> {
    let mut target = [[9_u8; 64]; 40];
    Layout::bytes(59).resized(0, 64)?.contiguous(40)?.unpack(&[1_u8; 59 * 40], &mut target)?;
    assert!(target.iter().all(|element| element[..59] == [1; 59] && element[59..] == [9; 5]));
    Ok(())
}

#[test]
fn a_cyclic_array_ends_in_short_blocks() -> Result<()> {
    let (values, cyclic): (Vec<i32>, _) = ((0..25).collect(), [Distribution::BlockCyclic(3); 2]);
    let part = |rank| Layout::of::<i32>().distributed([5, 5], cyclic, [2, 2], rank, Order::Fortran);
    assert_eq!(packed(&part(2)?, &values)?, [3, 4, 8, 9, 13, 14]);
    assert_eq!(packed(&part(3)?, &values)?, [18, 19, 23, 24]);
    Ok(())
}

#[test]
fn an_empty_subarray_has_the_bounds_of_its_array_and_fits_any_buffer() -> Result<()> {
    let layout = Layout::of::<i32>().subarray([3, 4], &Block::new([3, 1], [0, 2])?, Order::C)?;
    assert_eq!(bounds(&layout), [0, 48, 0, 0]);
    assert_eq!(packed(&layout, &[])?, [0; 0]);
    Ok(())
}

#[test]
fn the_byte_form_of_version_1_stays_readable() -> Result<()> {
    let bytes = b"RWL\x01\x00\x28\x00\x00\x04\x01\x00\x03\x10\x05";
    assert_eq!(Layout::of::<i32>().vector(3, 1, 2)?.to_bytes(), bytes);
    assert_eq!(packed(&Layout::from_bytes(bytes)?, &[1, 2, 3, 4, 5])?, [1, 3, 5]);
    Ok(())
}
