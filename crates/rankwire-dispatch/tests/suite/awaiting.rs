//! Futures, under tokio and under `futures`.

use std::time::Duration;

use anyhow::Result;
use futures::FutureExt;
use futures::executor::block_on;
use futures::future::{try_join, try_join_all};
use rankwire_dispatch::group::{self, Group, Source};
use rankwire_dispatch::{Dispatcher, ErrorKind, SharedDispatcher};
use rankwire_test::mpi_test;
use tokio::runtime::{Builder, Runtime};
use tokio::time::{sleep, timeout};

use crate::flags::{LONG, compute_until, raise};
use crate::samples::{FORMS, Stamped, short_parts};
use crate::timeouts::let_send;

fn tokio() -> Result<Runtime> {
    Ok(Builder::new_multi_thread().worker_threads(3).enable_time().build()?)
}

fn sample(stream: usize, serial: usize) -> Stamped {
    Stamped::new(stream, serial, FORMS[(stream + serial) % FORMS.len()])
}

#[mpi_test(ranks = [1, 2])]
fn pending_messages_can_be_awaited_on_the_thread_of_mpi(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    let (post, peer) = (&post, post.size() - 1 - post.rank());
    let stream = async |stream: usize| -> Result<()> {
        for serial in 0..20 {
            let send = post.isend(peer, stream as u32, sample(stream, serial))?;
            let receive = post.irecv::<Stamped>(peer, stream as u32)?;
            let (sent, (received, _)) = try_join(send.into_future(), receive.into_future()).await?;
            assert!(sent == received);
        }
        Ok(())
    };
    block_on(try_join_all((0..5).map(stream)))?;
    tokio()?.block_on(try_join_all((0..5).map(stream)))?;
    Ok(())
}

#[mpi_test(ranks = [1, 2])]
fn tasks_on_many_threads_await_a_shared_dispatcher(world: &Group) -> Result<()> {
    async fn stream(shared: SharedDispatcher, stream: usize) -> Result<()> {
        let (peer, tag) = (shared.size() - 1 - shared.rank(), stream as u32);
        for serial in 0..50 {
            let send = shared.isend(peer, tag, sample(stream, serial))?;
            let receive = match serial % 2 {
                0 => shared.irecv::<Stamped>(peer, tag)?,
                _ => shared.iprobe(peer, tag)?.await?.irecv()?,
            };
            assert!(receive.await?.0 == send.await?);
        }
        Ok(())
    }
    Dispatcher::new(world)?.serve(|shared| {
        let runtime = tokio()?;
        let tasks = (0..20).map(|index| runtime.spawn(stream(shared.clone(), index)));
        runtime.block_on(try_join_all(tasks))?.into_iter().collect::<Result<()>>()?;
        block_on(try_join_all((0..5).map(|index| stream(shared.clone(), index)))).map(drop)
    })?
}

/// Rank 0 sends two streams, and rank 1 takes them by `$select`, which drops the receive that loses.
macro_rules! select_between_streams {
    ($post:expr, $select:expr) => {
        async {
            const EACH: usize = 60;
            let (post, mut next) = ($post, [0, 0]);
            if post.rank() == 0 {
                let sends =
                    (0..2 * EACH).map(|at| post.isend(1, at as u32 % 2, sample(at % 2, at / 2)));
                for send in sends.collect::<Vec<_>>() {
                    send?.await?;
                }
                // The next streams have the same tags, and must not reach these receives.
                post.irecv::<u8>(1, 2)?.await?;
                return anyhow::Ok(());
            }
            while next != [EACH; 2] {
                let [first, second] =
                    [0, 1].map(|tag| post.irecv::<Stamped>(0, tag).map(IntoFuture::into_future));
                let (value, envelope) = $select(first?, second?).await?;
                let stream = envelope.tag() as usize;
                assert!(value == sample(stream, next[stream]), "{next:?}: {}", value.serial);
                next[stream] += 1;
            }
            post.isend(0, 2, 0_u8)?.await?;
            Ok(())
        }
    };
}

