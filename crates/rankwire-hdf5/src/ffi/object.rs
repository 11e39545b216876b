//! Groups and datasets, and the links that lead to them.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::null_mut;

use hdf5_metno_sys::h5::{H5_INDEX_NAME, H5_ITER_INC};
use hdf5_metno_sys::h5f::{H5F_SCOPE_LOCAL, H5Fflush};
use hdf5_metno_sys::h5g::H5Gcreate2;
use hdf5_metno_sys::h5i::{H5I_type_t, H5Iget_type, hid_t};
use hdf5_metno_sys::h5l::{
    H5L_TYPE_HARD, H5L_info_t, H5Lcreate_soft, H5Ldelete, H5Lexists, H5Literate,
};
use hdf5_metno_sys::h5o::H5Oopen;
use hdf5_metno_sys::h5p::*;
use hdf5_metno_sys::h5r::{H5R_type_t, H5Rcreate};
use hdf5_metno_sys::h5t::H5T_CSET_UTF8;

use super::call::{Id, c_string, call, h5};
use super::driver::Shared;
use crate::error::Result;

/// An open group, dataset or named type. It must be dropped before its file is committed.
#[derive(Debug)]
pub(crate) struct Object {
    pub(super) id: Id,
    pub(super) device: Shared,
}

/// The address of an object, which is the same through every link to it.
pub(crate) type Reference = u64;

/// A name in a group.
#[derive(Debug)]
pub(crate) struct Link {
    name: CString,
    /// Only a hard link is sure to lead to an object, and to one in this file.
    pub(crate) is_hard: bool,
}

impl Link {
    pub(crate) fn name(&self) -> String {
        self.name.to_string_lossy().into_owned()
    }
}

impl Object {
    pub(super) fn open(place: &Id, name: &CStr, device: &Shared) -> Result<Self> {
        Ok(Self { id: Id(h5!(H5Oopen(place, name, H5P_DEFAULT))?), device: device.clone() })
    }

    pub(super) fn beside(&self, id: hid_t) -> Self {
        Self { id: Id(id), device: self.device.clone() }
    }

    /// Another handle to it.
    pub(crate) fn reopen(&self) -> Result<Self> {
        Self::open(&self.id, c".", &self.device)
    }

    pub(crate) fn is_group(&self) -> bool {
        matches!(h5!(H5Iget_type(&self.id)), Ok(H5I_type_t::H5I_GROUP))
    }

    pub(crate) fn is_dataset(&self) -> bool {
        matches!(h5!(H5Iget_type(&self.id)), Ok(H5I_type_t::H5I_DATASET))
    }

    pub(crate) fn reference(&self) -> Result<Reference> {
        let mut reference: Reference = 0;
        // SAFETY: every version has the kind 0, which the bindings name in two ways. It is the
        // reference to an object, and takes eight bytes.
        call(|| unsafe {
            let kind = std::mem::transmute::<i32, H5R_type_t>(0);
            H5Rcreate((&raw mut reference).cast(), self.id.0, c".".as_ptr(), kind, -1)
        })?;
        Ok(reference)
    }

    /// Hands all of the file's metadata to the driver.
    pub(super) fn flush(&self) -> Result<()> {
        // SAFETY: it takes no pointer.
        call(|| unsafe { H5Fflush(self.id.0, H5F_SCOPE_LOCAL) }).map(drop)
    }

    pub(crate) fn has_link(&self, name: &str) -> Result<bool> {
        let name = c_string(name)?;
        Ok(h5!(H5Lexists(&self.id, &*name, H5P_DEFAULT))? > 0)
    }

    /// The object of this `name` in this group.
    pub(crate) fn child(&self, name: &str) -> Result<Option<Self>> {
        let open = || Self::open(&self.id, &c_string(name)?, &self.device);
        self.has_link(name)?.then(open).transpose()
    }

    pub(crate) fn follow(&self, link: &Link) -> Result<Self> {
        Self::open(&self.id, &link.name, &self.device)
    }

    /// The links of this group, by name.
    pub(crate) fn links(&self) -> Result<Vec<Link>> {
        unsafe extern "C" fn note(
            _: hid_t,
            name: *const c_char,
            info: *const H5L_info_t,
            links: *mut c_void,
        ) -> i32 {
            // SAFETY: HDF5 passes a C string, a record that begins with the link's type as an
            // integer, and the vector that it was lent.
            unsafe {
                let is_hard = *info.cast::<i32>() == H5L_TYPE_HARD as i32;
                (*links.cast::<Vec<Link>>())
                    .push(Link { name: CStr::from_ptr(name).into(), is_hard });
            }
            0
        }
        let mut links: Vec<Link> = Vec::new();
        let lent = (&raw mut links).cast();
        // SAFETY: `note` takes its last argument for this vector.
        call(|| unsafe {
            H5Literate(self.id.0, H5_INDEX_NAME, H5_ITER_INC, null_mut(), Some(note), lent)
        })?;
        Ok(links)
    }

    pub(crate) fn create_group(&self, name: &str) -> Result<Self> {
        let (name, link) = (c_string(name)?, name_properties(*H5P_CLS_LINK_CREATE)?);
        let group = group_properties(*H5P_CLS_GROUP_CREATE)?;
        Ok(self.beside(h5!(H5Gcreate2(&self.id, &*name, &link, &group, H5P_DEFAULT))?))
    }

    pub(crate) fn create_soft_link(&self, name: &str, target: &str) -> Result<()> {
        let (name, target) = (c_string(name)?, c_string(target)?);
        let link = name_properties(*H5P_CLS_LINK_CREATE)?;
        h5!(H5Lcreate_soft(&*target, &self.id, &*name, &link, H5P_DEFAULT)).map(drop)
    }

    pub(crate) fn unlink(&self, name: &str) -> Result<()> {
        let name = c_string(name)?;
        h5!(H5Ldelete(&self.id, &*name, H5P_DEFAULT)).map(drop)
    }
}

/// Properties of `class` that mark a name as UTF-8.
pub(super) fn name_properties(class: hid_t) -> Result<Id> {
    let properties = Id(h5!(H5Pcreate(class))?);
    h5!(H5Pset_char_encoding(&properties, H5T_CSET_UTF8))?;
    Ok(properties)
}

/// Properties of `class` for an object without time stamps, so that equal runs give equal files.
pub(super) fn object_properties(class: hid_t) -> Result<Id> {
    let properties = Id(h5!(H5Pcreate(class))?);
    // SAFETY: it takes no pointer. Its flag is a `bool` or an integer, depending on the build.
    call(|| unsafe { H5Pset_obj_track_times(properties.0, Default::default()) })?;
    Ok(properties)
}

/// NetCDF adds to a file only if its groups keep the order in which their links were made.
pub(super) fn group_properties(class: hid_t) -> Result<Id> {
    let properties = object_properties(class)?;
    h5!(H5Pset_link_creation_order(&properties, H5P_CRT_ORDER_TRACKED))?;
    Ok(properties)
}
