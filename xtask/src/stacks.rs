//! `--transport`: pairing each MPI with the transports that it has.

use std::env;

use anyhow::{Result, ensure};
use which::which;

use crate::install::Need;
use crate::launch::Site;
use crate::mpi::Mpi;
use crate::transport::Transport;
use crate::{probe, variables};

#[derive(Debug, clap::Args)]
pub struct Transports {
    /// How ranks talk, with commas; all ranks must be on one host [default: shm, and on a cluster
    /// the MPI's own choice]
    #[arg(long, value_name = "LIST", value_delimiter = ',', conflicts_with = "hosts")]
    transport: Vec<Transport>,
}

/// The MPIs of a run, each once for every transport.
#[derive(Debug)]
pub struct Stacks {
    pub mpis: Vec<Mpi>,
    /// A sentence for each pair that does not exist.
    pub absent: Vec<String>,
}

impl Transports {
    /// What the system's own MPIs need for these transports.
    pub fn needs(&self) -> Vec<Need> {
        let need = |transport: &Transport| match transport {
            Transport::Shm => None,
            Transport::Ofi => Some(Need::Libfabric),
            Transport::Ucx => Some(Need::Ucx),
        };
        self.transport.iter().filter_map(need).collect()
    }

    /// The most runs that one MPI gets.
    pub fn count(&self) -> usize {
        self.transport.len().max(1)
    }

    /// Pairs `mpis` with the transports, and checks each pair by a launch on `site`.
    pub fn stacks(&self, site: &Site, mpis: &[Mpi]) -> Result<Stacks> {
        let wanted = match &self.transport[..] {
            [] if is_plainly_local(site) => &[Transport::Shm],
            [] => return Ok(Stacks { mpis: mpis.to_vec(), absent: Vec::new() }),
            chosen => chosen,
        };
        let mut offers = Vec::new();
        for mpi in mpis {
            let only_shm = wanted == [Transport::Shm];
            let offer = if only_shm { wanted.to_vec() } else { mpi.transports()? };
            offers.push((mpi.name.as_str(), offer));
        }
        let absent = absent_pairs(&offers, wanted)?;
        absent.iter().for_each(|sentence| eprintln!("not run: {sentence}"));

        let mut stacks = Vec::new();
        for (mpi, (_, offer)) in mpis.iter().zip(&offers) {
            for &transport in wanted.iter().filter(|transport| offer.contains(transport)) {
                let stack = mpi.on(transport);
                probe::check(site, &stack, transport)?;
                stacks.push(stack);
            }
        }
        Ok(Stacks { mpis: stacks, absent })
    }
}

/// Whether nothing but xtask chooses the transport, and there is a compiler for the check of it.
fn is_plainly_local(site: &Site) -> bool {
    let names = variables::SHARED_MEMORY.map(|(name, _)| name);
    let mut names = names.into_iter().chain([variables::NO_LOCAL.0]);
    site.is_one_host() && names.all(|name| env::var_os(name).is_none()) && which("cc").is_ok()
}

/// Describes each pair of an MPI and a `wanted` transport that does not exist. It is an error if
/// that leaves an MPI or a transport with no run at all.
fn absent_pairs(offers: &[(&str, Vec<Transport>)], wanted: &[Transport]) -> Result<Vec<String>> {
    let mut absent = Vec::new();
    for (name, offer) in offers {
        let has = offer.iter().map(Transport::to_string).collect::<Vec<_>>().join(", ");
        let lacking = wanted.iter().filter(|transport| !offer.contains(transport));
        absent.extend(lacking.map(|lack| format!("{name} was built without {lack}; it has {has}")));
    }
    ensure!(
        offers.iter().all(|(_, offer)| wanted.iter().any(|transport| offer.contains(transport)))
            && wanted.iter().all(|transport| offers.iter().any(|o| o.1.contains(transport))),
        "{}. Choose otherwise with --mpi or --transport",
        absent.join(". ")
    );
    Ok(absent)
}

#[cfg(test)]
mod tests {
    use super::*;
    use Transport::{Ofi, Shm, Ucx};

    #[test]
    fn a_missing_pair_is_named_and_a_choice_without_any_run_is_refused() {
        let offers = [("openmpi", vec![Shm, Ofi, Ucx]), ("mpich", vec![Shm, Ucx])];
        let absent = absent_pairs(&offers, &[Ofi, Ucx]).unwrap();
        assert_eq!(absent, ["mpich was built without ofi; it has shm, ucx"]);
        assert!(absent_pairs(&offers, &[Ofi]).is_err(), "MPICH has no run");
        assert!(absent_pairs(&offers[1..], &[Shm, Ofi]).is_err(), "libfabric has no run");
    }
}
