//! A ConfigMap or Secret volume, updated as the kubelet does it.
//!
//! Each file is a link into `..data`, which links to the current version's folder. An update swaps
//! `..data`, so no event in the volume ever carries a file's name.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::time::SystemTime;

use super::files::{next_time, write_at};
use super::sandbox::World;
use crate::types::Outcome;

const CURRENT: &str = "..data";

impl World<'_> {
    /// Makes the file's folder a volume, and the file an empty one in it.
    pub fn mount(&self, name: &str) -> Outcome {
        Ok(publish(&self.place(name)?, b"", None)?)
    }

    pub fn swap(&self, name: &str, bytes: &[u8]) -> Outcome {
        let (words, path) = (
            format!("swaps the {CURRENT} link of {name}"),
            self.place(name)?,
        );
        let time = next_time(&path, self.keeps_times());
        self.change(name, bytes, false, words, |bytes| {
            publish(&path, bytes, time)
        })
    }
}

fn publish(path: &Path, bytes: &[u8], time: Option<SystemTime>) -> std::io::Result<()> {
    let (folder, file) = (
        path.with_file_name(""),
        path.file_name().unwrap_or_default(),
    );
    let old = fs::canonicalize(folder.join(CURRENT)).ok();
    let new = tempfile::Builder::new()
        .prefix("..v")
        .tempdir_in(&folder)?
        .keep();
    for other in old.iter().flat_map(fs::read_dir).flatten() {
        let other = other?;
        fs::copy(other.path(), new.join(other.file_name()))?;
    }
    write_at(&new.join(file), bytes, time)?;
    link(new.file_name().unwrap_or_default(), &folder.join(CURRENT))?;
    if !path.is_symlink() {
        link(Path::new(CURRENT).join(file), path)?;
    }
    old.into_iter().try_for_each(fs::remove_dir_all)
}

fn link(to: impl AsRef<Path>, at: &Path) -> std::io::Result<()> {
    let staged = at.with_file_name("..data_tmp");
    symlink(to, &staged)?;
    fs::rename(staged, at)
}
