//! Every kernel, with every set of instructions, at the sizes where one hands over to the next.

use std::ops::Range;

use rankwire_layout::{Instructions, Layout};

use crate::model::{Model, noise};

/// Packs and unpacks in one call, and in three that are cut at the ends of `middle`.
pub fn moves_as_modelled(model: &Model, middle: Range<usize>) {
    let ((model, len), size) = (model.in_buffer(), model.bytes.len());
    let (layout, memory, stream) = (&model.layout, noise(len, 1), noise(size, 2));
    let (packed, mut unpacked) = (model.pack(&memory), memory.clone());
    model.bytes.iter().zip(&stream).for_each(|(&at, &byte)| unpacked[at as usize] = byte);
    for instructions in Instructions::available() {
        instructions.choose();
        let (mut gathered, mut scattered) = (stream.clone(), memory.clone());
        layout.pack(&memory, &mut gathered).unwrap();
        layout.unpack(&stream, &mut scattered).unwrap();
        assert!(gathered == packed, "{instructions:?} packs {layout:?}");
        assert!(scattered == unpacked, "{instructions:?} unpacks {layout:?}");

        let (mut gathered, mut scattered) = (stream.clone(), memory.clone());
        let (mut packer, mut unpacker) = (layout.cursor(), layout.cursor());
        for part in [0..middle.start, middle.clone(), middle.end..size] {
            assert_eq!(packer.pack(&memory, &mut gathered[part.clone()]), Ok(part.len()));
            assert!(
                gathered[part.end..] == stream[part.end..],
                "{instructions:?} overruns {layout:?}"
            );
            assert_eq!(unpacker.unpack(&stream[part.clone()], &mut scattered), Ok(part.len()));
        }
        assert!(gathered == packed, "{instructions:?} packs {middle:?} of {layout:?}");
        assert!(scattered == unpacked, "{instructions:?} unpacks {middle:?} of {layout:?}");
    }
}

/// Copies as many bytes as the shorter has, from the end of each stream.
pub fn copies_as_modelled(from: &Model, to: &Model) {
    let ((from, from_len), (to, to_len)) = (from.in_buffer(), to.in_buffer());
    let (source, before) = (noise(from_len, 3), noise(to_len, 4));
    let len = from.bytes.len().min(to.bytes.len());
    let (from_start, to_start) = (from.bytes.len() - len, to.bytes.len() - len);
    let mut expected = before.clone();
    for (&from, &to) in from.bytes[from_start..].iter().zip(&to.bytes[to_start..]) {
        expected[to as usize] = source[from as usize];
    }
    let (from, to, from_start, to_start) =
        (from.layout, to.layout, from_start as u64, to_start as u64);
    let mut target = before.clone();
    // SAFETY: each layout lies within its own buffer, and has `len` bytes from its start on.
    unsafe { from.copy_raw(source.as_ptr(), from_start, &to, target.as_mut_ptr(), to_start, len) };
    assert!(target == expected, "{from:?} to {to:?}");

    let (from, to) =
        (from.clip(from_start..u64::MAX).unwrap(), to.clip(to_start..u64::MAX).unwrap());
    let mut target = before;
    from.copy(&source, &to, &mut target).unwrap();
    assert!(target == expected, "{from:?} to {to:?}");
}

fn check(model: &Model) {
    let size = model.bytes.len();
    moves_as_modelled(model, size / 7..size - size / 5);
}

/// `count` of `item` in a scrambled order, `pitch` bytes apart.
fn scrambled(item: &Model, count: i64, pitch: i64) -> Model {
    item.hindexed(&(0..count).map(|at| (at * 37 % count * pitch, 1)).collect::<Vec<_>>())
}

#[test]
fn pieces_of_every_size_move() {
    for size in (1..=66).chain([127, 128, 129, 255, 256, 257, 1100]) {
        let (item, pitch) = (Model::bytes(size), size as i64);
        for stride in [pitch + 1, pitch + 4, 2 * pitch, 3 * pitch, -pitch, pitch / 2] {
            check(&item.hvector(if size < 20 { 71 } else { 7 }, 1, stride));
        }
        check(&scrambled(&item, 11, pitch + 3));
        check(&item.hindexed(&[(0, 1), (2 * pitch, 2), (-pitch - 1, 1)]));
    }
}

#[test]
fn struct_fields_move_whatever_their_order_and_pitch() {
    let patterns: [&[(i64, usize)]; 5] = [
        &[(0, 24), (48, 4), (56, 1)],
        &[(0, 1), (2, 2)],
        &[(0, 7), (63, 1)],
        &[(0, 7), (63, 2)],
        &[(9, 3), (0, 5), (4, 2)],
    ];
    for item in patterns.map(|fields| Model::bytes(1).hindexed(fields)) {
        for pitch in [item.extent, item.extent + 7, -item.extent, 3] {
            check(&item.hvector(301, 1, pitch));
            check(&scrambled(&item, 150, pitch));
        }
    }
}

