//! A layout that release 0.1.0 stored. Every release must read it, so never write it again.

use std::collections::BTreeSet;

use rankwire_layout::{Kind, Layout, Node};

use crate::Result;

const STORED: &[u8] = include_bytes!("../stored/version-1.layout");
const FAR: i64 = 1 << 40;

/// What was stored. `repeat` occurs twice, and so is a shared node.
fn original() -> Result<Layout> {
    let repeat = Layout::bytes(2).hvector(10, 1, -5)?;
    let list = Layout::bytes(3).hindexed_block(1, (0..10).map(|at| 4 * at * at))?;
    let runs = Layout::bytes(1).hindexed((1..=10).map(|len| (-200 * len, len as usize)))?;
    let members = [(-7, &repeat), (100, &list), (FAR, &runs), (900, &repeat)];
    Layout::structure(members)?.hvector(2, 1, 1000)?.resized(-64, 2 * FAR)
}

/// The displacement and size of each piece of `original`, worked out without a layout.
fn pieces() -> Vec<(i64, u64)> {
    let repeat = |start: i64| (0..10).map(move |at| (start - 5 * at, 2));
    let list = (0..10).map(|at| (100 + 4 * at * at, 3));
    let runs = (1..=10).map(|len| (FAR - 200 * len, len as u64));
    let once: Vec<(i64, u64)> = repeat(-7).chain(list).chain(runs).chain(repeat(900)).collect();
    once.iter().copied().chain(once.iter().map(|&(at, size)| (at + 1000, size))).collect()
}

fn kinds(node: &Node) -> BTreeSet<&'static str> {
    let (kind, children) = match node.kind() {
        Kind::Run => ("run", &[][..]),
        Kind::Repeat { child, .. } => ("repeat", std::slice::from_ref(child)),
        Kind::List { child, .. } => ("list", std::slice::from_ref(child)),
        Kind::Runs { .. } => ("runs", &[][..]),
        Kind::Sequence { children, .. } => ("sequence", &children[..]),
    };
    children.iter().flat_map(|child| kinds(child)).chain([kind]).collect()
}

#[test]
fn the_stored_layout_has_its_bounds_and_every_piece() -> Result<()> {
    let layout = Layout::from_bytes(STORED)?;
    assert_eq!((layout.lower_bound(), layout.extent()), (-64, 2 * FAR));
    let found = layout.cursor().map(|piece| (piece.displacement(), piece.size()));
    assert_eq!(found.collect::<Vec<_>>(), pieces());
    Ok(())
}

#[test]
fn the_stored_layout_has_every_kind_of_node() -> Result<()> {
    let found = kinds(Layout::from_bytes(STORED)?.root().1);
    assert_eq!(found, ["run", "repeat", "list", "runs", "sequence"].into());
    Ok(())
}

#[test]
fn the_stored_layout_is_still_written_the_same() -> Result<()> {
    assert_eq!(original()?.to_bytes(), STORED);
    Ok(())
}
