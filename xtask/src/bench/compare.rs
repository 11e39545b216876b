//! From rows to ratios. Times are only ever compared within one launch.

use std::collections::HashMap;
use std::hash::Hash;

use super::row::{Role, Row, Target};

/// One of rankwire's methods on one case and MPI, against one peer, as medians over launches.
#[derive(Debug)]
pub struct Comparison<'a> {
    /// The method's row in the first launch.
    pub row: &'a Row,
    /// The method that a target names, or `None` for the fastest peer.
    pub against: Option<&'a str>,
    /// The peer in the launch with the middle ratio.
    pub peer: &'a str,
    pub seconds: f64,
    pub peer_seconds: f64,
    /// How many times as fast as the peer it is.
    pub ratio: f64,
    /// Each target, and the time that it allows over the time taken: 1 or more meets it.
    pub margins: Vec<(&'a Target, f64)>,
}

impl Comparison<'_> {
    /// The margins of the targets for this case alone.
    pub fn own_margins(&self) -> impl Iterator<Item = &(&Target, f64)> {
        self.margins.iter().filter(|(target, _)| target.mean_of.is_none())
    }

    pub fn misses(&self) -> bool {
        self.own_margins().any(|&(_, margin)| margin < 1.0)
    }
}

pub fn comparisons(rows: &[Row]) -> Vec<Comparison<'_>> {
    let mut duels = Vec::new();
    for (_, case) in grouped(rows, |r| (&r.suite, &r.case, r.ranks, r.context.stack(), r.launch)) {
        for &row in case.iter().filter(|row| row.role == Role::Subject) {
            let mut opponents: Vec<_> = row.targets.iter().map(|t| t.peer.as_deref()).collect();
            if opponents.is_empty() {
                opponents.push(None);
            }
            for (against, _) in grouped(opponents, |&against| against) {
                duels.extend(opponent(&case, against).map(|peer| (row, against, peer)));
            }
        }
    }
    let groups = grouped(duels, |&(row, against, _)| {
        (&row.suite, &row.case, row.ranks, row.context.stack(), &row.method, against)
    });
    groups.into_iter().map(|(_, launches)| summarise(launches)).collect()
}

fn summarise<'a>(mut launches: Vec<(&'a Row, Option<&'a str>, &'a Row)>) -> Comparison<'a> {
    let (row, against, _) = launches[0];
    launches.sort_by(|a, b| ratio(a.0, a.2).total_cmp(&ratio(b.0, b.2)));
    let over_launches = |value: &dyn Fn(&Row, &Row) -> f64| {
        median(launches.iter().map(|&(row, _, peer)| value(row, peer)).collect())
    };
    let margin = |target: &Target| {
        over_launches(&|row, peer| ratio(row, peer) * target.factor + target.slack / row.seconds)
    };
    let targets = row.targets.iter().filter(|target| target.peer.as_deref() == against);
    Comparison {
        row,
        against,
        peer: &launches[launches.len() / 2].2.method,
        seconds: over_launches(&|row, _| row.seconds),
        peer_seconds: over_launches(&|row, peer| ratio(row, peer) * row.seconds),
        ratio: over_launches(&ratio),
        margins: targets.map(|target| (target, margin(target))).collect(),
    }
}

fn opponent<'a>(case: &[&'a Row], name: Option<&str>) -> Option<&'a Row> {
    let candidates = case.iter().filter(|row| match name {
        Some(name) => row.method == name,
        None => row.role == Role::Peer,
    });
    candidates.copied().min_by(|a, b| per_byte(a).total_cmp(&per_byte(b)))
}

fn per_byte(row: &Row) -> f64 {
    row.seconds / row.bytes.max(1) as f64
}

fn ratio(row: &Row, peer: &Row) -> f64 {
    per_byte(peer) / per_byte(row)
}

/// Of two launches that differ in their peers, keeps for each case the one where rankwire did worse.
pub fn keep_lower_ratios(first: Vec<Row>, second: Vec<Row>) -> Vec<Row> {
    let lowest = |rows: &[Row]| comparisons(rows).iter().map(|c| c.ratio).fold(f64::MAX, f64::min);
    let launches = [first, second].map(|rows| grouped(rows, |row| row.case.clone()));
    grouped(launches.into_iter().flatten(), |(case, _)| case.clone())
        .into_iter()
        .filter_map(|(_, both)| {
            both.into_iter().min_by(|a, b| lowest(&a.1).total_cmp(&lowest(&b.1)))
        })
        .flat_map(|(_, rows)| rows)
        .collect()
}

