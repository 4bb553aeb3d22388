//! Finds the folders that are cases, among the built-in fixtures and in a folder of the user's.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use include_dir::{Dir, include_dir};
use strum::IntoEnumIterator;
use walkdir::WalkDir;

use super::case::{CASE_FILE, Files, Kind};
use crate::user_file::read_bounded;
use crate::world::check_placeholders;

pub(super) static FIXTURES: Dir = include_dir!("$CARGO_MANIFEST_DIR/fixtures");

/// How far down a misplaced scenario is looked for.
const SEARCH_DEPTH: usize = 3;

/// `FAMILY/NAME/`, with its files.
pub struct CaseFolder {
    pub path: PathBuf,
    pub family: String,
    pub name: String,
    /// Of a case that is defined by config files. `None` for a scenario.
    pub kind: Option<Kind>,
    pub files: Files,
}

impl CaseFolder {
    fn new(path: PathBuf, files: Files) -> Self {
        let family = file_name(path.parent().unwrap_or(&path));
        let has_steps = files.get(CASE_FILE).is_some_and(|case| has_steps(case));
        let has_configs = files.keys().any(|name| is_a_config(name));
        let kind = kind_of(&family).filter(|kind| match kind {
            Kind::Valid | Kind::Invalid => !has_steps,
            Kind::Reload | Kind::Restart => !has_steps && has_configs,
        });
        CaseFolder {
            name: file_name(&path),
            path,
            family,
            kind,
            files,
        }
    }

    /// One of its files, as messages name it.
    pub fn place_of(&self, name: &str) -> String {
        self.path.join(name).display().to_string()
    }

    pub fn case_file(&self) -> anyhow::Result<&Vec<u8>> {
        (self.files.get(CASE_FILE))
            .with_context(|| format!("there is no {}", self.place_of(CASE_FILE)))
    }

    /// The same files, but for the wording of `about`, which a later release may have changed.
    pub fn tests_the_same_as(&self, other: &CaseFolder) -> bool {
        let substance = |folder: &CaseFolder| {
            let mut files = folder.files.clone();
            let mut case: toml::Table = toml::from_slice(&files.remove(CASE_FILE)?).ok()?;
            case.remove("about");
            Some((case, files))
        };
        substance(self).is_some_and(|own| Some(own) == substance(other))
    }

    pub fn check_placeholders(&self) -> anyhow::Result<()> {
        self.files.iter().try_for_each(|(name, bytes)| {
            check_placeholders(bytes).map_err(|what| anyhow!("{}: {what}", self.place_of(name)))
        })
    }
}

pub fn built_in() -> impl Iterator<Item = CaseFolder> {
    FIXTURES.dirs().flat_map(Dir::dirs).map(|folder| {
        let files = folder
            .files()
            .map(|file| (file_name(file.path()), file.contents().into()));
        CaseFolder::new(Path::new("fixtures").join(folder.path()), files.collect())
    })
}

pub fn read(root: &Path) -> anyhow::Result<Vec<CaseFolder>> {
    let mut cases = Vec::new();
    for entry in visible_entries(root)? {
        let scenarios = scenarios_within(&entry);
        let is_in_place =
            |file: &PathBuf| file.ends_with(CASE_FILE) && file.ancestors().nth(2) == Some(&entry);
        if let Some(misplaced) = scenarios.iter().find(|file| !is_in_place(file)) {
            bail!(
                "{} is a scenario, whose place is {}",
                misplaced.display(),
                root.join("FAMILY/NAME").join(CASE_FILE).display()
            );
        }
        // Any other folder is the user's own business, as are the goldens of an export.
        if kind_of(&file_name(&entry)).is_some() || !scenarios.is_empty() {
            for folder in visible_entries(&entry)? {
                let is_a_note = folder.is_file() && folder.extension() == Some("md".as_ref());
                cases.extend((!is_a_note).then(|| read_case(folder)).transpose()?);
            }
        }
    }
    ensure!(
        !cases.is_empty(),
        "{} has no case; each is a folder FAMILY/NAME/ with a {CASE_FILE}",
        root.display()
    );
    Ok(cases)
}

fn read_case(folder: PathBuf) -> anyhow::Result<CaseFolder> {
    ensure!(
        folder.is_dir(),
        "{}: a case is a folder with a {CASE_FILE}",
        folder.display()
    );
    let read = |path: PathBuf| Ok((file_name(&path), read_bounded(&path)?));
    let files = visible_entries(&folder)?.into_iter().map(read);
    Ok(CaseFolder::new(
        folder,
        files.collect::<anyhow::Result<_>>()?,
    ))
}

/// The files at or below a path that are meant as scenarios, however wrong they may be. One that
/// was overlooked would be a check that never runs.
fn scenarios_within(path: &Path) -> Vec<PathBuf> {
    let is_a_scenario = |file: &PathBuf| {
        let siblings = || visible_entries(&file.with_file_name("")).unwrap_or_default();
        let is_a_lone_case =
            file.ends_with(CASE_FILE) && !siblings().iter().any(|own| is_a_config(&file_name(own)));
        let reads_like_one =
            |bytes: Vec<u8>| has_steps(&bytes) && has_a_line(&bytes, "requirement", "=");
        is_a_lone_case || read_bounded(file).is_ok_and(reads_like_one)
    };
    WalkDir::new(path)
        .max_depth(SEARCH_DEPTH)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| !file_name(entry.path()).starts_with('.'))
        .filter_map(|entry| Some(entry.ok()?.into_path()))
        .filter(|file| file.is_file() && file_name(file).to_lowercase().contains(".toml"))
        .filter(|file| !is_a_backup(&file_name(file)) && is_a_scenario(file))
        .collect()
}

fn has_steps(bytes: &[u8]) -> bool {
    has_a_line(bytes, "steps", "=") || has_a_line(bytes, "[[", "steps")
}

/// Looks at the text, since a file with a mistake in it does not parse.
fn has_a_line(bytes: &[u8], word: &str, then: &str) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let mut lines = text.trim_start_matches('\u{feff}').lines();
    lines.any(|line| {
        let rest = line.trim_start().strip_prefix(word);
        rest.is_some_and(|rest| rest.trim_start().starts_with(then))
    })
}

fn is_a_config(name: &str) -> bool {
    let stem = name.split('.').next();
    matches!(stem, Some("config" | "before" | "after"))
}

/// What an editor or a merge leaves beside a file.
fn is_a_backup(name: &str) -> bool {
    ["~", "#", ".bak", ".orig"]
        .iter()
        .any(|ending| name.ends_with(ending))
}

fn kind_of(family: &str) -> Option<Kind> {
    Kind::iter().find(|kind| kind.to_string() == family)
}

/// Leaves out the dot files that editors and file managers drop.
fn visible_entries(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).and_then(|entries| entries.collect::<Result<Vec<_>, _>>());
    let entries = entries.with_context(|| format!("cannot read {}", folder.display()))?;
    let mut paths: Vec<PathBuf> = entries.iter().map(fs::DirEntry::path).collect();
    paths.retain(|path| !file_name(path).starts_with('.'));
    paths.sort();
    Ok(paths)
}

fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into()
}