async fn tokio_select<F: Future>(first: F, second: F) -> F::Output {
    tokio::select! { output = first => output, output = second => output }
}

async fn futures_select<F: Future>(first: F, second: F) -> F::Output {
    futures::select! { output = first.fuse() => output, output = second.fuse() => output }
}

#[mpi_test(ranks = 2, timeout = 120)]
fn the_receive_that_loses_a_select_loses_no_message(world: &Group) -> Result<()> {
    let post = Dispatcher::with_options(world, short_parts())?;
    block_on(select_between_streams!(&post, futures_select))?;
    tokio()?.block_on(select_between_streams!(&post, tokio_select))?;
    post.serve(|shared| {
        block_on(select_between_streams!(shared, futures_select))?;
        let (runtime, shared) = (tokio()?, shared.clone());
        runtime.block_on(
            runtime.spawn(async move { select_between_streams!(shared, tokio_select).await }),
        )?
    })?
}

#[mpi_test(ranks = 2)]
fn a_timeout_of_tokio_loses_no_message_that_is_half_here(world: &Group) -> Result<()> {
    let (post, runtime) = (Dispatcher::with_options(world, short_parts())?, tokio()?);
    let (event, brief) = (Stamped::new(0, 0, (3, 40, 25_000)), Duration::from_millis(50));
    if post.rank() == 0 {
        drop(post.isend(1, 0, event)?.into_future());
        raise("sent");
        assert!(compute_until("timed out", LONG));
        return Ok(());
    }
    let_send(&post, "sent")?;
    post.probe(0, 0)?;
    runtime.block_on(async {
        anyhow::Ok(timeout(brief, post.irecv::<Stamped>(0, 0)?).await.unwrap_err())
    })?;
    post.serve(|shared| {
        runtime.block_on(async {
            assert!(timeout(brief, shared.irecv::<Stamped>(0, 0)?).await.is_err());
            raise("timed out");
            // This one has its whole message when it is dropped.
            let receive = shared.irecv::<Stamped>(0, 0)?;
            while !receive.test() {
                sleep(brief).await;
            }
            anyhow::Ok(())
        })
    })??;
    assert!(block_on(post.irecv::<Stamped>(0, 0)?.into_future())?.0 == event);
    Ok(())
}

#[mpi_test(ranks = [1, 2])]
fn dropped_futures_put_their_messages_back_in_the_order_sent(world: &Group) -> Result<()> {
    let post = Dispatcher::with_options(world, short_parts())?;
    let peer = post.size() - 1 - post.rank();
    // So many that some wait for a grant.
    let sends: Vec<_> =
        (0..100).map(|serial| post.isend(peer, serial as u32 % 3, sample(0, serial))).collect();
    post.send(peer, 9, &())?;
    post.recv::<()>(peer, 9)?;
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5 {
        let receive = |_| post.irecv::<Stamped>(peer, group::Tag::Any).map(IntoFuture::into_future);
        let mut futures: Vec<_> = (0..random.usize(50..100)).map(receive).collect();
        random.shuffle(&mut futures);
        drop(futures);
        post.try_probe(peer, 8)?;
    }
    for serial in 0..100 {
        assert!(post.recv::<Stamped>(peer, group::Tag::Any)?.0 == sample(0, serial), "{serial}");
    }
    sends.into_iter().try_for_each(|send| Ok(send?.wait().map(drop)?))
}

#[mpi_test(ranks = 2)]
fn a_future_learns_that_its_sender_has_left(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    if post.rank() == 0 {
        let error = block_on(post.irecv::<u8>(1, 0)?.into_future()).unwrap_err();
        assert_eq!(error.kind(), &ErrorKind::Group(group::ErrorKind::Deserted(Source::Rank(1))));
    }
    Ok(())
}
