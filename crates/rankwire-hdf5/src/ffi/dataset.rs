//! Datasets: creating them, finding their bytes, and having HDF5 read them.

use std::ffi::{CStr, c_void};
use std::io;
use std::ptr::null_mut;

use hdf5_metno_sys::h5d::*;
use hdf5_metno_sys::h5p::*;
use hdf5_metno_sys::h5t::{H5Tequal, H5Tget_size};
use hdf5_metno_sys::h5z::H5Zfilter_avail;
use rankwire_layout::{Element, Shape, as_bytes};

use super::call::{Id, c_string, call, h5};
use super::datatype::{array_of, native, values_of};
use super::driver::Trap;
use super::object::{Object, name_properties, object_properties};
use super::space::{Extent, Region, byte_count, lengths};
use crate::element::Values;
use crate::error::{Error, Result, require};

/// What a new dataset is to be.
#[derive(Debug)]
pub(crate) struct Recipe<'a> {
    /// A number or a struct.
    pub(crate) item: &'a Shape,
    pub(crate) extent: Extent,
    pub(crate) allocation: Allocation,
    /// The memory of one item.
    pub(crate) fill: Option<&'a [u8]>,
}

/// How a new dataset gets its space.
#[derive(Debug)]
pub(crate) enum Allocation {
    /// In one piece, at once. The caller writes all of it.
    Now,
    /// In one piece, when it is first written.
    Later,
    /// In chunks of this shape, each when it is first written.
    Chunks(Vec<usize>),
}

/// How a dataset is stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    Contiguous,
    /// In unfiltered chunks of this shape.
    Chunks(Vec<usize>),
    /// In a way that only HDF5 can read, which these words describe.
    Opaque(&'static str),
}

/// An open dataset.
#[derive(Debug)]
pub(crate) struct Dataset {
    pub(crate) object: Object,
    pub(crate) extent: Extent,
    datatype: Id,
}

impl Object {
    pub(crate) fn create_dataset(&self, name: &str, recipe: &Recipe<'_>) -> Result<Dataset> {
        let (datatype, space) = (native(recipe.item)?, recipe.extent.space()?);
        byte_count(&recipe.extent.shape, recipe.item.size)?;
        let properties = object_properties(*H5P_CLS_DATASET_CREATE)?;
        match &recipe.allocation {
            Allocation::Now => drop(h5!(H5Pset_alloc_time(&properties, H5D_ALLOC_TIME_EARLY))?),
            Allocation::Later => {}
            Allocation::Chunks(shape) => {
                let shape = lengths(shape);
                // SAFETY: it reads that many lengths.
                call(|| unsafe { H5Pset_chunk(properties.0, shape.len() as i32, shape.as_ptr()) })?;
            }
        }
        if let Some(fill) = recipe.fill {
            require!(
                fill.len() == recipe.item.size,
                WrongType,
                "the fill value is no {}",
                recipe.item
            );
            // SAFETY: it is one value of the type.
            call(|| unsafe { H5Pset_fill_value(properties.0, datatype.0, fill.as_ptr().cast()) })?;
        }
        let object = self.create_with(name, &datatype, &space, &properties)?;
        Ok(Dataset { object, extent: recipe.extent.clone(), datatype })
    }

    /// Creates a virtual dataset of `shape`, which shows a `region` of the dataset at a path.
    pub(crate) fn create_view(
        &self,
        name: &str,
        shape: &[usize],
        (path, source): (&str, &Dataset),
        region: &Region,
    ) -> Result<Self> {
        let (space, properties) =
            (Extent::fixed(shape).space()?, object_properties(*H5P_CLS_DATASET_CREATE)?);
        // To HDF5, the name of a source is a format.
        let (path, shown) = (c_string(&path.replace('%', "%%"))?, region.within(&source.extent)?);
        h5!(H5Pset_virtual(&properties, &space, c".", &*path, &shown))?;
        self.create_with(name, &source.datatype, &space, &properties)
    }

    fn create_with(&self, name: &str, datatype: &Id, space: &Id, properties: &Id) -> Result<Self> {
        let (name, link) = (c_string(name)?, name_properties(*H5P_CLS_LINK_CREATE)?);
        Ok(self.beside(h5!(H5Dcreate2(
            &self.id,
            &*name,
            datatype,
            space,
            &link,
            properties,
            H5P_DEFAULT
        ))?))
    }

    /// Opens the dataset at `path`, to be [read](Dataset::read) through a cache of so many bytes.
    pub(crate) fn open_cached(&self, path: &str, bytes: usize) -> Result<Dataset> {
        const SLOTS: usize = 10007;
        let (path, access) = (c_string(path)?, Id(h5!(H5Pcreate(*H5P_CLS_DATASET_ACCESS))?));
        h5!(H5Pset_chunk_cache(&access, SLOTS, bytes, 0.75_f64))?;
        self.beside(h5!(H5Dopen2(&self.id, &*path, &access))?).into_dataset()
    }

