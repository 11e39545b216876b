//! What the sweep found, in words.

use std::fmt::Write;

use anyhow::{Context as _, Result, anyhow};
use clap::ValueEnum;
use rankwire_benches::{Context, Role};
use rankwire_report::{Config, Summary};

use crate::backend::Backend;
use crate::times::{iteration_seconds, median};

/// A rank is called slow if it takes this many times as long as the median rank.
const SLOW: f64 = 1.25;
/// Options are advised only if they typically beat the defaults' best time by this factor.
const WORTHWHILE: f64 = 1.05;
const MOST_SLOW_RANKS: usize = 8;

/// One setting's time for a write and a read, summed over the element types.
#[derive(Debug)]
struct Total<'a> {
    backend: Backend,
    options: &'a str,
    /// With the median of each phase.
    seconds: f64,
    /// With the best iteration of each phase.
    at_best: f64,
}

/// `hosts` has the host of each rank.
pub fn write(
    summaries: &[Summary],
    hosts: &[String],
    context: &Context,
    sync: bool,
) -> Result<String> {
    let Context { mpi, file_system, commit, .. } = context;
    let mut text =
        format!("{mpi}; hosts: {}; {file_system}; commit {commit}\n", context.hosts.len());
    writeln!(text, "Every element was read back right. {}\n", caches(file_system, sync))?;

    let mut counts: Vec<usize> =
        summaries.iter().filter_map(Summary::config).map(Config::ranks).collect();
    counts.sort_unstable();
    counts.dedup();
    for ranks in counts {
        let mut totals: Vec<Total> = Vec::new();
        // For each rank, its time per byte over the median rank's, in each independent phase.
        let mut paces = vec![Vec::new(); ranks];
        for summary in summaries {
            let Some(config) = summary.config().filter(|config| config.ranks() == ranks) else {
                continue;
            };
            let backend = Backend::from_str(config.backend(), false).map_err(|e| anyhow!(e))?;
            let (options, times) = (config.options(), iteration_seconds(summary));
            let (at_best, seconds) =
                (times.iter().copied().fold(f64::MAX, f64::min), median(times));
            match totals.iter_mut().find(|t| (t.backend, t.options) == (backend, options)) {
                Some(total) => {
                    total.seconds += seconds;
                    total.at_best += at_best;
                }
                None => totals.push(Total { backend, options, seconds, at_best }),
            }
            if !backend.is_collective() {
                add_paces(summary, &mut paces);
            }
        }
        writeln!(text, "With {ranks} rank{}:", if ranks == 1 { "" } else { "s" })?;
        text += &slow_ranks(paces, hosts);
        text += &best(totals)?;
    }
    Ok(text)
}

fn caches(file_system: &str, sync: bool) -> &'static str {
    match (file_system, sync) {
        ("tmpfs" | "ramfs", _) => "This file system is memory: no figure involves a disk.",
        (_, false) => "Writes and reads may come from the page cache; --sync avoids that.",
        (_, true) => {
            "Writes were synced, and each host was asked to drop the file\nfrom its page cache. \
             Reads may still come from the cache of a server or a device."
        }
    }
}

fn add_paces(summary: &Summary, paces: &mut [Vec<f64>]) {
    let with_data = summary.by_rank().filter(|(_, timings)| timings[0].bytes() > 0);
    let own: Vec<(usize, f64)> = with_data
        .map(|(rank, timings)| {
            let per_byte = timings.iter().map(|t| t.time().as_secs_f64() / t.bytes() as f64);
            (rank, median(per_byte.collect()))
        })
        .collect();
    if own.len() > 1 {
        let typical = median(own.iter().map(|&(_, pace)| pace).collect());
        own.into_iter().for_each(|(rank, pace)| paces[rank].push(pace / typical));
    }
}

