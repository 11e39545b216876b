//! Finding out which transport a launch really uses, from the traffic of two ranks.
//!
//! An MPI that cannot follow its variables often falls back on another transport without a word.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use crate::launch::{self, Binding, Site};
use crate::mpi::Mpi;
use crate::transport::Transport;
use crate::{cargo, process};

const SOURCE: &str = include_str!("probe.c");
const RANKS: usize = 2;
/// The size of the message that each rank sends. It dwarfs all that launchers say over sockets.
const BYTES: u64 = 1 << 20;
const TIMEOUT: Duration = Duration::from_secs(60);

/// Fails unless ranks of `mpi` that are launched on `site` send their messages by `transport`.
pub fn check(site: &Site, mpi: &Mpi, transport: Transport) -> Result<()> {
    let outcome = launch_probe(site, mpi).and_then(|report| judge(&report, transport));
    outcome.with_context(|| format!("{} does not run on {transport}", mpi.name))
}

/// Builds and launches `probe.c`, and returns what it printed.
fn launch_probe(site: &Site, mpi: &Mpi) -> Result<String> {
    fs::create_dir_all(cargo::target_dir(mpi)?)?;
    let folder = launch::scratch(None, mpi)?;
    let (source, program) = (folder.path().join("probe.c"), folder.path().join("probe"));
    fs::write(&source, SOURCE)?;
    // Libraries find the program's own socket calls only if it exports them.
    process::read(mpi.compiler().arg(source).args(["-rdynamic", "-ldl", "-o"]).arg(&program))?;

    let report = NamedTempFile::new()?;
    let mut command = site.command(mpi, RANKS, Binding::Free)?;
    command.arg(program).arg(BYTES.to_string()).stdout(report.reopen()?);
    let status = process::run_until(&mut command, TIMEOUT)?;
    let status = status.context("two ranks could not pass a message in a minute")?;
    let report = fs::read_to_string(report.path())?;
    ensure!(status.success(), "a job of two ranks failed ({status})\n{report}");
    Ok(report)
}

fn judge(report: &str, wanted: Transport) -> Result<()> {
    for rank in 0..RANKS {
        let prefix = format!("probe {rank} ");
        let lines: Vec<&str> = report.lines().filter_map(|l| l.strip_prefix(&prefix)).collect();
        ensure!(lines.contains(&"done"), "rank {rank} of the probe did not finish");
        let carrier = lines.iter().find_map(|line| {
            let (bytes, library) = line.split_once(' ')?;
            (bytes.parse::<u64>().ok()? >= BYTES / 2).then_some(library)
        });
        ensure!(
            carrier.map_or(Some(Transport::Shm), transport_of) == Some(wanted),
            "the message of rank {rank} went through {}. A variable that you have set, or an \
             option of the launcher, may choose another transport",
            carrier.map_or("no socket".into(), |library| format!("a socket of {library}")),
        );
    }
    Ok(())
}

/// The transport to which the library at `path` belongs.
fn transport_of(path: &str) -> Option<Transport> {
    let name = Path::new(path).file_name()?.to_str()?;
    // A provider of libfabric may be a library of its own, such as `libtcp-fi.so`.
    if name.starts_with("libfabric.") || name.contains("-fi.") {
        Some(Transport::Ofi)
    } else {
        (name.starts_with("libucs.") || name.starts_with("libuct.")).then_some(Transport::Ucx)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Transport::{Ofi, Shm, Ucx};

    /// The transports that pass, if the ranks print these lines before they finish.
    fn passing([first, second]: [&str; RANKS]) -> Vec<Transport> {
        let report = format!("probe 1 {second}\nprobe 0 {first}\nprobe 0 done\nprobe 1 done\n");
        [Shm, Ofi, Ucx].into_iter().filter(|&wanted| judge(&report, wanted).is_ok()).collect()
    }

    #[test]
    fn only_the_library_that_carried_the_message_passes() {
        assert_eq!(passing(["1048984 /lib/libfabric.so.1"; 2]), [Ofi]);
        assert_eq!(passing(["1048672 /my mpi/lib/libtcp-fi.so"; 2]), [Ofi]);
        assert_eq!(passing(["1048850 /lib/libucs.so.0"; 2]), [Ucx]);
        assert_eq!(passing(["1048700 /lib/mca_btl_tcp.so"; 2]), []);
    }

    #[test]
    fn a_library_that_only_shook_hands_carried_nothing() {
        assert_eq!(passing(["400 /lib/libfabric.so.1"; 2]), [Shm]);
    }

    #[test]
    fn every_rank_must_agree_and_finish() {
        assert_eq!(passing(["1048984 /lib/libfabric.so.1", "0 /lib/libfabric.so.1"]), []);
        assert!(judge("probe 0 done\nprobe 0 done\n", Shm).is_err());
    }
}
