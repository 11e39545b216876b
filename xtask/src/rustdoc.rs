//! What rustdoc does only on a nightly toolchain: check the error code of a `compile_fail` test,
//! write JSON, and build doc tests without running them.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use crate::cargo;

/// Makes the cargo of `command` run a rustdoc that acts as a nightly one.
///
/// A wrapper sets `RUSTC_BOOTSTRAP` for rustdoc alone. Build scripts watch that variable, so
/// setting it for cargo would rebuild most dependencies, and with their nightly features.
pub fn as_nightly(command: &mut Command) -> &mut Command {
    command.envs(env::var_os("RUSTDOC").map(|own| ("RANKWIRE_RUSTDOC", own)));
    command.env("RUSTDOC", wrapper())
}

fn wrapper() -> PathBuf {
    cargo::root().join("xtask/unstable-rustdoc")
}

/// The attributes of the code block that `line` of Markdown or of a doc comment opens.
pub fn fence_attributes(line: &str) -> Vec<&str> {
    let text = line.trim_start_matches([' ', '\t', '/', '!', '*', '>']);
    let rest = text.strip_prefix("```").or_else(|| text.strip_prefix("~~~")).unwrap_or_default();
    rest.split([',', ' ', '\t', '`', '~']).filter(|word| !word.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::*;

    fn lacks_code(line: &str) -> bool {
        let is_code = |word: &&str| {
            word.len() == 5 && word.strip_prefix('E').is_some_and(|n| n.parse::<u16>().is_ok())
        };
        let attributes = fence_attributes(line);
        attributes.contains(&"compile_fail") && !attributes.iter().any(is_code)
    }

    /// The files at or under `path` that can hold doc tests.
    fn sources(path: &Path) -> Vec<PathBuf> {
        if path.is_dir() && !path.ends_with("target") {
            let entries = fs::read_dir(path).unwrap();
            return entries.flat_map(|entry| sources(&entry.unwrap().path())).collect();
        }
        let is_source = path.extension().is_some_and(|end| end == "rs" || end == "md");
        is_source.then(|| path.into()).into_iter().collect()
    }

    #[test]
    fn a_fence_without_a_code_is_recognised() {
        for line in ["/// ```compile_fail", "  //! ```rust, compile_fail", "~~~compile_fail,E27"] {
            assert!(lacks_code(line), "{line}");
        }
        for line in ["/// ```compile_fail,E0277", "/// ```", "//! A `compile_fail` test"] {
            assert!(!lacks_code(line), "{line}");
        }
    }

    #[test]
    fn every_compile_fail_test_names_its_error() {
        let roots = ["README.md", "benches", "crates", "docs"].map(|name| cargo::root().join(name));
        let files: Vec<PathBuf> = roots.iter().flat_map(|root| sources(root)).collect();
        assert!(files.contains(&cargo::root().join("crates/rankwire/src/lib.rs")));
        let mut places = Vec::new();
        for file in files {
            let text = fs::read_to_string(&file).unwrap();
            let found = (1..).zip(text.lines()).filter(|(_, line)| lacks_code(line));
            places.extend(found.map(|(number, _)| format!("{}:{number}", file.display())));
        }
        assert!(places.is_empty(), "add an error code, or any typo passes: {places:#?}");
    }

    #[test]
    fn a_compile_fail_test_passes_only_with_the_error_that_it_names() {
        let folder = tempfile::tempdir().unwrap();
        let passes = |code: &str| {
            let page = folder.path().join("page.md");
            fs::write(&page, format!("```compile_fail,E0308\n{code}\n```\n")).unwrap();
            Command::new(wrapper()).arg("--test").arg(page).output().unwrap().status.success()
        };
        assert!(passes("let _: u8 = true;"));
        assert!(!passes("let _: u8 = ture;"));
    }
}
