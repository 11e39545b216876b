//! rankwire's HDF5 file, and its raw file for a sense of what the metadata costs.

use std::path::Path;

use anyhow::Result;
use rankwire_file::SharedFile;
use rankwire_group::Group;
use rankwire_hdf5::Hdf5File;

use crate::hdf5;
use crate::work::{Direction, Format, Work};

pub struct Ours<'a>(pub &'a Group);

impl Format for Ours<'_> {
    fn transfer(&self, path: &Path, work: &mut Work, direction: Direction) -> Result<()> {
        let (part, is_records) = (&work.part.clone(), work.is_records);
        let mut file = match direction {
            Direction::Read => Hdf5File::open(self.0, path)?,
            Direction::Write => Hdf5File::create(self.0, path)?,
        };
        if is_records && direction == Direction::Write {
            file.define::<f64>("v0", part.shape()).records().create()?;
        }
        for array in 0..work.arrays {
            let data = work.array(array, false);
            match (direction, is_records) {
                (Direction::Read, true) => file.read_record_all("v0", array as u64, part, data)?,
                (Direction::Write, true) => {
                    file.write_record_all("v0", array as u64, part, data)?
                }
                (Direction::Read, false) => file.read_all(&format!("v{array}"), part, data)?,
                (Direction::Write, false) => file.write_all(&format!("v{array}"), part, data)?,
            }
        }
        Ok(file.close()?)
    }

    fn contents(&self, path: &Path, work: &Work) -> Result<Vec<f64>> {
        hdf5::contents(path, work)
    }

    fn is_sorted(&self) -> bool {
        false
    }
}

pub struct Raw<'a>(pub &'a Group);

impl Format for Raw<'_> {
    fn transfer(&self, path: &Path, work: &mut Work, direction: Direction) -> Result<()> {
        let part = &work.part.clone();
        let mut file = match direction {
            Direction::Read => SharedFile::open(self.0, path)?,
            Direction::Write => SharedFile::create(self.0, path)?,
        };
        for array in 0..work.arrays {
            match direction {
                Direction::Read => {
                    file.read_record_all(array as u64, part, work.array(array, false))?
                }
                Direction::Write => {
                    file.write_record_all(array as u64, part, work.array(array, false))?
                }
            };
        }
        Ok(file.close()?)
    }

    fn contents(&self, path: &Path, _: &Work) -> Result<Vec<f64>> {
        Ok(std::fs::read(path)?
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| f64::from_le_bytes(bytes))
            .collect())
    }

    fn is_sorted(&self) -> bool {
        false
    }
}
