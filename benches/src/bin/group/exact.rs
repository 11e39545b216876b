//! The case `sum_exact`, against a plain loop and a bare all-reduce.

use anyhow::{Result, ensure};
use rankwire_benches::{Suite, Target};

use crate::floor::Floor;

/// A term is a whole multiple of this, so that integers give the true sum.
const UNIT: f64 = 1.0 / (1_u64 << 60) as f64;

/// Terms of both signs, with full significands and 16 exponents.
fn units(rank: usize, len: usize) -> impl Iterator<Item = i128> {
    let mut random = fastrand::Rng::with_seed(rank as u64);
    (0..len).map(move |_| i128::from(random.i64(..) >> 10) << random.u32(..16))
}

pub fn measure(suite: &Suite<'_>, floor: &Floor) -> Result<()> {
    let (world, len) = (suite.world(), if suite.tiny() { 10_000 } else { 1_000_000 });
    let terms: Vec<f64> = units(world.rank()?, len).map(|units| units as f64 * UNIT).collect();
    let exact = (0..world.size()).flat_map(|rank| units(rank, len)).sum::<i128>() as f64 * UNIT;
    let within = |tolerance: f64| {
        move |sum: &mut f64| {
            ensure!((*sum - exact).abs() <= tolerance, "the sum is {sum}, and not {exact}");
            Ok(())
        }
    };
    suite
        .case("sum_exact", (size_of_val(&terms[..]) * world.size()) as u64, &mut 0.0)
        .scrub(|sum| {
            *sum = f64::NAN;
            Ok(())
        })
        .rankwire(|sum| {
            *sum = world.sum_exact(terms.iter().copied())?;
            Ok(())
        })
        .verify(within(0.0))
        .peer("floor", |sum| {
            *sum = terms.iter().sum();
            floor.sum(std::slice::from_mut(sum))
        })
        .verify(within(1e-3))
        .target(Target::speedup(0.4))
        .run()
}
