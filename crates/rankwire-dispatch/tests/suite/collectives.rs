//! Collectives of values.

use std::borrow::Cow;
use std::process::Command;

use anyhow::Result;
use rankwire_dispatch::codec::{self, Decode, Encode, ErrorKind as Cause, Limits};
use rankwire_dispatch::group::{Group, Source, Tag};
use rankwire_dispatch::{Dispatcher, Error, Options};
use rankwire_test::mpi_test;

use crate::refusal::Chain;
use crate::samples::{FORMS, Form, LARGE, SMALL, Stamped, refusal, short_parts};

#[mpi_test(timeout = 240)]
fn every_collective_moves_values_of_every_form(world: &Group) -> Result<()> {
    let (rank, size) = (world.rank()?, world.size());
    let heads_only = Options::new().with_threshold(usize::MAX);
    let plans = FORMS.map(|form| (Options::new().with_part(20_000), form));
    for (options, form) in plans.into_iter().chain([(heads_only, (3, 1, 600_000))]) {
        let post = Dispatcher::with_options(world, options)?;
        let stray = post.irecv::<Stamped>(Source::Any, Tag::Any)?;
        for root in [0, size - 1] {
            // Only some of the values are large, and the others must follow them.
            let value = |from: usize, to: usize| {
                Stamped::new(from, to, if from == size - 1 && to != 1 { form } else { SMALL })
            };
            let from_all = |to: usize| (0..size).map(|from| value(from, to)).collect::<Vec<_>>();
            let to_all: Vec<_> = (0..size).map(|to| value(rank, to)).collect();

            let mut shared = value(rank, 0);
            post.broadcast(root, &mut shared)?;
            assert!(shared == value(root, 0));
            let gathered = post.gather(root, &value(rank, 0))?;
            assert!(gathered == if rank == root { from_all(0) } else { Vec::new() });
            assert!(post.all_gather(&value(rank, 0))? == from_all(0));
            assert!(
                post.scatter(root, if rank == root { &to_all } else { &[] })? == value(root, rank)
            );
            assert!(post.all_to_all(&to_all)? == from_all(rank));
        }
        assert_eq!(post.all_gather(&())?.len(), size);
        assert!(stray.cancel()?.is_none(), "a collective reached a user's receive");
    }
    Ok(())
}

#[mpi_test]
fn an_empty_vector_is_a_value_in_every_collective(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    let (rank, size) = (post.rank(), post.size());
    let bytes = |rank: usize| vec![7_u8; rank % 2];
    let everyone: Vec<Vec<u8>> = (0..size).map(bytes).collect();

    let mut shared = bytes(rank);
    post.broadcast(0, &mut shared)?;
    assert_eq!(shared, []);
    assert_eq!(post.gather(0, &bytes(rank))?, if rank == 0 { &everyone[..] } else { &[] });
    assert_eq!(post.all_gather(&bytes(rank))?, everyone);
    assert_eq!(post.all_gather(&bytes(0))?, vec![bytes(0); size]);
    assert_eq!(post.scatter(0, if rank == 0 { &everyone } else { &[] })?, bytes(rank));
    assert_eq!(post.all_to_all(&everyone)?, vec![bytes(rank); size]);
    let joined = post.all_reduce(bytes(rank), |left, right| [left, right].concat())?;
    assert_eq!(joined, everyone.concat());
    Ok(())
}

/// These ranks in brackets, split at the largest power of two.
fn brackets(first: usize, count: usize) -> String {
    if count == 1 {
        return first.to_string();
    }
    let left = count.next_power_of_two() / 2;
    format!("({} {})", brackets(first, left), brackets(first + left, count - left))
}

