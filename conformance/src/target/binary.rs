//! How to run the target.

use std::path::PathBuf;
use std::time::Duration;

#[derive(Debug, Clone)]
pub struct Binary {
    pub path: PathBuf,
    /// Put before the suite's own arguments.
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub timeout_scale: f64,
}

impl Binary {
    pub fn scaled(&self, wait: Duration) -> Duration {
        wait.mul_f64(self.timeout_scale)
    }
}
