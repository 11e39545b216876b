//! Compiles the constants that `mpi::ffi` lacks, against the MPI that it found.

use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo:rerun-if-changed=src/constants.c");
    let mpi = build_probe_mpi::probe().map_err(|causes| format!("no MPI found: {causes:?}"))?;
    let mut build = cc::Build::new();
    if let Some(mpicc) = mpi.mpicc {
        build.compiler(mpicc);
    }
    build.includes(mpi.include_paths).file("src/constants.c").try_compile("rankwire_constants")?;
    Ok(())
}
