//! The baseline's example programs, doc tests and manual, as code of a [`User`].

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::api::Api;
use super::user::{Package, User};
use crate::rustdoc;

/// The manual and the programs in `xtask/outside` use all crates, so they count as this one's.
const FACADE: &str = "rankwire";

/// Puts the code that uses `packages`, of the baseline in `source`, into the package in `folder`.
pub fn write(folder: &Path, source: &Path, packages: &[Package], api: &Api) -> Result<()> {
    let mut programs: Vec<(&str, PathBuf)> = (packages.iter())
        .map(|package| (package.name.as_str(), package.manifest_path.with_file_name("examples")))
        .collect();
    let mut pages = api.docs.clone();
    if packages.iter().any(|package| package.name == FACADE) {
        programs.push(("outside", source.join("xtask/outside")));
        for page in entries(&source.join("docs"))?.into_iter().chain([source.join("README.md")]) {
            if page.extension().is_some_and(|end| end == "md") {
                let name = page.strip_prefix(source)?.display().to_string();
                pages.push((name, fs::read_to_string(page)?));
            }
        }
    }

    fs::create_dir(folder.join("examples"))?;
    for (owner, place) in programs {
        for program in entries(&place)? {
            let name = format!("{owner}-{}", program.strip_prefix(&place)?.display());
            std::os::unix::fs::symlink(program, folder.join("examples").join(name))?;
        }
    }
    let modules = pages.iter().enumerate().map(|(index, (name, text))| module(index, name, text));
    Ok(fs::write(folder.join("src/lib.rs"), modules.collect::<String>())?)
}

/// The command that builds the programs, and the `#[mpi_test]`s in them.
pub fn build_programs(user: &User<'_>) -> Result<Command> {
    let mut command = user.cargo("check")?;
    command.args(["--quiet", "--keep-going", "--all-targets", "--profile=test"]);
    Ok(command)
}

/// The command that builds the doc tests. It runs none.
pub fn build_doc_tests(user: &User<'_>) -> Result<Command> {
    let mut command = user.cargo("test")?;
    command.args(["--quiet", "--doc"]).env("RUSTDOCFLAGS", "-Z unstable-options --no-run");
    rustdoc::as_nightly(&mut command);
    Ok(command)
}

/// What is in `folder`, if that exists.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}

/// An empty module with the docs `text`, named so that a failure tells where they come from.
fn module(index: usize, origin: &str, text: &str) -> String {
    let mut module = String::new();
    for line in text.lines() {
        // To accept code that the baseline refused breaks no program.
        let is_refused = rustdoc::fence_attributes(line).contains(&"compile_fail");
        let line = if is_refused { line.replace("compile_fail", "ignore") } else { line.into() };
        module += &format!("/// {line}\n");
    }
    let name = origin.to_lowercase().replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    module + &format!("#[allow(non_snake_case)]\nmod {name}_{index} {{}}\n")
}