/// Groups items by key, in the order in which the keys first appear.
pub fn grouped<T, K: Clone + Eq + Hash>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<(K, Vec<T>)> {
    let mut places = HashMap::new();
    let mut groups: Vec<(K, Vec<T>)> = Vec::new();
    for item in items {
        let place = *places.entry(key(&item)).or_insert_with_key(|key| {
            groups.push((key.clone(), Vec::new()));
            groups.len() - 1
        });
        groups[place].1.push(item);
    }
    groups
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    f64::midpoint(values[(values.len() - 1) / 2], values[values.len() / 2])
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn row(case: &str, launch: usize, method: &str, seconds: f64) -> Row {
        let role = match method {
            "rankwire" => Role::Subject,
            "memcpy" => Role::Reference,
            _ => Role::Peer,
        };
        let (case, method) = (case.into(), method.into());
        Row {
            suite: "io".into(),
            case,
            launch,
            method,
            seconds,
            role,
            bytes: 64,
            ranks: 2,
            ..Row::default()
        }
    }

    pub fn aiming(factor: f64, slack: f64, row: Row) -> Row {
        Row { targets: vec![Target { peer: None, factor, slack, mean_of: None }], ..row }
    }

    #[test]
    fn the_ratio_is_the_median_over_launches_of_that_to_the_fastest_peer() {
        let mut rows = Vec::new();
        for (launch, own, tuned) in [(1, 1.0, 2.0), (2, 10.0, 30.0), (3, 4.0, 32.0)] {
            let times = [("rankwire", own), ("mpi", 99.0), ("mpi-tuned", tuned), ("memcpy", 0.1)];
            rows.extend(times.map(|(method, seconds)| row("s8", launch, method, seconds)));
        }
        let [only] = &comparisons(&rows)[..] else { panic!() };
        assert_eq!((only.ratio, only.peer), (3.0, "mpi-tuned"));
    }

    #[test]
    fn transports_are_compared_apart() {
        let times = [("shm", "rankwire", 1.0), ("shm", "mpi", 2.0)];
        let times = times.into_iter().chain([("ofi", "rankwire", 10.0), ("ofi", "mpi", 30.0)]);
        let rows = Vec::from_iter(times.map(|(transport, method, seconds)| {
            let mut row = row("s8", 1, method, seconds);
            row.context.transport = transport.into();
            row
        }));
        assert_eq!(Vec::from_iter(comparisons(&rows).iter().map(|c| c.ratio)), [2.0, 3.0]);
    }

    #[test]
    fn a_peer_on_a_smaller_file_is_compared_per_byte() {
        let rows = [row("s8", 1, "rankwire", 1.0), Row { bytes: 8, ..row("s8", 1, "mpi", 0.5) }];
        assert_eq!(comparisons(&rows)[0].ratio, 4.0);
    }

    #[test]
    fn a_target_allows_a_factor_and_some_slack() {
        let misses = |seconds| {
            let own = aiming(1.5, 1.0, row("a", 1, "rankwire", seconds));
            comparisons(&[own, row("a", 1, "floor", 2.0)])[0].misses()
        };
        assert_eq!([misses(3.9), misses(4.1)], [false, true]);
    }

    #[test]
    fn each_case_keeps_the_launch_that_flatters_rankwire_less() {
        let launch = |peer: &str, a: f64, b: f64| {
            let own = |case| row(case, 1, "rankwire", 1.0);
            vec![own("a"), row("a", 1, peer, a), own("b"), row("b", 1, peer, b)]
        };
        let kept = keep_lower_ratios(launch("ompio", 2.0, 9.0), launch("romio", 3.0, 4.0));
        let peers: Vec<_> = comparisons(&kept).iter().map(|c| (c.peer, c.ratio)).collect();
        assert_eq!(peers, [("ompio", 2.0), ("romio", 4.0)]);
    }
}
