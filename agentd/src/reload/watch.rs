//! Notices when a file may have changed (RFC 0017 §5.2, feature `config-watch`).
//!
//! The kubelet never touches the file's own name: it swaps a `..data` symlink on the way to it.
//! So the watch covers every link on the path, and is laid again after each change.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{self, Component, Path, PathBuf};
use std::{fs, io};

use crate::log::event;
use crate::sys::inotify::{Change, Inotify, WatchId};
use crate::util::wait;

/// As in the kernel's own path resolution.
const MAX_LINKS: usize = 40;

/// Arms the watch, and from then on calls `on_change` from another thread.
pub fn start(files: Vec<PathBuf>, on_change: impl Fn() + Send + 'static) -> io::Result<()> {
    let files = files
        .iter()
        .map(path::absolute)
        .collect::<io::Result<_>>()?;
    let mut watch = Watch {
        inotify: Inotify::new()?,
        files,
        entries: HashMap::new(),
    };
    watch.arm()?;
    wait::spawn("watch", move || {
        let error = loop {
            match watch.next_change() {
                Ok(()) => on_change(),
                Err(error) => break error,
            }
        };
        event!(Error, "config.watch.fail", error = error.to_string());
    })
}

struct Watch {
    inotify: Inotify,
    files: Vec<PathBuf>,
    /// The directory entries that decide what the files hold.
    entries: HashMap<(WatchId, OsString), PathBuf>,
}

impl Watch {
    fn next_change(&mut self) -> io::Result<()> {
        while !self
            .inotify
            .changes()?
            .into_iter()
            .any(|change| self.matters(change))
        {}
        self.arm()
    }

    fn matters(&self, change: Change) -> bool {
        match change {
            Change::Unknown => true,
            Change::Completed(id, name) => self.entries.contains_key(&(id, name)),
            // A new regular file is still empty, and its close will follow.
            Change::Created(id, name) => self
                .entries
                .get(&(id, name))
                .is_some_and(|entry| entry.is_symlink() || entry.is_dir()),
        }
    }

    fn arm(&mut self) -> io::Result<()> {
        let previous = std::mem::take(&mut self.entries);
        // A link may move while it is being followed, so go on until the answer holds still.
        let mut armed = Vec::new();
        loop {
            let wanted: Vec<_> = self
                .files
                .iter()
                .flat_map(|file| deciding_entries(file))
                .collect();
            if wanted == armed {
                break;
            }
            for entry in &wanted {
                let Some((directory, name)) = entry.parent().zip(entry.file_name()) else {
                    continue;
                };
                match self.inotify.watch(directory) {
                    Ok(id) => drop(self.entries.insert((id, name.into()), entry.clone())),
                    Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                    Err(error) => return Err(error),
                }
            }
            armed = wanted;
        }
        let unused = previous
            .keys()
            .filter(|(old, _)| self.entries.keys().all(|(id, _)| id != old));
        unused.for_each(|&(id, _)| self.inotify.unwatch(id));
        Ok(())
    }
}

/// Each symlink on the way to `file`, and then the file itself or the first entry that is missing.
fn deciding_entries(file: &Path) -> Vec<PathBuf> {
    let mut entries = Vec::new();
    let mut resolved = PathBuf::new();
    let mut ahead = file.to_owned();
    while entries.len() < MAX_LINKS {
        let mut components = ahead.components();
        let Some(component) = components.next() else {
            break;
        };
        let rest = components.as_path();
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
        }
        ahead = match fs::read_link(&resolved) {
            Ok(target) => {
                entries.push(resolved.clone());
                resolved.pop();
                target.join(rest)
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => break,
            Err(_) => rest.to_owned(),
        };
    }
    entries.push(resolved);
    entries
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_config_map_volume_is_decided_by_its_two_links_and_its_file() {
        let volume = tempfile::tempdir().unwrap();
        let root = volume.path().canonicalize().unwrap();
        fs::create_dir(root.join("..v1")).unwrap();
        fs::write(root.join("..v1/a.json"), "{}").unwrap();
        symlink("..v1", root.join("..data")).unwrap();
        symlink("..data/a.json", root.join("a.json")).unwrap();
        let expected = ["a.json", "..data", "..v1/a.json"].map(|entry| root.join(entry));
        assert_eq!(deciding_entries(&root.join("a.json")), expected);
    }

    #[test]
    fn a_loop_of_links_ends() {
        let folder = tempfile::tempdir().unwrap();
        symlink("a", folder.path().join("a")).unwrap();
        assert_eq!(
            deciding_entries(&folder.path().join("a")).len(),
            MAX_LINKS + 1
        );
    }
}
