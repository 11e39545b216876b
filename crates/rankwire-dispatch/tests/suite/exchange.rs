//! The sparse exchange, and what builds on it.

use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;
use rankwire_dispatch::codec::Limits;
use rankwire_dispatch::group::Group;
use rankwire_dispatch::{Dispatcher, Options};
use rankwire_test::mpi_test;

use crate::samples::{SMALL, Stamped};

#[mpi_test(ranks = [1, 2, 3, 7])]
fn a_thousand_exchanges_with_random_delays_keep_their_rounds_apart(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    let (rank, size) = (post.rank(), post.size());
    let outgoing = |sender: usize, round: usize| {
        let mut random = Rng::with_seed((round * size + sender) as u64);
        // Now and then, more than can follow their heads unasked.
        let count = if round.is_multiple_of(100) { 150 } else { random.usize(0..4) };
        (0..count).map(move |index| {
            let form = [SMALL, (3, 1, 10_000), (10_000, 0, 0)][random.usize(0..3)];
            (random.usize(0..size), 1000 * round + index, form)
        })
    };
    let mut delays = Rng::with_seed(rank as u64);
    for round in 0..1000 {
        if delays.usize(0..8) == 0 {
            std::thread::sleep(Duration::from_micros(delays.u64(0..300)));
        }
        let sent = outgoing(rank, round)
            .map(|(dest, serial, form)| (dest, Stamped::new(rank, serial, form)));
        let expected = (0..size).flat_map(|sender| {
            let own = outgoing(sender, round).filter(|&(dest, ..)| dest == rank);
            own.map(move |(_, serial, form)| (sender, Stamped::new(sender, serial, form)))
        });
        assert!(post.exchange(sent)?.into_iter().eq(expected), "round {round}");
    }
    Ok(())
}

#[mpi_test(timeout = 240)]
fn redistributed_items_are_ordered_by_where_they_were(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    let (rank, size) = (post.rank(), post.size());
    let owners: [&dyn Fn(usize) -> usize; 3] = [&|id| id * id % 7 % size, &|_| 0, &|_| size - 1];
    for (count, owner) in
        [0, 5, 6000].into_iter().flat_map(|count| owners.map(|owner| (count, owner)))
    {
        let ids = |rank: usize| rank * count..(rank + 1) * count;
        let owned = || (0..size * count).filter(|&id| owner(id) == rank);
        let mut plain = ids(rank).collect();
        post.redistribute(&mut plain, |&id| owner(id))?;
        assert!(plain.into_iter().eq(owned()));
        let named = |id: usize| (id, id.to_string());
        let mut nested = ids(rank).map(named).collect();
        post.redistribute(&mut nested, |item| owner(item.0))?;
        assert!(nested.into_iter().eq(owned().map(named)));
    }
    let (before, mut staying) = (post.counters(), vec![1, 2, 3]);
    post.redistribute(&mut staying, |_| rank)?;
    assert_eq!(staying, [1, 2, 3]);
    assert_eq!(post.counters(), before, "items that stay were sent");
    Ok(())
}

#[mpi_test(ranks = 3)]
fn one_refusal_leaves_every_member_its_items(world: &Group) -> Result<()> {
    let rank = world.rank()?;
    let limits = if rank == 1 { Limits::new().with_size(3000) } else { Limits::new() };
    let post = Dispatcher::with_options(world, Options::new().with_limits(limits))?;
    let own = 10_000 * rank..10_000 * (rank + 1);
    let mut items: Vec<usize> = own.clone().collect();
    let error = post.redistribute(&mut items, |item| item % 3).unwrap_err();
    assert!(error.to_string().contains("size limit"), "{error}");
    items.sort_unstable();
    assert!(items.into_iter().eq(own));
    Ok(())
}
