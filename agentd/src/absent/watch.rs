//! Stands in for `watch` in a build without the `config-watch` feature.

use std::io;
use std::path::PathBuf;

use crate::features;

pub fn start(_files: Vec<PathBuf>, _on_change: impl Fn() + Send + 'static) -> io::Result<()> {
    Err(io::Error::other(features::lacking(
        "--watch-config",
        "config-watch",
    )))
}
