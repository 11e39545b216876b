//! The files that results go into.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};

use super::row::{Context, Row};
use super::save::{Stage, save};
use super::{plot, report};

#[derive(Debug, clap::Args)]
pub struct Outputs {
    /// Write the rows of all launches as a JSON array
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write the same rows as CSV
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Plot the ratios to the peers
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Write the table, JSON, CSV and plots into this folder, and a sweep's per-rank report too
    #[arg(long, value_name = "FOLDER")]
    pub report: Option<PathBuf>,
}

impl Outputs {
    pub fn in_folder(folder: &Path) -> Self {
        Self { json: None, csv: None, svg: None, report: Some(folder.into()) }
    }

    /// Refuses a path in a missing folder now, and not after an hour of measuring.
    pub fn prepare(&self) -> Result<()> {
        if let Some(folder) = &self.report {
            fs::create_dir_all(folder)
                .with_context(|| format!("cannot make {}", folder.display()))?;
        }
        for path in [&self.json, &self.csv, &self.svg].into_iter().flatten() {
            let folder = path.parent().filter(|&folder| folder != Path::new(""));
            let usable = folder.is_none_or(Path::is_dir) && !path.is_dir();
            ensure!(usable, "cannot write {}: it is no file in an existing folder", path.display());
        }
        Ok(())
    }

    pub fn write(&self, rows: &[Row], stage: Stage) -> Result<()> {
        let json = serde_json::to_string_pretty(rows)? + "\n";
        let ratios = plot::ratios(rows)?;
        if self.svg.is_some() && ratios.is_none() && stage == Stage::Final {
            eprintln!("warning: no plot for --svg, as no case has both rankwire and a peer");
        }
        for (chosen, name, contents) in [
            (&self.json, "results.json", Some(json)),
            (&self.csv, "results.csv", Some(csv(rows)?)),
            (&self.svg, "ratios.svg", ratios),
            (&None, "ranks.svg", plot::rank_times(rows)?),
            (&None, "results.md", Some(report::text(rows)?)),
        ] {
            let Some(contents) = contents else { continue };
            let in_report = self.report.as_ref().map(|folder| folder.join(name));
            for path in chosen.iter().chain(&in_report) {
                save(path, contents.as_bytes(), stage)?;
            }
        }
        Ok(())
    }
}

fn csv(rows: &[Row]) -> Result<String> {
    let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
    let heading = "suite,case,ranks,method,seconds,bytes,role,launch,mpi,hosts,file_system,commit,\
                   transport";
    writer.write_record(heading.split(','))?;
    for row in rows {
        let Row { ranks, seconds, bytes, role, launch, context, .. } = row;
        let [suite, case, method] = [&row.suite, &row.case, &row.method].map(|text| inert(text));
        let Context { mpi, transport, hosts, file_system, commit } = context;
        let place = [mpi, &hosts.join(" "), file_system, commit, transport];
        let place = place.map(|text| inert(text));
        writer.serialize((suite, case, ranks, method, seconds, bytes, role, launch, place))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// Keeps a spreadsheet from taking a label for a formula.
fn inert(label: &str) -> String {
    let acts =
        label.starts_with(['\t', '\r']) || label.trim_start().starts_with(['=', '+', '-', '@']);
    if acts { format!("'{label}") } else { label.into() }
}

#[cfg(test)]
mod tests {
    use super::super::compare::tests::row;
    use super::*;

    #[test]
    fn labels_stay_text_in_csv() {
        let text = csv(&[row("=1+1", 1, "a,\"b\"", 0.5)]).unwrap();
        assert_eq!(text.lines().nth(1), Some(r#"io,'=1+1,2,"a,""b""",0.5,64,peer,1,,,,,"#));
    }
}
