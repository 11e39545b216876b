//! `Send` and `Sync` of every public type. Those that lack them keep MPI on one thread.

use std::marker::PhantomData;

use rankwire_hdf5::*;

struct Probe<T>(PhantomData<T>);

/// An inherent constant is preferred where its bound holds.
trait Lacks {
    const SEND: bool = false;
    const SYNC: bool = false;
}
impl<T> Lacks for Probe<T> {}
impl<T: Send> Probe<T> {
    const SEND: bool = true;
}
impl<T: Sync> Probe<T> {
    const SYNC: bool = true;
}

macro_rules! pin {
    ($has:literal: $($type:ty),*) => {
        $(assert_eq!([Probe::<$type>::SEND, Probe::<$type>::SYNC], [$has; 2], stringify!($type));)*
    };
}

#[test]
fn values_cross_threads_and_handles_do_not() {
    pin!(true: Axis, Entry, Error, ErrorKind, SeriesOptions);
    pin!(false: Definition<'_, f64>, Field<'_, f64>, Hdf5File, Particles<'_>, Series, Step<'_>);
}