#[mpi_test(timeout = 240)]
fn a_reduction_keeps_rank_order_and_brackets_alike_at_any_size(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    let expected = brackets(0, post.size());
    let combine = |left: (String, Vec<u8>), right: (String, Vec<u8>)| {
        (format!("({} {})", left.0, right.0), [left.1, right.1].concat())
    };
    for len in [1, 50_000] {
        let own = || (post.rank().to_string(), vec![post.rank() as u8; len]);
        let all =
            (expected.clone(), (0..post.size()).flat_map(|rank| vec![rank as u8; len]).collect());
        for root in 0..post.size() {
            assert!(
                post.reduce(root, own(), combine)?.as_ref()
                    == (root == post.rank()).then_some(&all)
            );
        }
        assert!(post.all_reduce(own(), combine)? == all);
    }
    Ok(())
}

#[mpi_test(ranks = 4.., timeout = 240)]
fn a_member_combines_a_logarithmic_number_of_small_values(world: &Group) -> Result<()> {
    let (post, mut calls) = (Dispatcher::new(world)?, 0);
    let add = |left: usize, right: usize| {
        calls += 1;
        left + right
    };
    assert_eq!(post.all_reduce(1, add)?, post.size());
    assert!(calls <= post.size().ilog2() + 1, "{calls} calls");
    Ok(())
}

#[mpi_test(ranks = 2..=3, timeout = 240)]
fn values_arrive_on_both_sides_of_what_an_agreement_carries(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    let (rank, size) = (post.rank(), post.size());
    for longest in [4096, 4096 / size, 4096 / size / size] {
        for len in (longest - 72..longest).step_by(7) {
            let value = |from: usize, to: usize| vec![(from * 9 + to) as u8; len + from];
            let from_all = |to: usize| Vec::from_iter((0..size).map(|from| value(from, to)));
            let to_all = Vec::from_iter((0..size).map(|to| value(rank, to)));
            let mut shared = value(rank, 0);
            post.broadcast(1, &mut shared)?;
            assert!(shared == value(1, 0) && post.scatter(1, &to_all)? == value(1, rank));
            assert!(post.all_gather(&value(rank, 0))? == from_all(0));
            assert!(post.all_to_all(&to_all)? == from_all(rank));
            let arrived = post.exchange(to_all.into_iter().enumerate())?;
            assert!(arrived.into_iter().eq(from_all(rank).into_iter().enumerate()));
        }
    }
    Ok(())
}

#[mpi_test(ranks = 3)]
fn a_mistake_in_a_collective_is_the_same_error_everywhere(world: &Group) -> Result<()> {
    let (post, twin) = (Dispatcher::new(world)?, Dispatcher::new(world)?);
    let (rank, odd) = (post.rank(), post.rank() == 2);
    let fails_alike = |result: Result<(), Error>, words: &[&str]| -> Result<()> {
        let text = result.unwrap_err().to_string();
        assert!(words.iter().all(|word| text.contains(word)), "{text}");
        assert_eq!(post.all_gather(&text)?, [text.as_str(); 3]);
        Ok(())
    };

    let types = if odd { post.broadcast(0, &mut 0_f64) } else { post.broadcast(0, &mut 0_f32) };
    fails_alike(
        types,
        &["ranks 0-1 call broadcast(root 0, f32", "rank 2 calls broadcast(root 0, f64"],
    )?;
    fails_alike(post.gather(usize::from(odd), &0).map(drop), &["root 0", "root 1"])?;
    fails_alike(post.broadcast(3, &mut 0), &["no rank 3"])?;
    let calls =
        if odd { world.barrier().map_err(Error::from) } else { post.all_gather(&0).map(drop) };
    fails_alike(calls, &["all_gather", "barrier"])?;
    fails_alike(if odd { &twin } else { &post }.all_gather(&0).map(drop), &["on dispatcher"])?;

    fails_alike(
        post.scatter(1, &[0, 1]).map(drop),
        &["on rank 1: there are 2 values for 3 members"],
    )?;
    fails_alike(
        post.all_to_all(&vec![0; rank + 2]).map(drop),
        &["on ranks 0, 2, of which the first says: "],
    )?;
    let deep = Chain::new(if odd { 200 } else { 1 });
    fails_alike(post.all_gather(&deep).map(drop), &["on rank 2: cannot send the value"])?;
    fails_alike(post.exchange([(rank + 1, 0)]).map(drop), &["on rank 2: there is no rank 3"])?;
    let mut items = vec![rank];
    fails_alike(post.redistribute(&mut items, |item| item + 1), &["there is no rank 3"])?;
    assert_eq!(items, [rank]);
    Ok(())
}

