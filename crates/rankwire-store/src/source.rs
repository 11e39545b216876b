//! One file of a checkpoint, which gives out only bytes that match their checksums.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rankwire_sieve::hooks::refresh_names;
use rankwire_sieve::{Lock, Storage};

use crate::checksum::{BLOCK, STRIDE, blocks};
use crate::error::{Doing, Error, ErrorKind};
use crate::folder;
use crate::manifest::Stored;
use crate::names::checksums_of;

/// The bytes that are read or written at once, unless one record is larger.
pub const CHUNK: u64 = 16 * BLOCK;

#[derive(Debug)]
pub struct Source {
    data: Opened,
    sums: Opened,
    /// Whole blocks that have been checked, and the offset of the first.
    window: Vec<u8>,
    window_start: u64,
    /// The first failure as [`Storage`], which cannot carry an [`Error`].
    pub fault: Arc<OnceLock<Error>>,
}

impl Source {
    /// Opens a file of the generation at `home`, and its checksums, and checks both sizes.
    pub fn open(home: &Path, stored: &Stored) -> Result<Self, Error> {
        Ok(Self::of(Opened::data(home, stored)?, Opened::sums(home, stored)?))
    }

    fn of(data: Opened, sums: Opened) -> Self {
        Self { data, sums, window: Vec::new(), window_start: 0, fault: Arc::default() }
    }

    /// Reads a file and its checksums whole, and returns what is wrong with each of the two.
    /// `progress` is told of the bytes as they pass.
    pub fn faults(home: &Path, stored: &Stored, progress: impl FnMut(u64)) -> Vec<Error> {
        let sums = Opened::sums(home, stored);
        let sums = sums.and_then(|sums| sums.check(stored.checksum).map(|()| sums));
        match (Opened::data(home, stored), sums) {
            (Ok(data), Ok(sums)) => {
                Vec::from_iter(Self::of(data, sums).check(0..blocks(stored.size), progress).err())
            }
            (data, sums) => data.err().into_iter().chain(sums.err()).collect(),
        }
    }

    /// Checks these blocks, and tells `progress` of the bytes as they pass.
    pub fn check(
        &mut self,
        blocks: Range<u64>,
        mut progress: impl FnMut(u64),
    ) -> Result<(), Error> {
        let end = self.data.size.min(blocks.end * BLOCK);
        (blocks.start * BLOCK..end).step_by(CHUNK as usize).try_for_each(|start| {
            self.bytes(start..end.min(start + CHUNK)).map(|bytes| progress(bytes.len() as u64))
        })
    }

    pub fn path(&self) -> &Path {
        &self.data.path
    }

    pub fn size(&self) -> u64 {
        self.data.size
    }

    /// Checks the file of checksums against the manifest's `checksum`. Until a member has, a file
    /// from another save would pass if its checksums came with it.
    pub fn check_sums(&self, checksum: u32) -> Result<(), Error> {
        self.sums.check(checksum)
    }

    /// The bytes in `range`, which lies in the file.
    pub fn bytes(&mut self, range: Range<u64>) -> Result<&[u8], Error> {
        if range.is_empty() {
            return Ok(&[]);
        }
        if range.start < self.window_start
            || range.end > self.window_start + self.window.len() as u64
        {
            self.load(range.start / BLOCK..blocks(range.end))
                .inspect_err(|_| self.window.clear())?;
        }
        let at = |offset: u64| (offset - self.window_start) as usize;
        Ok(&self.window[at(range.start)..at(range.end)])
    }

    fn load(&mut self, blocks: Range<u64>) -> Result<(), Error> {
        let mut sums = Vec::new();
        self.sums.read(blocks.start * STRIDE..blocks.end * STRIDE, &mut sums)?;
        self.window_start = blocks.start * BLOCK;
        let end = self.data.size.min(blocks.end * BLOCK);
        self.data.read(self.window_start..end, &mut self.window)?;
        let contents = self.window.chunks(BLOCK as usize).zip(sums.chunks(STRIDE as usize));
        for (block, (bytes, sum)) in blocks.zip(contents) {
            if crc32fast::hash(bytes).to_le_bytes() != sum {
                let (len, start) = (bytes.len(), block * BLOCK);
                let problem =
                    format!("its {len} bytes from {start} on do not match their checksum");
                return Err(Error::damaged(&self.data.path, problem));
            }
        }
        Ok(())
    }
}

