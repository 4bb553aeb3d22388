//! The sandbox's folder, and the ways in which an operator changes a file in it.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::deed::{Contents, Deed};
use super::fact::Fact;
use super::sandbox::World;
use crate::process::{self, Program};
use crate::types::Outcome;

pub const CONFIG_FILE: &str = "config/config.json";

/// What the sandbox keeps in its folder for itself.
pub const OWN_FILES: [&str; 4] = ["config", "servers", "tmp", STAGED];

const STAGED: &str = "staged";

/// Spaces fill a composed config file up to a multiple of this, so that an edit keeps its size.
const CONFIG_SIZE: usize = 2048;

impl World<'_> {
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn path(&self, name: &str) -> String {
        self.dir.join(name).display().to_string()
    }

    pub fn config_path(&self) -> String {
        self.path(CONFIG_FILE)
    }

    /// Replaces a file in one step, as careful tools do, and returns its path. A link to it stays.
    /// So does its modification time, unless the target is known to go by that.
    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> Outcome<String> {
        self.replace(name, bytes.as_ref(), self.keeps_times())?;
        Ok(self.path(name))
    }

    pub fn replace(&self, name: &str, bytes: &[u8], keeps_time: bool) -> Outcome {
        let time = next_time(&self.place(name)?, keeps_time);
        let how = if keeps_time && time.is_some() {
            ", keeping its time"
        } else {
            ""
        };
        self.rename_into_place(name, bytes, time, how)
    }

    /// Replaces a file with an older one, as restoring a backup does.
    pub fn backdate(&self, name: &str, bytes: &[u8]) -> Outcome {
        let time = next_time(&self.place(name)?, true).map(|own| own - Duration::from_secs(3600));
        self.rename_into_place(name, bytes, time, ", with an earlier time")
    }

    fn rename_into_place(
        &self,
        name: &str,
        bytes: &[u8],
        time: Option<SystemTime>,
        how: &str,
    ) -> Outcome {
        let (staged, path) = (self.dir.join(STAGED), self.place(name)?);
        self.change(name, bytes, false, format!("writes {name}{how}"), |bytes| {
            write_at(&staged, bytes, time)?;
            fs::rename(&staged, path.canonicalize().unwrap_or(path))
        })
    }

    /// Puts a new folder in the place of the file's, with these contents in the file.
    pub fn replace_with_its_folder(&self, name: &str, bytes: &[u8]) -> Outcome {
        let (path, old, new) = (
            self.place(name)?,
            tempfile::tempdir_in(&self.dir)?,
            tempfile::tempdir_in(&self.dir)?,
        );
        let (folder, file) = (
            path.with_file_name(""),
            path.file_name().unwrap_or_default(),
        );
        self.change(
            name,
            bytes,
            true,
            format!("replaces the folder of {name}"),
            |bytes| {
                fs::write(new.path().join(file), bytes)?;
                fs::rename(&folder, old.keep())?;
                fs::rename(new.keep(), &folder)
            },
        )
    }

    /// Writes a program that the target can run, and returns its path.
    pub fn write_program(&self, name: &str, program: &Program) -> Outcome<String> {
        program.write(&self.dir.join(name))?;
        Ok(self.path(name))
    }

    /// Truncates and writes, as an editor or a shell's `>` does.
    pub fn overwrite(&self, name: &str, bytes: &[u8], keeps_time: bool) -> Outcome {
        let path = self.place(name)?;
        // Opening a named pipe would wait for a reader.
        if !path.is_file() {
            return self.replace(name, bytes, keeps_time);
        }
        let time = next_time(&path, keeps_time);
        let how = if keeps_time { ", keeping its time" } else { "" };
        let words = format!("overwrites {name} in place{how}");
        self.change(name, bytes, true, words, |bytes| {
            write_at(&path, bytes, time)
        })
    }

    /// Puts a named pipe, which nobody writes to, in a file's place.
    pub fn replace_with_a_pipe(&self, name: &str) -> Outcome {
        process::make_pipe(&self.path(STAGED))?;
        let (words, path) = (
            format!("puts a named pipe in the place of {name}"),
            self.place(name)?,
        );
        self.record_write(name, Contents::Unreadable, false, words, || {
            fs::rename(self.path(STAGED), path)
        })
    }

    pub fn remove(&self, name: &str) -> Outcome {
        let words = format!("deletes {name}");
        self.record_write(name, Contents::Missing, false, words, || {
            fs::remove_file(self.dir.join(name))
        })
    }

    /// A file's path, with its folder made.
    pub(super) fn place(&self, name: &str) -> Outcome<PathBuf> {
        let path = self.dir.join(name);
        fs::create_dir_all(path.with_file_name(""))?;
        Ok(path)
    }

    /// Has `put` give the file these bytes, and records that with what they mean.
    pub(super) fn change(
        &self,
        name: &str,
        bytes: &[u8],
        in_place: bool,
        words: String,
        put: impl FnOnce(&[u8]) -> io::Result<()>,
    ) -> Outcome {
        let preview = String::from_utf8_lossy(&bytes[..bytes.len().min(2000)]);
        let words = format!("{words}: {preview}");
        let config = self.composed.lock().get(bytes).cloned();
        let mut whole = bytes.to_vec();
        if config.is_some() {
            whole.resize(bytes.len().next_multiple_of(CONFIG_SIZE), b' ');
        }
        let bytes = whole.as_slice().into();
        let contents = Contents::Bytes { bytes, config };
        self.record_write(name, contents, in_place, words, || put(&whole))
    }

    fn record_write(
        &self,
        name: &str,
        contents: Contents,
        in_place: bool,
        words: String,
        effect: impl FnOnce() -> io::Result<()>,
    ) -> Outcome {
        let deed = Deed::Write {
            path: self.path(name),
            contents,
            in_place,
        };
        Ok(self.timeline.record_with(Fact::Deed(deed, words), effect)?)
    }
}

/// The modification time for a file's next contents. A new one differs even in whole seconds.
pub(super) fn next_time(path: &Path, keeps_time: bool) -> Option<SystemTime> {
    let modified = fs::metadata(path).ok()?.modified().ok()?;
    Some(modified + Duration::from_secs(if keeps_time { 0 } else { 2 }))
}

pub(super) fn write_at(path: &Path, bytes: &[u8], time: Option<SystemTime>) -> io::Result<()> {
    let mut file = fs::File::create(path)?;
    io::Write::write_all(&mut file, bytes)?;
    time.map_or(Ok(()), |time| file.set_modified(time))
}
