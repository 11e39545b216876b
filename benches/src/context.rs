//! Finding out where a launch runs.

use std::path::Path;
use std::{env, fs};

use anyhow::Result;
use rankwire_group::Group;

use crate::row::Context;

/// Collective. Only rank 0 learns the hosts.
pub(crate) fn gather(world: &Group, folder: &Path) -> Result<Context> {
    let mut hosts = Vec::new();
    for name in world.gather_ragged(0, rankwire_engine::processor_name()?.as_bytes())?.iter() {
        let name = String::from_utf8_lossy(name).into_owned();
        if !hosts.contains(&name) {
            hosts.push(name);
        }
    }
    // xtask leaves the commit beside the program that it has built.
    let commit = fs::read_to_string(env::current_exe()?.with_extension("commit"));
    let mounts = fs::read_to_string("/proc/self/mounts").unwrap_or_default();
    Ok(Context {
        mpi: short_version(&rankwire_engine::library_version()?),
        transport: String::new(),
        hosts,
        file_system: file_system(&mounts, folder).unwrap_or("unknown").into(),
        commit: commit.map_or_else(|_| "unknown".into(), |commit| commit.trim().into()),
    })
}

fn short_version(account: &str) -> String {
    let first = account.split([',', '\n']).next().unwrap_or_default();
    let words = first.split_whitespace().filter(|&word| word != "Version:");
    words.collect::<Vec<_>>().join(" ").replace("Open MPI v", "Open MPI ")
}

/// The type of the deepest mount above `folder`; of several in one place, the last.
fn file_system<'a>(mounts: &'a str, folder: &Path) -> Option<&'a str> {
    let entries = mounts.lines().filter_map(|line| {
        let mut fields = line.split(' ').skip(1);
        Some((fields.next()?.replace("\\040", " "), fields.next()?))
    });
    let above = entries.filter(|(point, _)| folder.starts_with(point));
    above.max_by_key(|(point, _)| point.len()).map(|(_, kind)| kind)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_on_the_deepest_mount_above_it() {
        let mounts = "/dev/a / ext4 rw 0 0\nmds:/x /my\\040scratch lustre rw 0 0\n";
        assert_eq!(file_system(mounts, Path::new("/my scratch/run")), Some("lustre"));
        assert_eq!(file_system(mounts, Path::new("/my scratch2")), Some("ext4"));
    }

    #[test]
    fn versions_are_cut_to_name_and_number() {
        assert_eq!(short_version("Open MPI v4.1.4, package: Debian"), "Open MPI 4.1.4");
        assert_eq!(short_version("MPICH Version:\t4.0.2\nMPICH Release date"), "MPICH 4.0.2");
    }
}
