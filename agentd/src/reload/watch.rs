//! Notices when a file may have changed (RFC 0017 §5.2, feature `config-watch`).
//!
//! The kubelet never touches the file's own name: it swaps a `..data` symlink on the way to it.
//! So the watch covers every link on the path, and is laid again after each change. It covers the
//! file itself too, since one that is mounted alone is written through a folder that is not ours.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{self, Component, Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

use super::blind_spots::BlindSpots;
use crate::log::event;
use crate::sys::inotify::{Change, Inotify, Interest, WatchId};
use crate::util::wait;

/// As in the kernel's own path resolution.
const MAX_LINKS: usize = 40;
/// A file that its writer keeps open is read once it has been left alone for this long.
const SETTLE: Duration = Duration::from_secs(2);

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
        ids: HashSet::new(),
        blind_spots: BlindSpots::default(),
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
    ids: HashSet<WatchId>,
    blind_spots: BlindSpots,
}

/// When a change calls for a look at the files.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    Never,
    OnceSettled,
    Now,
}

impl Watch {
    fn next_change(&mut self) -> io::Result<()> {
        let mut due = None::<Instant>;
        while due.is_none_or(|due| due > Instant::now()) {
            let timeout = due.map(|due| due.saturating_duration_since(Instant::now()));
            let changes = self.inotify.changes(timeout)?.into_iter();
            match changes.map(|change| self.matters(change)).max() {
                Some(Urgency::Now) => break,
                Some(Urgency::OnceSettled) => due = Some(Instant::now() + SETTLE),
                Some(Urgency::Never) | None => {}
            }
        }
        self.arm()
    }

    fn matters(&self, change: Change) -> Urgency {
        match change {
            Change::Unknown => Urgency::Now,
            Change::Touched => Urgency::OnceSettled,
            Change::Completed(id, name) => {
                let entry = self.entries.get(&(id, name));
                entry.map_or(Urgency::Never, |_| Urgency::Now)
            }
            Change::Created(id, name) => match self.entries.get(&(id, name)) {
                Some(entry) if entry.is_symlink() || entry.is_dir() => Urgency::Now,
                // A new file is still empty, and its close will follow, unless it is a hard link.
                Some(_) => Urgency::OnceSettled,
                None => Urgency::Never,
            },
        }
    }

    fn arm(&mut self) -> io::Result<()> {
        let previous = std::mem::take(&mut self.ids);
        self.entries.clear();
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
            wanted.iter().try_for_each(|entry| self.cover(entry))?;
            armed = wanted;
        }
        previous
            .difference(&self.ids)
            .for_each(|&id| self.inotify.unwatch(id));
        self.blind_spots.log_new(&self.files);
        Ok(())
    }

    fn cover(&mut self, entry: &Path) -> io::Result<()> {
        let Some((directory, name)) = entry.parent().zip(entry.file_name()) else {
            return Ok(());
        };
        match self.inotify.watch(directory, Interest::Entries) {
            Ok(id) => {
                self.ids.insert(id);
                self.entries.insert((id, name.into()), entry.into());
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
        let above = directory
            .ancestors()
            .map(|above| (above, Interest::Position));
        let content =
            (entry.is_file() && !entry.is_symlink()).then_some((entry, Interest::Content));
        for (path, interest) in above.chain(content) {
            match self.inotify.watch(path, interest) {
                Ok(id) => drop(self.ids.insert(id)),
                Err(error) if error.kind() == io::ErrorKind::StorageFull => return Err(error),
                // It has just gone, or it is a folder that may be entered and not read.
                Err(_) => {}
            }
        }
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
