//! Values arrive equal, and in order.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;
use rankwire_dispatch::group::{Group, Source, Tag};
use rankwire_dispatch::{Dispatcher, MessageList, Options};
use rankwire_test::mpi_test;

use crate::samples::{FORMS, LARGE, MIB, SMALL, Stamped, bytes, short_parts};
use crate::subscriber::events;

/// Rank 0 sends `sent` to the last rank, once for each way of sending and receiving.
fn send_in_every_way(post: &Dispatcher, sent: &[u8]) -> Result<()> {
    let last = post.size() - 1;
    let mut list = MessageList::new();
    if post.rank() == 0 {
        for _ in 0..4 {
            post.send(last, 1, sent)?;
        }
        list.push(post.isend(last, 2, sent.to_vec())?);
    }
    if post.rank() == last {
        let (fresh, envelope) = post.recv::<Vec<u8>>(0, 1)?;
        assert!(fresh == sent);
        assert!((sent.len()..sent.len() + 20).contains(&envelope.size()), "{envelope:?}");

        let mut reused = vec![9_u8; 5000];
        assert_eq!(post.probe(Source::Any, Tag::Any)?, envelope);
        assert_eq!(post.recv_into(&mut reused, 0, 1)?, envelope);
        assert!(reused == sent);

        reused.fill(0);
        while post.try_recv_into(&mut reused, 0, 1)?.is_none() {}
        assert!(reused == sent);

        reused.fill(0);
        assert!(post.irecv_into(reused, 0, 1)?.wait()?.0 == sent);

        let listed = list.push(post.irecv::<Vec<u8>>(0, 2)?);
        list.wait_all()?;
        assert!(list.take(listed)?.0 == sent);
    }
    Ok(list.wait_all()?)
}

#[mpi_test(ranks = [1, 2])]
fn every_size_arrives_equal_in_every_way(world: &Group) -> Result<()> {
    for threshold in [8 << 10, 0, 300, 50_000, usize::MAX] {
        let post = Dispatcher::with_options(world, Options::new().with_threshold(threshold))?;
        // The size of a message is a few bytes more than the length of its array.
        let edge = threshold.min(70_000);
        for len in [0, 1, 4095, 4096].into_iter().chain(edge.saturating_sub(13)..edge + 2) {
            send_in_every_way(&post, &bytes(len, len))?;
        }
    }
    send_in_every_way(&Dispatcher::new(world)?, &bytes(1, 64 * MIB))
}

#[mpi_test(ranks = [1, 2, 3])]
fn structured_values_go_round_a_ring(world: &Group) -> Result<()> {
    let (rank, size) = (world.rank()?, world.size());
    let (next, previous) = ((rank + 1) % size, (rank + size - 1) % size);
    for options in [Options::new(), short_parts()] {
        let post = Dispatcher::with_options(world, options)?;
        let mut got = Stamped::default();
        for (serial, form) in FORMS.into_iter().chain(FORMS.into_iter().rev()).enumerate() {
            post.send_recv(next, 0, &Stamped::new(rank, serial, form), &mut got, previous, 0)?;
            assert!(got == Stamped::new(previous, serial, form), "{form:?}");
        }

        let array = |key: usize| (format!("key {key}"), vec![key as f32; 10_000 + key]);
        let map: HashMap<String, Vec<f32>> = (0..20).map(array).collect();
        let mut got: HashMap<String, Vec<f32>> = (15..30).map(array).collect();
        post.send_recv(next, 0, &map, &mut got, previous, 0)?;
        assert!(got == map);

        for repeats in [1, 5000] {
            let (blanks, mut got) = ("\t\n\x0b\x0c\r \0".repeat(repeats), String::new());
            post.send_recv(next, 0, blanks.as_str(), &mut got, previous, 0)?;
            assert_eq!(got, blanks);
        }

        let shared = Arc::new(Stamped::new(0, 0, LARGE));
        let sends =
            [post.isend(next, 0, shared.clone())?, post.isend(previous, 0, shared.clone())?];
        for source in [previous, next] {
            assert!(post.recv::<Stamped>(source, 0)?.0 == *shared);
        }
        for send in sends {
            assert!(Arc::ptr_eq(&send.wait()?, &shared));
        }
        assert_eq!(Arc::strong_count(&shared), 1);
    }
    Ok(())
}