    pub(crate) fn into_dataset(self) -> Result<Dataset> {
        let extent = Extent::of(&Id(h5!(H5Dget_space(&self.id))?))?;
        Ok(Dataset { datatype: Id(h5!(H5Dget_type(&self.id))?), object: self, extent })
    }
}

impl Dataset {
    pub(crate) fn values(&self) -> Result<Values> {
        values_of(&self.datatype)
    }

    /// The bytes of one element of its extent.
    pub(crate) fn element_size(&self) -> Result<usize> {
        h5!(H5Tget_size(&self.datatype))
    }

    /// The type with the memory of `item`, in an array if the dataset's own type is one.
    fn memory_type(&self, item: &Shape) -> Result<Id> {
        array_of(native(item)?, self.values()?.split().0)
    }

    /// Whether the file has each item as memory does.
    pub(crate) fn is_native(&self, item: &Shape) -> Result<bool> {
        let memory = self.memory_type(item)?;
        Ok(h5!(H5Tequal(&self.datatype, &memory))? > 0)
    }

    fn properties(&self) -> Result<Id> {
        h5!(H5Dget_create_plist(&self.object.id)).map(Id)
    }

    /// Fails if it needs a filter that is missing.
    pub(crate) fn storage(&self) -> Result<Storage> {
        let properties = self.properties()?;
        let filters = h5!(H5Pget_nfilters(&properties))? as u32;
        (0..filters).try_for_each(|index| check_filter(&properties, index))?;
        Ok(match h5!(H5Pget_layout(&properties))? {
            _ if filters > 0 => Storage::Opaque("compressed or otherwise filtered"),
            _ if h5!(H5Pget_external_count(&properties))? > 0 => Storage::Opaque("in other files"),
            H5D_layout_t::H5D_CONTIGUOUS => Storage::Contiguous,
            H5D_layout_t::H5D_CHUNKED => {
                let mut shape = vec![0; self.extent.shape.len()];
                // SAFETY: it writes at most that many lengths.
                call(|| unsafe {
                    H5Pget_chunk(properties.0, shape.len() as i32, shape.as_mut_ptr())
                })?;
                require!(!shape.contains(&0), Format, "it is damaged: its chunks are empty");
                Storage::Chunks(shape.into_iter().map(|len| len as usize).collect())
            }
            _ => Storage::Opaque("compact or virtual"),
        })
    }

    /// The element that stands for those that were never written, as the file has it.
    pub(crate) fn fill(&self) -> Result<Vec<u8>> {
        let (properties, mut fill) = (self.properties()?, vec![0_u8; self.element_size()?]);
        let mut state = H5D_FILL_VALUE_UNDEFINED;
        // SAFETY: it writes one value of the enum.
        call(|| unsafe { H5Pfill_value_defined(properties.0, &mut state) })?;
        if state == H5D_FILL_VALUE_USER_DEFINED {
            // SAFETY: there is room for one value of the type.
            call(|| unsafe {
                H5Pget_fill_value(properties.0, self.datatype.0, fill.as_mut_ptr().cast())
            })?;
        }
        Ok(fill)
    }

    /// Whether a read gives elements that were never written any value. If not, it skips them.
    pub(crate) fn is_filled(&self) -> Result<bool> {
        let (properties, mut time) = (self.properties()?, H5D_FILL_TIME_NEVER);
        // SAFETY: it writes one value of the enum.
        call(|| unsafe { H5Pget_fill_time(properties.0, &mut time) })?;
        Ok(time != H5D_FILL_TIME_NEVER)
    }

    /// Sets the length of its first dimension.
    pub(crate) fn set_len(&mut self, len: usize) -> Result<()> {
        require!(!self.extent.shape.is_empty(), WrongShape, "it has no dimensions");
        let mut shape = self.extent.shape.clone();
        shape[0] = len;
        byte_count(&shape, self.element_size()?)?;
        let lengths = lengths(&shape);
        // SAFETY: there is a length for each dimension.
        call(|| unsafe { H5Dset_extent(self.object.id.0, lengths.as_ptr()) })?;
        self.extent.shape = shape;
        Ok(())
    }

    /// Where the element at `index` is in the file, if it has space there and is stored as it is.
    pub(crate) fn address(&self, index: &[usize]) -> Result<Option<u64>> {
        let (mut element, one) = (vec![0_u8; self.element_size()?], Extent::fixed(&[]).space()?);
        let (file, buffer) = (Region::at(index).within(&self.extent)?, element.as_mut_ptr());
        self.object.device.trap(Trap::Buffer(buffer.addr()), || {
            // SAFETY: there is room for one element of its own type.
            unsafe { self.read_raw(&self.datatype, &one, &file, buffer.cast()) }
        })
    }

    /// The end of the space that the file's objects may use.
    pub(crate) fn end_of_file(&self) -> u64 {
        self.object.device.lock().end
    }

