//! Users' code that runs in the middle of an operation cannot derail it.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::Result;
use rankwire_dispatch::Dispatcher;
use rankwire_dispatch::codec::{self, Decode, Decoder, Encode, Encoder, Regions, Schema};
use rankwire_dispatch::group::{ErrorKind, Group};
use rankwire_test::{Output, mpi_test};

use crate::samples::{bytes, refusal};
use crate::subscriber::events;

thread_local! {
    /// How code that is given no handle can reach one.
    static WORLD: RefCell<Option<Group>> = const { RefCell::new(None) };
    static ON_DECODE: RefCell<fn()> = const { RefCell::new(|| ()) };
}

fn try_a_barrier() {
    let error = WORLD.with_borrow(|world| world.as_ref().unwrap().barrier()).unwrap_err();
    assert_eq!(*error.kind(), ErrorKind::Reentered);
}

/// Bytes that run [`ON_DECODE`] when they are decoded.
struct Meddler(Vec<u8>);

impl Encode for Meddler {
    fn describe() -> Schema {
        <Vec<u8> as Encode>::describe()
    }

    fn encode<'a>(&'a self, encoder: &mut Encoder<'a>) -> Result<(), codec::Error> {
        self.0.encode(encoder)
    }
}

impl Decode for Meddler {
    fn describe() -> Schema {
        <Self as Encode>::describe()
    }

    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, codec::Error> {
        ON_DECODE.with_borrow(|meddle| meddle());
        Vec::decode(decoder).map(Self)
    }

    fn lend_regions<'a>(&'a mut self, regions: &mut Regions<'a>) {
        self.0.lend_regions(regions);
    }
}

#[mpi_test(ranks = 2, timeout = 20)]
fn no_operation_begins_in_the_middle_of_another(world: &Group) -> Result<()> {
    WORLD.set(Some(world.clone()));
    ON_DECODE.set(try_a_barrier);
    let post = Dispatcher::new(world)?;
    let own = |len: usize| Meddler(bytes(post.rank(), len));

    let mut value = own(100_000);
    post.broadcast(0, &mut value)?;
    assert!(value.0 == bytes(0, 100_000));
    post.send_recv(1 - post.rank(), 0, &own(100_000), &mut value, 1 - post.rank(), 0)?;
    assert!(value.0 == bytes(1 - post.rank(), 100_000));

    let last = |_, right| {
        try_a_barrier();
        right
    };
    assert!(post.all_reduce(bytes(post.rank(), 100_000), last)? == bytes(1, 100_000));

    let post = Dispatcher::new(world)?;
    let gather = || {
        assert_eq!(post.all_gather(&post.rank())?, [0, 1]);
        Ok(())
    };
    assert!(events(try_a_barrier, gather)?.len() >= 2);
    Ok(())
}

fn nobody_goes_on(output: &Output) {
    assert_eq!(output.count("going on"), 0);
}

/// The other members are further on in the call, and would take this one's next for its sequel.
fn go_on_after_a_panic<R>(collective: impl FnOnce() -> R) -> Result<()> {
    let _ = catch_unwind(AssertUnwindSafe(collective));
    println!("going on");
    Ok(())
}

#[mpi_test(ranks = 2, timeout = 20, should_fail = "no sums today", check_output = nobody_goes_on)]
fn a_panic_halfway_through_a_reduction_ends_the_job(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    go_on_after_a_panic(|| post.reduce(0, bytes(0, 100_000), |_, _| panic!("no sums today")))
}

#[mpi_test(ranks = 2, timeout = 20, should_fail = "no bytes today", check_output = nobody_goes_on)]
fn a_panic_halfway_through_a_broadcast_ends_the_job(world: &Group) -> Result<()> {
    ON_DECODE.set(|| panic!("no bytes today"));
    let post = Dispatcher::new(world)?;
    go_on_after_a_panic(|| post.broadcast(0, &mut Meddler(bytes(0, 100_000))))
}

/// Misreads the first of two arrays, and carries on with the second.
struct Careless(Vec<u8>);

impl Decode for Careless {
    fn describe() -> Schema {
        <(Vec<u8>, Vec<u8>) as Decode>::describe()
    }

    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, codec::Error> {
        let _ = Vec::<u64>::decode(decoder);
        Vec::decode(decoder).map(Self)
    }

    fn lend_regions<'a>(&'a mut self, regions: &mut Regions<'a>) {
        self.0.lend_regions(regions);
    }
}

#[mpi_test(ranks = 2, timeout = 20)]
fn a_decode_that_ignores_an_error_gets_no_region_in_the_place_of_another(
    world: &Group,
) -> Result<()> {
    let post = Dispatcher::new(world)?;
    if post.rank() == 0 {
        return Ok(post.send(1, 0, &(bytes(0, 500_000), bytes(1, 5000)))?);
    }
    let Err(error) = post.recv::<Careless>(0, 0) else { panic!("a region was lost in silence") };
    assert_eq!(*refusal(&error), codec::ErrorKind::NotLent);
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_small_value_takes_no_plain_collective(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    let work = || {
        post.gather(0, &7_u8)?;
        post.all_gather(&7_u8)?;
        post.scatter(0, &[7_u8; 2][..2 * usize::from(post.rank() == 0)])?;
        post.all_to_all(&[7_u8; 2])?;
        Ok(())
    };
    // A plain collective would be traced after the user's call.
    let lines = events(|| (), work)?;
    let names = lines.iter().filter_map(|line| line.split(' ').nth(1)?.strip_prefix("operation="));
    assert_eq!(names.collect::<Vec<_>>(), ["gather", "all_gather", "scatter", "all_to_all"]);
    assert_eq!(post.counters().two_phase_sent(), 0);
    Ok(())
}
