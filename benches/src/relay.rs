//! Stands in for a stdio MCP server, by joining its pipes to the mock at a Unix socket.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::{env, process, thread};

/// The argument that makes a benchmark's own executable act as the relay.
pub const FLAG: &str = "--relay-to";

/// Call it first in `main`. It returns only if this process is not a relay.
pub fn serve_if_asked() -> io::Result<()> {
    let mut args = env::args().skip(1);
    let (Some(FLAG), Some(path)) = (args.next().as_deref(), args.next()) else {
        return Ok(());
    };
    let socket = UnixStream::connect(path)?;
    let replies = BufReader::new(socket.try_clone()?);
    thread::spawn(move || forward(replies, io::stdout()));
    forward(io::stdin().lock(), socket)?;
    process::exit(0)
}

fn forward(from: impl BufRead, mut to: impl Write) -> io::Result<()> {
    from.lines()
        .try_for_each(|line| to.write_all((line? + "\n").as_bytes()))
}
