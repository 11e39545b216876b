//! PnetCDF, with fixed variables that it does not fill. Lists of runs are made before the timing.

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::null_mut;
use std::rc::Rc;

use anyhow::Result;
use rankwire_datatype::call;
use rankwire_datatype::ffi::{self, MPI_Comm, MPI_Datatype, MPI_Info};

use crate::loader::{Hints, Library, c_path, invoke};
use crate::work::{Direction, Format, Work};

const NC_64BIT_DATA: c_int = 0x20;
const NC_DOUBLE: c_int = 6;
const NC_REQ_ALL: c_int = -1;

/// The boxes of a share: of one record, or of every variable.
struct Boxes {
    /// A start and a count for each, one after the other.
    _numbers: Vec<usize>,
    starts: Vec<*const usize>,
    counts: Vec<*const usize>,
}

impl Boxes {
    fn new(rank: usize, numbers: Vec<usize>) -> Self {
        let column =
            |first: usize| numbers.chunks(rank).skip(first).step_by(2).map(<[_]>::as_ptr).collect();
        Self { starts: column(0), counts: column(1), _numbers: numbers }
    }
}

/// The share in the file, and in memory as so many items of a type.
struct Shares {
    file: Vec<Boxes>,
    count: usize,
    item: MPI_Datatype,
}

impl Shares {
    fn new(work: &Work) -> Result<Self> {
        // SAFETY: a constant of the MPI library.
        let double = unsafe { ffi::RSMPI_DOUBLE };
        let Some(block) = work.part.block() else {
            let runs =
                |record| work.runs().iter().flat_map(move |run| [record, run.file, 1, run.len]);
            let file =
                (0..work.arrays).map(|record| Boxes::new(2, runs(record).collect())).collect();
            return Ok(Self { file, count: work.part.len(), item: double });
        };
        let lists = [work.part.memory_shape(), block.shape(), &[1; 3]];
        let [frame, shape, start] =
            lists.map(|list| Vec::from_iter(list.iter().map(|&len| len as c_int)));
        let (mut item, order) = (double, ffi::MPI_ORDER_C as c_int);
        // SAFETY: each list has three numbers, and the output is a valid place.
        unsafe {
            call!(MPI_Type_create_subarray(
                3,
                frame.as_ptr(),
                shape.as_ptr(),
                start.as_ptr(),
                order,
                double,
                &raw mut item
            ))?;
            call!(MPI_Type_commit(&raw mut item))?;
        }
        Ok(Self {
            file: vec![Boxes::new(3, [block.start(), block.shape()].concat())],
            count: 1,
            item,
        })
    }
}

impl Drop for Shares {
    fn drop(&mut self) {
        // SAFETY: any type but the constant is ours.
        unsafe {
            if self.item.0 != ffi::RSMPI_DOUBLE.0 {
                ffi::MPI_Type_free(&raw mut self.item);
            }
        }
    }
}

pub struct Pnetcdf {
    library: Library,
    hints: Hints,
    /// Whether all requests of a file are posted first, and then carried out together.
    is_batched: bool,
    shares: Rc<Shares>,
}

impl Pnetcdf {
    /// Each setting, or none if there is no PnetCDF for this MPI.
    pub fn all(work: &Work) -> Result<Vec<(&'static str, Box<dyn Format>)>> {
        let Some(library) = Library::for_this_mpi(c"libpnetcdf.so") else { return Ok(Vec::new()) };
        let shares = Rc::new(Shares::new(work)?);
        let settings = [
            ("pnetcdf", false, false),
            ("pnetcdf-tuned", false, true),
            ("pnetcdf-batched", true, false),
            ("pnetcdf-batched-tuned", true, true),
        ];
        let method = |(name, is_batched, is_tuned)| {
            let (hints, shares) = (Hints::new(is_tuned)?, shares.clone());
            Ok((name, Box::new(Self { library, hints, is_batched, shares }) as _))
        };
        settings.into_iter().map(method).collect()
    }

