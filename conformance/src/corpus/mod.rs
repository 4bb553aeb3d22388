//! The fixtures: those that the binary carries, and the user's own.

mod case;
mod stage;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use include_dir::{Dir, include_dir};
use strum::IntoEnumIterator;

pub use case::{Case, Expectation, ExpectedError, Kind, Verdict};
pub use stage::{MISPLACED, with_secret};

use crate::dialect;

static FIXTURES: Dir = include_dir!("$CARGO_MANIFEST_DIR/fixtures");
static GOLDEN: Dir = include_dir!("$CARGO_MANIFEST_DIR/golden");

const MAX_FILE: u64 = 32 << 20;

/// A case's files by name.
type Files = BTreeMap<String, Vec<u8>>;

#[derive(Clone)]
pub struct Corpus {
    cases: Arc<Vec<Arc<Case>>>,
}

impl Corpus {
    pub fn load(user_folders: &[PathBuf]) -> anyhow::Result<Self> {
        let mut cases = BTreeMap::new();
        for kind in Kind::iter() {
            for folder in FIXTURES
                .get_dir(kind.to_string())
                .into_iter()
                .flat_map(Dir::dirs)
            {
                let files = folder
                    .files()
                    .map(|file| (file_name(file.path()), file.contents().into()));
                let case = Case::new(kind, folder.path(), files.collect())?;
                cases.insert(case.id.clone(), case);
            }
        }
        for folder in user_folders {
            for case in read_folder(folder)? {
                // An exported corpus with cases added is the usual way to make such a folder.
                let clashes = cases
                    .get(&case.id)
                    .is_some_and(|known: &Case| known.files != case.files);
                ensure!(
                    !clashes,
                    "{} has another case for {}; rename it",
                    folder.display(),
                    case.id
                );
                cases.insert(case.id.clone(), case);
            }
        }
        Ok(Corpus {
            cases: Arc::new(cases.into_values().map(Arc::new).collect()),
        })
    }

    pub fn of(&self, kind: Kind) -> impl Iterator<Item = &Arc<Case>> {
        self.cases.iter().filter(move |case| case.kind == kind)
    }

    /// The valid and the invalid cases.
    pub fn configs(&self) -> impl Iterator<Item = &Arc<Case>> {
        self.of(Kind::Valid).chain(self.of(Kind::Invalid))
    }
}

/// Writes the corpus out, and returns the number of files. It never replaces an edited file.
pub fn export(to: &Path) -> anyhow::Result<usize> {
    let mut files = Vec::new();
    gather(&FIXTURES, to, &mut files);
    files.extend(
        GOLDEN
            .files()
            .map(|file| (to.join("golden").join(file.path()), file.contents())),
    );
    files.extend(
        dialect::FILES
            .map(|(name, text)| (to.join(format!("dialects/{name}.toml")), text.as_bytes())),
    );
    if let Some((path, _)) = files
        .iter()
        .find(|(path, bytes)| fs::read(path).is_ok_and(|old| old != *bytes))
    {
        bail!(
            "{} exists with other contents; nothing was written",
            path.display()
        );
    }
    for (path, bytes) in &files {
        let write =
            || fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(path, bytes));
        write().with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(files.len())
}

fn gather(dir: &'static Dir, to: &Path, files: &mut Vec<(PathBuf, &'static [u8])>) {
    files.extend(
        dir.files()
            .map(|file| (to.join(file.path()), file.contents())),
    );
    dir.dirs().for_each(|below| gather(below, to, files));
}

fn read_folder(root: &Path) -> anyhow::Result<Vec<Case>> {
    let mut cases = Vec::new();
    for kind in Kind::iter().filter(|kind| root.join(kind.to_string()).exists()) {
        for folder in visible_entries(&root.join(kind.to_string()))? {
            ensure!(
                folder.is_dir(),
                "{}: a case is a folder with a case.toml",
                folder.display()
            );
            let read = |path: PathBuf| Ok((file_name(&path), read_bounded(&path)?));
            let files = visible_entries(&folder)?
                .into_iter()
                .map(read)
                .collect::<anyhow::Result<_>>()?;
            cases.push(Case::new(kind, &folder, files)?);
        }
    }
    ensure!(
        !cases.is_empty(),
        "{} has no case under valid/, invalid/, reload/ or restart/",
        root.display()
    );
    Ok(cases)
}

/// Leaves out the dot files that editors and file managers drop.
fn visible_entries(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).and_then(|entries| entries.collect::<Result<Vec<_>, _>>());
    let entries = entries.with_context(|| format!("cannot read {}", folder.display()))?;
    Ok(entries
        .iter()
        .map(fs::DirEntry::path)
        .filter(|path| !file_name(path).starts_with('.'))
        .collect())
}

fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into()
}

/// Reads any file that the user names.
pub fn read_bounded(path: &Path) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    fs::File::open(path)
        .and_then(|file| {
            std::io::Read::read_to_end(&mut std::io::Read::take(file, MAX_FILE + 1), &mut bytes)
        })
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        bytes.len() as u64 <= MAX_FILE,
        "{} is over {} MiB",
        path.display(),
        MAX_FILE >> 20
    );
    Ok(bytes)
}

pub fn read_text(path: &Path) -> anyhow::Result<String> {
    let text = String::from_utf8(read_bounded(path)?);
    let text = text.with_context(|| format!("{} is not UTF-8", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').into())
}
