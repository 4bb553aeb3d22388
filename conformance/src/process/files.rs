//! Files that take more than a write.

pub fn make_pipe(path: &str) -> nix::Result<()> {
    nix::unistd::mkfifo(path, nix::sys::stat::Mode::S_IRWXU)
}