    /// Variables are numbered from 0.
    fn open(&self, path: &Path, work: &Work, direction: Direction) -> Result<c_int> {
        let (path, (names, shape), library) = (c_path(path)?, work.variables(), self.library);
        let (mut file, mut dimensions) = (0, vec![0; shape.len()]);
        let (open, mode) = match direction {
            Direction::Read => (c"ncmpi_open", 0),
            Direction::Write => (c"ncmpi_create", NC_64BIT_DATA),
        };
        // SAFETY: the types are those of PnetCDF's header, and every pointer is to a live value.
        unsafe {
            invoke!(library, open, ffi::RSMPI_COMM_WORLD => MPI_Comm, path.as_ptr() => *const c_char,
                mode => c_int, self.hints.0 => MPI_Info, &mut file => *mut c_int)?;
            if direction == Direction::Read {
                return Ok(file);
            }
            for (axis, (&len, dimension)) in shape.iter().zip(&mut dimensions).enumerate() {
                let name = CString::new(format!("d{axis}"))?;
                invoke!(library, c"ncmpi_def_dim", file => c_int, name.as_ptr() => *const c_char,
                    len => usize, dimension => *mut c_int)?;
            }
            for name in names {
                let name = CString::new(name)?;
                invoke!(library, c"ncmpi_def_var", file => c_int, name.as_ptr() => *const c_char,
                    NC_DOUBLE => c_int, shape.len() as c_int => c_int,
                    dimensions.as_ptr() => *const c_int, &mut 0 => *mut c_int)?;
            }
            invoke!(library, c"ncmpi_enddef", file => c_int)?;
        }
        Ok(file)
    }

    /// # Safety
    ///
    /// `data` is the memory of an array, and stays so until the request has been carried out.
    unsafe fn request(
        &self,
        [file, variable]: [c_int; 2],
        boxes: &Boxes,
        data: *mut c_void,
        direction: Direction,
    ) -> Result<()> {
        let (library, Shares { count, item, .. }) = (self.library, &*self.shares);
        let (len, starts, counts) =
            (boxes.starts.len() as c_int, boxes.starts.as_ptr(), boxes.counts.as_ptr());
        let names = match direction {
            Direction::Read => [c"ncmpi_get_vara_all", c"ncmpi_get_varn_all", c"ncmpi_iget_varn"],
            Direction::Write => [c"ncmpi_put_vara_all", c"ncmpi_put_varn_all", c"ncmpi_iput_varn"],
        };
        // SAFETY: the types are those of PnetCDF's header, and the caller vouches for the data.
        unsafe {
            if self.is_batched {
                invoke!(library, names[2], file => c_int, variable => c_int, len => c_int,
                    starts => *const *const usize, counts => *const *const usize, data => *mut c_void,
                    *count => usize, *item => MPI_Datatype, &mut 0 => *mut c_int)
            } else if self.shares.file.len() == 1 && len == 1 {
                invoke!(library, names[0], file => c_int, variable => c_int, *starts => *const usize,
                    *counts => *const usize, data => *mut c_void, *count => usize, *item => MPI_Datatype)
            } else {
                invoke!(library, names[1], file => c_int, variable => c_int, len => c_int,
                    starts => *const *const usize, counts => *const *const usize, data => *mut c_void,
                    *count => usize, *item => MPI_Datatype)
            }
        }
    }
}

impl Format for Pnetcdf {
    fn transfer(&self, path: &Path, work: &mut Work, direction: Direction) -> Result<()> {
        let (file, records) = (self.open(path, work, direction)?, self.shares.file.len());
        for array in 0..work.arrays {
            let (data, boxes) =
                (work.array(array, true).as_mut_ptr().cast(), &self.shares.file[array % records]);
            // SAFETY: nothing else touches the memory until the file is closed.
            unsafe { self.request([file, (array / records) as c_int], boxes, data, direction) }?;
        }
        // SAFETY: the types are those of PnetCDF's header, which takes no lists for all requests.
        unsafe {
            if self.is_batched {
                invoke!(self.library, c"ncmpi_wait_all", file => c_int, NC_REQ_ALL => c_int,
                    null_mut() => *mut c_int, null_mut() => *mut c_int)?;
            }
            invoke!(self.library, c"ncmpi_close", file => c_int)
        }
    }

    fn contents(&self, path: &Path, work: &Work) -> Result<Vec<f64>> {
        let (file, len) =
            (self.open(path, work, Direction::Read)?, work.variables().1.iter().product());
        let mut all = vec![0.0; work.arrays * work.part.array_len()];
        // SAFETY: the types are those of PnetCDF's header, and each part has room for a variable.
        unsafe {
            for (variable, part) in (0..).zip(all.chunks_mut(len)) {
                invoke!(self.library, c"ncmpi_get_var_double_all", file => c_int, variable => c_int,
                    part.as_mut_ptr() => *mut f64)?;
            }
            invoke!(self.library, c"ncmpi_close", file => c_int).map(|()| all)
        }
    }

    fn is_sorted(&self) -> bool {
        true
    }
}
