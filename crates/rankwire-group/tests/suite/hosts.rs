//! What the members of a host share.

use std::convert::Infallible;

use anyhow::{Result, bail};
use rankwire_group::{Group, HostTable};
use rankwire_test::mpi_test;

use crate::launch::{FINISHED, host};
use crate::samples::{Padded, Sample, assert_all_fail};

fn shares_memory() -> bool {
    std::env::var("RANKWIRE_SHARED_MEMORY").as_deref() != Ok("off")
}

/// For each of rankwire's mappings in this process, its size and this process's share of it, in KiB.
fn mappings() -> Result<Vec<[usize; 2]>> {
    let text = std::fs::read_to_string("/proc/self/smaps")?;
    let sizes = |mapping: &str| {
        assert!(
            mapping.lines().next().is_some_and(|name| name.ends_with("(deleted)")),
            "it has a name"
        );
        let number = |key: &str| {
            mapping.split_whitespace().skip_while(|&word| word != key).nth(1)?.parse().ok()
        };
        ["Size:", "Pss:"].map(|key| number(key).unwrap())
    };
    Ok(text.split("/dev/shm/#").skip(1).map(sizes).collect())
}

#[mpi_test]
fn a_split_by_host_groups_the_ranks_of_one_host_name(world: &Group) -> Result<()> {
    let names = world.all_gather_ragged(&std::fs::read("/proc/sys/kernel/hostname")?)?;
    let beside = (0..world.size()).filter(|&rank| names[rank] == names[world.rank().unwrap()]);
    assert_eq!(world.split_by_host("host")?.members().world_ranks(), Vec::from_iter(beside));
    assert!(world.lookup("host/0")?.contains(0));
    Ok(())
}

#[mpi_test]
fn a_table_is_filled_in_parts_or_by_the_first_and_read_by_any_thread(world: &Group) -> Result<()> {
    let local = world.split_by_host("host")?;
    let (position, ranks) = (local.rank()?, local.size());
    for len in [0, 1, 10_007] {
        let table: HostTable<Padded> =
            world.share_on_host(len, |offset, part: &mut [Padded]| {
                assert_eq!(
                    (offset, offset + part.len()),
                    (len * position / ranks, len * (position + 1) / ranks)
                );
                assert!(part.iter().all(|item| item.position == [0.0; 2]));
                part.iter_mut().zip(offset..).for_each(|(item, index)| *item = Padded::at(index));
                Ok::<(), Infallible>(())
            })?;
        assert_eq!(table.is_shared(), shares_memory() && ranks > 1);
        let is_right = move || table.iter().copied().eq((0..len).map(Padded::at));
        assert!(std::thread::spawn(is_right).join().unwrap());

        let table = world.share_on_host_from_first(len, |whole: &mut [usize]| {
            whole.fill(position + 7);
            if position == 0 { Ok(()) } else { Err("only the first fills") }
        })?;
        assert_eq!(*table, vec![7; len]);
    }
    Ok(())
}

#[mpi_test(ranks = 2..)]
fn a_table_that_cannot_be_made_is_one_error_on_all(world: &Group) -> Result<()> {
    let rank = world.rank()?;
    let unfilled = |_: usize, _: &mut [f64]| -> Result<()> { bail!("it was filled") };
    for len in [1 << 40, usize::MAX] {
        assert_all_fail(
            world,
            world.share_on_host(len, unfilled),
            &format!("no room for a table of {len} x f64"),
        );
    }
    assert_all_fail(world, world.share_on_host(rank.min(1), unfilled), "share_on_host(0 x f64)");
    // The others on its host attach the table of a rank that has failed.
    let failing = |_: usize, _: &mut [f64]| if rank == 0 { Err("no input") } else { Ok(()) };
    for _ in 0..100 {
        assert_all_fail(world, world.share_on_host(9, failing), "on rank 0: no input");
    }
    let talking = |_: usize, _: &mut [f64]| if rank == 1 { world.barrier() } else { Ok(()) };
    assert_all_fail(
        world,
        world.share_on_host(9, talking),
        "on rank 1: group \"all\", barrier: called from within",
    );
    Ok(())
}

#[mpi_test(ranks = 4)]
fn four_ranks_with_a_table_of_100_mb_use_100_mb_on_each_host(world: &Group) -> Result<()> {
    let local = world.split_by_host("host")?;
    let table = world.share_on_host(100_000_000, |_, part: &mut [u8]| {
        part.fill(1);
        Ok::<(), Infallible>(())
    })?;
    assert!(table.iter().step_by(1000).all(|&byte| byte == 1));
    world.barrier()?;
    let used = local.sum(mappings()?.iter().map(|[_, share]| share << 10).sum::<usize>())?;
    assert_eq!(used / 10_000_000, if table.is_shared() { 10 } else { 0 });
    drop(table);
    assert!(mappings()?.iter().all(|&[size, _]| size < 1000));
    Ok(())
}

#[mpi_test(ranks = 2..=4, timeout = 120)]
fn any_number_of_groups_share_one_small_segment_for_each_rank(world: &Group) -> Result<()> {
    let (size, local) = (world.size(), world.split_by_host("host")?.size());
    let mut groups: Vec<Group> = Vec::new();
    for number in 0..50 {
        let name = format!("team {number}");
        groups.push(world.subgroup(&name, (0..size).map(|rank| (rank + number) % size))?);
        // Ranks give up their slots at different times, so some write slots where others send.
        if number % 7 == 6 {
            groups.remove(number / 7);
        }
        for (index, group) in groups.iter().enumerate().rev().step_by(5) {
            assert_eq!(group.sum(index + number)?, (index + number) * size);
        }
    }
    let pending: Vec<_> = groups.iter().map(|group| group.iall_gather(vec![1_u8])).collect();
    for pending in pending.into_iter().rev() {
        assert_eq!(pending?.wait()?, vec![1; size]);
    }
    let segments = if shares_memory() && local > 1 { 1..=local } else { 0..=0 };
    assert!(
        segments.contains(&mappings()?.len()) && mappings()?.iter().all(|&[size, _]| size <= 272)
    );
    Ok(())
}

#[test]
fn a_bad_limit_names_its_variable() -> Result<()> {
    for (name, value) in [
        ("RANKWIRE_FUSED_BYTES", "8"),
        ("RANKWIRE_FAN_IN", "1"),
        ("RANKWIRE_SHARED_GROUPS", "4k"),
        ("RANKWIRE_SHARED_MEMORY", "maybe"),
    ] {
        let start = || Ok(rankwire_group::Runtime::start()?.finish()?);
        let Some((succeeded, text)) = host(&[(name, value)], start)? else { break };
        assert!(
            !succeeded
                && !text.contains(FINISHED)
                && text.contains(&format!("{name} is {value:?}, but must be")),
            "{text}"
        );
    }
    Ok(())
}
