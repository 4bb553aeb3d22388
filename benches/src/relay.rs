//! Stands in for a stdio MCP server, by joining its pipes to the mock at a Unix socket.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::{env, process, thread};

use nix::sys::signal::{SigSet, Signal};

/// The argument that makes a benchmark's own executable act as the relay. The socket and the
/// server's name follow it.
pub const FLAG: &str = "--relay-to";
/// A server whose name begins so ignores the end of its input, and SIGTERM.
pub const STUBBORN: &str = "stubborn";

/// Call it first in `main`. It returns only if this process is not a relay.
pub fn serve_if_asked() -> io::Result<()> {
    let mut args = env::args().skip(1);
    let (Some(FLAG), Some(path), Some(name)) = (args.next().as_deref(), args.next(), args.next())
    else {
        return Ok(());
    };
    let is_stubborn = name.starts_with(STUBBORN);
    if is_stubborn {
        SigSet::from(Signal::SIGTERM).thread_block()?;
    }
    let socket = UnixStream::connect(path)?;
    (&socket).write_all((name + "\n").as_bytes())?;
    let replies = BufReader::new(socket.try_clone()?);
    let replying = thread::spawn(move || forward(replies, io::stdout()));
    forward(io::stdin().lock(), socket)?;
    if is_stubborn {
        // It still ends with the benchmark, which holds the other end of the socket.
        let _ = replying.join();
    }
    process::exit(0)
}

fn forward(from: impl BufRead, mut to: impl Write) -> io::Result<()> {
    from.lines()
        .try_for_each(|line| to.write_all((line? + "\n").as_bytes()))
}
