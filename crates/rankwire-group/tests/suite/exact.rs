//! Exact sums, against Python's fractions.

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use fastrand::Rng;
use rankwire_group::{ExactSum, Group};
use rankwire_test::mpi_test;

/// Reads the bits of a sum and of its terms from each line, and fails if a neighbour of the sum is
/// nearer to the true one, or as near and even.
const JUDGE: &str = "
import sys, struct
from fractions import Fraction
code, infinity, beyond = {'64': ('dQ', 0x7ff << 52, 2**1024), '32': ('fI', 0xff << 23, 2**128)}[sys.argv[1]]
def value(bits):
    return Fraction(beyond if bits == infinity else struct.unpack(code[0], struct.pack(code[1], bits))[0])
sign = 1 << int(sys.argv[1]) - 1
for number, line in enumerate(sys.stdin):
    got, *terms = map(int, line.split())
    true = sum(map(value, terms)) * (-1 if got & sign else 1)
    got &= ~sign
    assert true >= 0, number
    for other in (got - 1, got + 1):
        if 0 <= other <= infinity:
            assert (abs(value(got) - true), got % 2) < (abs(value(other) - true), other % 2), number
";

/// The bits of finite terms: of near or of any exponents, some of which cancel or make ties.
fn terms(random: &mut Rng, width: u32, fraction: u32) -> Vec<u64> {
    let exponents: u64 = (1 << (width - fraction - 1)) - 1;
    let spread = [1, 3, 60, exponents][random.usize(..4)];
    let lowest = [0, exponents - spread, random.u64(..=exponents - spread)][random.usize(..3)];
    let len = if random.u8(..60) == 0 { 5000 } else { random.usize(..12) };
    let (mut terms, signs) = (Vec::<u64>::new(), random.u64(1..=2));
    for _ in 0..len {
        let digits = [0, 1, (1 << fraction) - 1, random.u64(..1 << fraction)][random.usize(..4)];
        let fresh = random.u64(..signs) << (width - 1)
            | (lowest + random.u64(..spread)) << fraction
            | digits;
        let opposite = random.choice(&terms).filter(|_| signs == 2 && random.u8(..4) == 0);
        terms.push(opposite.map_or(fresh, |term| term ^ 1 << (width - 1)));
    }
    terms
}

fn judge(width: u32, fraction: u32, sum: fn(&[u64]) -> u64) -> Result<()> {
    let mut python = Command::new(std::env::var_os("RANKWIRE_PYTHON").unwrap_or("python3".into()));
    let mut python =
        python.args(["-c", JUDGE, &width.to_string()]).stdin(Stdio::piped()).spawn()?;
    let (mut input, mut random) = (python.stdin.take().unwrap(), Rng::with_seed(width.into()));
    for _ in 0..3000 {
        let terms = terms(&mut random, width, fraction);
        let words = [sum(&terms)].into_iter().chain(terms).map(|bits| bits.to_string());
        writeln!(input, "{}", Vec::from_iter(words).join(" "))?;
    }
    drop(input);
    ensure!(python.wait()?.success(), "a sum of {width} bits is not the nearest");
    Ok(())
}

#[test]
fn sums_are_correctly_rounded() -> Result<()> {
    judge(64, 52, |bits| {
        ExactSum::from_iter(bits.iter().map(|&bits| f64::from_bits(bits))).value().to_bits()
    })?;
    judge(32, 23, |bits| {
        ExactSum::from_iter(bits.iter().map(|&bits| f32::from_bits(bits as u32)))
            .value()
            .to_bits()
            .into()
    })
}

#[test]
fn infinities_and_nan_behave_as_in_one_addition() {
    let (infinity, nan, large) = (f64::INFINITY, f64::NAN, f64::MAX);
    for (terms, sum) in [
        ([infinity, -large, infinity], infinity),
        ([large, large, -infinity], -infinity),
        ([infinity, 1.0, -infinity], nan),
        ([infinity, nan, 1.0], nan),
        ([large, large, -large], large),
        ([large, large, 1.0], infinity),
        ([-0.0, -1.0, 1.0], 0.0),
    ] {
        let merged: ExactSum = terms.into_iter().map(|term| ExactSum::from_iter([term])).sum();
        let among_many: ExactSum =
            std::iter::repeat_n(0.0, 2000).chain(terms).filter(|_| true).sum();
        assert_eq!(
            [merged, among_many].map(|sum| sum.value().to_bits()),
            [sum.to_bits(); 2],
            "{terms:?}"
        );
    }
}

#[mpi_test]
fn a_sum_does_not_depend_on_the_ranks_or_their_threads(world: &Group) -> Result<()> {
    let (rank, size) = (world.rank()?, world.size());
    let own = |all: &[f64]| Vec::from_iter(all.iter().copied().skip(rank).step_by(size));
    assert_eq!(world.sum_exact(own(&[1e16, 1.0, -1e16, 1.0]))?, 2.0);
    assert!(world.sum_exact(own(&[f64::INFINITY, f64::NEG_INFINITY]))?.is_nan());
    assert_eq!(world.sum_exact([1e30, 1.5, -1e30_f32])?, 1.5 * size as f32);

    // An agreement carries the first few sums, and not all.
    let mut random = Rng::with_seed(1);
    let lists: Vec<Vec<f64>> = (0..200)
        .map(|_| terms(&mut random, 64, 52).into_iter().map(f64::from_bits).collect())
        .collect();
    let by_threads = |all: &Vec<f64>| -> ExactSum {
        let own = own(all);
        let (first, second) = own.split_at(own.len() / 3);
        std::thread::scope(|scope| {
            let threads =
                [first, second].map(|part| scope.spawn(|| part.iter().copied().sum::<ExactSum>()));
            threads.into_iter().map(|thread| thread.join().unwrap()).sum()
        })
    };
    for lists in [&lists[..3], &lists[..]] {
        let mut sums: Vec<ExactSum> = lists.iter().map(by_threads).collect();
        world.all_reduce_exact(&mut sums)?;
        for (sum, all) in sums.iter().zip(lists) {
            assert_eq!(
                sum.value().to_bits(),
                ExactSum::from_iter(all.iter().copied()).value().to_bits()
            );
        }
    }
    Ok(())
}
