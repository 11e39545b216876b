//! How a job with another program starts, stalls, fails and ends.

use std::time::Duration;

use anyhow::bail;
use rankwire::group::{ErrorKind, Runtime, run_linked};
use rankwire::prelude::*;
use rankwire_test::{Attendance, Output};

use crate::support::{dismiss, job, linked, peer_first, peer_last, set_variable};

const SOON: Option<Duration> = Some(Duration::from_secs(1));

job! {
    an_error_ends_the_other_program_and_names_the_world_rank,
    ranks = 2, timeout = 30, should_fail = &["rankwire: rank 2: out of fuel"];
    |scratch| peer_first(scratch, "split done"),
    linked(|ours, _| if ours.rank()? == 1 { bail!("out of fuel") } else { Ok(ours.barrier()?) }),
}

job! {
    the_first_program_of_a_job_merges_equal_causes,
    ranks = 2, timeout = 30, should_fail = &["rankwire: ranks 0-1: panicked", "out of fuel"];
    |scratch| peer_last(scratch, "split sleep"),
    linked(|ours, _| {
        ours.barrier()?;
        panic!("out of fuel")
    }),
}

job! {
    a_failure_of_the_other_program_ends_this_one,
    ranks = 1, timeout = 30, should_fail = &[];
    |scratch| peer_first(scratch, "split done fail"),
    linked(|_, link| {
        dismiss(link, 0)?;
        Ok(link.probe(0, 1).map(drop)?)
    }),
}

job! {
    a_wait_on_the_link_is_under_the_watchdog,
    ranks = 1, timeout = 30,
    should_fail = &["rank 1: stalled for 1s in link \"all\", recv_vec, for rank 0, tag 5"];
    |scratch| peer_first(scratch, "split done"),
    linked(|ours, link| {
        ours.set_stall_abort(SOON);
        Ok(link.recv_vec::<u8>(0, 5).map(drop)?)
    }),
}

job! {
    so_is_the_wait_for_the_other_program_to_end,
    ranks = 1, timeout = 30,
    should_fail = &["rank 1: stalled for 1s in finish, for the other programs of the job"];
    |scratch| peer_first(scratch, "split done"),
    linked(|ours, _| {
        ours.set_stall_abort(SOON);
        Ok(())
    }),
}

fn the_peer_finishes(output: &Output) {
    assert_eq!(output.count("peer: finished"), 1);
}

job! {
    a_message_that_nobody_received_does_not_hold_its_sender,
    ranks = 1, timeout = 30,
    check_output = |output| {
        the_peer_finishes(output);
        assert_eq!(output.count("link \"all\" discards a message from rank 0 with tag 1"), 1);
    };
    |scratch| peer_first(scratch, "split long"),
    linked(|_, link| Ok(link.probe(0, 1).map(drop)?)),
}

job! {
    a_link_that_outlives_mpi_returns_errors, ranks = 1, check_output = the_peer_finishes;
    |scratch| peer_first(scratch, "split done"),
    |attendance| {
        let error = Runtime::start_linked(1 << 31).unwrap_err().to_string();
        assert_eq!(error, "start: colour 2147483648 is above 2147483647");
        let (runtime, link) = Runtime::start_linked(0).unwrap();
        attendance.arrive(runtime.world()).unwrap();
        dismiss(&link, 0).unwrap();
        runtime.finish().unwrap();
        assert_eq!(*link.send(0, 0, &[1_u8]).unwrap_err().kind(), ErrorKind::Ended);
        assert_eq!(*link.try_probe(0, 0).unwrap_err().kind(), ErrorKind::Ended);
        ExitCode::SUCCESS
    },
}

job! {
    an_exit_with_status_0_ends_mpi_in_order, ranks = 1, check_output = the_peer_finishes;
    |scratch| peer_first(scratch, "split done"),
    |attendance| {
        let (runtime, link) = Runtime::start_linked(0).unwrap();
        attendance.arrive(runtime.world()).unwrap();
        dismiss(&link, 0).unwrap();
        std::mem::forget(runtime);
        ExitCode::SUCCESS
    },
}

/// Runs a `main` that is to stall before it has a group.
fn stalling(main: fn() -> ExitCode) -> impl FnOnce(&Attendance) -> ExitCode {
    move |attendance| {
        attendance.arrive_as(0, 1).unwrap();
        set_variable("RANKWIRE_STALL_ABORT", "3");
        main()
    }
}

job! {
    the_report_of_a_plain_start_names_run_linked,
    ranks = 1, timeout = 30, should_fail = &["stalled for 3s in start", "with `run_linked`"];
    |scratch| peer_last(scratch, "sleep"),
    stalling(|| rankwire::run(|_| anyhow::Ok(()))),
}

job! {
    the_report_of_a_linked_start_names_the_call_that_is_missing,
    ranks = 1, timeout = 30, should_fail = &["stalled for 3s in start", "then MPI_Comm_split"];
    |scratch| peer_last(scratch, "done"),
    stalling(|| run_linked(0, |_, _| anyhow::Ok(()))),
}
