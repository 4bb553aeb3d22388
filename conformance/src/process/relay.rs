//! The process that a target starts as a stdio MCP server.
//!
//! It decides nothing. It tells the suite what happens to it and does what the suite says, so the
//! mock's behaviour is written once for both transports.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::sync::Arc;
use std::thread;

use anyhow::Context;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use signal_hook::iterator::Signals;

use super::channel::send;

/// How the target started the server.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ServerStart {
    pub server: String,
    pub pid: u32,
    pub argv: Vec<String>,
    pub env: BTreeMap<String, String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum FromRelay {
    Started(ServerStart),
    Line(String),
    InputEnded,
    Terminated,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum ToRelay {
    Stdout(String),
    Stderr(String),
    Exit,
}

/// `port` is the suite's, and `argv` is what the target passed.
pub(super) fn run(port: u16, server: String, argv: &[String]) -> anyhow::Result<()> {
    let mut signals = Signals::new([signal_hook::consts::SIGTERM])?;
    let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).context("no suite")?;
    stream.set_nodelay(true)?;
    let writer = Arc::new(Mutex::new(stream.try_clone()?));
    let tell = move |message: FromRelay| send(&*writer.lock(), &message);

    let text = |raw: std::ffi::OsString| raw.to_string_lossy().into_owned();
    tell(FromRelay::Started(ServerStart {
        server,
        pid: std::process::id(),
        argv: argv.to_vec(),
        env: std::env::vars_os()
            .map(|(name, value)| (text(name), text(value)))
            .collect(),
    }))?;
    let tell_of_signal = tell.clone();
    thread::spawn(move || {
        signals
            .forever()
            .try_for_each(|_| tell_of_signal(FromRelay::Terminated))
    });
    thread::spawn(move || {
        io::stdin()
            .lines()
            .map_while(Result::ok)
            .try_for_each(|line| tell(FromRelay::Line(line)))?;
        tell(FromRelay::InputEnded)
    });

    for line in BufReader::new(stream).lines().map_while(Result::ok) {
        // A closed pipe is no reason to end: the suite decides that.
        let _ = match serde_json::from_str(&line)? {
            ToRelay::Stdout(text) => writeln!(io::stdout(), "{text}"),
            ToRelay::Stderr(text) => writeln!(io::stderr(), "{text}"),
            ToRelay::Exit => break,
        };
    }
    Ok(())
}
