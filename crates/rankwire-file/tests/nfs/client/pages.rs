//! The cache of one file's data and size.
//!
//! - What a host has read stays in its cache until it opens the file again or takes a lock.
//! - A write stays there until the host syncs, closes, opens, locks or unlocks the file.
//! - Without a lock or `O_DSYNC`, a write marks its whole page for writing back.
//! - If the server refuses the data, only a sync or a close says so, and only once.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};

const PAGE: u64 = 4096;

struct Page {
    bytes: Vec<u8>,
    dirty: Vec<Range<usize>>,
}

pub struct CachedFile {
    server: File,
    pub size: u64,
    pages: BTreeMap<u64, Page>,
    /// The code of a failed write-back that nobody has been told of.
    error: Option<i32>,
    /// The descriptors of this host that hold a lock.
    pub lockers: HashSet<i32>,
    /// A host keeps a file that it has deleted itself for as long as it has it open.
    pub deleted_here: bool,
}

/// For each page in `len` bytes from `offset`: its number, the range in it, and that in the bytes.
fn split(offset: u64, len: usize) -> impl Iterator<Item = (u64, Range<usize>, Range<usize>)> {
    let end = offset + len as u64;
    (offset / PAGE..end.div_ceil(PAGE)).filter(move |_| len > 0).map(move |number| {
        let (from, to) = (offset.max(number * PAGE), end.min((number + 1) * PAGE));
        let after = |start: u64| (from - start) as usize..(to - start) as usize;
        (number, after(number * PAGE), after(offset))
    })
}

impl CachedFile {
    pub fn new(server: File) -> Self {
        let (pages, lockers) = Default::default();
        Self { server, size: 0, pages, error: None, lockers, deleted_here: false }
    }

    /// Fails if another host has deleted the file.
    pub fn check_handle(&self) -> io::Result<()> {
        match self.server.metadata()?.nlink() {
            0 if !self.deleted_here => Err(io::Error::from_raw_os_error(libc::ESTALE)),
            _ => Ok(()),
        }
    }

    /// Writes back, and forgets the data and the size.
    pub fn revalidate(&mut self, quota: u64) {
        self.write_back(quota);
        self.pages.clear();
        self.size = self.server.metadata().unwrap().len();
    }

    fn page(&mut self, number: u64) -> io::Result<&mut Page> {
        if !self.pages.contains_key(&number) {
            let mut bytes = vec![0; PAGE as usize];
            if number * PAGE < self.size {
                self.check_handle()?;
                let _len = self.server.read_at(&mut bytes, number * PAGE)?;
            }
            self.pages.insert(number, Page { bytes, dirty: Vec::new() });
        }
        Ok(self.pages.get_mut(&number).unwrap())
    }

    pub fn read(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.size.saturating_sub(offset).min(buffer.len() as u64) as usize;
        for (number, in_page, in_buffer) in split(offset, len) {
            buffer[in_buffer].copy_from_slice(&self.page(number)?.bytes[in_page]);
        }
        Ok(len)
    }

    pub fn write(&mut self, offset: u64, bytes: &[u8], is_synchronous: bool) -> io::Result<()> {
        let widens = !is_synchronous && self.lockers.is_empty();
        for (number, in_page, in_bytes) in split(offset, bytes.len()) {
            let known = self.size.saturating_sub(number * PAGE).min(PAGE) as usize;
            let page = self.page(number)?;
            page.bytes[in_page.clone()].copy_from_slice(&bytes[in_bytes]);
            page.dirty.push(if widens { 0..known.max(in_page.end) } else { in_page.clone() });
            self.size = self.size.max(number * PAGE + in_page.end as u64);
        }
        Ok(())
    }

    /// The server refuses what reaches past byte `quota`.
    pub fn write_back(&mut self, quota: u64) {
        let is_stale = self.check_handle().is_err();
        for (number, Page { bytes, dirty }) in &mut self.pages {
            for range in dirty.drain(..) {
                let offset = number * PAGE + range.start as u64;
                let error = if is_stale {
                    Some(libc::ESTALE)
                } else if offset + range.len() as u64 > quota {
                    Some(libc::EDQUOT)
                } else {
                    let written = self.server.write_all_at(&bytes[range], offset);
                    written.err().and_then(|cause| cause.raw_os_error())
                };
                self.error = self.error.or(error);
            }
        }
    }

    /// Writes back, and reports the first failure since the last call of this.
    pub fn flush(&mut self, quota: u64) -> io::Result<()> {
        self.write_back(quota);
        self.error.take().map_or(Ok(()), |code| Err(io::Error::from_raw_os_error(code)))
    }
}
