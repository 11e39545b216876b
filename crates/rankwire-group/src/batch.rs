//! Sends and receives through layouts, one at a time or many at once.

use std::cell::RefCell;
use std::future::poll_fn;
use std::marker::PhantomData;
use std::task::Poll;
use std::time::{Duration, Instant};

use rankwire_engine::{
    Envelope, Error, ErrorKind, Operation, OrFail, PendingExchange, Source, Tag, Task, TypeCode,
    refusal,
};
use rankwire_layout::{Element, Form, Layout};

use crate::group::Group;
use crate::p2p::expected::ExpectedType;
use crate::p2p::pending_recv::PendingRecv;
use crate::p2p::pending_send::{OwnedSend, PendingSend};

/// Sends and receives of scattered parts of a buffer, which all run at once, so that their order
/// cannot deadlock. Build it once and run it often: it keeps the memory that it packs into.
///
/// All parts are read before any is written, so they may overlap. For the ghost cells of a grid,
/// use a [`Halo`](crate::Halo).
///
/// ```no_run
/// # fn shift(world: &rankwire_group::Group, matrix: &mut [f64]) -> anyhow::Result<()> {
/// use rankwire_group::{Batch, layout::Layout};
///
/// // The last column of a 100 x 100 matrix becomes the first of the next rank.
/// let first = Layout::of::<f64>().vector(100, 1, 100)?;
/// let (rank, size) = (world.rank()?, world.size());
/// let batch = Batch::new()
///     .send((rank + 1) % size, 0, first.shifted(99 * 8)?)
///     .recv((rank + size - 1) % size, 0, first);
/// world.run_batch(&batch, matrix)?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Default)]
pub struct Batch {
    sends: Vec<Transfer<usize, u32>>,
    receives: Vec<Transfer<Source, Tag>>,
}

#[derive(Clone, Debug)]
struct Transfer<P, T> {
    peer: P,
    tag: T,
    layout: Layout,
    packed: RefCell<Vec<u8>>,
}

impl Batch {
    /// A batch that does nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a send of the bytes that `layout` covers.
    #[must_use]
    pub fn send(mut self, dest: usize, tag: u32, layout: Layout) -> Self {
        self.sends.push(Transfer { peer: dest, tag, layout, packed: RefCell::default() });
        self
    }

    /// Adds a receive of exactly the bytes that `layout` covers.
    #[must_use]
    pub fn recv(mut self, source: impl Into<Source>, tag: impl Into<Tag>, layout: Layout) -> Self {
        let (peer, tag) = (source.into(), tag.into());
        self.receives.push(Transfer { peer, tag, layout, packed: RefCell::default() });
        self
    }
}

fn check_fit<T: Element, P, G>(parts: &[Transfer<P, G>], buffer: &[T]) -> Result<(), ErrorKind> {
    Ok(parts.iter().try_for_each(|part| part.layout.check_fits::<T>(buffer.len()))?)
}

impl Group {
    /// Sends the bytes of `data` that `layout` covers. They can be received through any layout of
    /// that size, or as a slice.
    ///
    /// # Errors
    ///
    /// As for every call with a layout: if it reaches outside its buffer, or covers padding of
    /// `T`. Nothing is sent then.
    pub fn send_layout<T: Element>(
        &self,
        dest: usize,
        tag: u32,
        layout: &Layout,
        data: &[T],
    ) -> Result<(), Error> {
        let batch = Batch::new().send(dest, tag, layout.clone());
        Messages::start(self, "send_layout", &batch, data)?.wait(&mut []).map(drop)
    }

