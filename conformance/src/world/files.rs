//! The sandbox's folder, and the ways in which an operator changes a file in it.

use std::fs;
use std::path::{Path, PathBuf};

use super::sandbox::World;
use crate::process;
use crate::types::Outcome;

pub const CONFIG_FILE: &str = "config/config.json";

/// What the sandbox keeps in its folder for itself.
pub const OWN_FILES: [&str; 4] = ["config", "servers", "tmp", STAGED];

const STAGED: &str = "staged";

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
    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> Outcome<String> {
        let bytes = bytes.as_ref();
        self.log_action(format!("writes {name}: {}", preview(bytes)));
        let (staged, path) = (self.dir.join(STAGED), self.place(name)?);
        fs::write(&staged, bytes)?;
        fs::rename(staged, path.canonicalize().unwrap_or(path))?;
        Ok(self.path(name))
    }

    /// Writes a script that the target can run, and returns its path.
    pub fn write_program(&self, name: &str, script: &str) -> Outcome<String> {
        process::write_script(&self.dir.join(name), script)?;
        Ok(self.path(name))
    }

    /// Truncates and writes, as an editor or a shell's `>` does.
    pub fn overwrite(&self, name: &str, bytes: &[u8]) -> Outcome {
        let path = self.place(name)?;
        // Opening a named pipe would wait for a reader.
        if !path.is_file() {
            return self.write(name, bytes).map(drop);
        }
        self.log_action(format!("overwrites {name} in place: {}", preview(bytes)));
        Ok(fs::write(path, bytes)?)
    }

    /// The same, and then puts the modification time back.
    pub fn overwrite_keeping_time(&self, name: &str, bytes: &[u8]) -> Outcome {
        let path = self.place(name)?;
        let modified = fs::metadata(&path).and_then(|before| before.modified());
        self.overwrite(name, bytes)?;
        Ok(modified
            .into_iter()
            .try_for_each(|time| fs::File::open(&path)?.set_modified(time))?)
    }

    /// Puts a named pipe, which nobody writes to, in a file's place.
    pub fn replace_with_a_pipe(&self, name: &str) -> Outcome {
        self.log_action(format!("puts a named pipe in the place of {name}"));
        process::make_pipe(&self.path(STAGED))?;
        Ok(fs::rename(self.path(STAGED), self.place(name)?)?)
    }

    pub fn remove(&self, name: &str) -> Outcome {
        self.log_action(format!("deletes {name}"));
        Ok(fs::remove_file(self.dir.join(name))?)
    }

    /// A file's path, with its folder made.
    pub(super) fn place(&self, name: &str) -> Outcome<PathBuf> {
        let path = self.dir.join(name);
        fs::create_dir_all(path.with_file_name(""))?;
        Ok(path)
    }
}

pub(super) fn preview(bytes: &[u8]) -> String {
    String::from_utf8_lossy(&bytes[..bytes.len().min(2000)]).into()
}
