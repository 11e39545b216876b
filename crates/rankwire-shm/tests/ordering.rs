//! The slots under `loom`, which tries every order of memory that a processor such as Arm may show.

use loom::sync::Arc;
use loom::thread;

use crate::atomic::AtomicU64;
use crate::slot::Slot;

mod atomic {
    pub(crate) use loom::sync::atomic::AtomicU64;
}
#[path = "../src/slot.rs"]
mod slot;

/// Two slots for each rank, of two words each.
struct Host(Vec<[AtomicU64; 3]>);

impl Host {
    fn slot(&self, rank: u8, which: u32) -> Slot<'_> {
        Slot::new(&self.0[2 * usize::from(rank) + which as usize])
    }

    fn publish(&self, rank: u8, which: u32, number: u32) {
        self.slot(rank, which).publish(number, rank, &record(rank, number));
    }

    fn expect(&self, rank: u8, which: u32, number: u32) {
        let mut room = [0; 2];
        let found = loop {
            match self.slot(rank, which).read(number, &mut room) {
                Some(found) => break found,
                None => thread::yield_now(),
            }
        };
        assert_eq!((found.len, found.note, room), (2, rank, record(rank, number)));
    }
}

fn record(rank: u8, number: u32) -> [u64; 2] {
    [1, 2].map(|word| u64::from(rank) * 100 + u64::from(number) * 10 + word)
}

fn check(ranks: u8, program: fn(&Host, u8)) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(2);
    model.check(move || {
        let slots = (0..2 * ranks).map(|_| [0; 3].map(AtomicU64::new));
        let host = Arc::new(Host(slots.collect()));
        let spawn = |rank: u8| {
            let host = Arc::clone(&host);
            thread::spawn(move || program(&host, rank))
        };
        let others: Vec<thread::JoinHandle<()>> = (1..ranks).map(spawn).collect();
        program(&host, 0);
        others.into_iter().for_each(|other| other.join().unwrap());
    });
}

#[test]
fn ranks_that_read_each_other_can_alternate_between_two_slots() {
    check(2, |host, rank| {
        for number in 0..3 {
            host.publish(rank, number % 2, number);
            host.expect(1 - rank, number % 2, number);
        }
    });
}

#[test]
fn a_parent_and_its_child_need_one_slot_each() {
    check(2, |host, rank| {
        for number in 0..3 {
            if rank == 0 {
                host.expect(1, 0, number);
                host.publish(0, 1, number);
            } else {
                host.publish(1, 0, number);
                host.expect(0, 1, number);
            }
        }
    });
}

#[test]
fn a_reader_that_is_told_of_a_cleared_slot_never_sees_its_old_record() {
    check(2, |host, rank| {
        if rank == 0 {
            host.slot(0, 0).publish(0, 9, &[9]);
            host.slot(0, 0).clear();
            host.publish(0, 1, 0);
            host.publish(0, 0, 0);
        } else {
            host.expect(0, 1, 0);
            host.expect(0, 0, 0);
        }
    });
}
