//! How to run the target.

use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(Debug, Clone)]
pub struct Binary {
    pub path: PathBuf,
    /// Put before the suite's own arguments.
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub timeout_scale: f64,
}

/// A shorter value of `--env` is no credential, and masking it would garble the target's output.
const SHORTEST_MASKED: usize = 8;

impl Binary {
    /// With no arguments or variables of the user's.
    pub fn plain(path: PathBuf) -> Self {
        Binary {
            path,
            args: Vec::new(),
            env: Vec::new(),
            timeout_scale: 1.0,
        }
    }

    /// An argument that is a relative path to something, such as `app.js` or `./dist`, is made
    /// absolute, since the target runs in a sandbox. A bare word may be a subcommand, and stays.
    pub fn anchored(arg: &str) -> String {
        let path = Path::new(arg);
        let is_a_path = arg.contains('/') || arg == "." || (arg.contains('.') && path.is_file());
        let absolute = std::path::absolute(path).ok();
        let absolute = absolute.filter(|_| is_a_path && path.is_relative() && path.exists());
        absolute.map_or(arg.into(), |own| own.display().to_string())
    }

    /// The files that its arguments name.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let paths = self.args.iter().map(Path::new);
        paths.filter(|path| path.is_absolute() && path.is_file())
    }

    /// Puts its name in the place of each value of `--env`, which may be a real credential.
    pub fn masked(&self, text: &str) -> String {
        let long = self
            .env
            .iter()
            .filter(|(_, value)| value.len() >= SHORTEST_MASKED);
        long.fold(text.into(), |text, (name, value)| {
            text.replace(value, &format!("${name}"))
        })
    }

    pub fn scaled(&self, wait: Duration) -> Duration {
        wait.mul_f64(self.timeout_scale)
    }
}