#[test]
fn nests_with_the_same_counts_are_copied_as_modelled() {
    let byte = Model::bytes(1);
    let rows = [
        Model::bytes(24),
        byte.hindexed(&[(40, 4), (8, 16), (0, 4)]),
        byte.hindexed(&[(0, 4), (8, 16), (30, 4)]),
        Model::bytes(12).hvector(2, 1, -20),
        Model::bytes(8).hvector(3, 1, 16),
    ];
    // Rows that overlap show whether the later piece wins.
    let nests = rows.iter().flat_map(|row| [50, 20].map(|pitch| row.hvector(9, 1, pitch)));
    let nests = Vec::from_iter(nests.map(|plane| plane.hvector(3, 1, 700)));
    for from in &nests {
        nests.iter().for_each(|to| copies_as_modelled(from, to));
    }
}

#[test]
fn transposes_move_in_whole_and_partial_tiles() {
    for size in [1, 3, 4, 8, 16, 24] {
        for (rows, columns) in [(2, 2), (3, 70), (70, 3), (32, 32), (41, 67)] {
            let pitch = size as i64;
            for (down, across) in
                [(columns * pitch, pitch), (-columns * pitch - 8, -pitch), (5 * pitch, pitch)]
            {
                check(&Model::bytes(size).hvector(rows, 1, down).hvector(
                    columns as usize,
                    1,
                    across,
                ));
            }
        }
    }
}

#[test]
fn rows_runs_and_lists_copy_to_each_other() {
    let (word, triple) = (Model::bytes(8), Model::bytes(24));
    let ragged: Vec<(i64, usize)> = (0..400).map(|at| (at * 100, at as usize % 11)).collect();
    let models = [
        Model::bytes(20_004),
        word.hvector(2500, 1, 16),
        word.hvector(50, 1, 16).hvector(50, 1, 1000),
        scrambled(&word, 500, 8).hvector(5, 1, 4000),
        scrambled(&Model::bytes(4), 8500, 8),
        word.hindexed(&ragged),
        triple.hvector(900, 1, 32),
        scrambled(&triple, 901, 24),
        Model::bytes(1500).hvector(14, 1, 1600),
    ];
    for from in &models {
        models.iter().for_each(|to| copies_as_modelled(from, to));
    }
}

#[test]
fn layouts_too_large_for_the_cache_move() -> crate::Result<()> {
    let (rows, columns) = (523, 515);
    let matrix: Vec<u128> = (0..rows * columns).map(|at| at as u128).collect();
    let (item, mut moved) = (Layout::of::<u128>(), vec![0_u128; matrix.len()]);
    let transpose = item.vector(rows, 1, columns as i64)?.hvector(columns, 1, 16)?;
    transpose.pack(&matrix, &mut moved)?;
    assert!(
        moved
            .iter()
            .enumerate()
            .all(|(at, &value)| value == matrix[at % rows * columns + at / rows])
    );

    let mut spaced = vec![0_u8; 20 * matrix.len()];
    item.hvector(matrix.len(), 1, 20)?.unpack(&matrix, &mut spaced)?;
    assert!(
        spaced
            .chunks(20)
            .zip(&matrix)
            .all(|(slot, value)| slot[..16] == value.to_ne_bytes() && slot[16..] == [0; 4])
    );
    Ok(())
}

#[test]
fn long_pieces_stream_from_main_memory() -> crate::Result<()> {
    let memory = noise(9973, 5).repeat(900);
    for size in [128, 129, 191, 1000, 64 << 10] {
        let (count, pitch) = (2 * ((2 << 20) / size + 1), size + 5);
        let item = Layout::bytes(size).resized(0, pitch as i64)?;
        let scrambled = || (0..count).map(|at| (at ^ 1) * pitch..(at ^ 1) * pitch + size);
        let ragged = || (0..count).map(|at| at * pitch..at * pitch + size + at % 3);
        let listed = |pieces: &mut dyn Iterator<Item = Range<usize>>| {
            Layout::bytes(1).hindexed(pieces.map(|piece| (piece.start as i64, piece.len())))
        };
        let row = |at: usize| at * pitch + at / (count / 2) * 7;
        let cases: [(Layout, Vec<Range<usize>>); 3] = [
            (
                item.hvector(2, count / 2, row(count / 2) as i64)?,
                (0..count).map(|at| row(at)..row(at) + size).collect(),
            ),
            (listed(&mut scrambled())?, scrambled().collect()),
            (listed(&mut ragged())?, ragged().collect()),
        ];
        for (layout, pieces) in cases {
            let memory = &memory[..layout.true_upper_bound() as usize];
            let (mut packed, mut unpacked) = (Vec::new(), vec![0; memory.len()]);
            for piece in pieces {
                packed.extend_from_slice(&memory[piece.clone()]);
                unpacked[piece.clone()].copy_from_slice(&memory[piece]);
            }
            for instructions in Instructions::available() {
                instructions.choose();
                let (mut gathered, mut scattered) =
                    (vec![0_u8; packed.len()], vec![0_u8; memory.len()]);
                layout.pack(memory, &mut gathered)?;
                layout.unpack(&packed, &mut scattered)?;
                assert!(gathered == packed && scattered == unpacked, "{instructions:?} {layout:?}");
            }
        }
    }
    Ok(())
}
