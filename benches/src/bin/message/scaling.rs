//! Whether many pending messages, and many arrays in one value, cost time in proportion. Each case
//! is compared, byte for byte, with a tenth of itself.

use anyhow::{Result, ensure};
use rankwire_benches::{Suite, Target};
use rankwire_dispatch::MessageList;

use crate::pair::Pair;

/// Ten times the memory falls out of the caches, which may cost this much. A search through what is
/// pending would cost ten times.
const ALLOWANCE: f64 = 3.0;

/// Arrays that are sent, and those that the last call received.
struct Arrays {
    sent: Vec<Vec<u8>>,
    got: Vec<Vec<u8>>,
}

/// Moves the first so many arrays.
type Method = fn(&Pair, &mut Arrays, usize) -> Result<()>;

pub fn measure(suite: &Suite<'_>, pair: &Pair) -> Result<()> {
    let cases: [(&str, usize, usize, Method); 5] = [
        ("pending/small", 10_000, 64, pending::<false>),
        ("pending/small-reversed", 10_000, 64, pending::<true>),
        ("pending/large", 10_000, 20_000, pending::<false>),
        ("pending/large-reversed", 10_000, 20_000, pending::<true>),
        ("arrays/4k", 100_000, 4096, one_value),
    ];
    for (name, count, len, method) in cases.into_iter().filter(|case| suite.wants(case.0)) {
        let count = if suite.tiny() { 100 } else { count };
        let sent = (0..count).map(|index| vec![(index % 251) as u8 + 1; len]).collect();
        let (got, bytes) = (vec![vec![0; len]; count], (count * len * pair.count) as u64);
        let moved = std::cell::Cell::new(0);
        let run = |arrays: &mut Arrays, count: usize| {
            moved.set(count);
            method(pair, arrays, count)
        };
        suite
            .case(name, bytes, &mut Arrays { sent, got })
            .scrub(|arrays| {
                arrays.got.iter_mut().for_each(|array| array.fill(0));
                Ok(())
            })
            .verify(|Arrays { sent, got }| {
                ensure!(pair.serves || got[..moved.get()] == sent[..moved.get()], "wrong bytes");
                Ok(())
            })
            .rankwire(|arrays| run(arrays, count))
            .reference("tenth", |arrays| run(arrays, count / 10))
            .bytes(bytes / 10)
            .target(Target::within(ALLOWANCE).against("tenth"))
            .run()?;
    }
    Ok(())
}

/// All sends start first. The receives are then posted all at once, or made one by one from the
/// last to the first.
fn pending<const REVERSED: bool>(pair: &Pair, arrays: &mut Arrays, count: usize) -> Result<()> {
    let (post, mut list) = (&pair.post, MessageList::new());
    if pair.serves {
        let send =
            |(array, tag)| Ok(list.push(post.isend(pair.peer, tag, std::mem::take(array))?));
        let keys =
            arrays.sent[..count].iter_mut().zip(0..).map(send).collect::<Result<Vec<_>>>()?;
        post.group().barrier()?;
        list.wait_all()?;
        for (array, key) in arrays.sent.iter_mut().zip(keys) {
            *array = list.take(key)?;
        }
        return Ok(());
    }
    post.group().barrier()?;
    let tagged = arrays.got[..count].iter_mut().zip(0..count as u32);
    if REVERSED {
        return tagged
            .rev()
            .try_for_each(|(array, tag)| Ok(post.recv_into(array, pair.peer, tag).map(drop)?));
    }
    let receive =
        |(array, tag)| Ok(list.push(post.irecv_into(std::mem::take(array), pair.peer, tag)?));
    let keys = tagged.map(receive).collect::<Result<Vec<_>>>()?;
    list.wait_all()?;
    for (array, key) in arrays.got.iter_mut().zip(keys) {
        *array = list.take(key)?.0;
    }
    Ok(())
}

fn one_value(pair: &Pair, arrays: &mut Arrays, count: usize) -> Result<()> {
    if pair.serves {
        return Ok(pair.post.send(pair.peer, 0, &arrays.sent[..count])?);
    }
    let mut rest = arrays.got.split_off(count);
    pair.post.recv_into(&mut arrays.got, pair.peer, 0)?;
    arrays.got.append(&mut rest);
    Ok(())
}
