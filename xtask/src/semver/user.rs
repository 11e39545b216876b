//! A generated package that depends on the crates under comparison, as a user's program does.
//!
//! It asks for each crate and feature of the baseline, so cargo refuses it if one has gone.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::json;

use crate::mpi::Mpi;
use crate::{cargo, process};

/// A package, as `cargo metadata` describes it.
#[derive(Debug, Deserialize)]
pub struct Package {
    pub name: String,
    pub manifest_path: PathBuf,
    /// The registries that it is restricted to.
    publish: Option<Vec<String>>,
    features: BTreeMap<String, Vec<String>>,
    dependencies: Vec<Dependency>,
}

#[derive(Debug, Deserialize)]
struct Dependency {
    name: String,
    req: String,
    /// `dev` or `build`, or nothing for an ordinary one.
    kind: Option<String>,
    uses_default_features: bool,
    features: Vec<String>,
    path: Option<PathBuf>,
}

/// The published packages of the workspace in `root`.
pub fn published(root: &Path) -> Result<Vec<Package>> {
    #[derive(Deserialize)]
    struct Metadata {
        packages: Vec<Package>,
    }

    let mut command = cargo::plain("metadata");
    let text = process::read(command.args(["--no-deps", "--format-version=1"]).current_dir(root))?;
    let mut packages = serde_json::from_str::<Metadata>(&text)?.packages;
    packages.retain(|package| package.publish.is_none());
    Ok(packages)
}

pub struct User<'a> {
    pub folder: PathBuf,
    /// The published packages of the workspace that it takes the crates from.
    pub workspace: Vec<Package>,
    mpi: Option<&'a Mpi>,
}

impl<'a> User<'a> {
    /// Writes a package that depends on `packages` of the baseline and on all that their examples
    /// can use, but takes rankwire's crates from the workspace in `root`.
    pub fn create(
        name: &str,
        packages: &[Package],
        root: &Path,
        mpi: Option<&'a Mpi>,
    ) -> Result<Self> {
        let folder = cargo::target()?.join("semver").join(name);
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(folder.join("src"))?;
        let workspace = published(root)?;
        fs::write(folder.join("Cargo.toml"), manifest(name, packages, &workspace)?)?;
        fs::write(folder.join("src/lib.rs"), "")?;
        // With the checkout's versions of other crates, their builds are there already.
        fs::copy(cargo::root().join("Cargo.lock"), folder.join("Cargo.lock"))?;
        Ok(Self { folder, workspace, mpi })
    }

    pub fn target_dir(&self) -> Result<PathBuf> {
        self.mpi.map_or_else(cargo::target, cargo::target_dir)
    }

    /// `cargo SUBCOMMAND` in this package.
    pub fn cargo(&self, subcommand: &str) -> Result<Command> {
        let mut command = cargo::plain(subcommand);
        command.current_dir(&self.folder).env("CARGO_TARGET_DIR", self.target_dir()?);
        if let Some(mpi) = self.mpi {
            mpi.build_with(&mut command);
            mpi.load_with(&mut command)?;
        }
        Ok(command)
    }
}

/// What the manifest says about one dependency.
#[derive(Default)]
struct Entry<'a> {
    /// The version to take from the registry, or nothing for a crate of the workspace.
    version: Option<&'a str>,
    default_features: bool,
    features: BTreeSet<&'a String>,
}

fn manifest(name: &str, packages: &[Package], workspace: &[Package]) -> Result<String> {
    let mut entries: BTreeMap<&str, Entry<'_>> = BTreeMap::new();
    for package in packages {
        entries.entry(&package.name).or_default().features.extend(package.features.keys());
        for used in package.dependencies.iter().filter(|d| d.kind.as_deref() != Some("build")) {
            let entry = entries.entry(&used.name).or_default();
            entry.version = used.path.is_none().then_some(&used.req);
            entry.default_features |= used.uses_default_features;
            entry.features.extend(&used.features);
        }
    }
    let mut dependencies = String::new();
    for (name, Entry { version, default_features, features }) in entries {
        let origin = match version {
            Some(version) => format!("version = {}", json!(version)),
            None => {
                let package = workspace.iter().find(|package| package.name == name);
                let package = package.with_context(|| format!("{name} is no longer published"))?;
                format!("path = {}", json!(package.manifest_path.parent()))
            }
        };
        let features = json!(features);
        dependencies += &format!(
            "{name} = {{ {origin}, default-features = {default_features}, features = {features} }}\n"
        );
    }
    Ok(format!(
        r#"[package]
name = "semver-{name}"
edition = "2024"

[dependencies]
{dependencies}
[profile.dev]
debug = "line-tables-only"

[profile.dev.package."*"]
debug = false

[workspace]
"#
    ))
}