/// Only independent calls tell ranks apart: in a collective one, all wait for the slowest.
fn slow_ranks(paces: Vec<Vec<f64>>, hosts: &[String]) -> String {
    let measured = paces.into_iter().enumerate().filter(|(_, paces)| !paces.is_empty());
    let mut ranks: Vec<(usize, f64)> = measured.map(|(rank, all)| (rank, median(all))).collect();
    if ranks.is_empty() {
        return String::new();
    }
    ranks.retain(|&(_, pace)| pace >= SLOW);
    ranks.sort_by(|a, b| b.1.total_cmp(&a.1));
    let line = |&(rank, pace): &(usize, f64)| {
        format!(
            "  Rank {rank} on {} takes {pace:.1} times as long as the median rank.\n",
            hosts[rank]
        )
    };
    let lines: String = ranks.iter().take(MOST_SLOW_RANKS).map(line).collect();
    match ranks.len().saturating_sub(MOST_SLOW_RANKS) {
        _ if ranks.is_empty() => "  No rank is slow throughout.\n".into(),
        0 => lines,
        more => format!("{lines}  {more} more ranks are slow.\n"),
    }
}

fn best(mut totals: Vec<Total>) -> Result<String> {
    let defaults = totals.iter().filter(|total| total.options.is_empty());
    let bars: Vec<_> = defaults.map(|total| (total.backend, total.at_best / WORTHWHILE)).collect();
    totals.retain(|total| {
        total.options.is_empty()
            || bars.iter().all(|&(backend, bar)| backend != total.backend || total.seconds < bar)
    });
    totals.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    let fastest = totals.first().context("nothing was measured")?;
    let mut text = format!("  Fastest at writing and reading back: {}", fastest.backend);
    if let Some(next) = totals.iter().find(|total| total.backend != fastest.backend) {
        write!(text, ", {:.2} times as fast as {}", next.seconds / fastest.seconds, next.backend)?;
    }
    writeln!(text, ".")?;
    if fastest.backend.role() == Role::Peer && !fastest.options.is_empty() {
        writeln!(text, "  Its hints: {}", fastest.options)?;
    }

    let Some(own) = totals.iter().find(|total| total.backend.role() == Role::Subject) else {
        return Ok(text);
    };
    let calls = match own.backend {
        Backend::Collective => "write_all and read_all",
        _ => "write and read",
    };
    write!(text, "  Best with rankwire: SharedFile's {calls}, ")?;
    if own.options.is_empty() {
        writeln!(text, "on the default options.")?;
        return Ok(text);
    }
    if let Some(default) = totals.iter().find(|t| t.backend == own.backend && t.options.is_empty())
    {
        write!(text, "{:.2} times as fast as its defaults ", default.seconds / own.seconds)?;
    }
    let words = own.options.split(' ').filter_map(|word| word.split_once('='));
    let words = words.map(|(name, value)| Ok(format!("{name}={}", shlex::try_quote(value)?)));
    writeln!(text, "after\n    export {}", words.collect::<Result<Vec<_>>>()?.join(" "))?;
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn total(backend: Backend, options: &str, seconds: f64) -> Total<'_> {
        Total { backend, options, seconds, at_best: 0.8 * seconds }
    }

    #[test]
    fn a_gain_within_the_noise_is_not_advised() {
        let tuned = total(Backend::Sieve, "RANKWIRE_READ_GAP=0", 0.9);
        let text = best(vec![total(Backend::Sieve, "", 1.0), tuned]).unwrap();
        assert!(text.ends_with("on the default options.\n"), "{text}");
    }

    #[test]
    fn the_advice_ends_with_the_best_options_and_admits_a_faster_peer() {
        let text = best(vec![
            total(Backend::Sieve, "", 5.0),
            total(Backend::Collective, "", 3.0),
            total(Backend::Collective, "RANKWIRE_AGGREGATORS=1", 2.0),
            total(Backend::MpiIo, "", 1.0),
        ]);
        let expected =
            "  Fastest at writing and reading back: mpi-io, 2.00 times as fast as collective.
  Best with rankwire: SharedFile's write_all and read_all, 1.50 times as fast as its defaults after
    export RANKWIRE_AGGREGATORS=1
";
        assert_eq!(text.unwrap(), expected);
    }

    #[test]
    fn a_rank_is_slow_only_if_it_is_so_in_most_phases() {
        let paces = vec![vec![1.0, 9.0, 1.0], vec![2.0, 2.0, 1.0], vec![]];
        let text = slow_ranks(paces, &["a".into(), "b".into(), "c".into()]);
        assert_eq!(text, "  Rank 1 on b takes 2.0 times as long as the median rank.\n");
    }
}
