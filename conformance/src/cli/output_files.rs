//! The files that a command writes at its end. Each is tried before the work begins.

use std::fs::{self, OpenOptions};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

/// Makes the file's folder, and leaves the file as it was. Returns its real path, unless it is a
/// pipe or a device, which a trial could disturb.
pub fn check_writable(path: &Path) -> anyhow::Result<Option<PathBuf>> {
    let attempt = || {
        let before = fs::metadata(path).ok();
        if before
            .as_ref()
            .is_some_and(|own| !own.is_file() && !own.is_dir())
        {
            return Ok(None);
        }
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut options = OpenOptions::new();
        options
            .write(true)
            .create(true)
            .truncate(false)
            .open(path)?;
        let real = path.canonicalize()?;
        if before.is_none() {
            fs::remove_file(&real)?;
        }
        std::io::Result::Ok(Some(real))
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

/// Also refuses an output that would replace another, or one of the inputs.
pub fn check_all_writable<'p>(
    outputs: impl IntoIterator<Item = &'p PathBuf>,
    inputs: impl IntoIterator<Item = &'p PathBuf>,
) -> anyhow::Result<()> {
    let inputs = Vec::from_iter(inputs.into_iter().flat_map(|own| own.canonicalize()));
    let mut taken = Vec::new();
    for path in outputs {
        match check_writable(path)? {
            Some(real) if inputs.contains(&real) => {
                bail!("cannot write {}: it is also an input", path.display())
            }
            Some(real) if taken.contains(&real) => {
                bail!("cannot write {}: two outputs name it", path.display())
            }
            real => taken.extend(real),
        }
    }
    Ok(())
}

pub fn check_writable_folder(path: &Path) -> anyhow::Result<()> {
    let trial = fs::create_dir_all(path).and_then(|()| tempfile::tempfile_in(path));
    (trial.map(drop)).with_context(|| format!("cannot write in {}", path.display()))
}

pub fn write(path: &Path, text: &str) -> anyhow::Result<()> {
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}
