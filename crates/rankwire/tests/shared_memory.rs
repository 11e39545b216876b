//! When small collectives use shared memory, seen through MPI's profiling interface.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::process::Command;

use anyhow::{Result, ensure};
use mpi::ffi::{MPI_Comm, MPI_Datatype, MPI_Request};
use mpi::traits::{Communicator, Destination, Source};
use rankwire::group::Runtime;
use rankwire::prelude::*;
use rankwire_test::mpi_test;

const IS_RANK: &str = "SHARED_MEMORY_TEST_RANK";

thread_local! {
    static SENDS: Cell<usize> = const { Cell::new(0) };
}

unsafe extern "C" {
    fn PMPI_Isend(
        data: *const c_void,
        count: c_int,
        item: MPI_Datatype,
        dest: c_int,
        tag: c_int,
        comm: MPI_Comm,
        request: *mut MPI_Request,
    ) -> c_int;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn MPI_Isend(
    data: *const c_void,
    count: c_int,
    item: MPI_Datatype,
    dest: c_int,
    tag: c_int,
    comm: MPI_Comm,
    request: *mut MPI_Request,
) -> c_int {
    SENDS.set(SENDS.get() + 1);
    // SAFETY: the caller's arguments.
    unsafe { PMPI_Isend(data, count, item, dest, tag, comm, request) }
}

/// On a rank that is told so, files without a name find their file system full.
#[unsafe(no_mangle)]
extern "C" fn posix_fallocate(file: c_int, offset: libc::off_t, len: libc::off_t) -> c_int {
    let rank = ["PMIX_RANK", "PMI_RANK"].into_iter().find_map(|name| std::env::var(name).ok());
    let path = std::fs::read_link(format!("/proc/self/fd/{file}")).unwrap_or_default();
    let is_full = rank.is_some() && std::env::var("FULL_ON_RANK").ok() == rank;
    if is_full && path.to_string_lossy().starts_with("/dev/shm/#") {
        return libc::ENOSPC;
    }
    // SAFETY: the call only looks at its arguments.
    if unsafe { libc::fallocate(file, 0, offset, len) } == 0 { 0 } else { libc::EIO }
}

/// The messages that this rank sends for small collectives, once a group has begun.
fn sends_of_small_collectives(group: &Group) -> Result<usize> {
    // Open plans must not use up the slots.
    let _plans = [(); 40].map(|()| rankwire::exchange::Ghosts::new(group, &[], &[]).unwrap());
    let post = Dispatcher::new(group)?;
    let before = SENDS.get();
    group.barrier()?;
    group.all_gather_ragged(&[1_u8; 100])?;
    group.sum_exact([0.1])?;
    group.iall_reduce(vec![1; 50], Op::Max)?.wait()?;
    post.all_gather(&String::from("hello"))?;
    post.broadcast(0, &mut vec![1_u8; 50])?;
    post.all_reduce(1_u64, u64::max)?;
    post.exchange([(0, 5_u8)])?;
    Ok(SENDS.get() - before)
}

/// Prints how the collectives travel, and the bits of sums that round.
fn report() -> Result<()> {
    let runtime = Runtime::start()?;
    let (world, rank) = (runtime.world(), runtime.world().rank()?);
    // A closed group's slots serve the next one.
    for number in 0..4 {
        let team = world.subgroup(&number.to_string(), 0..world.size())?;
        (0..3).try_for_each(|_| team.barrier())?;
    }
    let team = world.subgroup("team", 0..world.size())?;
    let sends = world.sum(sends_of_small_collectives(&team)?)?;
    let table = world.share_on_host(9, |offset, part: &mut [usize]| {
        part.iter_mut().zip(offset..).for_each(|(item, index)| *item = index);
        anyhow::Ok(())
    })?;
    let sums =
        world.sum([1, 2, 3, 4, 5, 6, 7, 8].map(|index| ((rank * 8 + index) as f64).tan()))?;
    if rank == 0 {
        println!(
            "sends: {}, shared: {}\nresults: {sums:?} {:?}",
            sends > 0,
            table.is_shared(),
            &*table
        );
    }
    Ok(runtime.finish()?)
}

#[test]
fn results_are_the_same_with_shared_memory_on_off_or_full() -> Result<()> {
    if std::env::var_os(IS_RANK).is_some() {
        return report();
    }
    let launch = |fan_in: &str, variable: &str, value: &str| -> Result<String> {
        let launcher = rankwire_test::mpiexec(4)?;
        let output = Command::new("timeout")
            .arg("120")
            .arg(launcher.get_program())
            .args(launcher.get_args())
            .arg(std::env::current_exe()?)
            .args(["--nocapture", "--exact", std::thread::current().name().unwrap_or_default()])
            .envs(launcher.get_envs().filter_map(|(name, value)| Some((name, value?))))
            .envs([(IS_RANK, "1"), ("RANKWIRE_FAN_IN", fan_in), ("RANKWIRE_SHARED_GROUPS", "2")])
            .envs([("RANKWIRE_SHARED_MEMORY", "on"), (variable, value)])
            .output()?;
        ensure!(output.status.success(), "{}", String::from_utf8(output.stderr)?);
        Ok(String::from_utf8(output.stdout)?)
    };
    let results =
        |text: &str| text.lines().find(|line| line.starts_with("results")).map(str::to_owned);
    for fan_in in ["2", "8"] {
        let on = launch(fan_in, "RANKWIRE_SHARED_MEMORY", "on")?;
        assert!(
            on.contains("sends: false, shared: true") && on.contains("[0, 1, 2, 3, 4, 5, 6, 7, 8]"),
            "{on}"
        );
        for (variable, value) in [("RANKWIRE_SHARED_MEMORY", "off"), ("FULL_ON_RANK", "2")] {
            let text = launch(fan_in, variable, value)?;
            assert!(text.contains("sends: true, shared: false"), "{variable}: {text}");
            assert_eq!(results(&text), results(&on), "{variable}");
        }
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_rank_that_waits_for_a_slot_advances_its_own_mpi_requests(world: &Group) -> Result<()> {
    let (comm, mut data) = (world.to_communicator()?, vec![world.rank()? as u8; 1 << 22]);
    for _ in 0..3 {
        if world.rank()? == 1 {
            std::thread::sleep(std::time::Duration::from_millis(50));
            comm.process_at_rank(0).send(&data[..]);
            world.barrier()?;
        } else {
            mpi::request::scope(|scope| {
                let request = comm.process_at_rank(1).immediate_receive_into(scope, &mut data[..]);
                world.barrier().map(|()| request.wait())
            })?;
        }
    }
    assert!(data.iter().all(|&byte| byte == 1));
    Ok(())
}
