//! Gives programs the same standing in the page cache.
//!
//! A file that has just been written is cached in large pieces, and starts a fifth sooner than the
//! same bytes do once they have been read back from disk.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use nix::fcntl::{PosixFadviseAdvice, posix_fadvise};
use procfs::process::{MMPermissions, MMapPath, Process};

/// Has the file's next use read it from disk. Pages that a running process has mapped stay.
pub fn evict(path: &Path) -> io::Result<()> {
    let file = File::open(path)?;
    // Pages that are not on disk yet would stay too.
    file.sync_data()?;
    let advice = PosixFadviseAdvice::POSIX_FADV_DONTNEED;
    Ok(posix_fadvise(&file, 0, 0, advice)?)
}

/// The program and the libraries that a process is running.
pub fn code_files(pid: i32) -> Vec<PathBuf> {
    let maps = Process::new(pid).and_then(|process| process.maps());
    (maps.into_iter().flatten())
        .filter(|map| map.perms.contains(MMPermissions::EXECUTE))
        .filter_map(|map| match map.pathname {
            MMapPath::Path(path) => Some(path),
            _ => None,
        })
        .collect()
}
