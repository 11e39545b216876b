//! One file of a generation while the members write it, and the file of its checksums.

use std::fs::File;
use std::path::{Path, PathBuf};

use rankwire_file::View;
use rankwire_file::group::{Op, Ragged};
use rankwire_file::hooks::{LostWrite, supervise};
use rankwire_file::layout::as_bytes;
use rankwire_file::sieve::SievedFile;

use crate::checksum::{self, STRIDE, Terms};
use crate::collective::Collective;
use crate::error::Error;
use crate::manifest::Stored;
use crate::names::checksums_of;

/// A file of a known size that the root has created. Each byte has one writer, or stays zero.
pub(crate) struct Sink<'a> {
    home: &'a Path,
    name: String,
    size: u64,
    /// Only a rank that writes opens it.
    file: Option<SievedFile>,
    pub(crate) terms: Terms,
}

impl<'a> Sink<'a> {
    pub(crate) fn new(home: &'a Path, name: String, size: u64) -> Self {
        Self { home, name, size, file: None, terms: Terms::new(size) }
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.home.join(&self.name)
    }

    /// Writes `bytes` at `offset`, which is past this rank's earlier ones. Not collective.
    pub(crate) fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<(), Error> {
        if bytes.is_empty() {
            return Ok(());
        }
        let file = match &mut self.file {
            Some(file) => file,
            closed => closed.insert(open(&self.home.join(&self.name))?),
        };
        file.write_view(&View::contiguous(0), offset, bytes).map_err(Error::of_sieve)?;
        self.terms.add(offset, bytes);
        Ok(())
    }

    /// Makes the file and its checksums durable. Collective.
    ///
    /// Each member completes and writes an even share of the checksums.
    pub(crate) fn seal(self, call: &Collective<'_>) -> Result<Stored, Error> {
        let Self { home, name, size, file, terms } = self;
        call.agree(file.map_or(Ok(()), |mut file| file.sync().map_err(Error::of_sieve)))?;

        let (blocks, ranks) = (checksum::blocks(size), call.group.size());
        let start = |rank: usize| call.share_start(rank, blocks as usize) as u64;
        let terms = terms.finish();
        let (mut outgoing, mut rest) = (Ragged::new(), &terms[..]);
        for end in (1..=ranks).map(start) {
            let (part, later) = rest.split_at(rest.partition_point(|&[block, _]| block < end));
            outgoing.push(part);
            rest = later;
        }
        let incoming = call.group.all_to_all_ragged(&outgoing).map_err(Error::of_group)?;

        let own = start(call.rank)..start(call.rank + 1);
        let of_zeros = |block: u64| checksum::of_zeros(checksum::block_len(block, size));
        let mut sums: Vec<u32> = own.clone().map(of_zeros).collect();
        for &[block, term] in incoming.values() {
            sums[(block - own.start) as usize] ^= term as u32;
        }
        let path = home.join(checksums_of(&name));
        call.agree(write_part(&path, own.start * STRIDE, as_bytes(&sums)))?;

        let term = checksum::term(as_bytes(&sums), (blocks - own.end) * STRIDE);
        let [terms] = call.combine([term.into()], Op::BitXor)?;
        Ok(Stored {
            file: name,
            size,
            checksum: terms as u32 ^ checksum::of_zeros(blocks * STRIDE),
        })
    }
}

/// Through the sieve, which keeps NFS from losing a part of a page that two hosts write.
fn open(path: &Path) -> Result<SievedFile, Error> {
    let opened = SievedFile::open_with(path, File::options().read(true).write(true));
    let mut file = opened.map_err(Error::of_sieve)?;
    // It is dropped without a sync only in a save that has failed. The commit syncs its name.
    supervise(&mut file, LostWrite::IsIgnored);
    file.skip_name_sync();
    Ok(file)
}

fn write_part(path: &Path, offset: u64, bytes: &[u8]) -> Result<(), Error> {
    if bytes.is_empty() {
        return Ok(());
    }
    let mut file = open(path)?;
    let written = file.write_view(&View::contiguous(0), offset, bytes);
    written.and_then(|_| file.sync()).map_err(Error::of_sieve)
}
