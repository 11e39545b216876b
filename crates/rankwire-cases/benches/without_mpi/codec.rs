//! Encoding and decoding the payloads of the suite `message`.

use std::cell::LazyCell;
use std::hint::black_box;

use criterion::{Criterion, SamplingMode, Throughput};
use rankwire_cases::payloads::{Payload, array, arrays, event, records};
use rankwire_codec::hooks::{Framing, Head, Outgoing, decode_whole_into};
use rankwire_codec::{Limits, from_bytes, to_bytes};

pub fn measure(criterion: &mut Criterion, tiny: bool) {
    for (name, bytes) in arrays(tiny) {
        payload(criterion, name, &array(bytes));
    }
    payload(criterion, "event", &event(tiny));
    payload(criterion, "records", &records(tiny));
}

fn payload<P: Payload>(criterion: &mut Criterion, name: &str, value: &P) {
    let mut group = criterion.benchmark_group("codec");
    group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Bytes(value.bytes() as u64));
    let stored = LazyCell::new(|| to_bytes(value).unwrap());
    let load = || from_bytes::<P>(black_box(&stored)).unwrap();

    group.bench_function(format!("{name}/to_bytes"), |bencher| {
        assert!(load() == *value, "the value came back changed");
        bencher.iter(|| to_bytes(black_box(value)).unwrap());
    });
    group.bench_function(format!("{name}/from_bytes"), |bencher| {
        assert!(load() == *value, "the value came back changed");
        bencher.iter(load);
    });

    // What a send and a `recv_into` do when a message is all in its head, with no allocation.
    let (framing, mut message) =
        (Framing { threshold: usize::MAX, ..Framing::default() }, Outgoing::default());
    group.bench_function(format!("{name}/message"), |bencher| {
        let mut got = load();
        got.scrub();
        bencher.iter(|| {
            message.encode(black_box(value), &framing).unwrap();
            let head = Head::parse(black_box(message.head())).unwrap();
            decode_whole_into(black_box(&mut got), &head, Limits::new()).unwrap();
        });
        assert!(got == *value, "the value came back changed");
    });
}
