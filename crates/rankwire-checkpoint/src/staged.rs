//! This rank's parts of a file, while they wait in memory for a background save to write them.

use std::io;
use std::ops::Range;
use std::sync::mpsc::{self, Receiver, Sender};

use rankwire_file::sieve::{Lock, Storage};

/// Bytes, and their offset in a file.
pub(crate) type Part = (u64, Vec<u8>);

/// One file of a generation, as far as this rank has to write it.
#[derive(Debug)]
pub(crate) struct StagedFile {
    pub(crate) name: String,
    /// The size to give it, on one rank. An array may end in padding, which nobody writes.
    pub(crate) size: Option<u64>,
    pub(crate) parts: Vec<Part>,
}

/// Takes the place of an array's file in a collective write in which all bytes pass through the
/// aggregators. As the array is covered, a hole in an aggregator's domain is padding, and zero.
pub(crate) struct Collector {
    /// The parts come out here, as the shared file owns its storage.
    parts: Sender<Part>,
    last: Option<Part>,
    /// No hole within or between elements is wider.
    widest_hole: u64,
}

impl Collector {
    /// A part grows only up to this size, so that it never has much room to spare.
    const LARGEST_JOINED: usize = 64 << 10;

    /// For elements of `element_size` bytes. The receiver has all parts once this is dropped.
    pub(crate) fn new(element_size: usize) -> (Self, Receiver<Part>) {
        let (parts, receiver) = mpsc::channel();
        (Self { parts, last: None, widest_hole: element_size as u64 }, receiver)
    }

    fn pass_on(&mut self) {
        if let Some((offset, mut bytes)) = self.last.take() {
            bytes.shrink_to_fit();
            // Without a receiver, the save has failed.
            let _ = self.parts.send((offset, bytes));
        }
    }
}

impl Drop for Collector {
    fn drop(&mut self) {
        self.pass_on();
    }
}

impl Storage for Collector {
    /// Only holes are read, and the end of a file fills them with zeros.
    fn read_at(&mut self, _: u64, _: &mut [u8]) -> io::Result<usize> {
        Ok(0)
    }

    /// Where sieving is turned off, padded elements come field by field, and are joined here.
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<usize> {
        let is_joined = self.last.as_ref().is_some_and(|(start, held)| {
            let end = start + held.len() as u64;
            (end..=end + self.widest_hole).contains(&offset)
                && held.len() + bytes.len() <= Self::LARGEST_JOINED
        });
        if !is_joined {
            self.pass_on();
        }
        let (start, held) = self.last.get_or_insert((offset, Vec::new()));
        held.resize((offset - *start) as usize, 0);
        held.try_reserve(bytes.len())?;
        held.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    /// No other rank writes into this one's domain, so there is nobody to keep out.
    fn lock(&mut self, _: Range<u64>, _: Lock) -> io::Result<()> {
        Ok(())
    }

    fn unlock(&mut self, _: Range<u64>) -> io::Result<()> {
        Ok(())
    }

    fn has_global_locks(&self) -> bool {
        true
    }

    fn size(&mut self) -> io::Result<u64> {
        Ok(0)
    }

    fn resize(&mut self, _: u64) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn sync(&mut self) -> io::Result<()> {
        Ok(())
    }
}
