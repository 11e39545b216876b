//! The loop that alternates methods.
//!
//! Every decision follows from times that all ranks share, so all make the same calls.

use std::time::Duration;

use anyhow::Result;

use crate::row::Role;

/// Calls are batched up to this many seconds, which hides the clock and the ranks' skew.
const BATCH: f64 = 0.5e-3;
const MOST_ROUNDS: usize = 301;
/// A method this many times slower than the fastest peer has no bearing on a ratio.
const OUTPACED: f64 = 2.0;

pub(crate) struct Entrant {
    pub(crate) role: Role,
    pub(crate) bytes: u64,
    /// Its calls cannot be batched.
    pub(crate) singly: bool,
    pub(crate) in_a_target: bool,
}

/// Returns each method's samples, in seconds per call. `time(method, calls)` makes the calls.
///
/// Rounds go on until the timed calls have used `budget`, but there are at least five, or three if
/// those take four times the budget.
pub(crate) fn measure(
    entrants: &[Entrant],
    budget: Duration,
    mut time: impl FnMut(usize, u64) -> Result<f64>,
) -> Result<Vec<Vec<f64>>> {
    let budget = budget.as_secs_f64();
    let mut batches = vec![1; entrants.len()];
    let mut samples = vec![Vec::new(); entrants.len()];
    let mut spent = vec![0.0; entrants.len()];
    for (method, entrant) in entrants.iter().enumerate() {
        let mut seconds = time(method, 1)?;
        while !entrant.singly && seconds < BATCH.min(budget) {
            batches[method] *= 2;
            seconds = time(method, batches[method])?;
        }
        samples[method].push(seconds / batches[method] as f64);
        spent[method] = seconds;
    }

    // A new order for each round, so that no method always inherits the same caches.
    let mut random = fastrand::Rng::with_seed(1);
    let mut order: Vec<usize> = (0..entrants.len()).collect();
    for round in 1..MOST_ROUNDS {
        let deciding = deciding(entrants, &samples);
        let total: f64 = (0..entrants.len()).filter(|&m| deciding[m]).map(|m| spent[m]).sum();
        if budget == 0.0 || round >= 5 && total >= budget || round >= 3 && total >= 4.0 * budget {
            break;
        }
        random.shuffle(&mut order);
        for &method in &order {
            if deciding[method] || spent[method] < budget / 8.0 {
                let calls = batches[method];
                if calls > 1 {
                    time(method, 1)?;
                }
                let seconds = time(method, calls)?;
                samples[method].push(seconds / calls as f64);
                spent[method] += seconds;
            }
        }
    }
    Ok(samples)
}

/// Which methods may still decide a ratio, going by the best that each has shown.
fn deciding(entrants: &[Entrant], samples: &[Vec<f64>]) -> Vec<bool> {
    let best = |method: usize| {
        samples[method].iter().copied().fold(f64::MAX, f64::min)
            / entrants[method].bytes.max(1) as f64
    };
    let peers = (0..entrants.len()).filter(|&method| entrants[method].role == Role::Peer);
    let fastest = peers.map(best).fold(f64::INFINITY, f64::min);
    let decides = |(method, entrant): (usize, &Entrant)| match entrant.role {
        Role::Subject => true,
        Role::Peer => entrant.in_a_target || best(method) < OUTPACED * fastest,
        Role::Reference => entrant.in_a_target,
    };
    entrants.iter().enumerate().map(decides).collect()
}

/// Sorts `values`, of which there is at least one, and returns their median.
pub fn median(values: &mut [f64]) -> f64 {
    values.sort_by(f64::total_cmp);
    f64::midpoint(values[(values.len() - 1) / 2], values[values.len() / 2])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entrant(role: Role) -> Entrant {
        Entrant { role, bytes: 8, singly: false, in_a_target: false }
    }

    #[test]
    fn drift_cancels_out_of_the_ratio() {
        let mut clock = 0.0;
        let time = |method: usize, calls: u64| {
            let seconds = [1e-6, 3e-6][method] * calls as f64 * (1.0 + 4.0 * clock);
            clock += seconds;
            Ok(seconds)
        };
        let entrants = [entrant(Role::Subject), entrant(Role::Peer)];
        let mut samples = measure(&entrants, Duration::from_millis(250), time).unwrap();
        assert!((0.25..0.26).contains(&clock), "{clock}");
        let ratio = median(&mut samples[1]) / median(&mut samples[0]);
        assert!((ratio - 3.0).abs() < 0.03, "{ratio}");
    }

    #[test]
    fn an_outpaced_peer_sits_out_unless_a_target_names_it() {
        let named = Entrant { in_a_target: true, ..entrant(Role::Peer) };
        let entrants = [entrant(Role::Subject), entrant(Role::Peer), entrant(Role::Peer), named];
        let time = |method: usize, calls: u64| Ok([0.01, 0.02, 0.9, 0.1][method] * calls as f64);
        let samples = measure(&entrants, Duration::from_millis(250), time).unwrap();
        assert_eq!(samples.iter().map(Vec::len).collect::<Vec<_>>(), [5, 5, 1, 5]);
    }
}
