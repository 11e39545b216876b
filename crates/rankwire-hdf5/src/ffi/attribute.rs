//! The attributes of an object.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::null_mut;

use hdf5_metno_sys::h5::{H5_INDEX_NAME, H5_ITER_INC, H5free_memory};
use hdf5_metno_sys::h5a::*;
use hdf5_metno_sys::h5i::hid_t;
use hdf5_metno_sys::h5p::{H5P_CLS_ATTRIBUTE_CREATE, H5P_DEFAULT};
use hdf5_metno_sys::h5t::*;
use rankwire_layout::{Element, Shape};

use super::call::{Id, c_string, call, h5};
use super::datatype::{self, array_of, native, take_string, values_of};
use super::object::{Object, Reference, name_properties};
use super::space::{Extent, byte_count};
use crate::element::{self, Values, from_image, to_image};
use crate::error::{ErrorKind, Result, require};

/// An open attribute.
struct Attribute {
    id: Id,
    datatype: Id,
    shape: Vec<usize>,
}

impl Attribute {
    /// # Safety
    ///
    /// Any bytes that HDF5 converts to `datatype` make a valid `T`, which has the type's size.
    unsafe fn read<T: Clone>(&self, datatype: &Id, blank: T) -> Result<Vec<T>> {
        let count = byte_count(&self.shape, size_of::<T>())? / size_of::<T>();
        let mut values = vec![blank; count];
        // SAFETY: there is room for all its values, by the caller's promise.
        call(|| unsafe { H5Aread(self.id.0, datatype.0, values.as_mut_ptr().cast()) })?;
        Ok(values)
    }

    /// For a `datatype` without pointers.
    fn read_bytes(&self, datatype: &Id) -> Result<Vec<u8>> {
        let mut bytes = vec![0; byte_count(&self.shape, h5!(H5Tget_size(datatype))?)?];
        // SAFETY: there is room for all its values.
        call(|| unsafe { H5Aread(self.id.0, datatype.0, bytes.as_mut_ptr().cast()) })?;
        Ok(bytes)
    }
}

impl Object {
    pub(crate) fn attribute_names(&self) -> Result<Vec<String>> {
        unsafe extern "C" fn note(
            _: hid_t,
            name: *const c_char,
            _: *const H5A_info_t,
            names: *mut c_void,
        ) -> i32 {
            // SAFETY: HDF5 passes a C string, and the vector that it was lent.
            unsafe {
                (*names.cast::<Vec<String>>()).push(CStr::from_ptr(name).to_string_lossy().into());
            }
            0
        }
        let mut names: Vec<String> = Vec::new();
        let lent = (&raw mut names).cast();
        // SAFETY: `note` takes its last argument for this vector.
        call(|| unsafe {
            H5Aiterate2(self.id.0, H5_INDEX_NAME, H5_ITER_INC, null_mut(), Some(note), lent)
        })?;
        Ok(names)
    }

    pub(crate) fn has_attribute(&self, name: &str) -> Result<bool> {
        let name = c_string(name)?;
        Ok(h5!(H5Aexists(&self.id, &*name))? > 0)
    }

    pub(crate) fn remove_attribute(&self, name: &str) -> Result<()> {
        let name = c_string(name)?;
        h5!(H5Adelete(&self.id, &*name)).map(drop)
    }

    fn open_attribute(&self, name: &str) -> Result<Attribute> {
        require!(self.has_attribute(name)?, NotFound, "it has no attribute {name:?}");
        let name = c_string(name)?;
        let id = Id(h5!(H5Aopen(&self.id, &*name, H5P_DEFAULT))?);
        let shape = Extent::of(&Id(h5!(H5Aget_space(&id))?))?.shape;
        Ok(Attribute { datatype: Id(h5!(H5Aget_type(&id))?), id, shape })
    }

    /// The memory of an attribute's values as elements of this shape, which must lose nothing.
    pub(crate) fn image(&self, name: &str, element: &Shape) -> Result<Vec<u8>> {
        let attribute = self.open_attribute(name)?;
        let (values, (inner, item)) = (values_of(&attribute.datatype)?, element::split(element));
        let (dimensions, values) = values.split();
        let shape = [&attribute.shape, dimensions].concat();
        values.check_fits(item).map_err(|error| error.at(format_args!("attribute {name:?}")))?;
        require!(
            shape.ends_with(&inner),
            WrongShape,
            "attribute {name:?} has shape {shape:?}, which is not made of {element}"
        );
        attribute.read_bytes(&array_of(native(item)?, dimensions)?)
    }

    pub(crate) fn numbers<T: Element>(&self, name: &str) -> Result<Vec<T>> {
        from_image(&self.image(name, T::SHAPE)?)
    }

    pub(crate) fn texts(&self, name: &str) -> Result<Vec<String>> {
        let attribute = self.open_attribute(name)?;
        let (stored, values) = (&attribute.datatype, values_of(&attribute.datatype)?);
        require!(
            values == Values::Text,
            WrongType,
            "attribute {name:?} holds {values}, and no text"
        );
        let texts: Vec<Vec<u8>> = if h5!(H5Tis_variable_str(stored))? > 0 {
            let datatype = datatype::text(H5T_VARIABLE, h5!(H5Tget_cset(stored))?)?;
            // SAFETY: the type is that of pointers, each to a string that HDF5 allocates for us.
            unsafe {
                attribute.read(&datatype, null_mut())?.iter().map(|&it| take_string(it)).collect()
            }
        } else {
            let has_spaces = h5!(H5Tget_strpad(stored))? == H5T_STR_SPACEPAD;
            let unpadded = |slot: &[u8]| {
                let text = slot.split(|&byte| byte == 0).next().unwrap_or_default();
                if has_spaces { text.trim_ascii_end() } else { text }.to_vec()
            };
            attribute
                .read_bytes(stored)?
                .chunks(h5!(H5Tget_size(stored))?.max(1))
                .map(unpadded)
                .collect()
        };
        let decoded = texts.into_iter().map(String::from_utf8).collect::<Result<_, _>>();
        decoded.map_err(|_| {
            ErrorKind::WrongType.because(format_args!("attribute {name:?} is not UTF-8"))
        })
    }