#[mpi_test(ranks = 3)]
fn any_source_receives_get_each_message_once_from_the_reported_source(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    let form = |sender: usize, serial: usize| FORMS[(sender + serial) % FORMS.len()];
    for serials in (0..20).step_by(2).map(|first| [first, first + 1]) {
        if let sender @ 1.. = post.rank() {
            let send =
                |serial| post.isend(0, 4, Stamped::new(sender, serial, form(sender, serial)));
            for send in serials.map(send) {
                send?.wait()?;
            }
        } else {
            let mut seen = BTreeSet::new();
            for receive in [(); 4].map(|()| post.irecv::<Stamped>(Source::Any, 4)) {
                let (got, envelope) = receive?.wait()?;
                let (sender, serial) = (envelope.source(), got.serial);
                assert!(serials.contains(&serial) && seen.insert((sender, serial)));
                assert!(got == Stamped::new(sender, serial, form(sender, serial)));
            }
        }
        world.barrier()?;
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn order_follows_posting_and_tags_and_never_size(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    let three = |serial: usize| Stamped::new(0, serial, [LARGE, SMALL, LARGE][serial]);
    let mut sends = MessageList::new();
    let mut send = |tags: [u32; 3]| -> Result<()> {
        for (serial, tag) in tags.into_iter().enumerate().filter(|_| post.rank() == 0) {
            sends.push(post.isend(1, tag, three(serial))?);
        }
        Ok(())
    };
    let arrives = |tag: Tag, serial: usize| -> Result<()> {
        assert!(post.recv::<Stamped>(0, tag)?.0 == three(serial), "{tag}");
        Ok(())
    };

    send([5, 5, 5])?;
    send([5, 6, 7])?;
    send([5, 6, 7])?;
    send([5, 6, 6])?;
    if post.rank() == 1 {
        let receives = [0, 1, 2].map(|serial| (serial, post.irecv::<Stamped>(0, 5)));
        for (serial, receive) in receives.into_iter().rev() {
            assert!(receive?.wait()?.0 == three(serial));
        }
        // A body is neither on the next tag, nor open to any tag.
        [(6, 1), (7, 2), (5, 0)]
            .into_iter()
            .try_for_each(|(tag, serial)| arrives(tag.into(), serial))?;
        (0..3).try_for_each(|serial| arrives(Tag::Any, serial))?;

        // A probe moves its message neither to the front nor to the back.
        let probed = post.probe(0, 6)?;
        assert_eq!((probed.tag(), post.try_probe(0, 6)?), (6, Some(probed)));
        assert!(probed.size() < 100 && post.probe(0, Tag::Any)?.size() > 300_000);
        (0..3).try_for_each(|serial| arrives(Tag::Any, serial))?;
        assert_eq!(post.try_probe(Source::Any, Tag::Any)?, None);
        assert!(post.try_recv::<Stamped>(Source::Any, Tag::Any)?.is_none());
    }
    Ok(sends.wait_all()?)
}

#[mpi_test(ranks = 2)]
fn counters_follow_the_messages(world: &Group) -> Result<()> {
    let post = Dispatcher::with_options(world, Options::new().with_threshold(1000))?;
    // Two bytes of each message are the length of its array.
    let lens = [998, 999, 100];
    for len in lens {
        match post.rank() {
            0 => post.send(1, 0, &bytes(0, len))?,
            _ => assert_eq!(post.recv::<Vec<u8>>(0, 0)?.1.size(), len + 2),
        }
    }
    let counters = post.with_label("a clone").counters();
    let sent = (counters.messages_sent(), counters.bytes_sent(), counters.two_phase_sent());
    let received =
        (counters.messages_received(), counters.bytes_received(), counters.two_phase_received());
    let (busy, idle) = if post.rank() == 0 { (sent, received) } else { (received, sent) };
    assert_eq!((busy, idle, counters.largest_message()), ((3, 2103, 1), (0, 0, 0), 1001));

    post.all_gather(&bytes(0, 2000))?;
    assert_eq!(post.counters().two_phase_received(), counters.two_phase_received() + 2);
    assert_eq!(post.counters().largest_message(), 2002);
    Ok(())
}

#[mpi_test(ranks = 1)]
fn operations_and_each_new_largest_message_are_traced(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    let work = || {
        post.with_label("hits").send(0, 5, &1_u32)?;
        post.recv::<u32>(Source::Any, Tag::Any)?;
        Ok(post.broadcast(0, &mut 1_u64)?)
    };
    let expected = [
        "group=all operation=send peer=0 tag=5 element=u32 bytes=4 label=hits",
        "message=new largest message group=all bytes=4",
        "group=all operation=recv peer=0 tag=5 element=u32 bytes=4",
        "group=all operation=broadcast peer=0 element=u64 bytes=8",
        "message=new largest message group=all bytes=8",
    ];
    assert_eq!(events(|| (), work)?, expected);
    Ok(())
}

#[mpi_test(ranks = 1..)]
fn the_default_threshold_is_higher_across_hosts(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?;
    let hosts = post.all_gather(&std::fs::read_to_string("/proc/sys/kernel/hostname")?)?;
    let expected = if hosts.iter().all(|host| *host == hosts[0]) { 8 << 10 } else { 64 << 10 };
    assert_eq!(post.options().threshold(), Some(expected));
    Ok(())
}
