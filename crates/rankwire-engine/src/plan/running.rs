//! A plan that has been agreed, and its blocking exchanges.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::rc::Rc;

use rankwire_layout::{Element, Shape};

use super::flow::{Course, Flow};
use super::links::Links;
use super::pattern::{Parts, Side};
use super::streaming::Streaming;
use super::transfer::{Bases, Transfer};
use crate::error::{Error, ErrorKind};
use crate::handle::Handle;
use crate::operation::Operation;
use crate::process;
use crate::progress::wait::wait;

/// An element's fingerprint and its size, which keeps a collision within the arrays.
type ElementKey = (u64, usize);

/// Partners, layouts and sizes that were agreed once, on a channel of their own.
///
/// Every member makes the same exchanges in the same order, and waits only for its partners. Once an
/// exchange has run, another of its kind allocates nothing.
///
/// # Errors
///
/// An exchange fails before it sends anything if an array has the wrong length. It fails for good if
/// a partner has dropped the plan, or makes another exchange.
pub struct Plan {
    group: Handle,
    name: &'static str,
    pub(super) links: Rc<Links>,
    pattern: Parts,
    /// The pattern for each element that has been used.
    typed: RefCell<Vec<(ElementKey, Rc<Parts>)>>,
    exchanges: Cell<u64>,
    /// Spare memory for the own part of a started exchange.
    pub(super) spare: RefCell<Vec<Vec<u8>>>,
}

crate::stays_on_mpi_thread!(Plan);

impl Plan {
    /// `typed` is `pattern` for `element`, for which all memory is allocated now.
    pub(super) fn new(
        operation: &Operation<'_>,
        links: Rc<Links>,
        pattern: Parts,
        (element, typed): (&Shape, Parts),
    ) -> Self {
        for (link, part) in links.all.borrow_mut().iter_mut().zip(&typed.others) {
            link.outbox.reserve(part.size().div_ceil(link.capacity));
            link.inbox.reserve(part.size().div_ceil(link.capacity));
        }
        Self {
            group: operation.group.clone(),
            name: operation.name,
            links,
            pattern,
            typed: RefCell::new(vec![((element.fingerprint, element.size), Rc::new(typed))]),
            exchanges: Cell::new(0),
            spare: RefCell::default(),
        }
    }

    /// An operation on the plan's channel, under the plan's name.
    #[inline]
    pub fn operation(&self) -> Result<Operation<'_>, Error> {
        Operation::begin(&self.group, self.name)
    }

    /// An error of the plan.
    #[cold]
    pub fn error(&self, kind: ErrorKind) -> Error {
        self.group.error(self.name, kind)
    }

    /// Moves values from each of `sources` to the array at its place in `targets`.
    pub fn run<T: Element>(
        &self,
        flow: Flow<T>,
        sources: &[&[T]],
        targets: &mut [&mut [T]],
    ) -> Result<(), Error> {
        if sources.len() != targets.len() {
            let (sources, targets) = (sources.len(), targets.len());
            let cause = format!("there are {sources} source arrays, but {targets} targets");
            return Err(self.error(ErrorKind::InvalidArgument(cause)));
        }
        let targets = addresses(targets);
        sources.iter().try_for_each(|array| self.check_len(flow.course.from, array.len()))?;
        targets.iter().try_for_each(|array| self.check_len(flow.course.to, array.len()))?;
        let ends: [Bases<'_>; 2] =
            [&|at| sources[at].as_ptr().cast_mut().cast(), &|at| targets[at].cast()];
        // SAFETY: the arrays have the right lengths, and exclusive borrows overlap no others.
        unsafe { self.stream(flow.course, T::SHAPE, sources.len(), ends) }
    }

    /// Moves values within each of `arrays`.
    ///
    /// # Safety
    ///
    /// No element is both a root and a leaf, and `flow` is not [`Flow::GATHER`].
    pub unsafe fn run_in_place<T: Element>(
        &self,
        flow: Flow<T>,
        arrays: &mut [&mut [T]],
    ) -> Result<(), Error> {
        let arrays = addresses(arrays);
        for side in [flow.course.from, flow.course.to] {
            arrays.iter().try_for_each(|array| self.check_len(side, array.len()))?;
        }
        let bases: Bases<'_> = &|at| arrays[at].cast();
        // SAFETY: the arrays have the right lengths, and the rest is the caller's promise.
        unsafe { self.stream(flow.course, T::SHAPE, arrays.len(), [bases; 2]) }
    }

    /// # Safety
    ///
    /// `ends` are so many sources and targets of `element`, with the lengths of their sides. No
    /// element is both read and written, and `course` is that of a flow of this type.
    unsafe fn stream(
        &self,
        course: Course,
        element: &'static Shape,
        arrays: usize,
        ends: [Bases<'_>; 2],
    ) -> Result<(), Error> {
        let (operation, parts, transfer) = self.begin(course, element, arrays)?;
        let links = &self.links;
        // SAFETY: by the caller's promise.
        let mut streaming =
            unsafe { Streaming::new(transfer, &parts, ends, &mut links.all.borrow_mut()) };
        wait(&links.awaited(operation, transfer.exchange), |_| {
            let is_over = streaming.advance(&mut links.all.borrow_mut());
            is_over.then_some(()).or_else(|| {
                links.idle();
                None
            })
        });
        operation.check(links.check(transfer.exchange).inspect_err(|_| links.keep_going()))
    }

    /// Begins the next exchange.
    #[inline]
    pub(super) fn begin(
        &self,
        course: Course,
        element: &'static Shape,
        arrays: usize,
    ) -> Result<(Operation<'_>, Rc<Parts>, Transfer), Error> {
        let operation = self.operation()?;
        let parts = operation.check(self.parts_of(element))?;
        let exchange = self.exchanges.replace(self.exchanges.get() + 1);
        let transfer = Transfer::new(exchange, course, element, arrays);
        let sent =
            parts.others.iter().chain(&parts.own).map(|part| transfer.len(part, course.from));
        operation.trace(element, sent.sum());
        process::note_activity();
        Ok((operation, parts, transfer))
    }

    fn parts_of(&self, element: &Shape) -> Result<Rc<Parts>, ErrorKind> {
        let (mut typed, key) = (self.typed.borrow_mut(), (element.fingerprint, element.size));
        if let Some((_, known)) = typed.iter().find(|(known, _)| *known == key) {
            return Ok(Rc::clone(known));
        }
        let parts = Rc::new(self.pattern.of(element)?);
        typed.push((key, Rc::clone(&parts)));
        Ok(parts)
    }

    #[inline]
    pub(super) fn check_len(&self, side: Side, len: usize) -> Result<(), Error> {
        let planned = self.pattern.lens[side as usize];
        if len == planned {
            return Ok(());
        }
        let cause = format!("the array has {len} elements, but the plan is for {planned}");
        Err(self.error(ErrorKind::InvalidArgument(cause)))
    }
}

/// The arrays as pointers, which stay valid however often they are asked for.
#[inline]
fn addresses<'a, T>(arrays: &'a mut [&mut [T]]) -> &'a [*mut [T]] {
    // SAFETY: a reference has the layout of a pointer, and the result cannot replace any.
    unsafe { std::slice::from_raw_parts(arrays.as_mut_ptr().cast(), arrays.len()) }
}

impl Drop for Plan {
    fn drop(&mut self) {
        self.links.close();
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let partners = Vec::from_iter(self.pattern.others.iter().map(|part| part.peer));
        let group = self.group.members().name();
        f.debug_struct("Plan").field("group", &group).field("partners", &partners).finish()
    }
}