    /// Receives a message into the bytes of `buffer` that `layout` covers.
    ///
    /// # Errors
    ///
    /// As for [`recv_into`](Self::recv_into), and if the message is shorter than the layout.
    pub fn recv_layout_into<T: Element>(
        &self,
        layout: &Layout,
        buffer: &mut [T],
        source: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<Envelope, Error> {
        let batch = Batch::new().recv(source, tag, layout.clone());
        Ok(self.complete_batch("recv_layout_into", &batch, buffer)?[0])
    }

    /// Runs a batch that sends from and receives into one buffer. Returns the envelope of each
    /// receive.
    ///
    /// # Errors
    ///
    /// As for [`PendingBatch::wait`].
    pub fn run_batch<T: Element>(
        &self,
        batch: &Batch,
        buffer: &mut [T],
    ) -> Result<Vec<Envelope>, Error> {
        self.complete_batch("run_batch", batch, buffer)
    }

    /// Starts a batch. What it sends is packed out of `data` now, so the caller may go on to
    /// change that. What it receives goes into the buffer that is given to
    /// [`wait`](PendingBatch::wait), which may be the same or another.
    pub fn start_batch<'a, T: Element>(
        &self,
        batch: &'a Batch,
        data: &[T],
    ) -> Result<PendingBatch<'a, T>, Error> {
        Ok(PendingBatch(Pending::Batch(Messages::start(self, "batch", batch, data)?)))
    }

    pub(crate) fn complete_batch<T: Element>(
        &self,
        name: &'static str,
        batch: &Batch,
        buffer: &mut [T],
    ) -> Result<Vec<Envelope>, Error> {
        check_fit(&batch.receives, buffer).map_err(|kind| self.error(name, kind))?;
        Messages::start(self, name, batch, buffer)?.wait(buffer)
    }
}

/// A batch, or an exchange of a [`Halo`](crate::Halo), that may not be finished. If it is dropped,
/// its messages are sent all the same. The receives of a batch are then dropped as a [`PendingRecv`]
/// is.
#[derive(Debug)]
#[must_use = "the received parts are stored by `wait`"]
pub struct PendingBatch<'a, T>(Pending<'a, T>);

#[derive(Debug)]
enum Pending<'a, T> {
    Batch(Messages<'a, T>),
    /// With the length of its grid.
    Halo(PendingExchange<'a, T>, usize),
}

impl<'a, T: Element> PendingBatch<'a, T> {
    pub(crate) fn of_halo(exchange: PendingExchange<'a, T>, len: usize) -> Self {
        Self(Pending::Halo(exchange, len))
    }

    /// Advances pending work once, and says whether [`wait`](Self::wait) has a result: all messages
    /// have been sent, and have arrived or lost their sender.
    pub fn test(&self) -> bool {
        match &self.0 {
            Pending::Batch(Messages { receives, sends, .. }) => {
                receives.iter().all(PendingRecv::test) && sends.iter().all(PendingSend::test)
            }
            Pending::Halo(exchange, _) => exchange.test(),
        }
    }

    /// Waits for at most `timeout`, and says whether [`wait`](Self::wait) has a result.
    pub fn wait_timeout(&self, timeout: Duration) -> bool {
        let start = Instant::now();
        let left = || timeout.saturating_sub(start.elapsed());
        match &self.0 {
            Pending::Batch(Messages { receives, sends, .. }) => {
                receives.iter().all(|receive| receive.wait_timeout(left()))
                    && sends.iter().all(|send| send.wait_timeout(left()))
            }
            Pending::Halo(exchange, _) => exchange.wait_timeout(timeout),
        }
    }

    /// Completes when [`wait`](Self::wait) has a result, and will not block.
    ///
    /// It runs on the thread that started MPI, under any executor, which it keeps busy. Dropping the
    /// future loses nothing.
    pub async fn ready(&self) {
        if let Pending::Halo(exchange, _) = &self.0 {
            return exchange.ready().await;
        }
        poll_fn(|context| {
            if self.test() {
                return Poll::Ready(());
            }
            std::thread::yield_now();
            context.waker().wake_by_ref();
            Poll::Pending
        })
        .await;
    }

    /// Waits for all messages, and stores the received parts in `buffer`. Returns the envelope of
    /// each receive.
    ///
    /// # Errors
    ///
    /// If a layout does not fit `buffer`, a message has another size or type than its receive, or
    /// its sender has left. All sends to ranks that still take part are finished, and `buffer` is
    /// untouched.
    pub fn wait(self, buffer: &mut [T]) -> Result<Vec<Envelope>, Error> {
        match self.0 {
            Pending::Batch(messages) => messages.wait(buffer),
            Pending::Halo(exchange, len) => {
                let (envelopes, len) = (exchange.envelopes(), len.min(buffer.len()));
                exchange.wait(&mut buffer[..len]).map(|()| envelopes)
            }
        }
    }
}

/// The sends and receives of a started batch.
#[derive(Debug)]
struct Messages<'a, T> {
    batch: &'a Batch,
    group: Group,
    name: &'static str,
    sends: Vec<PendingSend<Vec<u8>>>,
    receives: Vec<PendingRecv<u8>>,
    element: PhantomData<fn(&mut [T])>,
}

