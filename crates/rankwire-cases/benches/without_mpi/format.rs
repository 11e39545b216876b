//! Writing and reading product metadata and message heads.

use std::hint::black_box;

use anyhow::Result;
use criterion::{Criterion, Throughput};
use rankwire_format::{Carries, Entry, Head, Metadata, MetadataBuilder, Sizes};

/// The products of an event: serialized, trivially copied and missing ones in turn.
const PRODUCTS: usize = 48;
const FINGERPRINT: u64 = 0x0123_4567_89ab_cdef;

pub fn measure(criterion: &mut Criterion) -> Result<()> {
    metadata(criterion)?;
    heads(criterion);
    Ok(())
}

fn metadata(criterion: &mut Criterion) -> Result<()> {
    let kinds = [
        Entry::Serialized { size: 300 },
        Entry::TrivialCopy { properties: &[7; 8] },
        Entry::Missing,
    ];
    let entries: Vec<Entry> = kinds.into_iter().cycle().take(PRODUCTS).collect();
    let build = |buffer: Vec<u8>| -> Result<Vec<u8>> {
        let mut builder = MetadataBuilder::with_buffer(buffer);
        black_box(&entries).iter().try_for_each(|&entry| builder.push(entry))?;
        Ok(builder.into_bytes())
    };
    let bytes = build(Vec::new())?;
    assert!(Metadata::parse(&bytes)?.entries().eq(entries.iter().copied()));

    let mut group = criterion.benchmark_group("format");
    group.throughput(Throughput::Elements(PRODUCTS as u64));
    group.bench_function("metadata/build", |bencher| {
        let mut buffer = Vec::new();
        bencher.iter(|| buffer = build(std::mem::take(&mut buffer)).unwrap());
        assert_eq!(buffer, bytes);
    });
    group.bench_function("metadata/parse", |bencher| {
        bencher.iter(|| {
            for entry in Metadata::parse(black_box(&bytes)).unwrap().entries() {
                black_box(entry);
            }
        });
    });
    Ok(())
}

fn heads(criterion: &mut Criterion) {
    let (mut short, mut long) = (Vec::new(), Vec::new());
    Head::put_short(FINGERPRINT, &mut short);
    short.extend([1; 8]);
    let sizes = Sizes { skeleton: 64, regions: 4, region_bytes: 1 << 20, part: 8 << 20 };
    Head::put_long(FINGERPRINT, Carries::Nothing, sizes, &mut long);

    let mut group = criterion.benchmark_group("format");
    for (name, bytes, skeleton) in [("short", short, 8), ("long", long, sizes.skeleton)] {
        group.bench_function(format!("{name}_head/parse"), |bencher| {
            let parse = || Head::parse(black_box(&bytes)).unwrap();
            assert_eq!((parse().fingerprint(), parse().skeleton_len()), (FINGERPRINT, skeleton));
            bencher.iter(parse);
        });
    }
}
