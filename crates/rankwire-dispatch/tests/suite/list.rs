//! Message lists.

use anyhow::Result;
use rankwire_dispatch::codec::ErrorKind as Cause;
use rankwire_dispatch::group::Group;
use rankwire_dispatch::{Dispatcher, ErrorKind, MessageList};
use rankwire_test::mpi_test;

use crate::samples::{LARGE, Stamped, refusal};

#[mpi_test(ranks = 2)]
fn a_list_tells_of_each_message_once_as_it_finishes(world: &Group) -> Result<()> {
    let (post, other) = (Dispatcher::new(world)?, Dispatcher::new(world)?);
    let large = Stamped::new(0, 0, LARGE);
    if post.rank() == 0 {
        world.barrier()?;
        post.send(1, 1, &large)?;
        world.barrier()?;
        other.send(1, 0, &(1.5_f64, 'x'))?;
        post.send(1, 0, "text")?;
        post.send(1, 2, &0_u8)?;
        world.barrier()?;
        assert!(post.recv::<Stamped>(1, 0)?.0 == large);
        return Ok(());
    }
    let mut list = MessageList::new();
    assert_eq!((list.wait_any()?, list.wait_some()?, list.test_some()), (None, vec![], vec![]));
    let text = list.push(post.irecv::<String>(0, 0)?);
    let stamped = list.push(post.irecv::<Stamped>(0, 1)?);
    let pair = list.push(other.irecv::<(f64, char)>(0, 0)?);
    let wrong = list.push(post.irecv::<u16>(0, 2)?);
    let never = list.push(post.irecv::<u16>(0, 3)?);
    let sent = list.push(post.isend(0, 0, large.clone())?);
    assert_eq!((list.test_some(), list.len()), (vec![], 6));

    world.barrier()?;
    assert_eq!(list.wait_any()?, Some(stamped.index()));
    assert!(list.test_some().is_empty());
    world.barrier()?;
    let mut finished = list.wait_some()?;
    while finished.len() < 3 {
        finished.extend(list.test_some());
    }
    finished.sort_unstable();
    assert_eq!(finished, [text.index(), pair.index(), wrong.index()]);
    assert_eq!(list.remove(never)?.cancel()?, None);
    world.barrier()?;
    list.wait_all()?;
    assert_eq!(list.wait_any()?, None);

    assert!(list.take(sent)? == large && list.take(stamped)?.0 == large);
    assert_eq!(list.take(pair)?.0, (1.5, 'x'));
    assert!(matches!(refusal(&list.take(wrong).unwrap_err()), Cause::WrongType { .. }));
    let foreign = MessageList::new().push(post.irecv::<String>(0, 9)?);
    assert_eq!(foreign.index(), text.index());
    assert_eq!(*list.take(foreign).unwrap_err().kind(), ErrorKind::ForeignKey);
    assert_eq!(list.take(text)?.0, "text");
    assert!(list.is_empty());
    Ok(())
}
