//! Jobs that the harness must fail. Each is an ignored test, which an ordinary test runs and judges.

use std::path::Path;
use std::process::{self, Command};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use rankwire_test::group::{Error, Group};
use rankwire_test::mpi_test;

/// Runs one of the jobs below, checks that it fails and is logged so, and returns what it printed.
fn failure_of(job: &str, launcher: Option<&str>) -> String {
    let name = format!("broken::{job}::mpi");
    let log = tempfile::NamedTempFile::new().unwrap();
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([&name, "--exact", "--ignored"]).env("RANKWIRE_TEST_LOG", log.path());
    command.env_remove("RANKWIRE_TEST_RANKS").env_remove("RUST_TEST_NOCAPTURE");
    command.envs(launcher.map(|line| ("RANKWIRE_TEST_LAUNCHER", line)));
    let output = command.output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(!output.status.success(), "{text}");
    assert_eq!(fs::read_to_string(log.path()).unwrap(), format!("failed\t{name}\n"));
    text
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
}

#[mpi_test(ranks = 3)]
#[ignore = "fails on purpose"]
fn panics(world: &Group) -> Result<(), Error> {
    if world.rank()? == 2 {
        println!("last words");
        panic!("out of fuel");
    }
    world.barrier()
}

#[test]
fn a_panic_on_one_rank_fails_and_shows_that_rank() {
    let text = failure_of("panics", None);
    assert_says(&text, &["== rank 2 printed:\n   last words", "out of fuel", "did not finish"]);
}

#[mpi_test(ranks = 2, timeout = 4, should_fail = "process")]
#[ignore = "fails on purpose"]
fn hangs(world: &Group) -> Result<(), Error> {
    println!("process {}", process::id());
    if world.rank()? == 1 {
        thread::sleep(Duration::MAX);
    }
    world.barrier()
}

#[test]
fn a_hang_fails_even_where_failure_is_expected_and_leaves_no_process() {
    let text = failure_of("hangs", None);
    assert_says(&text, &["timed out after 4 s"]);
    let ids: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("   process ")).collect();
    assert_eq!(ids.len(), 2, "{text}");
    // An orphan stays a zombie where nothing reaps it, as in many containers.
    let alive = |id: &&str| {
        fs::read_to_string(Path::new("/proc").join(id).join("stat"))
            .is_ok_and(|stat| !stat.contains(") Z "))
    };
    let start = Instant::now();
    while ids.iter().any(alive) {
        assert!(start.elapsed() < Duration::from_secs(5), "ranks outlive the test");
        thread::sleep(Duration::from_millis(20));
    }
}

#[mpi_test(ranks = 2)]
#[ignore = "fails on purpose"]
fn leaves_early(world: &Group) -> Result<(), Error> {
    world.barrier()?;
    process::exit(0)
}

#[test]
fn an_early_exit_with_status_0_fails() {
    assert_says(&failure_of("leaves_early", None), &["ranks [0, 1] did not finish"]);
}

#[mpi_test(ranks = 2)]
#[ignore = "fails under the wrong launcher"]
fn meets(world: &Group) -> Result<(), Error> {
    world.barrier()
}

#[test]
fn a_launcher_that_starts_separate_jobs_fails() {
    // What another MPI's launcher does: it starts processes that each find themselves alone.
    let launcher = r#"sh -c 'shift 2; "$@"; "$@"' sh"#;
    assert_says(&failure_of("meets", Some(launcher)), &["saw a world of 1", "launcher"]);
}

#[test]
fn a_launcher_that_starts_nothing_fails() {
    assert_says(&failure_of("meets", Some("true")), &["no rank reached the test"]);
    assert_says(&failure_of("meets", Some("no-such-mpiexec")), &["no-such-mpiexec: No such"]);
    assert_says(&failure_of("meets", Some("'")), &["RANKWIRE_TEST_LAUNCHER", "not a command"]);
}

#[mpi_test(ranks = 1, should_fail = "anything")]
#[ignore = "fails on purpose"]
fn succeeds(_: &Group) {
    println!("anything");
}

#[mpi_test(ranks = 1, should_fail = ["out of fuel", "out of time"])]
#[ignore = "fails on purpose"]
fn fails_otherwise(_: &Group) -> Result<(), &'static str> {
    Err("out of fuel")
}

#[mpi_test(ranks = 1, check_output = |output| assert_eq!(output.count("again"), 1, "repeated"))]
#[ignore = "fails on purpose"]
fn repeats_itself(_: &Group) {
    println!("again and again");
}

#[test]
fn an_expectation_that_is_not_met_fails() {
    assert_says(&failure_of("succeeds", None), &["should fail, but exited with 0"]);
    assert_says(&failure_of("fails_otherwise", None), &[r#"did not print "out of time""#]);
    assert_says(&failure_of("repeats_itself", None), &["repeated"]);
}
