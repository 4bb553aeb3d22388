//! Writes out the built-in fixtures, goldens and dialects.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use include_dir::{Dir, include_dir};
use sha2::{Digest, Sha256};

use super::case::CASE_FILE;
use super::folders::{self, FIXTURES};
use crate::dialect;

static GOLDEN: Dir = include_dir!("$CARGO_MANIFEST_DIR/golden");

/// Begins the last line of an exported scenario, which ends in a digest of the rest.
const SEAL: &str = "# A copy of a built-in scenario. To change it, give its folder another name. ";

/// Writes the corpus out, and returns the number of files. It never replaces an edited file.
pub fn export(to: &Path) -> anyhow::Result<usize> {
    let mut files = Vec::new();
    gather(&FIXTURES, to, &mut files);
    let scenarios = folders::built_in().filter(|folder| folder.kind.is_none());
    let scenarios: HashSet<PathBuf> = scenarios
        .map(|folder| to.join(folder.family).join(folder.name).join(CASE_FILE))
        .collect();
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
        let seal = scenarios.contains(&path).then(|| seal_of(bytes));
        (path, [bytes, seal.unwrap_or_default().as_bytes()].concat())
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

/// Whether this is a scenario as some release exported it. Ours change from release to release, and
/// an old copy must not then clash with the new one.
pub(super) fn is_an_unedited_copy(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n");
    let (body, seal) = text.split_at(text.rfind(SEAL).unwrap_or_default());
    seal == seal_of(body.as_bytes())
}

fn seal_of(bytes: &[u8]) -> String {
    format!("{SEAL}{}\n", hex::encode(&Sha256::digest(bytes)[..8]))
}

fn gather(dir: &'static Dir, to: &Path, files: &mut Vec<(PathBuf, &'static [u8])>) {
    files.extend(
        dir.files()
            .map(|file| (to.join(file.path()), file.contents())),
    );
    dir.dirs().for_each(|below| gather(below, to, files));
}
