//! Mappings and segments, attached to by this process as by any other.

use std::io::ErrorKind;
use std::thread;

use rankwire_shm::{Mapping, Segment, Ticket};

#[test]
fn a_mapping_outlives_its_creator_and_never_has_a_name() {
    let mut own = Mapping::create(100_000).unwrap();
    let [process, descriptor, ..] = own.ticket().to_words();
    let target = std::fs::read_link(format!("/proc/{process}/fd/{descriptor}")).unwrap();
    assert!(target.starts_with("/dev/shm") && !target.exists(), "{target:?}");

    let peer = Mapping::attach(own.ticket()).unwrap();
    // SAFETY: one thread uses the bytes, through one mapping at a time.
    unsafe { own.bytes().as_mut()[99_999] = 7 };
    own.close();
    assert!(Mapping::attach(own.ticket()).is_err());
    drop(own);
    // SAFETY: as above.
    assert_eq!(unsafe { &peer.bytes().as_ref()[99_998..] }, [0, 7]);
}

#[test]
fn a_ticket_that_differs_in_any_word_is_refused() {
    let own = Mapping::create(0).unwrap();
    assert!(Mapping::attach(own.ticket()).is_ok());
    for word in 0..Ticket::WORDS {
        let mut words = own.ticket().to_words();
        words[word] ^= 1 << 40;
        assert!(Mapping::attach(Ticket::from_words(words)).is_err(), "word {word}");
    }
}

#[test]
fn what_does_not_fit_is_refused_with_the_room_that_there_is() {
    for len in [1 << 50, usize::MAX] {
        let error = Mapping::create(len).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::StorageFull);
        assert!(error.to_string().starts_with("/dev/shm has "), "{error}");
    }
}

#[test]
fn two_threads_exchange_whole_records_while_their_numbers_wrap() {
    let segments = [100, 300].map(|words| Segment::create(2, words).unwrap());
    let record =
        |rank: usize, number: u32| vec![u64::from(number) + rank as u64; number as usize % 101];
    thread::scope(|scope| {
        for (rank, own) in segments.iter().enumerate() {
            let peer = Segment::attach(segments[1 - rank].ticket()).unwrap();
            scope.spawn(move || {
                for number in (-1000..1000_i32).map(i32::cast_unsigned) {
                    let (which, mut room) = (number as usize % 2, [0; 100]);
                    own.slot(which).publish(number, 0, &record(rank, number));
                    let found = loop {
                        match peer.slot(which).read(number, &mut room) {
                            Some(found) => break found,
                            None => thread::yield_now(),
                        }
                    };
                    assert_eq!(room[..found.len], record(1 - rank, number));
                }
            });
        }
    });
}
