//! Says where the watch cannot see a change, so that it never goes deaf in silence.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::log::event;
use crate::sys::inotify;

#[derive(Default)]
pub struct BlindSpots {
    logged: Vec<String>,
    /// By a mount's id, the name that its original had at first.
    originals: HashMap<String, String>,
}

impl BlindSpots {
    pub fn log_new(&mut self, files: &[PathBuf]) {
        let mounts = fs::read("/proc/self/mountinfo").unwrap_or_default();
        let mounts = String::from_utf8_lossy(&mounts);
        let spots: Vec<_> = (files.iter())
            .filter_map(|file| self.find(file, &mounts))
            .collect();
        for error in spots.iter().filter(|spot| !self.logged.contains(spot)) {
            event!(Warn, "config.watch.fail", error = error);
        }
        self.logged = spots;
    }

    fn find(&mut self, file: &Path, mounts: &str) -> Option<String> {
        let why = if let Some(kind) = inotify::remote_file_system(file) {
            format!("is on {kind}, where a change made elsewhere is not reported; send SIGHUP")
        } else if self.has_lost_its_original(fs::canonicalize(file).ok()?.to_str()?, mounts) {
            "is mounted as a single file, and the original has been replaced; mount its folder"
                .into()
        } else {
            return None;
        };
        Some(format!("{} {why}", file.display()))
    }

    /// A mount stays with the old file when an editor renames or deletes it.
    fn has_lost_its_original(&mut self, file: &str, mounts: &str) -> bool {
        let on_top =
            mounts
                .lines()
                .rev()
                .find_map(|line| match line.split(' ').collect::<Vec<_>>()[..] {
                    [id, _, _, root, at, ..] if at.replace("\\040", " ") == file => {
                        Some((id, root))
                    }
                    _ => None,
                });
        on_top.is_some_and(|(id, root)| {
            let first = self.originals.entry(id.into()).or_insert(root.into());
            first != root || root.ends_with("//deleted")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_original_is_lost_by_a_rename_or_a_deletion_and_not_by_a_new_mount() {
        let mut spots = BlindSpots::default();
        for (mounts, is_lost) in [
            ("1 0 8:1 / / rw", false),
            (r"7 1 8:1 /host/a /my\040a rw", false),
            (r"7 1 8:1 /host/a~ /my\040a rw", true),
            (
                "7 1 8:1 /host/a~ /my\\040a rw\n8 7 8:1 /host/b /my\\040a rw",
                false,
            ),
            (r"9 1 8:1 /host/a//deleted /my\040a rw", true),
        ] {
            assert_eq!(
                spots.has_lost_its_original("/my a", mounts),
                is_lost,
                "{mounts}"
            );
        }
    }
}
