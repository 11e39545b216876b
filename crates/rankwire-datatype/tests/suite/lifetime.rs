//! Datatypes are made once, only while MPI runs, and are all freed.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::Result;
use rankwire_datatype::layout::Layout;
use rankwire_datatype::{Datatype, Error, call, ffi};
use rankwire_group::Group;
use rankwire_test::mpi_test;

static FREED: AtomicUsize = AtomicUsize::new(0);

extern "C" fn note_free(_: ffi::MPI_Datatype, _: c_int, _: *mut c_void, _: *mut c_void) -> c_int {
    println!("freed datatype {}.", FREED.fetch_add(1, Relaxed) + 1);
    0
}

/// Has MPI tell us when it frees `datatype`.
fn watch(datatype: &Datatype) -> Result<()> {
    let mut key = 0;
    // SAFETY: the datatype is live, and the callbacks touch none of their arguments.
    unsafe {
        call!(MPI_Type_create_keyval(Some(never_copy), Some(note_free), &mut key, null_mut()))?;
        call!(MPI_Type_set_attr(datatype.raw(), key, null_mut()))?;
        call!(MPI_Type_free_keyval(&mut key))?;
    }
    Ok(())
}

extern "C" fn never_copy(
    _: ffi::MPI_Datatype,
    _: c_int,
    _: *mut c_void,
    _: *mut c_void,
    _: *mut c_void,
    _: *mut c_int,
) -> c_int {
    1
}

#[mpi_test(ranks = 1, check_output = |out| assert_eq!(out.count("freed datatype"), 102))]
fn datatypes_are_cached_and_freed_with_their_layouts_or_at_the_end(_: &Group) -> Result<()> {
    let element = Datatype::of::<[u16; 7]>()?;
    assert_eq!(element.raw(), Datatype::of::<[u16; 7]>()?.raw());
    watch(&element)?;
    std::mem::forget(element);

    let kept = Layout::of::<f64>().vector(4, 1, 3)?;
    let handle = Datatype::of_layout(&kept)?.raw();
    watch(&Datatype::of_layout(&kept)?)?;
    for shift in 0..100 {
        watch(&Datatype::of_layout(&kept.shifted(shift)?)?)?;
    }
    assert!((95..=100).contains(&FREED.load(Relaxed)));
    assert_eq!(Datatype::of_layout(&kept.clone())?.raw(), handle);

    let elsewhere = std::thread::spawn(move || Datatype::of_layout(&kept).err());
    assert_eq!(elsewhere.join().unwrap(), Some(Error::WrongThread));
    Ok(())
}

#[test]
fn without_mpi_there_are_no_datatypes() {
    assert_eq!(Datatype::of::<f64>().unwrap_err(), Error::NotStarted);
    assert_eq!(Datatype::of_layout(&Layout::bytes(1)).unwrap_err(), Error::NotStarted);
}
