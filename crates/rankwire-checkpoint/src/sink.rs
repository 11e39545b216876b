//! One file of a generation while the members write it, and the file of its checksums.

use std::borrow::Cow;
use std::cell::RefCell;
use std::fs::File;
use std::path::{Path, PathBuf};

use rankwire_file::View;
use rankwire_file::group::{Op, Ragged};
use rankwire_file::hooks::{LostWrite, supervise};
use rankwire_file::layout::as_bytes;
use rankwire_file::sieve::SievedFile;
use rankwire_store::Error;
use rankwire_store::checksum::{self, STRIDE};
use rankwire_store::manifest::Stored;
use rankwire_store::names::checksums_of;

use crate::collective::{Collective, ROOT};
use crate::error::{of_group, of_sieve};
use crate::staged::{Part, StagedFile};
use crate::terms::{self, Terms};

/// A file of a known size. Each byte has one writer, or stays zero.
pub(crate) struct Sink<'a> {
    home: &'a Path,
    name: String,
    size: u64,
    /// Where a background save keeps its files. Any other has them on disk already.
    staged: Option<&'a RefCell<Vec<StagedFile>>>,
    /// Only a rank that writes to the disk opens it.
    file: Option<SievedFile>,
    pub(crate) parts: Vec<Part>,
    pub(crate) terms: Terms,
}

impl<'a> Sink<'a> {
    pub(crate) fn new(
        home: &'a Path,
        name: String,
        size: u64,
        staged: Option<&'a RefCell<Vec<StagedFile>>>,
    ) -> Self {
        Self { home, name, size, staged, file: None, parts: Vec::new(), terms: Terms::new(size) }
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.home.join(&self.name)
    }

    /// Writes `bytes` at `offset`, which is past this rank's earlier ones. Not collective.
    pub(crate) fn write(&mut self, offset: u64, bytes: Cow<'_, [u8]>) -> Result<(), Error> {
        self.terms.add(offset, &bytes);
        self.put(offset, bytes)
    }

    fn put(&mut self, offset: u64, bytes: Cow<'_, [u8]>) -> Result<(), Error> {
        if bytes.is_empty() {
            return Ok(());
        } else if self.staged.is_some() {
            self.parts.push((offset, bytes.into_owned()));
            return Ok(());
        }
        let file = match &mut self.file {
            Some(file) => file,
            closed => {
                let file = closed.insert(open(&self.home.join(&self.name))?);
                // It is dropped without a sync only in a save that has failed.
                supervise(file, LostWrite::IsIgnored);
                file
            }
        };
        file.write_view(&View::contiguous(0), offset, &bytes).map(drop).map_err(of_sieve)
    }

    /// Makes this rank's bytes durable, or leaves them to the background.
    fn close(&mut self, call: &Collective<'_>) -> Result<(), Error> {
        if let Some(staged) = self.staged {
            let (name, parts) = (self.name.clone(), std::mem::take(&mut self.parts));
            let size = (call.rank == ROOT).then_some(self.size);
            staged.borrow_mut().push(StagedFile { name, size, parts });
        }
        self.file.take().map_or(Ok(()), |mut file| file.sync().map_err(of_sieve))
    }

    /// Completes the file, and writes its checksums. Collective.
    ///
    /// Each member completes and writes an even share of the checksums.
    pub(crate) fn seal(mut self, call: &Collective<'_>) -> Result<Stored, Error> {
        call.agree(self.close(call))?;
        let Self { home, name, size, staged, terms, .. } = self;

        let (blocks, ranks) = (checksum::blocks(size), call.group.size());
        let start = |rank: usize| call.share_start(rank, blocks as usize) as u64;
        let terms = terms.finish();
        let (mut outgoing, mut rest) = (Ragged::new(), &terms[..]);
        for end in (1..=ranks).map(start) {
            let (part, later) = rest.split_at(rest.partition_point(|&[block, _]| block < end));
            outgoing.push(part);
            rest = later;
        }
        let incoming = call.group.all_to_all_ragged(&outgoing).map_err(of_group)?;

        let own = start(call.rank)..start(call.rank + 1);
        let of_zeros = |block: u64| terms::of_zeros(checksum::block_len(block, size));
        let mut sums: Vec<u32> = own.clone().map(of_zeros).collect();
        for &[block, term] in incoming.values() {
            sums[(block - own.start) as usize] ^= term as u32;
        }
        let mut sink = Self::new(home, checksums_of(&name), blocks * STRIDE, staged);
        let written = sink.put(own.start * STRIDE, as_bytes(&sums).into());
        call.agree(written.and_then(|()| sink.close(call)))?;

        let term = terms::term(as_bytes(&sums), (blocks - own.end) * STRIDE);
        let [terms] = call.combine([term.into()], Op::BitXor)?;
        Ok(Stored { file: name, size, checksum: terms as u32 ^ terms::of_zeros(blocks * STRIDE) })
    }
}

/// Through the sieve, which keeps NFS from losing a part of a page that two hosts write.
fn open(path: &Path) -> Result<SievedFile, Error> {
    let opened = SievedFile::open_with(path, File::options().read(true).write(true));
    let mut file = opened.map_err(of_sieve)?;
    // The commit syncs the folder once for all files.
    file.skip_name_sync();
    file.expect_sync();
    Ok(file)
}

/// Writes this rank's parts of a file of the generation at `home` durably, and frees each at once.
/// This calls no MPI.
pub(crate) fn write_staged(home: &Path, staged: StagedFile) -> Result<(), Error> {
    let StagedFile { name, size, parts } = staged;
    if size.is_none() && parts.is_empty() {
        return Ok(());
    }
    let mut file = open(&home.join(name))?;
    let written = size.map_or(Ok(()), |size| file.resize(size)).and_then(|()| {
        let write = |(offset, bytes): Part| file.write_view(&View::contiguous(0), offset, &bytes);
        parts.into_iter().map(write).try_for_each(|written| written.map(drop))
    });
    // Also after a failure, or one that the server reports late would be a panic at the drop.
    written.and(file.sync()).map_err(of_sieve)
}
