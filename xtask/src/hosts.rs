//! Several hosts on one machine: network namespaces around a bridge.
//!
//! The namespaces have no names. Each lives as long as a process that reads a pipe from us, so the
//! kernel removes them, and their devices, however this program ends.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};

use anyhow::{Result, bail};
use tempfile::TempDir;

use crate::mpi::{Family, Mpi};
use crate::process;

/// A range reserved for documentation. Nothing joins the namespaces to the machine's own network.
const SUBNET: &str = "192.0.2";
const HUB: u8 = 254;
const DEVICE: &str = "wire0";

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
        let hub = Namespace::create("hub")?;
        hub.ip(&format!("link add {DEVICE} type bridge"))?;
        hub.connect(HUB)?;
        let mut hosts = Vec::new();
        let mut cases = String::new();
        for number in 1..=count {
            let host = Namespace::create(&format!("host{number}"))?;
            let id = host.holder.id();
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
        let mut words = self.hub.enter().to_vec();
        words.push(mpi.mpiexec.display().to_string());
        words.extend(options.into_iter().map(String::from));
        words
    }

    pub fn configure(&self, command: &mut Command) {
        command.env("UCX_TLS", "self,tcp").env("UCX_NET_DEVICES", DEVICE);
        command.env("FI_PROVIDER", "tcp").env("FI_TCP_IFACE", DEVICE);
    }
}

/// A network and a host name of their own.
#[derive(Debug)]
struct Namespace {
    holder: Child,
}

impl Namespace {
    fn create(name: &str) -> Result<Self> {
        let mut command = Command::new("unshare");
        // UCX looks for devices in /sys, which shows the network of whoever mounted it.
        let script = r#"hostname "$0" && mount -t sysfs sysfs /sys && echo && read line"#;
        command.args(["--net", "--uts", "--mount", "sh", "-c", script, name]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut holder = process::spawn(&mut command)?;
        let ready = holder.stdout.take().and_then(|pipe| BufReader::new(pipe).lines().next());
        if ready.is_none() {
            let complaint = holder.wait_with_output()?.stderr;
            bail!(
                "--hosts needs the privilege to make network namespaces (root, or CAP_SYS_ADMIN \
                 and CAP_NET_ADMIN): {}",
                String::from_utf8_lossy(&complaint).trim()
            );
        }
        Ok(Self { holder })
    }

    /// The words that run a command in this namespace.
    fn enter(&self) -> [String; 5] {
        ["nsenter", "--target", &self.holder.id().to_string(), "--net", "--uts"].map(String::from)
    }

    fn ip(&self, arguments: &str) -> Result<()> {
        let [program, options @ ..] = self.enter();
        process::read(Command::new(program).args(options).arg("ip").args(arguments.split(' ')))?;
        Ok(())
    }

    fn connect(&self, number: u8) -> Result<()> {
        self.ip("link set lo up")?;
        self.ip(&format!("address add {SUBNET}.{number}/24 dev {DEVICE}"))?;
        self.ip(&format!("link set {DEVICE} up"))
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        // Waiting closes the pipe first, which ends the holder.
        _ = self.holder.wait();
    }
}
