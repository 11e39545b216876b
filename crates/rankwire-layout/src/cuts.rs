//! Where one dimension of an array is cut.

use crate::error::{Error, Result};

/// Checks that `cuts` ascend, and lie within a dimension of length `len`.
pub(crate) fn check(dimension: usize, len: usize, cuts: &[usize]) -> Result<()> {
    let lowest = std::iter::once(&0).chain(cuts);
    match cuts.iter().zip(lowest).find(|&(cut, &lowest)| !(lowest..=len).contains(cut)) {
        Some((&cut, &lowest)) => Err(Error::InvalidCut { dimension, cut, lowest, len }),
        None => Ok(()),
    }
}

/// The cuts into `parts` at which the running sum of `weights` comes closest to equal shares.
pub(crate) fn by_weight(dimension: usize, weights: &[f64], parts: usize) -> Result<Vec<usize>> {
    if let Some(index) = weights.iter().position(|weight| !(0.0..f64::INFINITY).contains(weight)) {
        return Err(Error::InvalidWeight { dimension, index });
    }
    // Scaled down so that the sum cannot overflow. Weights that are all 0 are equal.
    let largest = weights.iter().copied().fold(0.0, f64::max);
    let mut sums = vec![0.0];
    for weight in weights {
        sums.push(sums[sums.len() - 1] + if largest > 0.0 { weight / largest } else { 1.0 });
    }
    let cut = |part: usize| {
        let share = sums[weights.len()] * part as f64 / parts as f64;
        let above = sums.partition_point(|&sum| sum < share).min(weights.len());
        let below = above.saturating_sub(1);
        if share - sums[below] < sums[above] - share { below } else { above }
    };
    Ok((1..parts).map(cut).collect())
}