impl<'a, T: Element> Messages<'a, T> {
    fn start(
        group: &Group,
        name: &'static str,
        batch: &'a Batch,
        data: &[T],
    ) -> Result<Self, Error> {
        let operation = Operation::begin(group, name)?;
        operation.check(check_fit(&batch.sends, data))?;
        batch.sends.iter().try_for_each(|part| operation.with(part.peer, part.tag).map(drop))?;
        batch.receives.iter().try_for_each(|part| operation.with(part.peer, part.tag).map(drop))?;
        // A layout may pick any fields out of a struct, so only numbers have a known type.
        let code = match T::SHAPE.innermost().form {
            Form::Scalar(_) => operation.mailbox().code_of(T::SHAPE),
            _ => TypeCode::UNTYPED,
        };
        let (sends, receives) = (Vec::new(), Vec::new());
        let group = group.clone();
        let mut pending = Self { batch, group, name, sends, receives, element: PhantomData };
        for Transfer { peer, tag, packed, .. } in &batch.receives {
            let (operation, expected) =
                (operation.with(*peer, *tag)?, ExpectedType { code, shape: T::SHAPE });
            pending.receives.push(PendingRecv::post(&operation, expected, packed.take()));
        }
        for Transfer { peer, tag, layout, packed } in &batch.sends {
            let (operation, mut packed) = (operation.with(*peer, *tag)?, packed.take());
            packed.resize(layout.size() as usize, 0);
            layout.pack(data, &mut packed).or_fail();
            operation.trace(T::SHAPE, packed.len());
            let send = OwnedSend::start(&operation, *peer, *tag, code, packed).or_fail();
            pending.sends.push(PendingSend::new(&operation, send));
        }
        Ok(pending)
    }

    fn wait(self, buffer: &mut [T]) -> Result<Vec<Envelope>, Error> {
        let Self { batch, group, name, sends, receives, .. } = self;
        let arrived: Vec<Result<(Vec<u8>, Envelope), Error>> =
            receives.into_iter().map(PendingRecv::wait).collect();
        for (send, part) in sends.into_iter().zip(&batch.sends) {
            // A message to this rank itself may be for a later receive, and stays queued.
            if Ok(part.peer) != group.rank() || send.send.advance() {
                part.packed.replace(send.wait()?);
            }
        }
        let arrived: Vec<(Vec<u8>, Envelope)> = arrived.into_iter().collect::<Result<_, _>>()?;
        let store = || -> Result<Vec<Envelope>, ErrorKind> {
            check_fit(&batch.receives, buffer)?;
            for ((packed, envelope), Transfer { layout, .. }) in arrived.iter().zip(&batch.receives)
            {
                if packed.len() as u64 != layout.size() {
                    let reason = format!("does not fit a layout of {} bytes", layout.size());
                    return Err(refusal(*envelope, reason));
                }
            }
            let mut envelopes = Vec::with_capacity(arrived.len());
            for ((packed, envelope), part) in arrived.into_iter().zip(&batch.receives) {
                part.layout.unpack(&packed, buffer)?;
                part.packed.replace(packed);
                envelopes.push(envelope);
            }
            Ok(envelopes)
        };
        store().map_err(|kind| group.error(name, kind))
    }
}
