//! Starting and ending MPI.

use std::ffi::c_int;
use std::hash::{BuildHasher, RandomState};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Instant;

use super::failure::{self, fail};
use super::launcher::Launch;
use super::panic_notes::{JobKey, NoteReader};
use super::panics::{self, Hook};
use crate::channel::close;
use crate::error::{Error, ErrorKind};
use crate::ffi::comm::Comm;
use crate::ffi::library;
use crate::handle::Handle;
use crate::members::{self, Members};
use crate::operation::Operation;
use crate::process;
use crate::progress::stall::{self, Alert, Stall, StallLimits, read_switch};
use crate::protocol::proposal::Call;

const AWAITED_AT_START: &str = "start, for other ranks; this may be because another program of the \
                                job does not use rankwire, which all of them must";

/// Starts MPI with funneled threading, and returns the group of all ranks. Collective.
///
/// # Errors
///
/// If MPI has been started before, the launcher belongs to another MPI, or a `RANKWIRE_*` variable
/// has a bad value.
pub fn start() -> Result<Handle, Error> {
    // A bad value is reported once the ranks can merge their reports.
    let limits = StallLimits::from_environment().unwrap_or(StallLimits::DEFAULT);
    let opened = watched(limits, open_world);
    let (world, aborts) = opened.map_err(|kind| Error::new("start", kind))?;

    let mut operation = Operation::begin(&world, "start")?;
    let (rank, hosts) = (operation.rank(), operation.hosts());
    let mut random = || operation.agree(Call::default(), Ok(RandomState::new().hash_one(rank)));
    let key = JobKey { name: random()?, secret: random()? };
    let last = world.clone();
    process::with(|process| {
        process.panic_notes.replace(NoteReader::open(key, rank).ok());
        let finish = move || finish(&last).unwrap_or_else(|error| fail(&error));
        process.at_exit.set(Some(Box::new(finish)));
    });
    // A note is lost if it is sent before its reader has opened the socket.
    operation.agree(Call::default(), Ok(0))?;
    let others = Vec::from_iter(hosts.ranks_with(rank).into_iter().filter(|&other| other != rank));
    Hook { rank, key, readers: [others, vec![rank]].concat(), aborts }.install();
    let size = operation.size();
    library::enter_job(Box::new(move |status| at_exit(status, rank, size)));
    Ok(world)
}

/// The group of all ranks, and whether any panic is to end the job.
fn open_world() -> Result<(Handle, bool), ErrorKind> {
    let launch = Launch::read()?;
    launch.warn_before_start();
    if !library::initialize()? {
        failure::warn(&"this MPI was built without threads, so the program must start none");
    }
    failure::open_alarm()?;
    close::attach()?;
    let aborts = read_switch("RANKWIRE_ABORT_ON_PANIC")? == Some(true);
    let comm = Comm::world()?;
    if read_switch("RANKWIRE_ALLOW_SINGLETON")? != Some(true) && comm.size == 1 {
        launch.check_singleton()?;
    }
    let all = Members::new(members::ALL, (0..comm.size).collect());
    Ok((Handle::on_new(all, comm)?, aborts))
}

/// Runs `work`, which blocks inside MPI, with the watchdog on a thread of its own.
fn watched<R>(limits: StallLimits, work: impl FnOnce() -> R) -> R {
    // MPI cannot be asked yet, and it changes the environment while it starts.
    let rank = ["PMIX_RANK", "PMI_RANK"].into_iter().find_map(|name| std::env::var(name).ok());
    let rank = rank.map_or_else(|| "this rank".to_owned(), |rank| format!("rank {rank}"));
    let (working, done) = mpsc::channel::<()>();
    let watchdog = move || {
        let mut stall = Stall::begin(Instant::now());
        while done.recv_timeout(stall::TICK) == Err(RecvTimeoutError::Timeout) {
            stall.tick(Instant::now());
            let Some(alert) = stall.alert(limits) else { continue };
            let text = alert.text(&AWAITED_AT_START);
            if let Alert::Abort(_) = alert {
                failure::print(&format!("{rank}: {text}"));
                library::exit_with_failure();
            }
            failure::print(&format!("{rank}: warning: {text}"));
        }
    };
    thread::scope(|scope| {
        // A process that cannot have a second thread starts without the report.
        let _ = thread::Builder::new().spawn_scoped(scope, watchdog);
        let _working = working;
        work()
    })
}

/// Closes every group and ends MPI. `world` is what [`start`] gave. Collective over all ranks.
///
/// # Errors
///
/// If another rank is in a collective on `world` instead. MPI is then left running.
pub fn finish(world: &Handle) -> Result<(), Error> {
    let operation = Operation::begin(world, "finish")?;
    close::finish(operation.channel).map_err(|kind| world.error("collective", kind))?;
    operation.check(failure::close_alarm().and_then(|()| library::finalize()))
}

/// Runs when the process exits while MPI is running. Some launchers take a rank that exits with 0
/// for a success, and end the others in silence.
fn at_exit(status: c_int, rank: usize, size: usize) {
    if status != 0 {
        return failure::print(&format!("rank {rank}: exits with status {status}"));
    }
    match process::with(|process| process.at_exit.take()) {
        Some(finish) => {
            process::with(|process| process.exiting.set(true));
            panics::release_caught_panic();
            finish();
        }
        None if size > 1 => {
            failure::print(&format!("rank {rank}: a thread that cannot end MPI exits the process"));
            failure::end();
        }
        None => {}
    }
}
