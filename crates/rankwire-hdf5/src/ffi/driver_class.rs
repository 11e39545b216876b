//! `H5FD_class_t`, the table of a file driver's functions.
//!
//! HDF5 1.13 added members to it, and the bindings have neither form right.

use std::ffi::{c_char, c_int, c_uint, c_ulong, c_void};

use hdf5_metno_sys::HDF5_VERSION;
use hdf5_metno_sys::h5fd::H5FDregister;
use hdf5_metno_sys::h5i::hid_t;

use super::call::{Id, call};
use crate::error::Result;

/// An open file of the driver.
pub(super) type Handle = *mut c_void;
/// `H5FD_mem_t`: what a range of the file is used for.
pub(super) type Usage = c_int;

/// The functions of a driver. Each that gives a `c_int` fails with a negative one.
#[derive(Clone, Copy)]
pub(super) struct Callbacks {
    pub(super) open: unsafe extern "C" fn(*const c_char, c_uint, hid_t, u64) -> Handle,
    pub(super) close: unsafe extern "C" fn(Handle) -> c_int,
    pub(super) query: unsafe extern "C" fn(Handle, *mut c_ulong) -> c_int,
    pub(super) free: unsafe extern "C" fn(Handle, Usage, hid_t, u64, u64) -> c_int,
    pub(super) get_eoa: unsafe extern "C" fn(Handle, Usage) -> u64,
    pub(super) set_eoa: unsafe extern "C" fn(Handle, Usage, u64) -> c_int,
    pub(super) get_eof: unsafe extern "C" fn(Handle, Usage) -> u64,
    pub(super) read: unsafe extern "C" fn(Handle, Usage, hid_t, u64, usize, *mut u8) -> c_int,
    pub(super) write: unsafe extern "C" fn(Handle, Usage, hid_t, u64, usize, *const u8) -> c_int,
    pub(super) truncate: unsafe extern "C" fn(Handle, hid_t, bool) -> c_int,
}

/// `NEW` is 1 from HDF5 1.13 on, and 0 before. Members that stay null are arrays of words.
#[repr(C)]
struct Class<const NEW: usize> {
    /// The version of this table, and the driver's number.
    identity: [[c_int; 2]; NEW],
    name: *const c_char,
    largest_address: u64,
    close_degree: c_int,
    /// `terminate`, and the members for superblocks and property lists.
    unused: [usize; 11],
    open: *const c_void,
    close: *const c_void,
    compare: usize,
    query: *const c_void,
    type_map_and_allocate: [usize; 2],
    free: *const c_void,
    get_eoa: *const c_void,
    set_eoa: *const c_void,
    get_eof: *const c_void,
    get_handle: usize,
    read: *const c_void,
    write: *const c_void,
    vectors_and_selections: [[usize; 4]; NEW],
    flush: usize,
    truncate: *const c_void,
    lock_and_unlock: [usize; 2],
    delete_and_control: [[usize; 2]; NEW],
    free_list_map: [Usage; 7],
}

/// Registers a driver. The identifier must outlive its files.
pub(super) fn register(callbacks: Callbacks) -> Result<Id> {
    if (HDF5_VERSION.major, HDF5_VERSION.minor) >= (1, 13) {
        register_as::<1>(callbacks)
    } else {
        register_as::<0>(callbacks)
    }
}

fn register_as<const NEW: usize>(callbacks: Callbacks) -> Result<Id> {
    const METADATA: Usage = 1;
    const RAW: Usage = 3;
    const CLOSE_WEAK: c_int = 1;
    let class = Class::<NEW> {
        // Numbers from 256 to 511 are free for drivers that no file names.
        identity: [[1, 498]; NEW],
        name: c"rankwire".as_ptr(),
        largest_address: i64::MAX as u64,
        close_degree: CLOSE_WEAK,
        unused: [0; 11],
        open: callbacks.open as _,
        close: callbacks.close as _,
        compare: 0,
        query: callbacks.query as _,
        type_map_and_allocate: [0; 2],
        free: callbacks.free as _,
        get_eoa: callbacks.get_eoa as _,
        set_eoa: callbacks.set_eoa as _,
        get_eof: callbacks.get_eof as _,
        get_handle: 0,
        read: callbacks.read as _,
        write: callbacks.write as _,
        vectors_and_selections: [[0; 4]; NEW],
        flush: 0,
        truncate: callbacks.truncate as _,
        lock_and_unlock: [0; 2],
        delete_and_control: [[0; 2]; NEW],
        // As in HDF5's own driver, freed metadata never becomes raw data.
        free_list_map: [METADATA, METADATA, METADATA, RAW, RAW, METADATA, METADATA],
    };
    // SAFETY: this is the table of the linked HDF5, which copies it. A later HDF5 with another
    // table refuses this one by its version.
    call(|| unsafe { H5FDregister((&raw const class).cast()) }).map(Id)
}
