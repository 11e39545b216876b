//! Packing and unpacking the layouts of the suite `pack`.

use std::hint::black_box;

use anyhow::Result;
use criterion::{Criterion, SamplingMode, Throughput};
use rankwire_cases::layouts::{Form, NAMES, SIZES, Size};
use rankwire_cases::packing::Buffers;

pub fn measure(criterion: &mut Criterion, tiny: bool) -> Result<()> {
    let mut group = criterion.benchmark_group("layout");
    group.sampling_mode(SamplingMode::Flat);
    for name in NAMES {
        for (label, size) in SIZES {
            let form = Form::new(name, if tiny { Size::Tiny } else { size })?;
            let layout = form.layout()?;
            group.throughput(Throughput::Bytes(layout.size()));

            for (direction, packs) in [("pack", true), ("unpack", false)] {
                let mut state = None;
                group.bench_function(format!("{name}/{label}/{direction}"), |bencher| {
                    let (Buffers { scattered, packed }, expected) =
                        state.get_or_insert_with(|| {
                            let mut buffers = Buffers::new(&form);
                            let load =
                                if packs { Buffers::load_scattered } else { Buffers::load_packed };
                            let expected = load(&mut buffers, &form);
                            (buffers, expected)
                        });
                    let (scattered, packed) = (scattered.get_mut(), packed.get_mut());
                    bencher.iter(|| match packs {
                        true => layout.pack(black_box(&*scattered), packed).unwrap(),
                        false => layout.unpack(black_box(&*packed), scattered).unwrap(),
                    });
                    let output = if packs { packed } else { scattered };
                    assert!(output == expected, "the bytes are wrong");
                });
            }
        }
    }
    Ok(())
}
