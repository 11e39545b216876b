//! Small crates have small trees of dependencies, and so has `cargo bench`.

use std::collections::BTreeSet;
use std::process::Command;

/// The third-party crates that a user of `package` builds on its default features, with those of
/// build scripts, as `name vVERSION`. Two versions of a crate count as two.
fn third_party(package: &str) -> BTreeSet<String> {
    let mut tree = Command::new(env!("CARGO"));
    tree.args(["tree", "--locked", "--edges=normal,build", "--prefix=none", "-p", package]);
    let output = tree.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let listing = String::from_utf8(output.stdout).unwrap();
    let lines = listing.lines().filter(|line| !line.starts_with("rankwire"));
    lines.map(|line| line.split(' ').take(2).collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn layout_and_sieve_build_one_syn() {
    for package in ["rankwire-layout", "rankwire-sieve"] {
        let mut crates = third_party(package);
        crates.retain(|name| name.starts_with("syn "));
        assert_eq!(crates.len(), 1, "{package} builds {crates:?}");
    }
}

#[test]
fn no_tree_outgrows_its_limit() {
    for (package, limit) in [("rankwire-layout", 15), ("rankwire-file", 58), ("rankwire", 75)] {
        let crates = third_party(package);
        let count = crates.len();
        assert!(count <= limit, "{package} builds {count} crates, over {limit}: {crates:?}");
    }
}

/// A test harness would refuse criterion's options, and most of them would need MPI to be built.
#[test]
fn cargo_bench_builds_only_the_criterion_benchmarks() {
    // Only this unstable output tells which targets cargo would choose, without building them.
    let mut bench = Command::new(env!("CARGO"));
    bench.args(["bench", "--locked", "--workspace", "--unit-graph", "-Zunstable-options"]);
    let output = bench.env("RUSTC_BOOTSTRAP", "1").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let graph: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let units = graph["units"].as_array().unwrap();
    let name = |unit: &serde_json::Value| unit["target"]["name"].as_str().unwrap().to_owned();

    let roots = graph["roots"].as_array().unwrap().iter();
    let roots: Vec<_> = roots.map(|root| name(&units[root.as_u64().unwrap() as usize])).collect();
    assert_eq!(roots, ["without_mpi"], "the others need `bench = false` in their manifests");
    for unit in units.iter().map(name) {
        assert!(!["mpi_sys", "hdf5_metno_sys"].contains(&unit.as_str()), "it builds {unit}");
    }
}
