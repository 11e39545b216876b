//! Rings between two threads.

use rankwire_shm::{RingReader, RingWriter};

fn ring(capacity: usize) -> (RingWriter, RingReader) {
    let writer = RingWriter::create(capacity).unwrap();
    // SAFETY: this is its only reader.
    let reader = unsafe { RingReader::attach(writer.ticket()) }.unwrap();
    (writer, reader)
}

#[test]
fn a_cell_is_reused_only_after_its_release() {
    let (mut writer, mut reader) = ring(3);
    reader.release();
    assert_eq!((reader.oldest(), reader.read(0)), (0, None));
    (0..RingWriter::DEPTH as u8).for_each(|at| writer.write(at.into(), 3, |room| room.fill(at)));
    assert!(!writer.has_room());
    assert_eq!(reader.read(2), Some((2, &[2_u8; 3][..])));
    assert_eq!(reader.read(RingWriter::DEPTH as u64), None);
    reader.release();
    assert!(writer.has_room() && reader.read(0).is_none());
}

#[test]
fn messages_arrive_whole_and_in_order() {
    let ((mut writer, mut reader), len_of) = (ring(1000), |number: u64| number as usize * 7 % 1001);
    std::thread::scope(|scope| {
        scope.spawn(move || {
            for number in 0..2000 {
                while !writer.has_room() {
                    std::thread::yield_now();
                }
                writer.write(!number, len_of(number), |room| room.fill(number as u8));
            }
        });
        let mut wrong = 0;
        for number in 0..2000 {
            while reader.read(number).is_none() {
                std::thread::yield_now();
            }
            let due = vec![number as u8; len_of(number)];
            wrong += usize::from(reader.read(number) != Some((!number, &due[..])));
            reader.release();
        }
        assert_eq!(wrong, 0);
    });
}
