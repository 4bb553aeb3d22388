//! The files that the reference is built from, held in memory so that the checkout is never patched.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use walkdir::WalkDir;

use crate::catalogue::{Edit, Patch};

const CODE: &str = "agentd/src";

#[derive(Clone)]
pub struct Sources(pub BTreeMap<PathBuf, String>);

impl Sources {
    pub fn read(root: &Path) -> anyhow::Result<Self> {
        let mut files = BTreeMap::new();
        for entry in [CODE, "agentd/Cargo.toml", "Cargo.lock"].iter().flat_map(|top| WalkDir::new(root.join(top))) {
            let path = entry?.into_path();
            if path.is_file() {
                files.insert(path.strip_prefix(root)?.into(), fs::read_to_string(&path)?);
            }
        }
        let mut workspace: toml::Table = toml::from_str(&fs::read_to_string(root.join("Cargo.toml"))?)?;
        workspace["workspace"]["members"] = vec!["agentd"].into();
        files.insert("Cargo.toml".into(), workspace.to_string());
        Ok(Sources(files))
    }

    pub fn patched(&self, patch: &Patch) -> anyhow::Result<Self> {
        let mut copy = self.clone();
        for Edit { file, find, replace } in &patch.edits {
            let text = copy.0.get_mut(&Path::new(CODE).join(file)).with_context(|| format!("there is no {file}"))?;
            let count = text.matches(find).count();
            ensure!(count == 1, "{find:?} occurs {count} times in {file}, not once");
            *text = text.replace(find, replace);
        }
        Ok(copy)
    }
}

#[cfg(test)]
impl<const N: usize> From<[(&str, &str); N]> for Sources {
    fn from(files: [(&str, &str); N]) -> Self {
        Sources(files.into_iter().map(|(path, text)| (path.into(), text.into())).collect())
    }
}
