//! The slicer and selections.

use rankwire_layout::{Block, Order, Selection, Slicer};

use crate::Result;

use crate::known::packed;

fn lengths(len: usize, ranks: usize) -> Result<Vec<usize>> {
    let slicer = Slicer::along([len], 0, ranks)?;
    Ok((0..ranks).map(|rank| slicer.block(rank).len()).collect())
}

#[test]
fn slices_start_at_the_ceiling_of_their_share() -> Result<()> {
    assert_eq!(lengths(10, 4)?, [3, 2, 3, 2]);
    assert_eq!(lengths(3, 5)?, [1, 1, 0, 1, 0]);
    assert_eq!(lengths(usize::MAX, 3)?, [usize::MAX / 3; 3]);
    assert!(Slicer::along([10, 4], 1, 2)?.block(2).is_empty());
    Ok(())
}

#[test]
fn every_element_is_in_the_block_of_its_owner_alone() -> Result<()> {
    for ranks in 1..=24 {
        let slicer = Slicer::balanced([7, 3, 5], ranks)?;
        let blocks: Vec<Block> = (0..ranks + 2).map(|rank| slicer.block(rank)).collect();
        assert_eq!(slicer.ranks(), ranks);
        for index in (0..105).map(|flat| [flat / 15, flat / 5 % 3, flat % 5]) {
            let holds = |&rank: &usize| {
                blocks[rank].ranges().zip(index).all(|(range, at)| range.contains(&at))
            };
            let holders: Vec<usize> = (0..blocks.len()).filter(holds).collect();
            assert_eq!(holders, [slicer.owner(index).unwrap()]);
        }
        assert_eq!([slicer.owner([7, 0, 0]), slicer.owner([0, 0])], [None, None]);
    }
    assert_eq!(Slicer::balanced([64, 64, 64], 12)?.grid_shape(), [3, 2, 2]);
    assert_eq!(Slicer::balanced([10, 1000], 6)?.grid_shape(), [1, 6]);
    Ok(())
}

#[test]
fn neighbors_wrap_only_along_periodic_dimensions() -> Result<()> {
    let slicer = Slicer::grid([9, 8, 7], [3, 2, 1])?.with_periodic([true, false, true])?;
    let around = |dimension| [-1, 1].map(|step| slicer.neighbor(1, dimension, step));
    assert_eq!(around(0), [Some(5), Some(3)]);
    assert_eq!(around(1), [Some(0), None]);
    assert_eq!(around(2), [Some(1), Some(1)]);
    assert_eq!(around(3), [None, None]);
    assert_eq!(slicer.neighbor(6, 0, 1), None);
    Ok(())
}

#[test]
fn a_subarray_skips_its_ghost_cells_in_either_order() -> Result<()> {
    let values: Vec<i32> = (0..20).collect();
    let part = Selection::subarray::<i32>([4, 5], Block::new([1, 2], [2, 3])?)?.with_ghosts(1)?;
    assert_eq!(packed(part.file(), &values)?, [7, 8, 9, 12, 13, 14]);
    assert_eq!(packed(part.memory(), &values)?, [6, 7, 8, 11, 12, 13]);
    assert_eq!(
        (part.len(), part.array_len(), part.memory_len(), part.piece_count()),
        (6, 20, 20, 2)
    );

    let part = part.with_ghosts_along([0, 1])?.with_order(Order::Fortran)?;
    assert_eq!(packed(part.file(), &values)?, [9, 10, 13, 14, 17, 18]);
    assert_eq!(packed(part.memory(), &values)?, [2, 3, 4, 5, 6, 7]);
    assert_eq!(
        (part.memory_shape(), part.memory().extent(), part.piece_count()),
        (&[2, 5][..], 40, 3)
    );
    Ok(())
}

#[test]
fn an_index_list_pairs_slots_with_elements_and_skips_unused_ones() -> Result<()> {
    let part = Selection::indexed::<i32>(8, [Some(6), None, Some(1), Some(2), Some(0), None])?;
    let mut file = [0; 8];
    part.memory().copy(&[10, 11, 12, 13, 14, 15], part.file(), &mut file)?;
    assert_eq!(file, [14, 12, 13, 0, 0, 0, 10, 0]);
    assert!(part.file().is_ascending());
    assert_eq!((part.file().extent(), part.memory().extent(), part.piece_count()), (32, 24, 3));
    assert!(Selection::indexed::<i32>(8, [None, None])?.is_empty());
    Ok(())
}

#[test]
fn cuts_make_uneven_and_empty_blocks() -> Result<()> {
    let slicer = Slicer::from_cuts([6, 5], [vec![0, 2, 2, 6], vec![4]])?;
    let starts = Vec::from_iter((0..10).step_by(2).map(|rank| slicer.block(rank).start()[0]));
    assert_eq!((slicer.grid_shape(), starts), (&[5, 2][..], vec![0, 0, 2, 2, 6]));
    assert_eq!((0..11).map(|rank| slicer.block(rank).len()).sum::<usize>(), 30);
    for index in (0..30).map(|flat| [flat / 5, flat % 5]) {
        let block = slicer.block(slicer.owner(index).unwrap());
        assert!(block.ranges().zip(index).all(|(range, at)| range.contains(&at)));
    }
    let refusal = |cuts: &[&[usize]]| Slicer::from_cuts([6], cuts).unwrap_err().to_string();
    assert_eq!(refusal(&[&[3, 2]]), "along dimension 0, the cut at 2 is not within 3..=6");
    assert!(refusal(&[&[7]]).contains("cut at 7") && refusal(&[]).contains("0 dimensions"));
    Ok(())
}

#[test]
fn weights_put_each_cut_closest_to_its_share() -> Result<()> {
    let lens = |weights: &[f64], ranks: usize| -> Result<Vec<usize>> {
        let slicer = Slicer::from_weights([weights], [ranks])?;
        Ok((0..ranks).map(|rank| slicer.block(rank).len()).collect())
    };
    assert_eq!(lens(&[1.0, 1.0, 1.0, 1.0, 4.0, 2.0, 2.0], 3)?, [4, 1, 2]);
    assert_eq!(lens(&[1.0, 100.0, 2.0], 4)?, [1, 1, 0, 1]);
    for equal in [0.0, 5e-324, 1.0, f64::MAX] {
        assert_eq!(lens(&[equal; 6], 3)?, [2, 2, 2]);
    }
    assert_eq!(lens(&[], 2)?, [0, 0]);
    for bad in [-1.0, f64::NAN, f64::INFINITY] {
        assert!(lens(&[1.0, bad], 2).unwrap_err().to_string().contains("weight 1"));
    }
    assert!(lens(&[1.0], 0).is_err() && Slicer::from_weights([[1.0]], [1, 1]).is_err());
    Ok(())
}
