//! Jobs that end, or fail to begin, in other ways than by a return.

use std::sync::{Barrier, mpsc};
use std::time::Duration;
use std::{process, thread};

use anyhow::Result;
use rankwire_group::{Group, Runtime};
use rankwire_test::mpi_test;

use crate::launch::host;
use crate::subscriber::Lines;

#[mpi_test(ranks = [2, 3], timeout = 20, should_fail = "but rank 1 calls finish")]
fn an_exit_beside_a_collective_fails_the_job_and_names_the_rank(world: &Group) -> Result<()> {
    if world.rank()? == 1 {
        process::exit(0);
    }
    Ok(world.barrier()?)
}

#[mpi_test(ranks = 2, timeout = 20, should_fail = "no message can come from rank 1")]
fn an_exit_beside_a_receive_fails_the_job_and_names_the_rank(world: &Group) -> Result<()> {
    let team = world.subgroup("team", [0, 1])?;
    if world.rank()? == 1 {
        process::exit(0);
    }
    Ok(team.recv_vec::<u8>(1, 0).map(drop)?)
}

#[mpi_test(ranks = 2, timeout = 20, should_fail = "rank 1: exits with status 3")]
fn an_exit_with_an_error_does_not_wait_for_the_others(world: &Group) -> Result<()> {
    if world.rank()? == 1 {
        process::exit(3);
    }
    thread::sleep(Duration::from_secs(600));
    Ok(())
}

#[mpi_test(ranks = 2, timeout = 20, should_fail = "rank 1: a thread that cannot end MPI exits")]
fn an_exit_on_another_thread_fails_the_job(world: &Group) -> Result<()> {
    if world.rank()? == 1 {
        thread::spawn(|| process::exit(0)).join().unwrap_or(());
    }
    Ok(world.barrier()?)
}

#[test]
fn an_exit_fails_the_job_even_if_the_launcher_sees_the_process_go_first() -> Result<()> {
    let program = || -> Result<()> {
        let runtime = Runtime::start()?;
        if runtime.world().rank()? == 1 {
            // It keeps this rank's connection to the launcher open, and wakes the launcher meanwhile.
            process::Command::new("sh").args(["-c", "sleep 0.5; echo; sleep 0.5"]).spawn()?;
            match std::env::var("STATUS")?.parse()? {
                0 => thread::spawn(|| process::exit(0)).join().unwrap_or(()),
                status => process::exit(status),
            }
        }
        Ok(runtime.world().barrier()?)
    };
    for (status, expected) in [("3", "exits with status 3"), ("0", "cannot end MPI exits")] {
        let Some((succeeded, text)) = host(&[("STATUS", status)], program)? else { break };
        assert!(!succeeded && text.contains(expected), "{text}");
    }
    Ok(())
}

#[test]
fn an_exit_with_0_counts_as_a_return() -> Result<()> {
    const LATE: &str = "the late rank has the message";
    let program = || -> Result<()> {
        rankwire_group::run(|world| -> Result<()> {
            if world.rank()? == 0 {
                drop(world.isend(1, 0, vec![7_u8; 1 << 20])?);
                process::exit(0);
            }
            thread::sleep(Duration::from_millis(500));
            assert!(world.recv_vec::<u8>(0, 0)?.0 == [7; 1 << 20]);
            println!("{LATE}");
            if std::env::var("BOTH_EXIT")? == "yes" {
                process::exit(0);
            }
            Ok(())
        });
        Ok(())
    };
    for both in ["yes", "no"] {
        let Some((succeeded, text)) = host(&[("BOTH_EXIT", both)], program)? else { break };
        assert!(succeeded && text.contains(LATE) && !text.contains("rankwire:"), "{text}");
    }
    Ok(())
}

