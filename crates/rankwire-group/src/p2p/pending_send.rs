//! Non-blocking sends.

use std::cell::{OnceCell, UnsafeCell};
use std::fmt;
use std::rc::Rc;

use rankwire_layout::Element;

use crate::engine::progress::{self, Task};
use crate::engine::wire::Wire;
use crate::ffi::{Request, Span};
use crate::operation::{Operation, Suspended};
use crate::{Error, ErrorKind, Group};

impl Group {
    /// Starts to send `data`, by `MPI_Isend`. It may be a vector, an array, a box, an `Arc` that
    /// several sends share, or anything else that owns a slice.
    ///
    /// The send owns the data until [`wait`](PendingSend::wait) hands it back. It cannot borrow,
    /// since a handle may be forgotten:
    ///
    /// ```compile_fail,E0597
    /// fn borrowed(world: &rankwire_group::Group) {
    ///     let data = vec![1.0_f64; 1000];
    ///     std::mem::forget(world.isend(1, 0, &data[..]));
    /// }
    /// ```
    pub fn isend<T, D>(&self, dest: usize, tag: u32, data: D) -> Result<PendingSend<D>, Error>
    where
        T: Element,
        D: AsRef<[T]> + Send + 'static,
    {
        let operation = Operation::begin(self, "isend")?.with(dest, tag)?;
        let wire = operation.wire();
        operation.trace(T::SHAPE, data.as_ref().len() * T::SHAPE.data_size);
        let send = Outgoing::start(wire, (dest, tag), wire.codes.of(T::SHAPE), data);
        Ok(PendingSend::new(&operation, operation.check(send)?))
    }
}

/// A send that may not be finished. If it is dropped, the message is sent all the same.
#[must_use = "the data comes back from `wait`"]
pub struct PendingSend<D> {
    pub(super) send: Rc<Outgoing<D>>,
    operation: Suspended,
}

impl<D> PendingSend<D> {
    pub(super) fn new(operation: &Operation<'_>, send: Rc<Outgoing<D>>) -> Self {
        Self { send, operation: operation.suspend() }
    }

    /// Advances pending work once, and says whether [`wait`](Self::wait) would return at once.
    pub fn test(&self) -> bool {
        progress::step();
        self.send.advance()
    }

    /// Waits until the send is finished, and hands the data back.
    ///
    /// # Errors
    ///
    /// If MPI has ended.
    pub fn wait(self) -> Result<D, Error> {
        let operation = self.operation.resume()?;
        operation.wait(|_| self.send.advance().then_some(()));
        // SAFETY: MPI is done with the data, and only this handle ever takes it.
        let data = unsafe { (*self.send.data.get()).take() };
        data.ok_or_else(|| operation.error(ErrorKind::Ended))
    }
}

impl<D> fmt::Debug for PendingSend<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PendingSend").field(&self.operation).finish()
    }
}

/// A send with the data that it owns.
pub(super) struct Outgoing<D> {
    request: OnceCell<Request>,
    data: UnsafeCell<Option<D>>,
}

impl<D: 'static> Outgoing<D> {
    pub(super) fn start<T: Element>(
        wire: &Wire,
        to: (usize, u32),
        code: u32,
        data: D,
    ) -> Result<Rc<Self>, ErrorKind>
    where
        D: AsRef<[T]>,
    {
        // The data may hold its elements inline, so it must reach the heap before it lends them.
        let send = Rc::new(Self { request: OnceCell::new(), data: UnsafeCell::new(Some(data)) });
        // SAFETY: nothing touches the data again before the request is done.
        let slice: &[T] = unsafe { &*send.data.get() }.as_ref().map_or(&[], D::as_ref);
        let span = Span::elements(slice.as_ptr(), slice.len())?;
        // SAFETY: the loop keeps the data until the request is done.
        let request = unsafe { wire.start_send(to, code, &span, false) }?;
        if !send.request.get_or_init(|| request).test() {
            progress::register(send.clone());
            // A rank that only ever sends must still let go of what has been sent.
            progress::step();
        }
        Ok(send)
    }
}

impl<D> Task for Outgoing<D> {
    fn advance(&self) -> bool {
        self.request.get().is_none_or(Request::test)
    }
}