/// This is how arrays are read, so that an aggregator checks the very bytes that it hands out.
impl Storage for Source {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let end = (offset + buffer.len() as u64).min(offset - offset % BLOCK + CHUNK);
        match self.bytes(offset..end.min(self.data.size)) {
            Ok(bytes) => {
                buffer[..bytes.len()].copy_from_slice(bytes);
                Ok(bytes.len())
            }
            Err(error) => Err(io::Error::other(self.fault.get_or_init(|| error).clone())),
        }
    }

    fn write_at(&mut self, _: u64, _: &[u8]) -> io::Result<usize> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }

    /// A committed file never changes, so there is nobody to keep out.
    fn lock(&mut self, _: Range<u64>, _: Lock) -> io::Result<()> {
        Ok(())
    }

    fn unlock(&mut self, _: Range<u64>) -> io::Result<()> {
        Ok(())
    }

    /// Ranks that share blocks then read through aggregators, and do not each check them all.
    fn has_global_locks(&self) -> bool {
        false
    }

    fn size(&mut self) -> io::Result<u64> {
        Ok(self.data.size)
    }

    fn resize(&mut self, _: u64) -> io::Result<()> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }

    fn sync(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// An open file that had the size that the manifest gives it.
#[derive(Debug)]
struct Opened {
    file: File,
    path: PathBuf,
    size: u64,
}

impl Opened {
    fn data(home: &Path, stored: &Stored) -> Result<Self, Error> {
        Self::open(home.join(&stored.file), stored.size)
    }

    fn sums(home: &Path, stored: &Stored) -> Result<Self, Error> {
        Self::open(home.join(checksums_of(&stored.file)), blocks(stored.size) * STRIDE)
    }

    fn open(path: PathBuf, size: u64) -> Result<Self, Error> {
        // No save uses a name twice, so only its absence can be stale.
        let mut opened = folder::open(&path)?;
        if opened.is_none() {
            refresh_names(&path);
            opened = folder::open(&path)?;
        }
        match opened {
            Some((file, found)) if found == size => Ok(Self { file, path, size }),
            Some((_, found)) => {
                Err(Error::damaged(&path, format_args!("it has {found} bytes, and not {size}")))
            }
            None => {
                let message = format!(
                    "{} is missing: it was lost, or is on a file system that not all ranks share",
                    path.display()
                );
                Err(Error::new(ErrorKind::Damaged, message))
            }
        }
    }

    /// Checks all of the file against its `checksum` in the manifest.
    fn check(&self, checksum: u32) -> Result<(), Error> {
        let (mut hasher, mut buffer) = (crc32fast::Hasher::new(), Vec::new());
        for start in (0..self.size).step_by(CHUNK as usize) {
            self.read(start..self.size.min(start + CHUNK), &mut buffer)?;
            hasher.update(&buffer);
        }
        if hasher.finalize() == checksum {
            return Ok(());
        }
        Err(Error::damaged(&self.path, "it does not match its checksum in the manifest"))
    }

    fn read(&self, range: Range<u64>, buffer: &mut Vec<u8>) -> Result<(), Error> {
        let len = (range.end - range.start) as usize;
        let room = buffer.try_reserve_exact(len.saturating_sub(buffer.len()));
        room.map_err(io::Error::from).doing("read", &self.path)?;
        buffer.resize(len, 0);
        match self.file.read_exact_at(buffer, range.start) {
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => {
                Err(Error::damaged(&self.path, "it was cut short while it was being read"))
            }
            outcome => outcome.doing("read", &self.path),
        }
    }
}