#[test]
fn an_exit_calls_no_subscriber_whose_thread_locals_are_gone() -> Result<()> {
    thread_local!(static BUFFER: String = String::from("dropped before the handlers of exit"));
    let program = || {
        let (runtime, (sender, _lines)) = (Runtime::start()?, mpsc::channel());
        tracing::subscriber::set_global_default(Lines(sender, || BUFFER.with(|_| ())))?;
        runtime.world().send(runtime.world().rank()?, 0, &[1_u8])?;
        process::exit(0)
    };
    let Some((succeeded, text)) = host(&[], program)? else { return Ok(()) };
    assert!(succeeded && text.contains("discards a message from rank 1"), "{text}");
    Ok(())
}

#[mpi_test(ranks = 1, timeout = 20, should_fail = "out of fuel")]
fn a_failure_does_not_wait_for_a_thread_that_holds_the_output(_: &Group) -> Result<()> {
    let (locked, is_locked) = mpsc::channel();
    thread::spawn(move || {
        let _output = std::io::stdout().lock();
        locked.send(()).unwrap();
        thread::sleep(Duration::from_secs(600));
    });
    is_locked.recv()?;
    anyhow::bail!("out of fuel")
}

/// On rank 1, a worker panics while its sibling waits for it, and so does the rank.
fn lose_a_worker(world: &Group) -> Result<()> {
    if world.rank()? == 1 {
        let barrier = Barrier::new(2);
        thread::scope(|scope| {
            scope.spawn(|| barrier.wait());
            scope.spawn(|| panic!("out of fuel"));
        });
    }
    Ok(world.barrier()?)
}

#[mpi_test(
    ranks = 2,
    timeout = 20,
    should_fail = "stalled for 3s in group \"all\", barrier, for other members; a thread of rank 1 has panicked at",
    check_output = |output| assert!(output.of_rank(0).contains(": out of fuel")),
)]
fn the_stall_reports_of_other_ranks_name_the_panic_of_a_worker(world: &Group) -> Result<()> {
    world.barrier()?;
    world.set_stall_abort(Some(Duration::from_secs(3)));
    lose_a_worker(world)
}

#[mpi_test(ranks = 2, timeout = 20)]
fn a_panic_that_is_caught_is_harmless(world: &Group) -> Result<()> {
    assert!(thread::spawn(|| panic!("caught by the join")).join().is_err());
    assert!(std::panic::catch_unwind(|| panic!("caught at once")).is_err());
    Ok(world.barrier()?)
}

#[test]
fn the_environment_can_make_any_panic_end_the_job() -> Result<()> {
    let program = || {
        // Ending the job must not need the lock that the waiting thread holds.
        let _output = std::io::stdout().lock();
        lose_a_worker(Runtime::start()?.world())
    };
    for (value, expected) in
        [("1", "out of fuel"), ("maybe", "RANKWIRE_ABORT_ON_PANIC is \"maybe\"")]
    {
        let Some((succeeded, text)) = host(&[("RANKWIRE_ABORT_ON_PANIC", value)], program)? else {
            break;
        };
        assert!(!succeeded && text.contains(expected), "{text}");
    }
    Ok(())
}

#[cfg(feature = "mpi-0_8")]
#[test]
fn a_start_beside_a_program_without_rankwire_is_reported_and_ended() -> Result<()> {
    let program = || -> Result<()> {
        let is_set = |name: &str, value: &str| std::env::var(name).is_ok_and(|own| own == value);
        if is_set("PMIX_RANK", "0") || is_set("PMI_RANK", "0") {
            return Ok(Runtime::start().map(drop)?);
        }
        let _universe = is_set("OTHER_USES_MPI", "yes").then(mpi::initialize);
        thread::sleep(Duration::from_secs(600));
        Ok(())
    };
    for uses_mpi in ["yes", "no"] {
        let variables = [
            ("RANKWIRE_STALL_REPORT", "1"),
            ("RANKWIRE_STALL_ABORT", "3"),
            ("OTHER_USES_MPI", uses_mpi),
        ];
        let Some((succeeded, text)) = host(&variables, program)? else { break };
        let report = "rank 0: warning: has waited 1s in start, for other ranks; this may be because \
                      another program of the job does not use rankwire";
        assert!(!succeeded && text.contains(report) && text.contains("stalled for 3s"), "{text}");
    }
    Ok(())
}