    /// Gives a contiguous dataset its space, and writes nothing to it.
    pub(crate) fn allocate(&self) -> Result<()> {
        // HDF5 also writes some metadata as raw data, which must not fall into the trap.
        self.object.flush()?;
        let (first, element) = (Region::at(&vec![0; self.extent.shape.len()]), self.fill()?);
        self.object
            .device
            .trap(Trap::RawWrites, || self.write_as(&self.datatype, &first, &element))?;
        Ok(())
    }

    /// Gives the chunk that starts at `index` its `size` bytes, and writes nothing to them.
    pub(crate) fn allocate_chunk(&self, index: &[usize], size: usize) -> Result<Option<u64>> {
        require!(
            index.len() == self.extent.shape.len(),
            WrongShape,
            "it has no chunk at {index:?}"
        );
        let (zeros, index) = (Zeros::new(size)?, lengths(index));
        self.object.device.trap(Trap::Buffer(zeros.start.addr()), || {
            let (id, index) = (self.object.id.0, index.as_ptr());
            // SAFETY: the index has the rank of the dataset, and there are `size` bytes.
            call(|| unsafe { H5Dwrite_chunk(id, H5P_DEFAULT, 0, index, size, zeros.start) })
        })
    }

    /// Has HDF5 write `values` from the index `start` on, in a dataset of one dimension.
    pub(crate) fn write_numbers(&self, start: usize, values: &[f64]) -> Result<()> {
        let region = Region { start: vec![start], shape: vec![values.len()] };
        self.write_as(&native(f64::SHAPE)?, &region, as_bytes(values))
    }

    /// For a `datatype` without pointers.
    fn write_as(&self, datatype: &Id, region: &Region, bytes: &[u8]) -> Result<()> {
        let size = byte_count(&region.shape, h5!(H5Tget_size(datatype))?)?;
        require!(size == bytes.len(), WrongShape, "{region:?} takes {size} bytes");
        let (memory, file) = (Extent::fixed(&region.shape).space()?, region.within(&self.extent)?);
        let (id, bytes) = (self.object.id.0, bytes.as_ptr().cast());
        // SAFETY: the bytes are as many as the memory's space and type take.
        call(|| unsafe { H5Dwrite(id, datatype.0, memory.0, file.0, H5P_DEFAULT, bytes) }).map(drop)
    }

    /// Has HDF5 read `region`, convert its items to `item`, and put them in `place` of `target`,
    /// which holds an array of the shape `frame`.
    pub(crate) fn read<T: Element>(
        &self,
        region: &Region,
        item: &Shape,
        (frame, place): (&[usize], &Region),
        target: &mut [T],
    ) -> Result<()> {
        let datatype = self.memory_type(item)?;
        let size = byte_count(frame, h5!(H5Tget_size(&datatype))?)?;
        require!(
            size <= size_of_val(target),
            WrongShape,
            "an array of shape {frame:?} takes {size} bytes"
        );
        let (memory, file) = (place.within(&Extent::fixed(frame))?, region.within(&self.extent)?);
        // SAFETY: the target has room for the whole frame, and an element is valid for any bytes.
        unsafe { self.read_raw(&datatype, &memory, &file, target.as_mut_ptr().cast()) }
    }

    /// # Safety
    ///
    /// `target` has room for the extent of `memory`, in elements of `datatype`.
    unsafe fn read_raw(
        &self,
        datatype: &Id,
        memory: &Id,
        file: &Id,
        target: *mut c_void,
    ) -> Result<()> {
        let id = self.object.id.0;
        // SAFETY: by the caller's promise.
        call(|| unsafe { H5Dread(id, datatype.0, memory.0, file.0, H5P_DEFAULT, target) }).map(drop)
    }
}

fn check_filter(properties: &Id, index: u32) -> Result<()> {
    let mut name = [0_u8; 80];
    let (room, start) = (name.len() - 1, name.as_mut_ptr().cast());
    // SAFETY: it writes at most `room` bytes of the name, and nothing through a null pointer.
    let filter = call(|| unsafe {
        H5Pget_filter2(
            properties.0,
            index,
            null_mut(),
            null_mut(),
            null_mut(),
            room,
            start,
            null_mut(),
        )
    })?;
    require!(
        h5!(H5Zfilter_avail(filter)).is_ok_and(|found| found > 0),
        Unsupported,
        "it needs the filter {:?}, number {filter}, which this HDF5 lacks: HDF5_PLUGIN_PATH names \
         a folder of filters",
        CStr::from_bytes_until_nul(&name).unwrap_or_default()
    );
    Ok(())
}

/// Readable zeros that take no memory.
struct Zeros {
    start: *mut c_void,
    len: usize,
}

impl Zeros {
    fn new(len: usize) -> Result<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: a new mapping at an address of the kernel's choice touches nothing else.
        let start = unsafe { libc::mmap(null_mut(), len, libc::PROT_READ, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(Error::of_io(
                "cannot reserve addresses for a chunk",
                &io::Error::last_os_error(),
            ));
        }
        Ok(Self { start, len })
    }
}

impl Drop for Zeros {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `new` has made, and nothing borrows it.
        unsafe { libc::munmap(self.start, self.len) };
    }
}
