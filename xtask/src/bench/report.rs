//! Results as tables of ratios.

use std::fmt::Write;

use anyhow::Result;

use super::compare::{Comparison, comparisons, grouped};
use super::row::{Row, Target};
use crate::table;

/// A table for each suite and rank count, and then where the figures come from.
pub fn text(rows: &[Row]) -> Result<String> {
    let mut text = String::new();
    for ((suite, ranks), all) in grouped(comparisons(rows), |c| (&c.row.suite, c.row.ranks)) {
        writeln!(text, "\n{}: times as fast as the peer\n", title(suite, ranks))?;
        writeln!(text, "{}", table::render(&lines(&all)))?;
        let mut verdicts: Vec<bool> = Vec::new();
        verdicts.extend(all.iter().flat_map(Comparison::own_margins).map(|m| m.1 >= 1.0));
        let shares = all.iter().flat_map(|c| c.margins.iter().map(move |(target, _)| (c, *target)));
        for ((name, mpi), set) in grouped(shares, |&(c, t)| (&t.mean_of, c.row.context.stack())) {
            let Some(name) = name else { continue };
            let logarithms: f64 = set.iter().map(|(c, _)| c.ratio.ln()).sum();
            let (mean, target) = ((logarithms / set.len() as f64).exp(), set[0].1);
            let met = mean * target.factor >= 1.0;
            verdicts.push(met);
            write!(text, "Geometric mean of {} cases, {name}, on {mpi}: {mean:.2}", set.len())?;
            writeln!(text, " (target {}){}", describe(target), mark(!met))?;
        }
        if !verdicts.is_empty() {
            let met = verdicts.iter().filter(|&&met| met).count();
            writeln!(text, "Targets met: {met} of {}.", verdicts.len())?;
        }
    }
    writeln!(text)?;
    for (context, rows) in grouped(rows, |row| &row.context) {
        let cases = grouped(&rows, |row| (&row.suite, &row.case, row.ranks));
        let launches = cases.iter().map(|(_, rows)| grouped(rows, |row| row.launch).len());
        let launches = launches.min().unwrap_or(0);
        let hosts = match &context.hosts[..] {
            [first, _, _, _, .., last] => {
                format!("{} hosts, {first} to {last}", context.hosts.len())
            }
            few => few.join(", "),
        };
        let (mpi, file_system, commit) = (context.stack(), &context.file_system, &context.commit);
        writeln!(text, "{mpi} on {hosts}; {file_system}; commit {commit}; launches: {launches}")?;
    }
    Ok(text)
}

/// A line for each case and a column for each MPI. With one MPI there is room for the times.
fn lines(all: &[Comparison]) -> Vec<Vec<String>> {
    let mpis: Vec<_> = grouped(all, |c| c.row.context.stack()).into_iter().map(|g| g.0).collect();
    let mut heading = vec!["case".to_owned()];
    if mpis.len() == 1 {
        heading.extend(["rankwire", "peer", "which"].map(String::from));
    }
    heading.extend(mpis.iter().cloned().chain(["target".into()]));

    let mut lines = vec![heading];
    for (label, cells) in grouped(all, |c| label(c)) {
        let mut line = vec![label];
        if mpis.len() == 1 {
            let only = cells[0];
            line.extend([time(only.seconds), time(only.peer_seconds), only.peer.into()]);
        }
        line.extend(mpis.iter().map(|mpi| {
            let cell = cells.iter().find(|c| c.row.context.stack() == *mpi);
            cell.map(|c| format!("{:.2}{}", c.ratio, mark(c.misses()))).unwrap_or_default()
        }));
        let targets: Vec<_> = cells[0].own_margins().map(|(target, _)| describe(target)).collect();
        line.push(targets.join(", "));
        lines.push(line);
    }
    lines
}

pub fn title(suite: &str, ranks: usize) -> String {
    format!("Suite {suite}, {ranks} rank{}", if ranks == 1 { "" } else { "s" })
}

/// The case, with the method and the peer where those are not the usual ones.
pub fn label(comparison: &Comparison) -> String {
    let Comparison { row, against, .. } = comparison;
    let method = (row.method != "rankwire").then(|| format!(", {}", row.method));
    let against = against.map(|peer| format!(" vs {peer}"));
    format!("{}{}{}", row.case, method.unwrap_or_default(), against.unwrap_or_default())
}

fn mark(missed: bool) -> &'static str {
    if missed { " MISSED" } else { "" }
}

fn describe(target: &Target) -> String {
    if target.slack == 0.0 {
        format!("{:.2}", 1.0 / target.factor)
    } else {
        format!("time ≤ {:.2} × peer + {}", target.factor, time(target.slack))
    }
}

/// Three digits and a unit.
fn time(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (scale, unit) = units.into_iter().find(|unit| seconds >= unit.0).unwrap_or((1e-9, "ns"));
    let value = seconds / scale;
    format!("{value:.*} {unit}", usize::from(value < 99.95) + usize::from(value < 9.995))
}

#[cfg(test)]
mod tests {
    use super::super::compare::tests::{aiming, row};
    use super::*;

    #[test]
    fn the_table_says_which_targets_are_missed() {
        let mut rows = Vec::new();
        for (case, peer) in [("fast", 8e-3), ("slow", 0.5e-3)] {
            let mut own = aiming(1.0, 0.0, row(case, 1, "rankwire", 1e-3));
            own.targets.push(Target {
                peer: None,
                factor: 0.4,
                slack: 0.0,
                mean_of: Some("all".into()),
            });
            rows.extend([own, row(case, 1, "mpi", peer)]);
        }
        let text = text(&rows).unwrap();
        for expected in [
            "| fast | 1.00 ms  | 8.00 ms | mpi   | 8.00        | 1.00   |",
            "| slow | 1.00 ms  | 500 µs  | mpi   | 0.50 MISSED | 1.00   |",
            ": 2.00 (target 2.50) MISSED",
            "Targets met: 1 of 3.",
        ] {
            assert!(text.contains(expected), "{expected:?} is missing from {text}");
        }
    }

    #[test]
    fn a_launch_counts_even_if_it_lacks_a_peer() {
        let launches = [(1, "mpi"), (2, "mpi-tuned")].into_iter().flat_map(|(launch, peer)| {
            [row("case", launch, "rankwire", 1.0), row("case", launch, peer, 2.0)]
        });
        assert!(text(&launches.collect::<Vec<_>>()).unwrap().contains("launches: 2"));
    }
}
