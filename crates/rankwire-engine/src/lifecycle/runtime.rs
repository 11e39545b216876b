//! Starting and ending MPI.

use std::ffi::c_int;
use std::hash::{BuildHasher, RandomState};
use std::rc::Rc;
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
use crate::ffi::faults::Faults;
use crate::ffi::library::{self, Job};
use crate::ffi::parent::Parent;
use crate::ffi::query;
use crate::handle::Handle;
use crate::link::LinkHandle;
use crate::members::{self, Members};
use crate::operation::Operation;
use crate::process;
use crate::progress::stall::{self, Alert, Stall, StallLimits};
use crate::protocol::proposal::Call;
use crate::settings::is_on;
use crate::trace;

/// The name of the group of a program's own ranks, in a job that has other programs.
const PROGRAM: &str = "program";

const AWAITED_AT_START: &str = "start, for other ranks; this may be because another program of the \
    job does not use rankwire. If so, start this one with `run_linked`, and have the other call \
    MPI_Comm_split on MPI_COMM_WORLD";
const AWAITED_AT_LINKED_START: &str = "start, for other ranks; every other program of the job must \
    call MPI_Init, and then MPI_Comm_split on MPI_COMM_WORLD with another colour than this one's";
const AWAITED_AT_LINKED_END: &str = "finish, for the other programs of the job to call MPI_Finalize; \
    one of them may be waiting to send to this program, or to receive from it";

/// Starts MPI with funneled threading, and returns the group of all ranks. Collective.
///
/// # Errors
///
/// If MPI has been started before, the launcher belongs to another MPI, or a `RANKWIRE_*` variable
/// has a bad value.
pub fn start() -> Result<Handle, Error> {
    start_program(None)
}

/// [`start`] in a job with other programs, which split the world by other colours. Returns the group
/// of this program's ranks, and the link to all.
pub fn start_linked(colour: u32) -> Result<(Handle, LinkHandle), Error> {
    let failed = |kind| Error::new("start", kind);
    let colour = c_int::try_from(colour).map_err(|_| {
        let highest = c_int::MAX;
        failed(ErrorKind::InvalidArgument(format!("colour {colour} is above {highest}")))
    })?;
    Ok((start_program(Some(colour))?, link_to_all().map_err(failed)?))
}

fn link_to_all() -> Result<LinkHandle, ErrorKind> {
    LinkHandle::new(members::ALL, Parent::world()?)
}

/// Without a colour, the program has the whole job.
fn start_program(colour: Option<c_int>) -> Result<Handle, Error> {
    // A bad value is reported once the ranks can merge their reports.
    let limits = StallLimits::from_environment().unwrap_or(StallLimits::DEFAULT);
    // MPI cannot be asked yet, and it changes the environment while it starts.
    let rank = ["PMIX_RANK", "PMI_RANK"].into_iter().find_map(|name| std::env::var(name).ok());
    let awaited = if colour.is_some() { AWAITED_AT_LINKED_START } else { AWAITED_AT_START };
    let opened = watched(limits, rank, awaited, || open_world(colour));
    let (world, aborts) = opened.map_err(|kind| Error::new("start", kind))?;

    let mut operation = Operation::begin(&world, "start")?;
    let (world_ranks, own) = (world.members().world_ranks(), operation.rank());
    let rank = world_ranks[own];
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
    let mut on_host = operation.hosts().ranks_with(own);
    on_host.sort_by_key(|&member| member == own);
    let readers = on_host.into_iter().map(|member| world_ranks[member]).collect();
    Hook { rank, key, readers, aborts }.install();
    let size = operation.check(query::world_size())?;
    library::enter_job(Box::new(move |status| at_exit(status, rank, size)));
    Ok(world)
}

/// The group of all ranks of this program, and whether any panic is to end the job.
fn open_world(colour: Option<c_int>) -> Result<(Handle, bool), ErrorKind> {
    let launch = Launch::read()?;
    launch.warn_before_start();
    if !library::initialize()? {
        failure::warn(&"this MPI was built without threads, so the program must start none");
    }
    let (members, comm) = colour.map_or_else(whole_job, part_of_job)?;
    close::attach()?;
    trace::read_switch()?;
    let aborts = is_on("RANKWIRE_ABORT_ON_PANIC")?;
    if !is_on("RANKWIRE_ALLOW_SINGLETON")? && query::world_size()? == 1 {
        launch.check_singleton()?;
    }
    Ok((Handle::on_new(members, comm)?, aborts))
}

fn whole_job() -> Result<(Members, Comm), ErrorKind> {
    failure::open_alarm()?;
    let comm = Comm::world()?;
    Ok((Members::new(members::ALL, (0..comm.size).collect()), comm))
}

fn part_of_job(colour: c_int) -> Result<(Members, Comm), ErrorKind> {
    let comm = Comm::program(colour)?;
    let members = Members::new(PROGRAM, comm.world_ranks()?);
    // Merged reports number the ranks as the alarm does, and a log must have those of the world.
    let is_first = members.world_ranks().iter().copied().eq(0..comm.size);
    let alarm = is_first.then(|| comm.duplicate().map(Rc::new)).transpose()?;
    process::with(|process| {
        process.alarm.replace(alarm);
        process.registry.borrow_mut().register(&members);
    });
    Ok((members, comm))
}

/// Runs `work`, which blocks inside MPI, with the watchdog on a thread of its own.
fn watched<R>(
    limits: StallLimits,
    rank: Option<String>,
    awaited: &str,
    work: impl FnOnce() -> R,
) -> R {
    let rank = rank.map_or_else(|| "this rank".to_owned(), |rank| format!("rank {rank}"));
    let (working, done) = mpsc::channel::<()>();
    let watchdog = move || {
        let mut stall = Stall::begin(Instant::now());
        while done.recv_timeout(stall::TICK) == Err(RecvTimeoutError::Timeout) {
            stall.tick(Instant::now());
            let Some(alert) = stall.alert(limits) else { continue };
            let text = alert.text(&awaited);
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

/// Closes every group and ends MPI. `world` is what [`start`] or [`start_linked`] gave. Collective
/// over all ranks.
///
/// # Errors
///
/// If another rank is in a collective on `world` instead. MPI is then left running.
pub fn finish(world: &Handle) -> Result<(), Error> {
    let operation = Operation::begin(world, "finish")?;
    close::finish(operation.channel).map_err(|kind| world.error("collective", kind))?;
    operation.check(failure::close_alarm())?;
    let is_linked = world.members().name() == PROGRAM;
    operation.check(if is_linked { leave_shared_job() } else { library::finalize(Job::Own) })
}

/// No agreement has shown that the other programs are ending too, so `MPI_Finalize` is watched.
fn leave_shared_job() -> Result<(), ErrorKind> {
    let link = link_to_all()?;
    link.discard_leftovers();
    let (limits, rank) = (process::with(|process| process.limits.get()), link.rank().to_string());
    watched(limits, Some(rank), AWAITED_AT_LINKED_END, || library::finalize(Job::Shared))
}

/// Runs when the process exits while MPI is running. Some launchers take a rank that exits with 0
/// for a success, and end the others in silence.
fn at_exit(status: c_int, rank: usize, size: usize) {
    if status != 0 {
        failure::print(&format!("rank {rank}: exits with status {status}"));
        if size > 1 && Faults::get().launcher_misses_exits {
            failure::end_with(status);
        }
        return;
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
