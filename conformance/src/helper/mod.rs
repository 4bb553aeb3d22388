//! The two parts that the suite's own binary plays when it is started again as a child.

pub mod family;
pub mod relay;
pub mod warden;

use std::io::{self, Write};

use serde::Serialize;

/// Both helpers talk to the suite in lines of JSON.
pub fn send(mut channel: impl Write, message: &impl Serialize) -> io::Result<()> {
    channel.write_all(&frame(message)?)
}

pub fn frame(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}
