//! A name for each column that no other has.

use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use itertools::Itertools;

use crate::escape::{printable, shorten};
use crate::report::Report;
use crate::report::plural::counted;

/// Each target's program and version. Those that would be the same also get the name of their
/// report's file, or else that of its folder. If that is not enough, all are numbered.
pub fn default_labels(reports: &[Report], files: &[PathBuf]) -> Vec<String> {
    let names = Vec::from_iter(reports.iter().map(program_and_version));
    let label = |(name, file): (&String, &PathBuf)| {
        let alike = Vec::from_iter(names.iter().zip(files).filter(|(own, _)| *own == name));
        let tells_apart =
            |part: &fn(&Path) -> String| alike.iter().map(|(_, file)| part(file)).all_unique();
        match [stem, folder].into_iter().find(tells_apart) {
            Some(part) if alike.len() > 1 => format!("{name} ({})", part(file)),
            _ => name.clone(),
        }
    };
    let labels = Vec::from_iter(names.iter().zip(files).map(label));
    if labels.iter().all_unique() {
        return labels;
    }
    let numbered = |(label, number)| format!("{label} #{number}");
    labels.iter().zip(1..).map(numbered).collect()
}

/// The labels that the user gave for so many reports, as they will be shown.
pub fn check_labels(given: &[String], reports: usize) -> anyhow::Result<Vec<String>> {
    ensure!(
        given.len() == reports,
        "{} for {}: give --label once for each report, in their order",
        counted(given.len(), "label", "labels"),
        counted(reports, "report", "reports"),
    );
    let labels = Vec::from_iter(given.iter().map(|label| printable(label.trim())));
    ensure!(!labels.iter().any(String::is_empty), "a --label is empty");
    if let Some(label) = labels.iter().duplicates().next() {
        bail!("two columns have the --label {label:?}");
    }
    Ok(labels)
}

/// An interpreter's name says less than its script's.
fn program_and_version(report: &Report) -> String {
    let target = &report.target;
    let program = target.files.first().map_or(&target.path, |own| &own.path);
    let program = program.rsplit('/').next().unwrap_or_default();
    let name = format!("{} {}", shorten(program, 40), shorten(&target.version, 40));
    printable(name.trim())
}

fn stem(file: &Path) -> String {
    printable(&file.file_stem().unwrap_or_default().to_string_lossy())
}

fn folder(file: &Path) -> String {
    let name = file.parent().and_then(Path::file_name);
    printable(&name.unwrap_or(".".as_ref()).to_string_lossy())
}
