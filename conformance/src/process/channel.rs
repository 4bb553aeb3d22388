//! The reaper and the relay both talk to the suite in lines of JSON.

use std::io::{self, Write};

use serde::Serialize;

pub fn send(mut channel: impl Write, message: &impl Serialize) -> io::Result<()> {
    channel.write_all(&frame(message)?)
}

pub fn frame(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}
