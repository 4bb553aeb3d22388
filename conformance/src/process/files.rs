//! Files that take more than a write: scripts and named pipes.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use parking_lot::RwLock;

/// A fork while another thread writes a script would make that script "text file busy".
pub(super) static FORK_LOCK: RwLock<()> = RwLock::new(());

pub fn write_script(path: &Path, text: &str) -> io::Result<()> {
    let _no_forks = FORK_LOCK.write();
    std::fs::write(path, text)?;
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755))
}

pub fn make_pipe(path: &str) -> nix::Result<()> {
    nix::unistd::mkfifo(path, nix::sys::stat::Mode::S_IRWXU)
}
