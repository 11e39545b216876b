//! Plans for whole groups, simulated without MPI.

use std::collections::VecDeque;

use fastrand::Rng;
use rankwire_engine::Hosts;
use rankwire_layout::Layout;

use super::*;
use crate::options::Options;

/// `count` pieces of `len` bytes, `stride` apart, from `start` on.
fn strided(start: u64, len: usize, stride: usize, count: usize) -> FilePart {
    let layout = Layout::bytes(1).vector(count, len, stride as i64).unwrap();
    FilePart::new(layout, start, 0..(count * len) as u64)
}

fn settings(ranks: usize, per_host: usize, options: Options) -> Settings {
    Settings::new(&options, &Hosts::new((0..ranks).map(|rank| (rank / per_host) as u64)), false)
}

#[test]
fn a_rank_is_interleaved_if_its_span_overlaps_any_other() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..2000 {
        let span = |_| [rng.u64(..40), rng.u64(..8)];
        let spans: Vec<[u64; 2]> =
            (0..5).map(span).map(|[start, len]| [start, start + len]).collect();
        let overlap =
            |a: usize, b: usize| spans[a][0].max(spans[b][0]) < spans[a][1].min(spans[b][1]);
        let overlapping: Vec<usize> =
            (0..5).filter(|&a| (0..5).any(|b| a != b && overlap(a, b))).collect();
        let (start, end) = (
            overlapping.iter().map(|&a| spans[a][0]).min(),
            overlapping.iter().map(|&a| spans[a][1]).max(),
        );
        for rank in 0..5 {
            let expected = start.zip(end).map(|(start, end)| InterleavedRanks {
                span: start..end,
                includes_caller: overlapping.contains(&rank),
            });
            assert_eq!(InterleavedRanks::find(spans.clone(), rank, false), expected, "{spans:?}");
        }
    }
}

/// The worst case for deadlock: a rank sends no share until its previous one has been served.
#[test]
fn every_byte_is_served_once_and_no_order_of_shares_deadlocks() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..300 {
        let ranks = rng.usize(1..8);
        let draw =
            |_| strided(rng.u64(..300), rng.usize(1..20), rng.usize(20..90), rng.usize(1..12));
        let parts: Vec<FilePart> = (0..ranks).map(draw).collect();
        let options =
            Options::new().with_aggregators(rng.usize(1..=ranks)).with_stripe(rng.u64(1..50));
        let settings = settings(ranks, 2, options.with_collective_buffer(rng.usize(1..100)));
        let spans = parts.iter().map(|part| [part.span().start, part.span().end]).collect();
        let domains = Domains::new(InterleavedRanks::find(spans, 0, true).unwrap().span, &settings);

        let mut expected = vec![vec![Share::NONE; ranks]; settings.aggregators.len()];
        let mut clients = Vec::new();
        for (rank, part) in parts.iter().enumerate() {
            let firsts = part.first_shares(&domains);
            firsts.iter().for_each(|&(domain, share)| expected[domain][rank] = share);
            clients.push(
                ClientSchedule::new(part, domains, firsts.into_iter().map(|first| first.1))
                    .peekable(),
            );
        }
        let start = |firsts| (AggregatorSchedule::new(domains, firsts), VecDeque::new());
        let mut aggregators: Vec<_> = expected.into_iter().map(start).collect();
        let (mut served, mut moved) = (vec![0; ranks], true);
        while std::mem::take(&mut moved) {
            for (domain, (schedule, waiting)) in aggregators.iter_mut().enumerate() {
                if waiting.is_empty()
                    && let Some(round) =
                        schedule.next_round(|rank, share| waiting.push_back((rank, share)))
                {
                    assert!(round.span.end - round.span.start <= settings.buffer as u64);
                    assert_eq!(domains.index(round.span.end - 1), domain);
                    assert!(waiting.iter().is_sorted_by(|a, b| a.0 < b.0));
                }
                if let Some(&(rank, share)) = waiting.front()
                    && let Some(sent) = clients[rank].next_if(|sent| sent.domain == domain)
                {
                    assert_eq!(sent.share, share);
                    schedule.announce(rank, sent.next);
                    waiting.pop_front();
                    (served[rank], moved) = (served[rank] + share.bytes, true);
                }
            }
        }
        assert_eq!(served, parts.iter().map(FilePart::len).collect::<Vec<_>>());
    }
}

/// All that one rank plans, as a client and as the aggregator of the second domain, when every rank
/// has 8 bytes of each row. Returns the shares that it sends, and those that it takes.
fn plan_of_one_rank(ranks: usize, rows: usize) -> (usize, usize) {
    let settings = settings(ranks, 128, Options::new().with_stripe(8));
    let row = strided(0, 8, 8 * ranks, rows);
    let part = |rank: usize| FilePart::new(row.layout().clone(), 8 * rank as u64, row.stream());
    // Shuffled, so that the search for interleaved ranks has to sort them.
    let mut spans: Vec<_> =
        (0..ranks as u64).map(|rank| [8 * rank, 8 * rank + row.span().end]).collect();
    Rng::with_seed(3).shuffle(&mut spans);
    let domains = Domains::new(InterleavedRanks::find(spans, 1, false).unwrap().span, &settings);

    let (own, second) = (part(1), domains.containing(0).end);
    let firsts = own.first_shares(&domains).into_iter().map(|first| first.1);
    let sent: Vec<_> = ClientSchedule::new(&own, domains, firsts).collect();
    assert_eq!(sent.iter().map(|sent| sent.share.bytes).sum::<u64>(), own.len());

    let first = |rank| {
        part(rank).share_after(&Share { start: second, end: second, ..Share::NONE }, &domains)
    };
    let mut schedule = AggregatorSchedule::new(domains, (0..ranks).map(first).collect());
    let (mut taken, mut bytes, mut shares) = (0, 0, Vec::new());
    while let Some(round) = schedule.next_round(|rank, share| shares.push((rank, share))) {
        (taken, bytes) = (taken + round.shares, bytes + round.bytes);
        for (rank, share) in shares.drain(..) {
            schedule.announce(rank, part(rank).share_after(&share, &domains));
        }
    }
    assert_eq!(bytes, second);
    (sent.len(), taken)
}

#[test]
fn the_work_of_one_rank_among_100_000_is_linear_in_their_number() {
    for ranks in [1000, 100_000] {
        let (sent, taken) = plan_of_one_rank(ranks, 100);
        assert!(sent <= 100 && taken <= 2 * ranks, "{sent} sent and {taken} taken of {ranks}");
    }
}

#[test]
fn only_a_local_read_that_is_dense_or_in_large_pieces_is_independent() {
    let remote = settings(2, 2, Options::new());
    let local = Settings { local: true, ..settings(2, 2, Options::new()) };
    let independent = |settings: &Settings, len, stride| {
        strided(0, len, stride, 99).prefers_independent_read(settings, 8192)
    };
    assert!(independent(&local, 8, 24) && independent(&local, 4096, 1 << 20));
    assert!(!independent(&local, 8, 32) && !independent(&local, 64, 1 << 20));
    assert!(
        !independent(&remote, 8, 16)
            && !independent(&Settings { always_exchange: true, ..local }, 8, 16)
    );
}
