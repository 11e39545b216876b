//! Linux namespaces that end with this program.
//!
//! The namespaces have no names. Each set lives as long as a process that reads a pipe from us, so
//! the kernel removes them, and their devices, however this program ends.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use anyhow::{Result, bail};

use crate::process;

/// A range reserved for documentation. Nothing joins the namespaces to the machine's own network.
pub const SUBNET: &str = "192.0.2";
pub const DEVICE: &str = "wire0";

/// What is kept apart from the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isolation {
    /// The network, the host name and the mounts.
    Network,
    /// Also the processes, so the kernel kills all of them at the end, daemons included.
    Processes,
}

/// A host of its own on this machine.
#[derive(Debug)]
pub struct Namespace {
    holder: Child,
    isolation: Isolation,
}

impl Namespace {
    pub fn create(name: &str, isolation: Isolation) -> Result<Self> {
        let mut command = Command::new("unshare");
        command.args(["--net", "--uts", "--mount"]);
        if isolation == Isolation::Processes {
            command.args(["--pid", "--fork", "--mount-proc", "--kill-child"]);
        }
        // UCX looks for devices in /sys, which shows the network of whoever mounted it. As process
        // 1, the shell must reap orphans, which it does while it waits for a command such as `cat`.
        let script = r#"hostname "$0" && mount -t sysfs sysfs /sys && echo && cat; exit"#;
        command.args(["sh", "-c", script, name]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut holder = process::spawn(&mut command)?;
        let ready = holder.stdout.take().and_then(|pipe| BufReader::new(pipe).lines().next());
        if ready.is_none() {
            let complaint = holder.wait_with_output()?.stderr;
            bail!(
                "--hosts and --slurm need the privilege to make network namespaces (root, or \
                 CAP_SYS_ADMIN and CAP_NET_ADMIN): {}",
                String::from_utf8_lossy(&complaint).trim()
            );
        }
        Ok(Self { holder, isolation })
    }

    /// The id of a process that is in these namespaces.
    pub fn id(&self) -> u32 {
        self.holder.id()
    }

    /// The words that run a command in here. With [`Isolation::Processes`] it starts in `/`.
    pub fn enter(&self) -> Vec<String> {
        let id = self.id().to_string();
        let mut words = ["nsenter", "--target", &id, "--net", "--uts"].map(String::from).to_vec();
        if self.isolation == Isolation::Processes {
            // `unshare` itself stays among the machine's processes.
            words.extend(["--mount".into(), format!("--pid=/proc/{id}/ns/pid_for_children")]);
        }
        words
    }

    /// The command that runs `program` in here.
    pub fn command(&self, program: &str) -> Command {
        let words = self.enter();
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).arg(program);
        command
    }

    pub fn ip(&self, arguments: &str) -> Result<()> {
        process::read(self.command("ip").args(arguments.split(' '))).map(drop)
    }

    /// Makes [`DEVICE`] a bridge, and gives it the address that ends in `number`.
    pub fn add_bridge(&self, number: u8) -> Result<()> {
        self.ip(&format!("link add {DEVICE} type bridge"))?;
        self.connect(number)
    }

    /// Brings up loopback, and [`DEVICE`] with the address that ends in `number`.
    pub fn connect(&self, number: u8) -> Result<()> {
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
