//! Parallel HDF5, with contiguous datasets that it does not fill.
//!
//! The suite has one thread, so these calls need no lock. Selections are made before the timing.

use std::ffi::CString;
use std::path::Path;
use std::ptr::null;
use std::rc::Rc;

use anyhow::{Result, ensure};
use hdf5_metno_sys::h5::H5open;
use hdf5_metno_sys::h5d::{H5D_FILL_TIME_NEVER, H5Dcreate2, H5Dopen2, H5Dread, H5Dwrite};
use hdf5_metno_sys::h5f::{H5F_ACC_RDONLY, H5F_ACC_TRUNC, H5Fcreate, H5Fopen};
use hdf5_metno_sys::h5i::{H5Idec_ref, hid_t};
use hdf5_metno_sys::h5p::*;
use hdf5_metno_sys::h5s::*;
use hdf5_metno_sys::h5t::H5T_NATIVE_DOUBLE;
use rankwire_datatype::ffi::{self, MPI_Comm, MPI_Info};

use crate::loader::{Hints, Library, c_path, check, invoke};
use crate::work::{Direction, Format, Work};

struct Id(hid_t);

fn id(id: hid_t) -> Result<Id> {
    ensure!(id >= 0, "a call of HDF5 has failed");
    Ok(Id(id))
}

impl Drop for Id {
    fn drop(&mut self) {
        // SAFETY: the identifier is ours.
        unsafe { H5Idec_ref(self.0) };
    }
}

/// The share in memory, and in the file: of each record, or of every variable.
struct Selections {
    memory: Id,
    file: Vec<Id>,
}

pub struct ParallelHdf5 {
    access: Id,
    transfer: Id,
    selections: Rc<Selections>,
}

impl ParallelHdf5 {
    /// Each setting, or none if the linked HDF5 is serial.
    pub fn all(work: &Work) -> Result<Vec<(&'static str, Box<dyn Format>)>> {
        if Library::PROGRAM.find(c"H5Pset_fapl_mpio").is_none() {
            return Ok(Vec::new());
        }
        // SAFETY: it has no arguments.
        check(c"H5open", unsafe { H5open() })?;
        let selections = Rc::new(Selections::new(work)?);
        let settings =
            [("hdf5", true, false), ("hdf5-tuned", true, true), ("hdf5-independent", false, false)];
        let method = |(name, is_collective, is_tuned)| {
            Ok((name, Box::new(Self::new(selections.clone(), is_collective, is_tuned)?) as _))
        };
        settings.into_iter().map(method).collect()
    }

    fn new(selections: Rc<Selections>, is_collective: bool, is_tuned: bool) -> Result<Self> {
        let (library, hints) = (Library::PROGRAM, Hints::new(is_tuned)?);
        // SAFETY: the types are those of HDF5's header, and the handles are alive.
        unsafe {
            let (access, transfer) =
                (id(H5Pcreate(*H5P_CLS_FILE_ACCESS))?, id(H5Pcreate(*H5P_CLS_DATASET_XFER))?);
            let world = ffi::RSMPI_COMM_WORLD;
            invoke!(library, c"H5Pset_fapl_mpio", access.0 => hid_t, world => MPI_Comm, hints.0 => MPI_Info)?;
            invoke!(library, c"H5Pset_coll_metadata_write", access.0 => hid_t, is_tuned => bool)?;
            invoke!(library, c"H5Pset_dxpl_mpio", transfer.0 => hid_t, is_collective.into() => i32)?;
            Ok(Self { access, transfer, selections })
        }
    }
}

