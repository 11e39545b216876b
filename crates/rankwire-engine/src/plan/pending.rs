//! An exchange that is started by one call and finished by another.

use std::fmt;
use std::future::poll_fn;
use std::marker::PhantomData;
use std::rc::Rc;
use std::task::Poll;
use std::time::Duration;

use rankwire_layout::Element;

use super::flow::Flow;
use super::links::{Awaited, Links};
use super::pattern::Parts;
use super::running::Plan;
use super::transfer::{Bases, Transfer};
use crate::address::{Envelope, NO_TAG};
use crate::error::Error;
use crate::progress::stall::Waited;
use crate::progress::wait;

/// An exchange that has sent its values, and has yet to store those of its partners.
///
/// Several can be pending on one plan, and be finished in any order. If one is dropped, its values
/// are sent all the same, and those of its partners are discarded and never reach a later exchange.
#[must_use = "the received values are stored by `wait`"]
pub struct PendingExchange<'a, T> {
    plan: &'a Plan,
    parts: Rc<Parts>,
    /// This rank's own part, packed.
    own: Vec<u8>,
    started: Started,
    element: PhantomData<fn(&mut [T])>,
}

/// Discards what has not been taken. It borrows nothing, so it may be dropped after its plan.
struct Started {
    links: Rc<Links>,
    transfer: Transfer,
}

impl Drop for Started {
    fn drop(&mut self) {
        let mut links = self.links.all.borrow_mut();
        links.iter_mut().for_each(|link| link.inbox.discard(self.transfer.exchange));
    }
}

impl Plan {
    /// Posts the receives of an exchange, and sends the values that `source` has now.
    pub fn start<T: Element>(
        &self,
        flow: Flow<T>,
        source: &[T],
    ) -> Result<PendingExchange<'_, T>, Error> {
        let (from, to) = (flow.course.from, flow.course.to);
        self.check_len(from, source.len())?;
        let (_, parts, transfer) = self.begin(flow.course, T::SHAPE, 1)?;
        let source: Bases<'_> = &|_| source.as_ptr().cast_mut().cast();
        for (link, part) in self.links.all.borrow_mut().iter_mut().zip(&parts.others) {
            if link.fault.is_some() {
                continue;
            }
            let capacity = link.capacity;
            let labels = |side| {
                let chunks = 0..transfer.chunks(part, side, capacity);
                chunks.map(move |chunk| transfer.label(part, side, capacity, chunk))
            };
            labels(to).for_each(|label| link.inbox.expect(label));
            link.outbox.advance();
            for (label, start) in labels(from).zip((0..).step_by(capacity)) {
                // SAFETY: the array has the right length, and the label's is within the stream.
                link.outbox.send(label, |room| unsafe { transfer.pack(part, source, start, room) });
            }
        }
        let mut own = self.spare.borrow_mut().pop().unwrap_or_default();
        if let Some(part) = &parts.own {
            own.resize(transfer.len(part, from), 0);
            // SAFETY: the array has the right length, and so has the room.
            unsafe { transfer.pack(part, source, 0, &mut own) };
        }
        self.links.keep_going();
        let started = Started { links: Rc::clone(&self.links), transfer };
        Ok(PendingExchange { plan: self, parts, own, started, element: PhantomData })
    }
}

impl<T: Element> PendingExchange<'_, T> {
    /// Advances pending work once, and says whether [`wait`](Self::wait) has a result.
    pub fn test(&self) -> bool {
        self.awaited().ok().is_none_or(|awaited| wait::poll(&awaited, self.check()).is_some())
    }

    /// Waits for at most `timeout`, and says whether [`wait`](Self::wait) has a result.
    pub fn wait_timeout(&self, timeout: Duration) -> bool {
        let within = |awaited| wait::wait_timeout(&awaited, timeout, self.check()).is_some();
        self.awaited().ok().is_none_or(within)
    }

    /// Completes when [`wait`](Self::wait) has a result, and will not block.
    ///
    /// It runs on the thread that started MPI, under any executor, which it keeps busy. Dropping the
    /// future loses nothing.
    pub async fn ready(&self) {
        poll_fn(|context| match self.awaited().map(|awaited| wait::spin(&awaited, self.check())) {
            Ok(None) => {
                context.waker().wake_by_ref();
                Poll::Pending
            }
            _ => Poll::Ready(()),
        })
        .await;
    }

    /// Waits for the values of all partners, and stores them in `target`.
    ///
    /// # Errors
    ///
    /// If `target` has the wrong length, or a partner has left or has made another exchange. `target`
    /// is then untouched.
    pub fn wait(self, target: &mut [T]) -> Result<(), Error> {
        let (plan, Started { links, transfer }) = (self.plan, &self.started);
        wait::wait(&self.awaited()?, self.check());
        links.check(transfer.exchange).map_err(|kind| plan.error(kind))?;
        plan.check_len(transfer.course.to, target.len())?;
        let (base, mut links) = (target.as_mut_ptr().cast(), links.all.borrow_mut());
        for (link, part) in self.parts.in_rank_order() {
            let mut start = 0;
            let mut store = |bytes: &[u8]| {
                // SAFETY: the array has the right length, and these are the stream's next bytes.
                unsafe { transfer.store(part, &|_| base, start, bytes) };
                start += bytes.len();
            };
            match link.map(|link| &mut links[link].inbox) {
                Some(inbox) => while let Ok(true) = inbox.take(transfer.exchange, &mut store) {},
                None => store(&self.own),
            }
        }
        plan.spare.borrow_mut().push(self.own);
        Ok(())
    }

    /// An envelope for each partner that sends this rank any values, in rank order.
    #[doc(hidden)]
    pub fn envelopes(&self) -> Vec<Envelope> {
        let transfer = &self.started.transfer;
        let envelopes = self.parts.in_rank_order().map(|(_, part)| {
            Envelope::new(part.peer, NO_TAG, transfer.len(part, transfer.course.to))
        });
        let mut all = Vec::with_capacity(self.parts.others.len() + 1);
        all.extend(envelopes.filter(|envelope| envelope.size() > 0));
        all
    }

    fn awaited(&self) -> Result<Awaited<'_>, Error> {
        let Started { links, transfer } = &self.started;
        Ok(links.awaited(self.plan.operation()?, transfer.exchange))
    }

    /// Gives something once there is nothing left to wait for.
    fn check(&self) -> impl FnMut(Waited) -> Option<()> {
        let (links, exchange) = (&self.started.links, self.started.transfer.exchange);
        move |_| {
            let mut is_over = true;
            for link in links.all.borrow_mut().iter_mut().filter(|link| !link.has_failed(exchange))
            {
                link.advance();
                if let Err(fault) = link.inbox.has_all(exchange) {
                    link.fail(exchange, fault);
                    links.keep_going();
                }
                is_over &= link.is_settled(exchange);
            }
            links.idle();
            is_over.then_some(())
        }
    }
}

impl<T> fmt::Debug for PendingExchange<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PendingExchange").field(self.plan).finish()
    }
}
