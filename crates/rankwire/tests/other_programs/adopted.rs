//! Links and threads of a program that has started MPI itself.

use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};
use mpi::Threading;
use mpi::topology::{Color, InterCommunicator, SimpleCommunicator};
use mpi::traits::{AsRaw, Communicator, FromRaw};
use rankwire::group::Link;
use rankwire::prelude::*;
use rankwire_test::Attendance;

use crate::support::{dismiss, job, numbers, peer_first};

fn hosted(
    threading: Threading,
    body: fn(&Attendance, SimpleCommunicator) -> Result<()>,
) -> impl FnOnce(&Attendance) -> ExitCode {
    move |attendance| {
        let (universe, _) = mpi::initialize_with_threading(threading).unwrap();
        body(attendance, universe.world()).unwrap();
        // MPICH before 4.2 hangs over TCP if this rank ends MPI while another is still in a call.
        std::thread::sleep(Duration::from_millis(200));
        ExitCode::SUCCESS
    }
}

/// Takes the steps `long long receive done`.
fn talk(link: &Link) -> Result<()> {
    let mut memory = vec![-1.0_f64; 200_000];
    assert!(link.recv_into(&mut memory[..4], 0, 1).is_err());
    assert!(memory.iter().all(|&number| number == -1.0));
    assert!(link.recv_vec::<f64>(0, 1)?.0 == numbers());
    link.send(0, 1, &numbers())?;
    dismiss(link, 0)
}

fn on_the_world(attendance: &Attendance, world: SimpleCommunicator) -> Result<()> {
    attendance.arrive_as(0, 1)?;
    talk(&Link::adopt("job", Rc::new(world))?)
}

job! {
    the_other_program_has_no_call_to_match, ranks = 1;
    |scratch| peer_first(scratch, "long long receive done"),
    hosted(Threading::Funneled, on_the_world),
}

job! {
    other_threads_may_be_in_mpi, ranks = 1;
    |scratch| peer_first(scratch, "long long receive done"),
    hosted(Threading::Multiple, on_the_world),
}

fn on_an_intercommunicator(attendance: &Attendance, world: SimpleCommunicator) -> Result<()> {
    let own = world.split_by_color(Color::with_value(0)).context("no communicator")?;
    let mut raw = own.as_raw();
    // SAFETY: both communicators are live, and nothing else owns the new one.
    let inter = unsafe {
        assert_eq!(mpi::ffi::MPI_Intercomm_create(raw, 0, world.as_raw(), 0, 0, &mut raw), 0);
        InterCommunicator::from_raw(raw)
    };
    let (ours, link) = (Group::adopt("solver", &own)?, Link::adopt("peer", Rc::new(inter))?);
    attendance.arrive(&ours)?;
    assert_eq!((link.rank(), link.size()), (ours.rank()?, 1));
    if link.rank() == 0 {
        talk(&link)?;
    }
    Ok(ours.barrier()?)
}

job! {
    an_intercommunicator_addresses_the_other_side, ranks = [1, 2];
    |scratch| peer_first(scratch, "split inter long long receive done"),
    hosted(Threading::Funneled, on_an_intercommunicator),
}

fn on_threads(attendance: &Attendance, world: SimpleCommunicator) -> Result<()> {
    let own = world.split_by_color(Color::with_value(0)).context("no communicator")?;
    let ours = Group::adopt("solver", &own)?;
    attendance.arrive(&ours)?;
    let post = Dispatcher::new(&ours)?;
    let stream = |shared: &SharedDispatcher, tag: u32| -> Result<()> {
        let peer = shared.size() - 1 - shared.rank();
        for len in [1, 100_000].repeat(10) {
            let receive = shared.irecv::<Vec<u32>>(peer, tag)?;
            shared.send(peer, tag, &vec![tag; len])?;
            assert!(receive.wait()?.0 == vec![tag; len]);
        }
        Ok(())
    };
    post.serve(|shared| {
        std::thread::scope(|scope| {
            let threads = [0, 1, 2, 3].map(|tag| scope.spawn(move || stream(shared, tag)));
            threads.into_iter().try_for_each(|thread| thread.join().unwrap())
        })
    })??;
    if post.rank() == 0 { dismiss(&Link::adopt("job", Rc::new(world))?, 0) } else { Ok(()) }
}

job! {
    threads_share_a_dispatcher_on_an_adopted_communicator, ranks = [1, 2];
    |scratch| peer_first(scratch, "split done"),
    hosted(Threading::Funneled, on_threads),
}
