//! Programs that start and end MPI themselves, or read the environment when they do.

use std::process::Command;

use anyhow::Result;
use rankwire_group::{ErrorKind, Runtime};

use crate::launch::{FINISHED, IS_RANK, TIMEOUT, host};
use crate::samples::{BEYOND_EAGER, assert_fails, ring};

fn assert_succeeds(program: fn() -> Result<()>) -> Result<()> {
    if let Some((succeeded, text)) = host(&[], program)? {
        assert!(succeeded && text.matches(FINISHED).count() == 2, "{text}");
        assert!(!text.contains("leaked"), "{text}");
    }
    Ok(())
}

#[test]
fn handles_that_outlive_mpi_return_errors_and_drop_quietly() -> Result<()> {
    assert_succeeds(|| {
        let runtime = Runtime::start()?;
        assert_eq!(Runtime::start().unwrap_err().kind(), &ErrorKind::AlreadyStarted);
        let (world, team) = (runtime.world().clone(), runtime.world().subgroup("team", [1, 0])?);
        let receive = team.irecv_vec::<u8>(0, 1)?;
        let send =
            team.isend(ring(&team)?.0, 0, vec![crate::samples::Sample::at(1); BEYOND_EAGER])?;
        runtime.finish()?;

        assert_fails(world.barrier(), "MPI has ended");
        assert_fails(world.self_group(), "MPI has ended");
        assert_fails(team.send(0, 0, &[0_u8]), "MPI has ended");
        assert!(!receive.test() && send.test());
        assert_fails(receive.wait(), "MPI has ended");
        assert_fails::<Vec<crate::samples::Padded>>(send.wait(), "MPI has ended");
        Ok(())
    })
}

/// Rank 1 leaves in its own way, while rank 0 waits for it in a barrier.
fn assert_leaving_ends_the_job(program: fn() -> Result<()>, words: &str) -> Result<()> {
    if let Some((succeeded, text)) = host(&[], program)? {
        assert!(!succeeded && text.contains(words), "{text}");
    }
    Ok(())
}

fn on_rank_1(leave: fn(&Runtime) -> Result<()>) -> Result<()> {
    let runtime = Runtime::start()?;
    if runtime.world().rank()? == 1 {
        leave(&runtime)?;
    }
    Ok(runtime.world().barrier()?)
}

#[test]
fn aborting_a_runtime_ends_the_job() -> Result<()> {
    assert_leaving_ends_the_job(|| on_rank_1(|runtime| runtime.abort("no fuel")), "rank 1: no fuel")
}

#[test]
fn a_panic_past_a_runtime_ends_the_job() -> Result<()> {
    assert_leaving_ends_the_job(|| on_rank_1(|_| panic!("no fuel")), "no fuel")
}

#[test]
fn an_error_past_a_runtime_ends_the_job() -> Result<()> {
    assert_leaving_ends_the_job(|| on_rank_1(|_| anyhow::bail!("no fuel")), "without `finish`")
}

#[test]
fn the_environment_sets_the_stall_limits() -> Result<()> {
    let deadlock = || {
        rankwire_group::run(|world| {
            world.set_stall_abort(None);
            world.recv_vec::<u8>(ring(world)?.0, 0).map(drop)
        });
        Ok(())
    };
    for (variables, expected) in [
        (
            [("RANKWIRE_STALL_REPORT", "0.1"), ("RANKWIRE_STALL_ABORT", "0.5")],
            ["has waited 100ms", "stalled for 500ms"],
        ),
        (
            [("RANKWIRE_STALL_REPORT", "never"), ("RANKWIRE_STALL_ABORT", "soon")],
            ["ranks 0-1: ", "RANKWIRE_STALL_ABORT is \"soon\""],
        ),
    ] {
        let Some((succeeded, text)) = host(&variables, deadlock)? else { break };
        assert!(!succeeded && expected.iter().all(|part| text.contains(part)), "{text}");
    }
    Ok(())
}

#[cfg(feature = "mpi-0_8")]
#[test]
fn a_program_on_the_mpi_crate_adopts_and_borrows_communicators() -> Result<()> {
    use mpi::traits::{Communicator, Destination, Source};
    use rankwire_group::Group;

    assert_succeeds(|| {
        let early = Group::adopt("early", &mpi::topology::SimpleCommunicator::world());
        assert_fails(early, "MPI has not been started");
        let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
        let (world, rank) = (universe.world(), universe.world().rank());
        let reversed =
            world.split_by_color_with_key(mpi::topology::Color::with_value(0), -rank).unwrap();
        let group = Group::adopt("reversed", &reversed)?;
        assert_eq!(group.members().world_ranks(), [1, 0]);

        let lent = group.to_communicator()?;
        let other = ring(&group)?.0;
        reversed.process_at_rank(other as i32).send(&1_u8);
        lent.process_at_rank(other as i32).send(&2_u8);
        group.send(other, 0, &[3_u8])?;
        assert_eq!(group.recv_vec::<u8>(other, 0)?.0, [3]);
        assert_eq!(lent.any_process().receive::<u8>().0, 2);
        assert_eq!(reversed.any_process().receive::<u8>().0, 1);

        let elsewhere =
            || Group::adopt("thread", &mpi::topology::SimpleCommunicator::world()).map(drop);
        assert_fails(
            std::thread::spawn(elsewhere).join().unwrap(),
            "only the thread that started MPI",
        );
        drop(group.isend(other, 0, vec![0_u8; BEYOND_EAGER])?);
        drop((lent, reversed));
        drop(universe);
        assert_fails(group.barrier(), "MPI has ended");
        Ok(())
    })
}

#[test]
fn the_launcher_of_another_mpi_is_an_error() -> Result<()> {
    if std::env::var_os(IS_RANK).is_some() {
        return Ok(Runtime::start()?.finish()?);
    }
    // All that a process gets from a foreign launcher is variables that its MPI ignores.
    let open_mpi = rankwire_engine::library_version()?.contains("Open MPI");
    let variable = if open_mpi { "PMI_SIZE" } else { "OMPI_COMM_WORLD_SIZE" };
    for (ranks, allow, refused) in [("4", "0", true), ("1", "0", false), ("4", "1", false)] {
        let output = Command::new("timeout")
            .arg(TIMEOUT.as_secs().to_string())
            .arg(std::env::current_exe()?)
            .args(["--exact", std::thread::current().name().unwrap_or_default()])
            .envs([(IS_RANK, "1"), (variable, ranks), ("RANKWIRE_ALLOW_SINGLETON", allow)])
            .output()?;
        let text = String::from_utf8(output.stdout)?;
        assert_eq!(output.status.success(), !refused, "{text}");
        for words in [&format!("started 4 ranks ({variable})"), "RANKWIRE_ALLOW_SINGLETON=1"] {
            assert_eq!(text.contains(words), refused, "{text}");
        }
    }
    Ok(())
}
