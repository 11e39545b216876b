//! The headers of `.npy` files.
//!
//! An input is parsed as the start of a file, and again as the text of a header, since few
//! mutations would keep the length right.

use rankwire_file::NpyHeader;
use rankwire_layout::{Element, Order};

use crate::memory::within;

#[derive(Clone, Copy, Element)]
struct Cell {
    id: u8,
    flow: [f64; 2],
}

/// Texts with every kind of literal and type, and one whole header.
pub fn seeds() -> Vec<Vec<u8>> {
    let types = [
        "'<f8'",
        "u'float64' # a comment\n",
        "'u1, (2,3)>i2, 3S5'",
        "[('id', '|b1'), ('', '|V7'), ('flow', '>f8', (2,))]",
        r#"[((1.5e-3, r"a\b"), [('\x41\u00e9\101', 'M8[25ns]')], 0x2), ['''b''', ('U', 1_0), [1]]]"#,
    ];
    let text = |descr| format!("{{'descr': {descr}, 'fortran_order': True, 'shape': (2L, +3), }}");
    let mut seeds: Vec<Vec<u8>> = types.map(|descr| text(descr).into()).into();
    seeds.push(framed(1, &seeds[0]));
    for text in &seeds[..types.len()] {
        NpyHeader::parse(&framed(2, text)).unwrap();
    }
    seeds
}

/// Memory follows the length of the input, and an error is one short line. What is accepted lies
/// within the input, and prints a type that means the same.
pub fn check(bytes: &[u8]) {
    for bytes in [bytes, &framed(2, bytes), &framed(3, bytes)] {
        match within(4096 + 256 * bytes.len(), || NpyHeader::parse(bytes)) {
            Ok(header) => check_accepted(&header, bytes),
            Err(problem) => assert!(problem.len() < 1000 && !problem.contains('\n'), "{problem}"),
        }
    }
}

fn check_accepted(header: &NpyHeader, bytes: &[u8]) {
    let data_size = |header: &NpyHeader| header.file_size() - header.data_start();
    assert_eq!(NpyHeader::parse(&bytes[..header.data_start() as usize]).as_ref(), Ok(header));
    assert!(header.is_readable_as::<Cell>() || !header.holds::<Cell>());
    if header.is_readable_as::<f64>() {
        assert_eq!(data_size(header), header.shape().iter().product::<usize>() as u64 * 8);
    }

    let printed = header.to_string();
    let (descr, rest) = printed.rsplit_once(", shape ").unwrap();
    let (shape, _) = rest.rsplit_once(", ").unwrap();
    let fortran = if header.order() == Order::C { "False" } else { "True" };
    let text = format!("{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': {shape}}}");
    match NpyHeader::parse(&framed(3, text.as_bytes())) {
        Ok(again) => {
            assert_eq!((again.shape(), again.order()), (header.shape(), header.order()));
            assert_eq!(data_size(&again), data_size(header));
            assert_eq!(again.is_readable_as::<Cell>(), header.is_readable_as::<Cell>());
        }
        // The printed form can be longer and deeper, and so pass a limit.
        Err(problem) => {
            let limits = ["nests more", "the limit is", "too large"];
            assert!(limits.iter().any(|limit| problem.contains(limit)), "{text}: {problem}");
        }
    }
}

fn framed(version: u8, text: &[u8]) -> Vec<u8> {
    let len = (text.len() as u32).to_le_bytes();
    [b"\x93NUMPY", &[version, 0][..], &len[..if version == 1 { 2 } else { 4 }], text].concat()
}
