//! Loads the built-in fixtures, and any folders of the user's.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use include_dir::{Dir, include_dir};
use strum::IntoEnumIterator;

use super::case::{Case, Kind, file_name};
use crate::user_file::read_bounded;

pub(super) static FIXTURES: Dir = include_dir!("$CARGO_MANIFEST_DIR/fixtures");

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
