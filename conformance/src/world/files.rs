//! The sandbox's folder, and the ways in which an operator changes a file in it.

use std::path::Path;

use super::sandbox::World;
use crate::process;
use crate::types::Outcome;

pub(super) const CONFIG_FILE: &str = "config/config.json";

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

    /// Replaces a file in one step, as careful tools do, and returns its path.
    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> Outcome<String> {
        let bytes = bytes.as_ref();
        let preview = String::from_utf8_lossy(&bytes[..bytes.len().min(2000)]);
        self.log_action(format!("writes {name}: {preview}"));
        let staged = self.dir.join("staged");
        std::fs::write(&staged, bytes)?;
        std::fs::rename(staged, self.dir.join(name))?;
        Ok(self.path(name))
    }

    /// Writes a script that the target can run, and returns its path.
    pub fn write_program(&self, name: &str, script: &str) -> Outcome<String> {
        process::write_script(&self.dir.join(name), script)?;
        Ok(self.path(name))
    }

    /// Truncates and writes, as an editor or a shell's `>` does.
    pub fn overwrite(&self, path: &str, text: &str) -> Outcome {
        self.log_action(format!("overwrites {path} in place: {text}"));
        Ok(std::fs::write(path, text)?)
    }

    /// Puts a named pipe, which nobody writes to, in a file's place.
    pub fn replace_with_a_pipe(&self, path: &str) -> Outcome {
        self.remove(path)?;
        self.log_action("puts a named pipe in its place");
        Ok(process::make_pipe(path)?)
    }

    pub fn remove(&self, path: &str) -> Outcome {
        self.log_action(format!("deletes {path}"));
        Ok(std::fs::remove_file(path)?)
    }
}
