//! The format of results. xtask reads it with this same file.

use serde::{Deserialize, Serialize};

/// What one method measured on one case, in one launch.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Row {
    /// The suite's name.
    pub suite: String,
    /// The case's name.
    pub case: String,
    /// The number of ranks.
    pub ranks: usize,
    /// The method's name.
    pub method: String,
    /// The median time of one operation, on the rank that took longest.
    pub seconds: f64,
    /// The useful bytes of one operation, over all ranks.
    pub bytes: u64,
    /// What the method is to the comparison.
    #[serde(default)]
    pub role: Role,
    /// How many timings the median was taken from.
    #[serde(default)]
    pub samples: usize,
    /// What this method should reach.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<Target>,
    /// Each rank's own median, where the suite gathers them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rank_seconds: Vec<f64>,
    /// Which launch this is, from 1.
    #[serde(default)]
    pub launch: usize,
    /// Where it was measured.
    #[serde(flatten)]
    pub context: Context,
}

/// Where a launch ran.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Eq, Hash, Serialize)]
#[serde(default)]
pub struct Context {
    /// The library's name and version, by its own account.
    pub mpi: String,
    /// `shm`, `ofi` or `ucx`, where xtask has checked it. Empty where the choice was MPI's own.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub transport: String,
    /// The distinct hosts, in the order of their first ranks.
    pub hosts: Vec<String>,
    /// The type of the file system of the target folder.
    pub file_system: String,
    /// The commit that the suite was built from.
    pub commit: String,
}

impl Context {
    /// The MPI and its transport. Results of different stacks are never mixed.
    pub fn stack(&self) -> String {
        match self.transport.as_str() {
            "" => self.mpi.clone(),
            transport => format!("{}/{transport}", self.mpi),
        }
    }
}

/// What a method is to the comparison.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// One of rankwire's own.
    Subject,
    /// What a user could use instead. The fastest one counts.
    Peer,
    /// A limit or a baseline, which counts only where a target names it.
    #[default]
    Reference,
}

/// The longest that a method may take: `factor` times its peer's time, plus `slack`.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Target {
    /// The method to compare with, or `None` for the fastest peer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peer: Option<String>,
    /// The multiple of the peer's time.
    pub factor: f64,
    /// Seconds on top.
    pub slack: f64,
    /// If set, the target is for the geometric mean of all cases that give this name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mean_of: Option<String>,
}