    /// The text of an attribute, if there is one of that name and it is a single text.
    pub(crate) fn text(&self, name: &str) -> Result<Option<String>> {
        match self.texts(name) {
            Ok(mut texts) => Ok(texts.pop().filter(|_| texts.is_empty())),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::WrongType) => {
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// The first of each list in an attribute of lists of references.
    pub(crate) fn references(&self, name: &str) -> Result<Vec<Option<Reference>>> {
        let (attribute, datatype) = (self.open_attribute(name)?, lists_of_references()?);
        // SAFETY: the type is that of `hvl_t`, each with references that HDF5 allocates for us.
        unsafe {
            let lists = attribute.read(&datatype, hvl_t { len: 0, p: null_mut() })?;
            let first = |list: hvl_t| {
                let first =
                    (list.len > 0 && !list.p.is_null()).then(|| *list.p.cast::<Reference>());
                call(|| H5free_memory(list.p)).map(|_| first)
            };
            lists.into_iter().map(first).collect()
        }
    }

    /// Adds an attribute of `shape`, or overwrites one that has this shape and type.
    ///
    /// # Safety
    ///
    /// `values` points to an array of that shape and type.
    unsafe fn put(
        &self,
        name: &str,
        datatype: &Id,
        shape: &[usize],
        values: *const c_void,
    ) -> Result<()> {
        let id = if self.has_attribute(name)? {
            let old = self.open_attribute(name)?;
            require!(
                old.shape == shape,
                WrongShape,
                "attribute {name:?} has shape {:?}",
                old.shape
            );
            old.id
        } else {
            let (name, space) = (c_string(name)?, Extent::fixed(shape).space()?);
            let properties = name_properties(*H5P_CLS_ATTRIBUTE_CREATE)?;
            Id(h5!(H5Acreate2(&self.id, &*name, datatype, &space, &properties, H5P_DEFAULT))?)
        };
        // SAFETY: by the caller's promise.
        call(|| unsafe { H5Awrite(id.0, datatype.0, values) }).map(drop)
    }

    /// Writes an array of `shape` whose elements have this `image`.
    pub(crate) fn put_image(
        &self,
        name: &str,
        element: &Shape,
        shape: &[usize],
        image: &[u8],
    ) -> Result<()> {
        let (inner, item) = element::split(element);
        let shape = [shape, &inner].concat();
        require!(
            byte_count(&shape, item.size)? == image.len(),
            WrongShape,
            "{name:?} is not of shape {shape:?}"
        );
        // SAFETY: the image has the size of the array, and the type has no pointers.
        unsafe { self.put(name, &native(item)?, &shape, image.as_ptr().cast()) }
    }

    pub(crate) fn put_number<T: Element>(&self, name: &str, value: T) -> Result<()> {
        self.put_image(name, T::SHAPE, &[], &to_image(&[value])?)
    }

    pub(crate) fn put_numbers<T: Element>(&self, name: &str, values: &[T]) -> Result<()> {
        self.put_image(name, T::SHAPE, &[values.len()], &to_image(values)?)
    }

    /// As in netCDF4-python, ASCII has a fixed length, which old programs need, and other text a
    /// varying one, which h5py decodes.
    pub(crate) fn put_text(&self, name: &str, text: &str) -> Result<()> {
        if text.is_ascii() {
            return self.put_fixed_texts(name, &[], &[text]);
        }
        let (text, datatype) = (c_string(text)?, datatype::text(H5T_VARIABLE, H5T_CSET_UTF8)?);
        // SAFETY: the type is that of a pointer to a C string.
        unsafe { self.put(name, &datatype, &[], [text.as_ptr()].as_ptr().cast()) }
    }

    /// Writes an array of `shape` of texts with a fixed length.
    pub(crate) fn put_fixed_texts(
        &self,
        name: &str,
        shape: &[usize],
        texts: &[&str],
    ) -> Result<()> {
        let size = texts.iter().map(|text| text.len()).max().unwrap_or(0) + 1;
        let mut slots = vec![0_u8; byte_count(shape, size)?];
        for (slot, text) in slots.chunks_mut(size).zip(texts) {
            slot[..text.len()].copy_from_slice(c_string(text)?.as_bytes());
        }
        let is_ascii = slots.is_ascii();
        let datatype = datatype::text(size, if is_ascii { H5T_CSET_ASCII } else { H5T_CSET_UTF8 })?;
        // SAFETY: there is a slot of the type's size for each element.
        unsafe { self.put(name, &datatype, shape, slots.as_ptr().cast()) }
    }

    /// Writes a list of one reference for each of `references`.
    pub(crate) fn put_references(&self, name: &str, references: &[Reference]) -> Result<()> {
        let list = |one: &Reference| hvl_t { len: 1, p: std::ptr::from_ref(one).cast_mut().cast() };
        let lists: Vec<hvl_t> = references.iter().map(list).collect();
        // SAFETY: the type is that of `hvl_t`, and HDF5 only reads what they point to.
        unsafe { self.put(name, &lists_of_references()?, &[lists.len()], lists.as_ptr().cast()) }
    }
}

fn lists_of_references() -> Result<Id> {
    h5!(H5Tvlen_create(*H5T_STD_REF_OBJ)).map(Id)
}
