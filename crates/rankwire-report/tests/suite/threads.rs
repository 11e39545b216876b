//! Timers that threads share.

use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use rankwire_report::Timers;

#[test]
fn threads_are_inside_one_timer_together_and_lose_no_count() {
    let (timers, all_inside) = (Timers::new(), Barrier::new(4));
    let work = || {
        all_inside.wait();
        for _ in 0..1000 {
            timers.add("inner", Duration::from_millis(1));
            timers.add_bytes("inner", 2);
        }
    };
    thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| timers.time("outer", work)))));
    let inner = timers.get("inner").unwrap();
    assert_eq!((inner.time(), inner.bytes()), (Duration::from_secs(4), 8000));
}

#[test]
fn a_clone_counts_on_its_own() {
    let timers = Timers::new();
    timers.add_bytes("read", 1);
    let clone = timers.clone();
    clone.add_bytes("read", 2);
    assert_eq!([timers, clone].map(|timers| timers.get("read").unwrap().bytes()), [1, 3]);
}
