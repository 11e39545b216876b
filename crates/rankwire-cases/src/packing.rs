//! The memory that a layout is measured on, and what must come of packing and unpacking it.

use rankwire_layout::{Element, Plain, as_bytes, as_bytes_mut};

use crate::layouts::Form;

/// What a buffer holds where nothing has been written.
const BLANK: u8 = 0xEE;

#[derive(Clone, Copy, Debug, Element, Plain)]
#[repr(C, align(64))]
struct Line([u8; 64]);

/// Memory that starts on a cache line, so that no launch is luckier than another.
#[derive(Debug)]
pub struct Buffer(Vec<Line>, usize);

impl Buffer {
    fn new(len: usize) -> Self {
        Self(vec![Line([BLANK; 64]); len.div_ceil(64)], len)
    }

    /// Its bytes.
    #[inline]
    pub fn get(&self) -> &[u8] {
        &as_bytes(&self.0)[..self.1]
    }

    /// Its bytes.
    #[inline]
    pub fn get_mut(&mut self) -> &mut [u8] {
        &mut as_bytes_mut(&mut self.0)[..self.1]
    }

    /// Forgets what was written.
    pub fn scrub(&mut self) {
        self.get_mut().fill(BLANK);
    }
}

/// The two sides of a layout.
#[derive(Debug)]
pub struct Buffers {
    /// What the layout describes.
    pub scattered: Buffer,
    /// Its pieces, one after the other.
    pub packed: Buffer,
}

impl Buffers {
    /// Blank buffers for `form`.
    pub fn new(form: &Form) -> Self {
        let mut packed = 0;
        form.for_each_piece(|piece| packed += piece.len());
        Self { scattered: Buffer::new(form.memory_len()), packed: Buffer::new(packed) }
    }

    /// Fills the scattered buffer, and returns what packing makes of it.
    pub fn load_scattered(&mut self, form: &Form) -> Vec<u8> {
        fastrand::Rng::with_seed(1).fill(self.scattered.get_mut());
        let mut expected = Vec::with_capacity(self.packed.get().len());
        form.for_each_piece(|piece| expected.extend_from_slice(&self.scattered.get()[piece]));
        expected
    }

    /// Fills the packed buffer, and returns what unpacking it makes of a scrubbed scattered one.
    pub fn load_packed(&mut self, form: &Form) -> Vec<u8> {
        fastrand::Rng::with_seed(2).fill(self.packed.get_mut());
        let (mut expected, mut done) = (vec![BLANK; form.memory_len()], 0);
        form.for_each_piece(|piece| {
            expected[piece.clone()].copy_from_slice(&self.packed.get()[done..][..piece.len()]);
            done += piece.len();
        });
        expected
    }
}
