//! Events, in both of their forms.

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
