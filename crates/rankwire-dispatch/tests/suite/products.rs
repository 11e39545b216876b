//! Events, in both of their forms.

use std::sync::Arc;

use anyhow::Result;
use rankwire_dispatch::Dispatcher;
use rankwire_dispatch::codec::{
    ErrorKind as Cause, Filtered, ProductList, Products, ReceivedProducts,
};
use rankwire_dispatch::group::Group;
use rankwire_test::mpi_test;

use crate::samples::{SMALL, Stamped, refusal};

#[derive(Clone, Debug, Default, PartialEq, Products)]
struct Event {
    tracks: Vec<Stamped>,
    adc: Vec<f32>,
    note: Option<String>,
}

fn event(len: usize, note: Option<&str>) -> Event {
    let tracks = vec![Stamped::new(0, 0, SMALL), Stamped::new(0, 1, (len, 2, len))];
    Event { tracks, adc: (0..len).map(|at| at as f32).collect(), note: note.map(String::from) }
}

#[mpi_test(ranks = [1, 2])]
fn events_travel_as_structs_as_lists_and_as_filtered(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    let last = post.size() - 1;
    let mut reused = Event::default();
    for sent in
        [event(0, Some("")), event(100_000, Some("run 7")), event(50, None), event(9000, None)]
    {
        let kept = Filtered::Kept(sent.clone());
        if post.rank() == 0 {
            let mut list = ProductList::new();
            list.push(&sent.tracks).push(&sent.adc).push(&sent.note);
            post.send(last, 0, &sent)?;
            post.send(last, 0, &list)?;
            post.send(last, 0, &kept)?;
            post.send(last, 0, &Filtered::<Event>::Out)?;
            post.send(last, 0, &ProductList::filtered())?;
            post.send(last, 0, &ProductList::filtered())?;
            post.send(last, 0, &list)?;
        }
        if post.rank() == last {
            post.recv_into(&mut reused, 0, 0)?;
            assert!(reused == sent);
            assert!(post.recv::<Filtered<Event>>(0, 0)?.0 == kept);
            let (mut products, _) = post.recv::<ReceivedProducts>(0, 0)?;
            assert!(products.decode_next::<Vec<Stamped>>()? == sent.tracks);
            assert!(products.decode_next::<Vec<f32>>()? == sent.adc);
            assert_eq!(products.decode_next::<Option<String>>()?, sent.note);

            assert!(post.recv::<ReceivedProducts>(0, 0)?.0.is_filtered());
            assert!(post.recv::<Filtered<Event>>(0, 0)?.0 == Filtered::Out);
            assert_eq!(*refusal(&post.recv::<Event>(0, 0).unwrap_err()), Cause::Filtered);
            assert!(post.recv::<Event>(0, 0)?.0 == sent);
        }
    }
    Ok(())
}

/// It names no product's type.
fn route(post: &Dispatcher, event: &mut ReceivedProducts, dest: usize) -> Result<()> {
    post.recv_into(event, 0, 0)?;
    let metadata = event.metadata();
    assert!(metadata.has_serialized() && metadata.has_trivial_copy() && !metadata.has_missing());
    assert!(metadata.summary().to_string().starts_with("header: 3 products"));
    post.send(dest, 1, event)?;

    let (shared, mut part) = (Arc::new(event.clone()), ProductList::new());
    part.push_from(Arc::clone(&shared), 1)?.push("routed").push_from(shared, 0)?;
    drop(post.isend(dest, 2, part)?);

    event.set_missing(2)?;
    post.send(dest, 3, event)?;
    // A send to this rank itself must not depend on the event any more.
    post.recv_into(event, 0, 0)?;
    Ok(post.send(dest, 4, event)?)
}

#[mpi_test(ranks = 1..=3)]
fn a_rank_sends_an_event_on_whole_or_in_part_without_its_types(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    let (router, last) = (post.size() / 2, post.size() - 1);
    let mut reused = ReceivedProducts::default();
    for sent in [0, 100_000, 50, 3000].map(|len| event(len, Some("run 7"))) {
        if post.rank() == 0 {
            post.send(router, 0, &sent)?;
            post.send(router, 0, &Filtered::<Event>::Out)?;
        }
        if post.rank() == router {
            route(&post, &mut reused, last)?;
        }
        if post.rank() == last {
            assert!(post.recv::<Event>(router, 1)?.0 == sent);
            let (mut part, _) = post.recv::<ReceivedProducts>(router, 2)?;
            assert!(part.decode_next::<Vec<f32>>()? == sent.adc);
            assert_eq!(part.decode_next::<String>()?, "routed");
            assert!(part.decode_next::<Vec<Stamped>>()? == sent.tracks);
            assert!(post.recv::<Event>(router, 3)?.0 == Event { note: None, ..sent });
            assert!(post.recv::<Filtered<Event>>(router, 4)?.0 == Filtered::Out);
        }
    }
    Ok(())
}

#[mpi_test(ranks = 1..=3)]
fn a_received_event_goes_through_collectives(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    for len in [5, 20_000] {
        let sending = post.isend(post.rank(), 0, event(len + post.rank(), None))?;
        let (own, _) = post.recv::<ReceivedProducts>(post.rank(), 0)?;
        sending.wait()?;
        let all: Vec<ReceivedProducts> = post.all_gather(&own)?;
        for (rank, products) in all.iter().enumerate() {
            assert!(products.get::<Vec<f32>>(1)? == event(len + rank, None).adc);
        }
    }
    Ok(())
}