#[mpi_test(ranks = 3)]
fn a_member_that_refuses_a_value_holds_up_nobody(world: &Group) -> Result<()> {
    let rank = world.rank()?;
    let limits = if rank == 0 { Limits::new().with_size(3000) } else { Limits::new() };
    let post = Dispatcher::with_options(world, short_parts().with_limits(limits))?;
    let refused_by_rank_0 = |result: Result<(), Error>, others_fail: bool| match result {
        Err(error) if rank == 0 => assert!(matches!(refusal(&error), Cause::TooLarge { .. })),
        Err(error) => {
            assert!(others_fail && error.to_string().contains("on rank 0: refused"), "{error}")
        }
        Ok(()) => assert!(rank != 0 && !others_fail),
    };
    let forms: [(Form, bool); 3] = [(FORMS[1], false), (LARGE, true), (FORMS[4], true)];
    for (form, two_phase) in forms {
        let value = || Stamped::new(rank, 0, form);
        let mut shared = value();
        refused_by_rank_0(post.broadcast(1, &mut shared), two_phase);
        // Rank 2 may have begun to take a large value by the time that it hears of the refusal.
        if rank < 2 || !two_phase {
            assert_eq!(shared.sender, rank.min(1));
        }
        refused_by_rank_0(post.all_gather(&value()).map(drop), false);
        refused_by_rank_0(post.exchange([(0, value()), (1, value())]).map(drop), false);
        refused_by_rank_0(post.all_reduce(value(), |left, _| left).map(drop), two_phase);
        assert_eq!(post.exchange([(rank, rank)])?, [(rank, rank)]);
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_broadcast_leaves_the_memory_of_the_root_alone(world: &Group) -> Result<()> {
    static READ_ONLY: [u8; 100_000] = [7; 100_000];
    let post = Dispatcher::new(world)?;
    let mut table = Cow::Borrowed(&READ_ONLY[..post.rank() * READ_ONLY.len()]);
    post.broadcast(1, &mut table)?;
    assert!(*table == READ_ONLY);
    Ok(())
}

/// On many ranks, both MPIs broadcast by a scatter and an all-gather, in which the root receives.
#[test]
fn so_does_a_broadcast_that_scatters_and_gathers() -> Result<()> {
    let output = Command::new(std::env::current_exe()?)
        .args(["--exact", "collectives::a_broadcast_leaves_the_memory_of_the_root_alone::mpi"])
        .env("MPIR_CVAR_BCAST_INTRA_ALGORITHM", "scatter_ring_allgather")
        .env("MPIR_CVAR_DEVICE_COLLECTIVES", "none")
        .env("OMPI_MCA_coll_tuned_use_dynamic_rules", "1")
        .env("OMPI_MCA_coll_tuned_bcast_algorithm", "scatter_allgather_ring")
        .output()?;
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(text.contains(" 1 passed"), "{text}");
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_large_broadcast_that_fails_in_its_last_step_fails_on_the_root_too(
    world: &Group,
) -> Result<()> {
    #[derive(Encode, Decode)]
    #[rankwire(finish = Self::check)]
    struct Sorted(Vec<u8>);
    impl Sorted {
        fn check(&self) -> Result<(), codec::Error> {
            self.0.is_sorted().then_some(()).ok_or_else(|| codec::Error::custom("not sorted"))
        }
    }
    let error = Dispatcher::new(world)?.broadcast(0, &mut Sorted([1, 0].repeat(50_000)));
    assert!(error.unwrap_err().to_string().contains("not sorted"));
    Ok(())
}
