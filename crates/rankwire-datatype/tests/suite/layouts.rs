//! A converted layout is the same layout to MPI.

use anyhow::Result;
use proptest::test_runner::TestRunner;
use rankwire_datatype::Datatype;
use rankwire_datatype::layout::Layout;
use rankwire_group::Group;
use rankwire_test::mpi_test;

use crate::inspect::{commits_piece_by_piece, measure, pack, true_bounds};
use crate::model::{Model, models, noise, seeded};

fn converted(layout: &Layout) -> Datatype {
    let datatype = Datatype::of_layout(layout).unwrap();
    assert_eq!(
        measure(&datatype),
        (layout.size(), layout.lower_bound(), layout.extent()),
        "{layout:?}"
    );
    if !layout.is_empty() {
        assert_eq!(
            true_bounds(&datatype),
            (layout.true_lower_bound(), layout.true_extent()),
            "{layout:?}"
        );
    }
    datatype
}

fn packs_as_modelled(model: &Model) {
    let datatype = converted(&model.layout);
    for count in [1, 3] {
        let (repeats, len) = model.hvector(1, count, 0).in_buffer();
        let memory = noise(len + 8, 1);
        let packed = pack(&datatype, count, &memory, -model.layout.true_lower_bound());
        assert!(packed == repeats.pack(&memory), "{count} of {:?}", model.layout);
    }
}

#[mpi_test(ranks = 1)]
fn random_layouts_pack_the_same_bytes_within_the_same_bounds(_: &Group) {
    let check = |model: Model| {
        packs_as_modelled(&model);
        Ok(())
    };
    TestRunner::new(seeded(4000)).run(&models(), check).unwrap();

    let items = [Model::bytes(1), Model::bytes(3), Model::bytes(1).hvector(2, 1, 5)];
    for item in &items {
        for (count, stride) in (1..8).flat_map(|count| (-2..2).map(move |stride| (count, stride))) {
            packs_as_modelled(&item.hvector(count, 1, stride));
            packs_as_modelled(&item.hvector(count, 1, stride).hvector(3, 1, 40));
        }
    }
}

#[mpi_test(ranks = 1)]
fn counts_and_lengths_past_an_int_convert(_: &Group) -> Result<()> {
    let (byte, many) = (Layout::bytes(1), (5 << 30) + 3);
    let long = Layout::bytes(many);
    converted(&long);
    converted(&long.vector(3, 1, 2)?);
    converted(&long.indexed_block(1, [4, 0, 2])?);
    converted(&byte.hindexed([(0, 5), (9, many), (-7, 1)])?);
    if commits_piece_by_piece() {
        return Ok(());
    }

    converted(&byte.hvector(many, 3, 8)?);
    converted(&byte.hvector(many, 3, -8)?);
    converted(&byte.hvector(many, 1, -1)?);
    let item = converted(&Layout::bytes(4).resized(-3, 9)?);
    assert_eq!(measure(&item.repeated(many)?), (4 * many as u64, -3, 9 * many as i64));
    Ok(())
}

#[mpi_test(ranks = 1, large = true)]
fn a_vector_of_more_blocks_than_one_constructor_is_given_packs_in_order(_: &Group) -> Result<()> {
    let count = (1 << 30) + 5;
    let mut memory = vec![0_u8; 2 * count];
    let marked = [0, (1 << 30) - 1, 1 << 30, count - 1];
    marked.iter().zip(1..).for_each(|(at, mark)| memory[2 * at] = mark);
    let packed = pack(&converted(&Layout::bytes(1).vector(count, 1, 2)?), 1, &memory, 0);
    assert_eq!((packed.len(), marked.map(|at| packed[at])), (count, [1, 2, 3, 4]));
    Ok(())
}

#[cfg(feature = "mpi-0_8")]
#[mpi_test(ranks = 1)]
fn the_mpi_crate_takes_a_datatype(_: &Group) -> Result<()> {
    use mpi::traits::Communicator;

    let column = Datatype::of_layout(&Layout::bytes(1).vector(3, 1, 2)?)?;
    // SAFETY: the column lies within the six bytes.
    let view = unsafe { mpi::datatype::View::with_count_and_datatype(&b"a1b2c3"[..], 1, &column) };
    assert_eq!(mpi::topology::SimpleCommunicator::self_comm().pack(&view), b"abc");
    Ok(())
}
