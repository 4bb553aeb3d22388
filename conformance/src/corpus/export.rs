//! Writes out the built-in fixtures, goldens and dialects.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use include_dir::{Dir, include_dir};

use super::case::CASE_FILE;
use super::folders::{self, CaseFolder, FIXTURES};
use super::seal::seal_of;
use crate::dialect;

static GOLDEN: Dir = include_dir!("$CARGO_MANIFEST_DIR/golden");

/// Writes the corpus out, and returns the number of files. It never replaces an edited file.
pub fn export(to: &Path) -> anyhow::Result<usize> {
    let mut files = Vec::new();
    gather(&FIXTURES, to, &mut files);
    let seal = |folder: CaseFolder| {
        let path = to.join(&folder.family).join(&folder.name).join(CASE_FILE);
        (path, seal_of(&folder))
    };
    let seals: HashMap<PathBuf, String> = folders::built_in().map(seal).collect();
    files.extend(
        GOLDEN
            .files()
            .map(|file| (to.join("golden").join(file.path()), file.contents())),
    );
    files.extend(
        dialect::FILES
            .map(|(name, text)| (to.join(format!("dialects/{name}.toml")), text.as_bytes())),
    );
    let sealed = |(path, bytes): (PathBuf, &[u8])| {
        let seal = seals.get(&path).map_or("", String::as_str);
        (path, [bytes, seal.as_bytes()].concat())
    };
    let files: Vec<(PathBuf, Vec<u8>)> = files.into_iter().map(sealed).collect();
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
