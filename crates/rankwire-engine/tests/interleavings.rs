//! The queue and the reply between threads, under `loom`, which tries their interleavings and orders
//! of memory. No timeout passes there, so a lost wake-up is a deadlock.

use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::Duration;

use loom::sync::Notify;
use loom::thread;

use crate::queue::JobQueue;
use crate::reply::Reply;

#[path = "../src/threads/queue.rs"]
mod queue;
#[path = "../src/threads/reply.rs"]
#[expect(dead_code, reason = "what the watchdog asks orders nothing")]
mod reply;

/// The models of what those two take from the standard library.
mod sync {
    pub(crate) use loom::sync::{Condvar, Mutex, MutexGuard, atomic::AtomicBool};

    /// A model cannot repeat a loop that the clock ends.
    pub(crate) const YIELDING: std::time::Duration = std::time::Duration::ZERO;

    pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
        mutex.lock().unwrap()
    }
}

fn model(test: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(test);
}

/// Takes jobs as the server does, until the queue is closed.
fn serve<J>(queue: &JobQueue<J>, mut start: impl FnMut(J)) {
    let mut jobs = Vec::new();
    loop {
        queue.sleep(Duration::MAX);
        let is_open = queue.take(&mut jobs);
        jobs.drain(..).for_each(&mut start);
        if !is_open {
            return;
        }
    }
}

#[test]
fn the_server_gets_exactly_the_accepted_jobs_of_each_thread_in_order() {
    model(|| {
        let queue: Arc<JobQueue<u8>> = Arc::default();
        let (straggling, closing) = (Arc::clone(&queue), Arc::clone(&queue));
        let straggler =
            thread::spawn(move || [1, 2].map(|job| straggling.push(job).ok().map(|()| job)));
        let closer = thread::spawn(move || {
            closing.push(0).unwrap();
            closing.close();
        });
        let mut served = Vec::new();
        serve(&queue, |job| served.push(job));
        closer.join().unwrap();
        served.remove(served.iter().position(|&job| job == 0).unwrap());
        assert!(served.into_iter().eq(straggler.join().unwrap().into_iter().flatten()));
    });
}

#[test]
fn a_sleeping_server_and_a_sleeping_thread_wake_each_other() {
    model(|| {
        let queue: Arc<JobQueue<Arc<Reply<u8>>>> = Arc::default();
        let own = Arc::clone(&queue);
        let client = thread::spawn(move || {
            for _ in 0..2 {
                let reply: Arc<Reply<u8>> = Arc::default();
                own.push(Arc::clone(&reply)).unwrap();
                assert!(reply.wait(Duration::MAX));
                assert_eq!(reply.take(None), Some(7));
            }
            own.close();
        });
        serve(&queue, |reply| assert!(reply.set(7)));
        client.join().unwrap();
    });
}

struct Executor(Notify);

impl Wake for Executor {
    fn wake(self: Arc<Self>) {
        self.0.notify();
    }
}

#[test]
fn a_future_is_woken_and_either_takes_a_reply_or_sees_it_revoked() {
    model(|| {
        let reply: Arc<Reply<&str>> = Arc::default();
        let own = Arc::clone(&reply);
        let server = thread::spawn(move || own.set("message") && own.set("revoked"));
        let executor = Arc::new(Executor(Notify::new()));
        let waker = Waker::from(Arc::clone(&executor));
        let taken = loop {
            match reply.take(Some(&waker)) {
                Some(taken) => break taken,
                None => executor.0.wait(),
            }
        };
        assert_eq!(taken == "revoked", server.join().unwrap());
    });
}
