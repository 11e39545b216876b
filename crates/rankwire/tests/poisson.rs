//! The example `poisson`, against itself on other numbers of ranks and against its equations.

#[path = "../examples/poisson/main.rs"]
#[allow(dead_code, reason = "the test takes the place of `main`")]
mod poisson;

use anyhow::Result;
use clap::Parser;
use rankwire::prelude::*;
use rankwire_test::{Output, mpi_test};

/// No number of ranks and no MPI may change it.
fn prints_the_digest(output: &Output) {
    assert_eq!(output.count("digest DIGEST"), 1, "{}", output.text());
}

#[mpi_test(timeout = 120, check_output = prints_the_digest)]
fn poisson_solves_its_equations_with_the_same_bits_on_any_ranks(world: &Group) -> Result<()> {
    let options = poisson::Options::try_parse_from(["poisson"])?;
    let mut solution = vec![0.0; (options.side as usize + 1).pow(2)];
    for (node, value) in poisson::solve(world, &options)? {
        solution[node as usize] = value;
    }
    world.all_reduce(&mut solution, Op::Sum)?;

    // One triangle after another, with no matrix and no plan.
    let mut residual = vec![0.0; solution.len()];
    for triangle in (poisson::mesh::Mesh { side: options.side }).triangles() {
        let values = triangle.nodes.map(|node| node.map_or(0.0, |node| solution[node as usize]));
        for (node, row) in triangle.nodes.into_iter().zip(triangle.stiffness) {
            let flux: f64 = row.iter().zip(values).map(|(entry, value)| entry * value).sum();
            node.into_iter().for_each(|node| residual[node as usize] += triangle.load - flux);
        }
    }
    assert!(residual.iter().all(|rest| rest.abs() < 1e-11));
    // With a conductivity of 1 the peak would be 0.0737. Here it is 0.3 to 3.2.
    assert!((0.03..0.06).contains(&solution.into_iter().fold(0.0, f64::max)));
    Ok(())
}
