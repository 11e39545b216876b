//! Several hosts on one machine: network namespaces around a bridge.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use crate::mpi::{Family, Mpi};
use crate::namespace::{DEVICE, Isolation, Namespace, SUBNET};

const HUB: u8 = 254;

/// A hub in which the launcher runs, and the hosts on which it starts ranks.
#[derive(Debug)]
pub struct Hosts {
    hub: Namespace,
    hosts: Vec<Namespace>,
    /// Holds the stand-in for ssh.
    folder: TempDir,
}

impl Hosts {
    pub fn create(count: u8) -> Result<Self> {
        let hub = Namespace::create("hub", Isolation::Network)?;
        hub.add_bridge(HUB)?;
        let mut hosts = Vec::new();
        let mut cases = String::new();
        for number in 1..=count {
            let host = Namespace::create(&format!("host{number}"), Isolation::Network)?;
            let id = host.id();
            hub.ip(&format!("link add port{number} type veth peer name {DEVICE} netns {id}"))?;
            hub.ip(&format!("link set port{number} master {DEVICE} up"))?;
            host.connect(number)?;
            cases += &format!("{SUBNET}.{number}) id={id};; ");
            hosts.push(host);
        }

        let folder = TempDir::new()?;
        let agent = folder.path().join("agent");
        let script = format!(
            r#"#!/bin/sh
while [ "${{1#-}}" != "$1" ]; do shift; done
case $1 in {cases}*) echo "unknown host $1" >&2; exit 255;; esac
shift
exec nsenter --target $id --net --uts --mount sh -c "$*"
"#
        );
        fs::write(&agent, script)?;
        fs::set_permissions(&agent, fs::Permissions::from_mode(0o700))?;
        Ok(Self { hub, hosts, folder })
    }

    /// The launcher, in the hub, with options that deal ranks out to the hosts in turn.
    pub fn launcher(&self, mpi: &Mpi) -> Vec<String> {
        let agent = self.folder.path().join("agent").display().to_string();
        let hosts: Vec<_> = (1..=self.hosts.len()).map(|n| format!("{SUBNET}.{n}")).collect();
        let (hosts, hub) = (hosts.join(","), format!("{SUBNET}.{HUB}"));
        let options = match mpi.family {
            Family::OpenMpi => [
                &["--mca", "plm_rsh_agent", &agent, "--mca", "plm_rsh_no_tree_spawn", "1"][..],
                &["--mca", "pml", "ob1", "--mca", "btl", "self,tcp"],
                &["--map-by", "node", "-H", &hosts],
            ]
            .concat(),
            Family::Mpich => {
                vec![
                    "-launcher",
                    "ssh",
                    "-launcher-exec",
                    &agent,
                    "-localhost",
                    &hub,
                    "-hosts",
                    &hosts,
                ]
            }
        };
        let mut words = self.hub.enter();
        words.push(mpi.mpiexec.display().to_string());
        words.extend(options.into_iter().map(String::from));
        words
    }

    pub fn configure(&self, command: &mut Command) {
        command.env("UCX_TLS", "self,tcp").env("UCX_NET_DEVICES", DEVICE);
        command.env("FI_PROVIDER", "tcp").env("FI_TCP_IFACE", DEVICE);
    }
}
