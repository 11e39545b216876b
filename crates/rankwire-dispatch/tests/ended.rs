//! A dispatcher that outlives MPI. It runs as one rank, in a process of its own.

use anyhow::Result;
use rankwire_dispatch::group::{self, Runtime};
use rankwire_dispatch::{Dispatcher, Error, ErrorKind, MessageList};

fn has_ended<T>(result: Result<T, Error>) -> bool {
    result.is_err_and(|error| *error.kind() == ErrorKind::Group(group::ErrorKind::Ended))
}

#[test]
fn handles_that_outlive_mpi_return_errors_even_if_it_ends_within_a_call() -> Result<()> {
    let runtime = Runtime::start()?;
    let post = Dispatcher::new(runtime.world())?;
    let send = post.isend(0, 1, vec![0_u8; 100_000])?;
    let receive = post.irecv::<String>(0, 2)?;
    let mut list = MessageList::new();
    list.push(post.irecv::<String>(0, 2)?);
    post.exchange([(0, 1_u8)])?;

    let mut runtime = Some(runtime);
    let end = |_: &u8| runtime.take().map_or(0, |runtime| runtime.finish().map_or(1, |()| 0));
    assert!(has_ended(post.redistribute(&mut vec![1], end)));

    assert!(send.test() && !receive.test() && list.test_some().is_empty());
    assert!(has_ended(send.wait()) && has_ended(receive.wait()) && has_ended(list.wait_all()));
    assert!(has_ended(post.send(0, 0, "late")) && has_ended(post.try_recv::<String>(0, 0)));
    assert!(has_ended(post.all_gather(&0)) && has_ended(Dispatcher::new(post.group())));
    Ok(())
}
