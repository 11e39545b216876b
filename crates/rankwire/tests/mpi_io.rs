//! Data written through a view of the sieve reads back the same through MPI-IO, and the reverse.
//!
//! MPI's views are built with MPI's own constructors, so the two sides share no code.

use std::error::Error;
use std::ffi::{CString, c_int};
use std::mem::{MaybeUninit, zeroed};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rankwire_datatype::{call, ffi};
use rankwire_group::Group;
use rankwire_sieve::layout::{Block, Layout, Order};
use rankwire_sieve::{SievedFile, View};
use rankwire_test::{mpi_test, scratch_dir};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

/// Each rank moves this many ints, from the middle of a repeat of its view on.
const COUNT: usize = 5003;
const SKIPPED: usize = 3;
const HEADER: u64 = 12;

/// A way for two ranks to share a file of ints without overlapping.
#[derive(Clone, Copy, Debug)]
enum Split {
    Vector,
    Indexed,
    Subarray(Order),
}

impl Split {
    /// The view of `rank`, for the sieve and for MPI.
    fn views(self, rank: usize) -> Result<(View, ffi::MPI_Datatype)> {
        let int = Layout::of::<i32>();
        let (mut displacement, nth) = (HEADER, rank as c_int);
        // SAFETY: zero is a value of any handle, and each array is as long as its call is told.
        unsafe {
            let (base, mut made, mut resized) = (ffi::RSMPI_INT32_T, zeroed(), zeroed());
            let (layout, extent) = match self {
                Self::Vector => {
                    displacement += 12 * rank as u64;
                    call!(MPI_Type_vector(4, 3, 7, base, &raw mut made))?;
                    (int.vector(4, 3, 7)?, 120)
                }
                Self::Indexed => {
                    let (starts, lens) = [([0, 3, 9], [1, 4, 2]), ([1, 8, 11], [2, 1, 5])][rank];
                    call!(MPI_Type_indexed(
                        3,
                        lens.as_ptr(),
                        starts.as_ptr(),
                        base,
                        &raw mut made
                    ))?;
                    let blocks = starts.into_iter().zip(lens);
                    (int.indexed(blocks.map(|(start, len)| (start.into(), len as usize)))?, 68)
                }
                Self::Subarray(order) => {
                    let (all, block, start) = ([4, 6, 5], [3, 3, 2], [1, 3 * nth, 2]);
                    let code = match order {
                        Order::C => ffi::MPI_ORDER_C,
                        _ => ffi::MPI_ORDER_FORTRAN,
                    };
                    let [all, block, start] = [&all, &block, &start].map(|list| list.as_ptr());
                    call!(MPI_Type_create_subarray(
                        3,
                        all,
                        block,
                        start,
                        code as c_int,
                        base,
                        &raw mut made
                    ))?;
                    (
                        int.subarray([4, 6, 5], &Block::new([1, 3 * rank, 2], [3, 3, 2])?, order)?,
                        480,
                    )
                }
            };
            call!(MPI_Type_create_resized(made, 0, extent as _, &raw mut resized))?;
            call!(MPI_Type_free(&raw mut made))?;
            call!(MPI_Type_commit(&raw mut resized))?;
            Ok((View::new(displacement, &layout.resized(0, extent)?)?, resized))
        }
    }
}

/// Reads the view with MPI-IO, then overwrites it with `new`. Collective.
fn exchange(
    path: &Path,
    start: u64,
    mut view: ffi::MPI_Datatype,
    new: &[i32; COUNT],
) -> Result<[i32; COUNT]> {
    let name = CString::new(path.as_os_str().as_bytes())?;
    let (mut old, mut status) = ([0; COUNT], MaybeUninit::uninit());
    let (status, skipped, count) = (status.as_mut_ptr(), SKIPPED as _, COUNT as c_int);
    // SAFETY: zero is a value of any handle, each is made before it is used, and both buffers hold
    // `COUNT` ints.
    unsafe {
        let (int, mut info, mut file) = (ffi::RSMPI_INT32_T, zeroed(), zeroed());
        let (world, mode) = (ffi::RSMPI_COMM_WORLD, ffi::MPI_MODE_RDWR as c_int);
        call!(MPI_Info_create(&raw mut info))?;
        call!(MPI_File_open(world, name.as_ptr(), mode, info, &raw mut file))?;
        call!(MPI_File_set_view(file, start as _, int, view, c"native".as_ptr(), info))?;
        call!(MPI_File_read_at(file, skipped, old.as_mut_ptr().cast(), count, int, status))?;
        call!(MPI_Barrier(world))?;
        call!(MPI_File_write_at_all(file, skipped, new.as_ptr().cast(), count, int, status))?;
        call!(MPI_File_close(&raw mut file))?;
        call!(MPI_Info_free(&raw mut info))?;
        call!(MPI_Type_free(&raw mut view))?;
    }
    Ok(old)
}

#[mpi_test(ranks = [1, 2])]
fn the_sieve_and_mpi_io_read_each_others_views(world: &Group) -> Result {
    let rank = world.rank()?;
    let values = |sign: i32| std::array::from_fn(|index| sign * (1 + 2 * index + rank) as i32);
    let (ours, theirs): ([i32; COUNT], [i32; COUNT]) = (values(1), values(-1));
    for split in
        [Split::Vector, Split::Indexed, Split::Subarray(Order::C), Split::Subarray(Order::Fortran)]
    {
        let path = scratch_dir().join(format!("{split:?}"));
        let (view, datatype) = split.views(rank)?;
        let mut file = SievedFile::update(&path)?;
        file.write_view(&view, 4 * SKIPPED as u64, &ours)?;
        world.barrier()?;
        assert!(exchange(&path, view.displacement(), datatype, &theirs)? == ours, "{split:?}");
        world.barrier()?;
        let mut back = [0; COUNT];
        file.read_view(&view, 4 * SKIPPED as u64, &mut back)?;
        assert!(back == theirs, "{split:?}");
    }
    Ok(())
}
