//! A backend with one set of options.

use std::fmt;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use rankwire_file::{Options, sieve};
use rankwire_report::Config;

use crate::backend::Backend;
use crate::options::{Trial, given_or};

/// It prints as its options, written as a user would set them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    pub backend: Backend,
    /// Variables of rankwire, or hints for MPI-IO.
    pub pairs: Vec<(String, String)>,
}

impl Setting {
    /// Each backend with each set, of which it takes the options that mean something to it.
    pub fn all(backends: &[Backend], sets: &[String]) -> Result<Vec<Self>> {
        let mut settings = Vec::new();
        for backend in given_or(backends, Backend::value_variants()) {
            let sets: Vec<&str> = sets.iter().map(String::as_str).collect();
            for set in given_or(&sets, default_sets(backend)) {
                let mut pairs = parse(set)?;
                pairs.retain(|(name, _)| applies(backend, name));
                settings.push(Self { backend, pairs });
            }
        }
        Ok(given_or(&settings, &[]))
    }

    /// How the report names this setting in `trial`.
    pub fn config(&self, trial: &Trial) -> Config {
        Config::new(self.backend.to_string(), trial.ranks)
            .with_options(self.to_string())
            .with_element(trial.element.to_string())
            .with_iterations(trial.iterations)
    }

    /// The environment has no say, so that the advice is complete.
    pub fn file_options(&self) -> Result<Options> {
        Ok(Options::from_variables(self.pairs.iter().map(|(name, value)| (name, value)))?)
    }
}

fn default_sets(backend: Backend) -> &'static [&'static str] {
    match backend {
        Backend::Sieve => &[
            "",
            "RANKWIRE_READ_BUFFER=4MiB RANKWIRE_WRITE_BUFFER=4MiB",
            "RANKWIRE_READ_MODE=never RANKWIRE_WRITE_MODE=never",
        ],
        Backend::Collective => &["", "RANKWIRE_COLLECTIVE_BUFFER=16MiB", "RANKWIRE_AGGREGATORS=1"],
        Backend::Pieces | Backend::MpiIo | Backend::MpiIoCollective => &[""],
    }
}

fn parse(set: &str) -> Result<Vec<(String, String)>> {
    let mut pairs = Vec::new();
    for word in set.split_whitespace() {
        let pair = word.split_once('=').filter(|pair| !pair.0.is_empty() && !pair.1.is_empty());
        let (name, value) =
            pair.with_context(|| format!("--options: {word:?} is not NAME=VALUE"))?;
        if !is_hint(name) {
            let known = variables(&Options::new());
            let is_known = known.iter().any(|known| known == name);
            ensure!(is_known, "--options: {name} is none of {}", known.join(", "));
            _ = Options::from_variables([(name, value)])?;
        }
        pairs.push((name.into(), value.into()));
    }
    Ok(pairs)
}

fn is_hint(name: &str) -> bool {
    name.starts_with(char::is_lowercase) && !name.starts_with("rankwire")
}

/// Options print as all their variables.
fn variables(options: &dyn fmt::Display) -> Vec<String> {
    let text = options.to_string();
    text.split(' ').filter_map(|word| Some(word.split_once('=')?.0.into())).collect()
}

fn applies(backend: Backend, name: &str) -> bool {
    match backend {
        Backend::Sieve => variables(&sieve::Options::new()).iter().any(|known| known == name),
        Backend::Collective => !is_hint(name),
        Backend::Pieces => false,
        Backend::MpiIo | Backend::MpiIoCollective => is_hint(name),
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words: Vec<_> =
            self.pairs.iter().map(|(name, value)| format!("{name}={value}")).collect();
        f.pad(&words.join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_backend_takes_its_own_options_once() {
        let sets =
            ["RANKWIRE_AGGREGATORS=2 cb_nodes=2", "", " RANKWIRE_READ_GAP=0 "].map(String::from);
        let all = Setting::all(&[Backend::Sieve, Backend::MpiIo, Backend::Pieces], &sets).unwrap();
        let all: Vec<_> =
            all.iter().map(|setting| format!("{}:{setting}", setting.backend)).collect();
        assert_eq!(
            all,
            ["sieve:", "sieve:RANKWIRE_READ_GAP=0", "mpi-io:cb_nodes=2", "mpi-io:", "pieces:"]
        );
    }

    #[test]
    fn a_bad_option_is_named() {
        for (set, name) in [
            ("RANKWIRE_READ_BUFER=1", "RANKWIRE_READ_BUFER"),
            ("RANKWIRE_STRIPE=wide", "RANKWIRE_STRIPE"),
            ("cb_nodes", "cb_nodes"),
        ] {
            let error = Setting::all(&[], &[set.into()]).unwrap_err().to_string();
            assert!(error.contains(name), "{error}");
        }
    }
}
