//! A file that one of the backends has open.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::Result;
use rankwire_file::SharedFile;
use rankwire_group::Group;

use crate::backend::Backend;
use crate::field::Field;
use crate::mpi_io::BlockFile;
use crate::setting::Setting;

pub enum OpenFile {
    Sieve(SharedFile),
    Collective(SharedFile),
    Pieces(File),
    MpiIo(BlockFile),
}

impl OpenFile {
    /// Opens an existing file for the block of `field`. Collective.
    pub fn open<const N: usize>(
        world: &Group,
        path: &Path,
        setting: &Setting,
        field: &Field<N>,
    ) -> Result<Self> {
        let shared = || -> Result<SharedFile> {
            let mut file = SharedFile::update(world, path)?;
            file.set_options(setting.file_options()?)?;
            Ok(file)
        };
        Ok(match setting.backend {
            Backend::Sieve => Self::Sieve(shared()?),
            Backend::Collective => Self::Collective(shared()?),
            Backend::Pieces => Self::Pieces(OpenOptions::new().read(true).write(true).open(path)?),
            Backend::MpiIo | Backend::MpiIoCollective => {
                Self::MpiIo(BlockFile::open(path, setting, field)?)
            }
        })
    }

    pub fn write<const N: usize>(&mut self, field: &Field<N>) -> Result<()> {
        let Field { selection, data, .. } = field;
        match self {
            Self::Sieve(file) => _ = file.write(selection, data)?,
            Self::Collective(file) => _ = file.write_all(selection, data)?,
            Self::Pieces(file) => {
                let (mut cursor, mut rest) = (selection.file().cursor(), data.as_flattened());
                while let Some(piece) = cursor.next_piece(u64::MAX) {
                    let bytes;
                    (bytes, rest) = rest.split_at(piece.size() as usize);
                    file.write_all_at(bytes, piece.displacement() as u64)?;
                }
            }
            Self::MpiIo(file) => file.write(data.as_flattened())?,
        }
        Ok(())
    }

    pub fn read<const N: usize>(&mut self, field: &mut Field<N>) -> Result<()> {
        let Field { selection, data, .. } = field;
        match self {
            Self::Sieve(file) => _ = file.read(selection, data)?,
            Self::Collective(file) => _ = file.read_all(selection, data)?,
            Self::Pieces(file) => {
                let (mut cursor, mut rest) = (selection.file().cursor(), data.as_flattened_mut());
                while let Some(piece) = cursor.next_piece(u64::MAX) {
                    let bytes;
                    (bytes, rest) = rest.split_at_mut(piece.size() as usize);
                    file.read_exact_at(bytes, piece.displacement() as u64)?;
                }
            }
            Self::MpiIo(file) => file.read(data.as_flattened_mut())?,
        }
        Ok(())
    }

    /// Collective.
    pub fn close(self) -> Result<()> {
        match self {
            Self::Sieve(file) | Self::Collective(file) => Ok(file.close()?),
            Self::Pieces(_) => Ok(()),
            Self::MpiIo(file) => file.close(),
        }
    }
}

/// Asks this host to drop the file's clean pages.
pub fn forget_cached_pages(file: &File) -> io::Result<()> {
    Ok(rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::DontNeed)?)
}