impl Selections {
    fn new(work: &Work) -> Result<Self> {
        let (part, shape) = (&work.part, work.variables().1);
        let Some(block) = part.block() else {
            let record = |record: usize| {
                let indices = work.runs().iter().flat_map(|run| run.file..run.file + run.len);
                let points: Vec<u64> = indices.flat_map(|at| [record as u64, at as u64]).collect();
                let space = space(&shape)?;
                // SAFETY: each point has the two coordinates of the space.
                let status = unsafe {
                    H5Sselect_elements(space.0, H5S_SELECT_SET, part.len(), points.as_ptr())
                };
                check(c"H5Sselect_elements", status).map(|()| space)
            };
            let file = (0..work.arrays).map(record).collect::<Result<_>>()?;
            return Ok(Self { memory: space(&[part.len()])?, file });
        };
        let slab = |shape: &[usize], start: &[usize]| {
            let (space, start, count) =
                (space(shape)?, start.as_ptr().cast(), block.shape().as_ptr().cast());
            // SAFETY: the lists have the three lengths of the space, of 64 bits each.
            let status = unsafe {
                H5Sselect_hyperslab(space.0, H5S_SELECT_SET, start, null(), count, null())
            };
            check(c"H5Sselect_hyperslab", status).map(|()| space)
        };
        Ok(Self {
            memory: slab(part.memory_shape(), &[1; 3])?,
            file: vec![slab(&shape, block.start())?],
        })
    }
}

fn space(shape: &[usize]) -> Result<Id> {
    // SAFETY: it reads that many lengths, of 64 bits each.
    id(unsafe { H5Screate_simple(shape.len() as i32, shape.as_ptr().cast(), null()) })
}

impl Format for ParallelHdf5 {
    fn transfer(&self, path: &Path, work: &mut Work, direction: Direction) -> Result<()> {
        let (path, (names, shape)) = (c_path(path)?, work.variables());
        let (whole, Selections { memory, file: shares }) = (space(&shape)?, &*self.selections);
        let (double, how, default) = (*H5T_NATIVE_DOUBLE, self.transfer.0, H5P_DEFAULT);
        // SAFETY: the names are C strings, and an array's memory has the extent of `memory`.
        unsafe {
            let creation = id(H5Pcreate(*H5P_CLS_DATASET_CREATE))?;
            check(c"H5Pset_fill_time", H5Pset_fill_time(creation.0, H5D_FILL_TIME_NEVER))?;
            let file = id(match direction {
                Direction::Read => H5Fopen(path.as_ptr(), H5F_ACC_RDONLY, self.access.0),
                Direction::Write => H5Fcreate(path.as_ptr(), H5F_ACC_TRUNC, default, self.access.0),
            })?;
            for (variable, name) in names.into_iter().enumerate() {
                let name = CString::new(name)?;
                let dataset = id(match direction {
                    Direction::Read => H5Dopen2(file.0, name.as_ptr(), default),
                    Direction::Write => H5Dcreate2(
                        file.0,
                        name.as_ptr(),
                        double,
                        whole.0,
                        default,
                        creation.0,
                        default,
                    ),
                })?;
                for (record, share) in shares.iter().enumerate() {
                    let data = work.array(variable + record, true).as_mut_ptr().cast();
                    let status = match direction {
                        Direction::Read => H5Dread(dataset.0, double, memory.0, share.0, how, data),
                        Direction::Write => {
                            H5Dwrite(dataset.0, double, memory.0, share.0, how, data)
                        }
                    };
                    check(c"the transfer", status)?;
                }
            }
        }
        Ok(())
    }

    fn contents(&self, path: &Path, work: &Work) -> Result<Vec<f64>> {
        contents(path, work)
    }

    fn is_sorted(&self) -> bool {
        true
    }
}

/// Reads a whole file with the library alone.
pub fn contents(path: &Path, work: &Work) -> Result<Vec<f64>> {
    let (path, (names, shape)) = (c_path(path)?, work.variables());
    let (mut all, whole) = (vec![0.0; work.arrays * work.part.array_len()], space(&shape)?);
    // SAFETY: the names are C strings, and each part has the extent of `whole`.
    unsafe {
        let file = id(H5Fopen(path.as_ptr(), H5F_ACC_RDONLY, H5P_DEFAULT))?;
        for (name, part) in names.into_iter().zip(all.chunks_mut(shape.iter().product())) {
            let dataset = id(H5Dopen2(file.0, CString::new(name)?.as_ptr(), H5P_DEFAULT))?;
            let part = part.as_mut_ptr().cast();
            check(
                c"H5Dread",
                H5Dread(dataset.0, *H5T_NATIVE_DOUBLE, whole.0, H5S_ALL, H5P_DEFAULT, part),
            )?;
        }
    }
    Ok(all)
}
