//! The process that the suite starts in the place of a target that the user starts.
//!
//! To the suite it is the target. It repeats what the real one writes to two named pipes, passes
//! signals on to it, and exits with the code that is written to a third. The real one is not our
//! child, so nothing else could tell us that code.

use std::fs::{File, OpenOptions};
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

/// How soon a signal is tried again when the target is not there yet.
const RETRY_MS: u8 = 20;

/// Makes the pipes for stdout, stderr and the exit code.
pub fn make_pipes(folder: &Path) -> nix::Result<[PathBuf; 3]> {
    let pipes = pipes_in(folder);
    for pipe in &pipes {
        make_pipe(&pipe.to_string_lossy())?;
    }
    Ok(pipes)
}

/// `args` is the folder of the pipes, and then the target's arguments. Returns the exit code.
pub fn run(args: &[String]) -> anyhow::Result<i32> {
    let (folder, target_args) = args.split_first().context("expected a folder")?;
    let paths = pipes_in(Path::new(folder));
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM])?;
    let [stdout, stderr, exit] = paths.each_ref().map(|path| open(path));
    let pipes = [stdout?, stderr?, exit?];
    let (mut pending, mut code) = (Vec::new(), Vec::new());
    while !code.ends_with(b"\n") {
        let mut fds = (pipes.each_ref()).map(|pipe| PollFd::new(pipe.as_fd(), PollFlags::POLLIN));
        // A signal ends the wait with an error, and is dealt with below.
        let _ = poll(&mut fds, RETRY_MS);
        // The code is read first, so that all that came before it is passed on.
        code.extend(available(&pipes[2]));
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

fn pipes_in(folder: &Path) -> [PathBuf; 3] {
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
