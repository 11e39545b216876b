//! What rankwire asks of MPI, seen and varied through MPI's profiling interface. The real library
//! does all the work, within what the standard allows it.

use std::cell::Cell;
use std::ffi::{c_int, c_void};

use anyhow::Result;
use mpi::ffi::{MPI_Comm, MPI_Message, MPI_Status};
use rankwire::prelude::*;
use rankwire_test::{mpi_test, scratch_dir};

thread_local! {
    static DUPLICATED: Cell<usize> = const { Cell::new(0) };
    static FREED: Cell<usize> = const { Cell::new(0) };
    static MATCHED: Cell<usize> = const { Cell::new(0) };
    static HAS_SHORT_TAGS: Cell<bool> = const { Cell::new(false) };
}

unsafe extern "C" {
    fn PMPI_Barrier(comm: MPI_Comm) -> c_int;
    fn PMPI_Comm_dup(comm: MPI_Comm, new: *mut MPI_Comm) -> c_int;
    fn PMPI_Comm_free(comm: *mut MPI_Comm) -> c_int;
    fn PMPI_Comm_get_attr(
        comm: MPI_Comm,
        key: c_int,
        value: *mut c_void,
        found: *mut c_int,
    ) -> c_int;
    fn PMPI_Improbe(
        source: c_int,
        tag: c_int,
        comm: MPI_Comm,
        found: *mut c_int,
        message: *mut MPI_Message,
        status: *mut MPI_Status,
    ) -> c_int;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn MPI_Comm_dup(comm: MPI_Comm, new: *mut MPI_Comm) -> c_int {
    DUPLICATED.set(DUPLICATED.get() + 1);
    // SAFETY: the caller's arguments.
    unsafe { PMPI_Comm_dup(comm, new) }
}

/// It waits for all members, as the standard allows.
#[unsafe(no_mangle)]
unsafe extern "C" fn MPI_Comm_free(comm: *mut MPI_Comm) -> c_int {
    FREED.set(FREED.get() + 1);
    // SAFETY: the caller's arguments.
    unsafe { PMPI_Barrier(*comm) | PMPI_Comm_free(comm) }
}

/// The only attribute that rankwire asks for is the highest tag.
#[unsafe(no_mangle)]
unsafe extern "C" fn MPI_Comm_get_attr(
    comm: MPI_Comm,
    key: c_int,
    value: *mut c_void,
    found: *mut c_int,
) -> c_int {
    /// What MPICH offers of Slingshot's 20 tag bits.
    static SHORT: c_int = (1 << 19) - 1;
    // SAFETY: the caller's arguments. `value` is the address of a pointer.
    unsafe {
        let code = PMPI_Comm_get_attr(comm, key, value, found);
        let highest = value.cast::<*const c_int>();
        if HAS_SHORT_TAGS.get() && **highest > SHORT {
            highest.write(&SHORT);
        }
        code
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn MPI_Improbe(
    source: c_int,
    tag: c_int,
    comm: MPI_Comm,
    found: *mut c_int,
    message: *mut MPI_Message,
    status: *mut MPI_Status,
) -> c_int {
    // SAFETY: the caller's arguments.
    unsafe {
        let code = PMPI_Improbe(source, tag, comm, found, message, status);
        MATCHED.set(MATCHED.get() + usize::from(*found != 0));
        code
    }
}

fn all_reduce(group: &Group) -> Result<()> {
    let mut count = [1_usize];
    group.all_reduce(&mut count, Op::Sum)?;
    assert_eq!(count, [group.size()]);
    Ok(())
}

fn dispatchers(group: &Group, count: usize) -> Result<Vec<Dispatcher>> {
    (0..count).map(|_| Ok(Dispatcher::new(group)?)).collect()
}

#[mpi_test(ranks = [2, 3], timeout = 60)]
fn files_can_be_dropped_between_all_reduces_where_a_free_synchronizes(world: &Group) -> Result<()> {
    for _ in 0..10 {
        let create = |name: &str| SharedFile::create(world, scratch_dir().join(name));
        let mut files = vec![create("a")?, create("b")?, create("c")?];
        files.rotate_left(world.rank()? % 3);
        for file in files {
            drop(file);
            all_reduce(world)?;
        }
    }
    Ok(())
}

/// Intel MPI on libfabric never gets back a communicator that has had a matched receive.
#[mpi_test(ranks = 2, timeout = 120)]
fn whatever_is_opened_in_a_loop_reuses_its_communicators(world: &Group) -> Result<()> {
    let (rank, slicer) = (world.rank()?, Slicer::balanced([8], 2)?);
    let cells = Selection::subarray::<u8>([8], slicer.block(rank))?.with_ghosts(1)?;
    let interleaved = Selection::indexed::<u8>(4, [rank, rank + 2])?;
    let round = || -> Result<()> {
        let mut file = SharedFile::create(world, scratch_dir().join("file"))?;
        file.write_all(&interleaved, &[1_u8, 2])?;
        file.close()?;
        Halo::new(world, &slicer, &cells)?.exchange(&mut [0_u8; 6])?;
        assert_eq!(Dispatcher::new(world)?.exchange([(1 - rank, 7_u8)])?, [(1 - rank, 7)]);
        all_reduce(&world.subgroup("backwards", [1, 0])?)?;
        all_reduce(&world.split("alone", rank, 0)?)?;
        #[cfg(feature = "mpi-0_8")]
        all_reduce(&Group::adopt("adopted", &mpi::topology::SimpleCommunicator::world())?)?;
        ["backwards", "alone"].into_iter().try_for_each(|name| Ok(world.unregister(name)?))
    };
    round()?;
    let made = DUPLICATED.get();
    assert!(made > 0, "MPI's calls are not seen");
    (0..500).try_for_each(|_| round())?;
    assert_eq!(DUPLICATED.get(), made);
    Ok(())
}

#[mpi_test(ranks = 2, timeout = 120)]
fn a_thousand_dropped_dispatchers_make_room_for_the_next(world: &Group) -> Result<()> {
    drop(dispatchers(world, 1020)?);
    assert_eq!(Dispatcher::new(world)?.all_gather(&7_u8)?, [7, 7]);
    Ok(())
}

/// MPICH has communicators for 1,023 groups, so it runs out while the spare ones are still few.
#[mpi_test(ranks = 2, timeout = 120)]
fn spare_communicators_of_other_members_do_not_lower_the_limit(world: &Group) -> Result<()> {
    drop(dispatchers(&world.subgroup("backwards", [1, 0])?, 100)?);
    assert_eq!(dispatchers(world, 1000)?[999].all_gather(&7_u8)?, [7, 7]);
    Ok(())
}

#[mpi_test(ranks = 2, timeout = 120)]
fn a_collective_frees_a_surplus_once_all_members_have_dropped_it(world: &Group) -> Result<()> {
    let backwards = world.subgroup("backwards", [1, 0])?;
    let mut many = [dispatchers(world, 100)?, dispatchers(&backwards, 100)?].concat();
    many.retain(|_| world.rank() == Ok(1));
    all_reduce(world)?;
    assert_eq!(FREED.get(), 0);
    drop(many);
    all_reduce(world)?;
    // All go but 64 for the group of that collective, and each has two.
    assert_eq!(FREED.get(), 2 * (200 - 64));
    assert_eq!(Dispatcher::new(&backwards)?.all_gather(&7_u8)?, [7, 7]);
    Ok(())
}

#[mpi_test(ranks = 2)]
fn numbers_are_told_apart_with_the_tag_bits_of_slingshot(world: &Group) -> Result<()> {
    HAS_SHORT_TAGS.set(true);
    let group = world.subgroup("short tags", [0, 1])?;
    if group.rank()? == 0 {
        return (0..3).try_for_each(|_| Ok(group.send(1, 0, &[1.5_f64])?));
    }
    let layout = Layout::of::<i64>();
    for refused in
        [group.recv_into(&mut [0_i64], 0, 0), group.recv_layout_into(&layout, &mut [0_i64], 0, 0)]
    {
        assert!(refused.unwrap_err().to_string().ends_with("holds f64, not i64"));
    }
    assert_eq!(group.recv_vec::<f64>(0, 0)?.0, [1.5]);
    Ok(())
}

#[mpi_test(ranks = 2, timeout = 20)]
fn collectives_take_a_backlog_out_of_the_queue_that_they_search(world: &Group) -> Result<()> {
    const BACKLOG: u32 = 1000;
    let (post, peer) = (Dispatcher::new(world)?, 1 - world.rank()?);
    for number in 0..BACKLOG {
        drop((world.isend(peer, 0, [number])?, post.isend(peer, 0, number)?));
    }
    // Collectives in shared memory overtake messages, so no number of them is sure to be enough.
    let mut least = [0];
    while least[0] < 2 * BACKLOG as usize {
        least = [MATCHED.get()];
        world.all_reduce(&mut least, Op::Min)?;
    }
    assert_eq!(MATCHED.get(), 2 * BACKLOG as usize);
    for number in 0..BACKLOG {
        assert_eq!(
            (world.recv_vec::<u32>(peer, 0)?.0[0], post.recv::<u32>(peer, 0)?.0),
            (number, number)
        );
    }
    Ok(())
}
