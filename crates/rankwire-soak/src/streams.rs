//! Streams of values on threads and as futures, with receives that are given up on the way.
//!
//! A stream has a tag of its own, and goes from each rank to the one so many places on.

use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use fastrand::Rng;
use futures::executor::block_on;
use futures::future::{Either, poll_immediate, select, try_join, try_join_all};
use rankwire_dispatch::SharedDispatcher;

use crate::data::{Key, Parcel, check};
use crate::items::Padded;
use crate::stage::Stage;

/// One rank's two ends of a stream.
#[derive(Clone, Copy, Debug)]
struct Stream {
    tag: u32,
    len: usize,
    dest: usize,
    source: usize,
    outgoing: Key,
    incoming: Key,
}

impl Stream {
    fn draw(&Stage { rank, size, .. }: &Stage, plan: &mut Rng, tag: u32) -> Self {
        let (distance, key, len) = (plan.usize(..size), Key::draw(plan), plan.usize(..6));
        let (dest, source) = ((rank + distance) % size, (rank + size - distance) % size);
        Self { tag, len, dest, source, outgoing: key.of(rank), incoming: key.of(source) }
    }

    fn check(self, serial: usize, parcel: Parcel) -> Result<()> {
        check("a received value", &[parcel], &[self.incoming.of(serial).parcel()])
            .with_context(|| format!("value {serial} of {self:?}"))
    }

    fn send(self, shared: &SharedDispatcher, choices: &mut Rng) -> Result<()> {
        let Self { dest, tag, .. } = self;
        for serial in 0..self.len {
            let parcel = self.outgoing.of(serial).parcel();
            match choices.u8(..5) {
                0 => shared.send(dest, tag, &parcel)?,
                1 => shared.ssend(dest, tag, &parcel)?,
                2 => drop(shared.isend(dest, tag, parcel)?),
                3 => drop(shared.isend(dest, tag, parcel)?.wait()?),
                _ => drop(block_on(shared.isend(dest, tag, parcel)?)?),
            }
        }
        Ok(())
    }

    fn receive(self, shared: &SharedDispatcher, choices: &mut Rng) -> Result<()> {
        let Self { source, tag, .. } = self;
        for serial in 0..self.len {
            let parcel = loop {
                let brief = Duration::from_micros(choices.u64(..200));
                let received = match choices.u8(..7) {
                    0 => Some(shared.recv(source, tag)?),
                    1 => Some(shared.probe(source, tag)?.recv()?),
                    2 => Some(block_on(shared.irecv_into(Parcel::default(), source, tag)?)?),
                    3 => shared.recv_timeout(source, tag, brief)?,
                    // The others leave whatever they have got to the next.
                    4 => shared.probe_timeout(source, tag, brief)?.and(None),
                    5 => shared.irecv::<Parcel>(source, tag).map(|_| None)?,
                    _ => {
                        shared.irecv::<Parcel>(source, tag)?.wait_timeout(brief);
                        None
                    }
                };
                if let Some((parcel, _)) = received {
                    break parcel;
                }
            };
            self.check(serial, parcel)?;
        }
        Ok(())
    }
}

pub fn on_threads(stage: &Stage, plan: &mut Rng) -> Result<()> {
    let streams: Vec<_> = (0..plan.u32(1..=3)).map(|tag| Stream::draw(stage, plan, tag)).collect();
    serve(stage, &streams, plan)
}

/// Under a bound on the backlog, a stream could be held back behind another.
pub fn on_one_stream(stage: &Stage, plan: &mut Rng) -> Result<()> {
    serve(stage, &[Stream::draw(stage, plan, 0)], plan)
}

/// Gives each end of each stream a thread.
fn serve(stage: &Stage, streams: &[Stream], plan: &mut Rng) -> Result<()> {
    stage.post.serve(|shared| {
        thread::scope(|scope| {
            let mut threads = Vec::new();
            for &stream in streams {
                for end in [Stream::send, Stream::receive] {
                    let mut choices = plan.fork();
                    threads.push(scope.spawn(move || end(stream, shared, &mut choices)));
                }
            }
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().map_err(|_| anyhow!("a thread panicked"))?)
        })
    })??;
    // Later messages use the same tags.
    Ok(stage.group.barrier()?)
}

/// On MPI's thread, each stream has values and plain messages, whose receives race each other.
pub fn as_futures(stage: &Stage, plan: &mut Rng) -> Result<()> {
    let (group, post) = (stage.group, &stage.post);
    let send = async |Stream { dest, tag, len, outgoing, .. }| -> Result<()> {
        for key in (0..len).map(|serial| outgoing.of(serial)) {
            let value = post.isend(dest, tag, key.parcel())?;
            group.isend(dest, tag, key.items::<Padded>())?.await?;
            value.await?;
        }
        Ok(())
    };
    let receive = async |stream: Stream| -> Result<()> {
        let Stream { source, tag, len, incoming, .. } = stream;
        let value = || post.irecv::<Parcel>(source, tag).map(IntoFuture::into_future);
        let items = || group.irecv_vec::<Padded>(source, tag).map(IntoFuture::into_future);
        for serial in 0..len {
            let ((parcel, _), (padded, _)) = match select(value()?, items()?).await {
                Either::Left((first, loser)) => {
                    drop(loser);
                    (first?, items()?.await?)
                }
                Either::Right((second, loser)) => match poll_immediate(loser).await {
                    Some(first) => (first?, second?),
                    None => (value()?.await?, second?),
                },
            };
            stream.check(serial, parcel)?;
            check("received items", &padded, &incoming.of(serial).items())?;
        }
        Ok(())
    };
    let streams = (0..plan.u32(1..=3)).map(|tag| Stream::draw(stage, plan, tag));
    block_on(try_join_all(streams.map(|stream| try_join(send(stream), receive(stream)))))?;
    Ok(group.barrier()?)
}
