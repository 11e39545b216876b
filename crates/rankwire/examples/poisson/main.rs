//! Conjugate gradients for a Poisson problem on an unstructured mesh. The solution has the same
//! bits on any number of ranks, and under any MPI.
//!
//! ```text
//! cargo build --release --example poisson
//! mpiexec -n 3 target/release/examples/poisson
//! ```
//!
//! Three kinds of sum could depend on the split. Those of the assembly and of the dot products are
//! exact, and each row of a matrix product is summed in the order of its columns' ids.

pub(crate) mod mesh;

use std::collections::{BTreeSet, HashMap};

use anyhow::{Result, ensure};
use clap::Parser;
use rankwire::prelude::*;

use mesh::{Id, Mesh, Triangle, mix};

/// The column that holds the right-hand side. It comes last in its row.
const LOAD: Id = Id::MAX;

/// A Poisson problem on triangles.
#[derive(Parser)]
pub(crate) struct Options {
    /// The cells along each side of the square.
    #[arg(long, default_value = "32", value_parser = clap::value_parser!(u32).range(2..=4096))]
    pub(crate) side: u32,
}

/// A node's equation. Its columns are places in a vector with ghosts.
struct Row {
    node: Id,
    terms: Vec<(usize, f64)>,
    load: f64,
}

fn main() -> ExitCode {
    let options = Options::parse();
    rankwire::run(|world| solve(world, &options).map(drop))
}

/// Returns this rank's part of the solution.
pub(crate) fn solve(world: &Group, options: &Options) -> Result<Vec<(Id, f64)>> {
    let (rows, nodes, len) = assemble(world, &Mesh { side: options.side })?;
    let (inner, outer): (Vec<usize>, Vec<usize>) =
        (0..rows.len()).partition(|&at| rows[at].terms.iter().all(|term| term.0 < rows.len()));
    let dot = |x: &[f64], y: &[f64]| world.sum_exact(x.iter().zip(y).map(|(x, y)| x * y));
    let multiply = |some: &[usize], x: &[f64], y: &mut [f64]| {
        for &at in some {
            y[at] = rows[at].terms.iter().map(|&(column, value)| value * x[column]).sum();
        }
    };

    let mut residual = Vec::from_iter(rows.iter().map(|row| row.load));
    let (mut solution, mut product) = (vec![0.0; rows.len()], vec![0.0; rows.len()]);
    let mut direction = residual.clone();
    direction.resize(len, 0.0);
    let first = dot(&residual, &residual)?;
    let (mut norm, mut iterations) = (first, 0);
    while norm > 1e-20 * first {
        iterations += 1;
        ensure!(iterations <= 100 * options.side, "the iteration does not converge");
        let pending = nodes.start_update(&direction)?;
        multiply(&inner, &direction, &mut product);
        pending.wait(&mut direction)?;
        multiply(&outer, &direction, &mut product);

        let step = norm / dot(&direction, &product)?;
        for at in 0..rows.len() {
            solution[at] += step * direction[at];
            residual[at] -= step * product[at];
        }
        let last = std::mem::replace(&mut norm, dot(&residual, &residual)?);
        direction.iter_mut().zip(&residual).for_each(|(old, new)| *old = new + norm / last * *old);
    }

    let solution = Vec::from_iter(rows.iter().map(|row| row.node).zip(solution));
    let hashes = solution.iter().map(|&(node, value)| mix(mix(node.into()) ^ value.to_bits()));
    let digest = world.sum(hashes.fold(0, u64::wrapping_add))?;
    if world.rank()? == 0 {
        println!("{iterations} iterations, relative residual {:.1e}", (norm / first).sqrt());
        println!("digest {digest:016x}");
    }
    Ok(solution)
}

/// A triangle's terms, each with its row and its column.
fn terms(triangle: &Triangle) -> impl Iterator<Item = ([Id; 2], f64)> + use<> {
    let Triangle { nodes, stiffness, load } = *triangle;
    nodes.into_iter().zip(stiffness).flat_map(move |(row, values)| {
        let columns = nodes.into_iter().zip(values).chain([(Some(LOAD), load)]);
        columns.filter_map(move |(column, value)| Some(([row?, column?], value)))
    })
}

/// This rank's rows, the plan for the ghosts of a vector, and the length of such a vector.
fn assemble(world: &Group, mesh: &Mesh) -> Result<(Vec<Row>, Ghosts, usize)> {
    let (rank, ranks) = (world.rank()?, world.size());
    let is_own = |node: Id| mesh.owner(node, ranks) == rank;
    let places = mesh.triangles().flat_map(|triangle| terms(&triangle)).map(|(place, _)| place);
    let entries = Vec::from_iter(BTreeSet::from_iter(places.filter(|&[row, _]| is_own(row))));

    // Each rank integrates some triangles. Every term is a ghost of its entry, whoever owns that.
    let id = |[row, column]: [Id; 2]| u64::from(row) << 32 | u64::from(column);
    let (mut ids, mut values) = (Vec::new(), vec![0.0; entries.len()]);
    for triangle in mesh.triangles() {
        if triangle.nodes.into_iter().flatten().next().is_some_and(is_own) {
            for (place, value) in terms(&triangle) {
                ids.push(id(place));
                values.push(value);
            }
        }
    }
    let owned = Vec::from_iter(entries.iter().copied().map(id));
    Ghosts::new(world, &owned, &ids)?.accumulate_exact(&mut values)?;

    // A vector has this rank's nodes, and then the others that its rows refer to.
    let owned = entries.iter().filter(|place| place[1] == LOAD).map(|place| u64::from(place[0]));
    let others = entries.iter().map(|place| place[1]).filter(|&node| node != LOAD && !is_own(node));
    let (owned, others) =
        (Vec::from_iter(owned), Vec::from_iter(BTreeSet::from_iter(others.map(u64::from))));
    let slots: HashMap<u64, usize> = owned.iter().chain(&others).copied().zip(0..).collect();
    let (mut rows, mut terms) = (Vec::new(), Vec::new());
    for ([node, column], value) in entries.into_iter().zip(values) {
        match column {
            LOAD => rows.push(Row { node, terms: std::mem::take(&mut terms), load: value }),
            _ => terms.push((slots[&column.into()], value)),
        }
    }
    Ok((rows, Ghosts::new(world, &owned, &others)?, slots.len()))
}
