//! No kernel reaches past a buffer, even to read: each lies against a page that cannot be touched.

#![cfg(unix)]

use std::{ptr, slice};

use rankwire_layout::Instructions;

use crate::model::{Model, noise};

/// A multiple of every page size in use.
const PAGES: usize = 64 << 10;

/// `PAGES` bytes between two fences, for the rest of the process.
fn fenced() -> &'static mut [u8] {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: the mapping is new and never unmapped, and its middle is checked to be writable.
    unsafe {
        let all = libc::mmap(ptr::null_mut(), 3 * PAGES, libc::PROT_NONE, flags, -1, 0);
        assert_ne!(all, libc::MAP_FAILED);
        let middle = all.byte_add(PAGES);
        assert_eq!(libc::mprotect(middle, PAGES, libc::PROT_READ | libc::PROT_WRITE), 0);
        slice::from_raw_parts_mut(middle.cast(), PAGES)
    }
}

#[test]
fn kernels_stop_at_both_ends_of_both_buffers() {
    let (scattered, packed) = (fenced(), fenced());
    let shapes = (1..=66).chain([127, 129, 257]).flat_map(|size| {
        let (item, pitch) = (Model::bytes(size), size as i64 + 1);
        let fields = Model::bytes(1).hindexed(&[(0, size), (pitch, 1)]);
        let runs = item.hindexed(&[(0, 2), (3 * pitch, 1)]);
        [
            item.hvector(37, 1, pitch),
            item.hvector(67, 1, pitch + 3),
            item.hvector(3, 1, -pitch),
            fields.hvector(5, 1, 2 * pitch),
            runs,
        ]
    });
    for (model, len) in shapes.map(|model| model.in_buffer()) {
        let (memory, size) = (noise(len, 1), model.bytes.len());
        let expected = model.pack(&memory);
        for (instructions, at_end) in
            Instructions::available().flat_map(|set| [(set, false), (set, true)])
        {
            instructions.choose();
            let place = |len: usize| if at_end { PAGES - len..PAGES } else { 0..len };
            let (scattered, packed) = (&mut scattered[place(len)], &mut packed[place(size)]);
            scattered.copy_from_slice(&memory);
            model.layout.pack(scattered, packed).unwrap();
            model.layout.unpack(packed, scattered).unwrap();
            assert!(*packed == expected && *scattered == memory, "{:?}", model.layout);
        }
    }
}
