//! Reads the files that the user names, up to a bound.

use std::fs;
use std::path::Path;

use anyhow::{Context, ensure};

const MAX_FILE: u64 = 32 << 20;

/// Reads any file that the user names.
pub fn read_bounded(path: &Path) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    fs::File::open(path)
        .and_then(|file| {
            std::io::Read::read_to_end(&mut std::io::Read::take(file, MAX_FILE + 1), &mut bytes)
        })
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        bytes.len() as u64 <= MAX_FILE,
        "{} is over {} MiB",
        path.display(),
        MAX_FILE >> 20
    );
    Ok(bytes)
}

pub fn read_text(path: &Path) -> anyhow::Result<String> {
    let text = String::from_utf8(read_bounded(path)?);
    let text = text.with_context(|| format!("{} is not UTF-8", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').into())
}
