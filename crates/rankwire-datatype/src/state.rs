//! All that this crate keeps for the process, on the thread that started MPI: the handles that it
//! has made, and the caches that share them.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::rc::Rc;
use std::sync::Weak;

use rankwire_layout::Shape;
use slab::Slab;

use crate::{call, ffi};

pub(crate) struct State {
    /// Set from the first check until MPI ends.
    pub(crate) running: Cell<bool>,
    pub(crate) last_work: RefCell<Vec<fn()>>,
    /// Every datatype that we made and have not freed.
    live: RefCell<Slab<ffi::MPI_Datatype>>,
    /// Keyed by the address of the shape, which unlike its hash cannot collide.
    pub(crate) by_shape: RefCell<BTreeMap<*const Shape, Committed>>,
    /// Keyed by the address of the layout, which the weak pointer keeps from being reused.
    pub(crate) by_layout: RefCell<BTreeMap<*const (), OfLayout>>,
    /// The size at which `by_layout` drops the entries of layouts that are gone.
    pub(crate) sweep_at: Cell<usize>,
}

pub(crate) type OfLayout = (Weak<dyn Any>, Committed);

thread_local! {
    // Never dropped: a handler of `exit` may end MPI after the thread's destructors have run.
    pub(crate) static STATE: ManuallyDrop<State> = const {
        ManuallyDrop::new(State {
            running: Cell::new(false),
            last_work: RefCell::new(Vec::new()),
            live: RefCell::new(Slab::new()),
            by_shape: RefCell::new(BTreeMap::new()),
            by_layout: RefCell::new(BTreeMap::new()),
            sweep_at: Cell::new(0),
        })
    };
}

/// A committed datatype, which is freed with its last clone unless it is predefined.
#[derive(Clone, Debug)]
pub(crate) struct Committed {
    pub(crate) raw: ffi::MPI_Datatype,
    pub(crate) extent: usize,
    _owner: Option<Rc<Owner>>,
}

impl Committed {
    #[inline]
    pub(crate) fn predefined(raw: ffi::MPI_Datatype, extent: usize) -> Self {
        Self { raw, extent, _owner: None }
    }

    pub(crate) fn owning(raw: ffi::MPI_Datatype, extent: usize) -> Self {
        let key = STATE.with(|state| state.live.borrow_mut().insert(raw));
        Self { raw, extent, _owner: Some(Rc::new(Owner(key))) }
    }
}

/// The key of a handle in `State::live`.
#[derive(Debug)]
struct Owner(usize);

impl Drop for Owner {
    fn drop(&mut self) {
        // The list is empty once MPI has ended.
        STATE.with(|state| state.live.borrow_mut().try_remove(self.0)).into_iter().for_each(free);
    }
}

pub(crate) fn free_all() {
    STATE.with(|state| {
        drop((state.by_shape.take(), state.by_layout.take()));
        state.live.take().drain().for_each(free);
    });
}

fn free(mut raw: ffi::MPI_Datatype) {
    // SAFETY: the handle came out of `State::live`, so MPI is running and nobody has freed it.
    if let Err(error) = unsafe { call!(MPI_Type_free(&mut raw)) } {
        eprintln!("rankwire: warning: {error}");
    }
}
