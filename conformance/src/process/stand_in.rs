//! The process that the suite starts in the place of a target that the user starts.
//!
//! To the suite it is the target. It repeats what the real one writes to two named pipes, passes
//! signals on to it, and exits with the code that is written to a file. The real one is not our
//! child, so nothing else could tell us that code.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use nix::fcntl::OFlag;
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::files::make_pipe;
use super::inspect::started_with;

/// Starts the suite's binary in this role.
pub const ARGUMENT: &str = "--internal-stand-in";

/// How often to look for the exit code, and for a target that a signal is waiting for.
const POLL_MS: u8 = 20;

/// Makes the pipes for stdout and stderr, and returns them and the place for the exit code. That is
/// a plain file, since a write to a pipe would hang if the check were already over.
pub fn prepare(folder: &Path) -> nix::Result<[PathBuf; 3]> {
    let paths = paths_in(folder);
    for pipe in &paths[..2] {
        make_pipe(&pipe.to_string_lossy())?;
    }
    Ok(paths)
}

/// `args` is the folder of the pipes, and then the target's arguments. Returns the exit code.
pub fn run(args: &[String]) -> anyhow::Result<i32> {
    let (folder, target_args) = args.split_first().context("expected a folder")?;
    let paths = paths_in(Path::new(folder));
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM])?;
    let pipes = [open(&paths[0])?, open(&paths[1])?];
    let (mut pending, mut code) = (Vec::new(), Vec::new());
    while !code.ends_with(b"\n") {
        let mut fds = (pipes.each_ref()).map(|pipe| PollFd::new(pipe.as_fd(), PollFlags::POLLIN));
        // A signal ends the wait with an error, and is dealt with below.
        let _ = poll(&mut fds, POLL_MS);
        // The code is read first, so that all that came before it is passed on.
        code = fs::read(&paths[2]).unwrap_or_default();
        io::stdout().write_all(&available(&pipes[0]))?;
        io::stdout().flush()?;
        io::stderr().write_all(&available(&pipes[1]))?;
        pending.extend(signals.pending());
        if !pending.is_empty()
            && let Some(pid) = started_with(target_args, &paths[1])
        {
            for signal in pending.drain(..) {
                let _ = kill(Pid::from_raw(pid), Signal::try_from(signal)?);
            }
        }
    }
    let code = String::from_utf8_lossy(&code);
    (code.trim().parse()).with_context(|| format!("{code:?} is no exit code"))
}

fn paths_in(folder: &Path) -> [PathBuf; 3] {
    ["stdout", "stderr", "exit"].map(|name| folder.join(name))
}

/// For writing too, so that the pipe never ends when a writer closes it.
fn open(path: &Path) -> io::Result<File> {
    OpenOptions::new()
        .read(true)
        .write(true)
        .custom_flags(OFlag::O_NONBLOCK.bits())
        .open(path)
}

fn available(mut pipe: &File) -> Vec<u8> {
    let mut bytes = Vec::new();
    // What had arrived is kept when the read would block.
    let _ = pipe.read_to_end(&mut bytes);
    bytes
}
