//! Bounded reading and cutting of text.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, Read};

use crate::sys;

/// Whether a path may name a pipe, whose reader waits for a writer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pipes {
    Wait,
    Refuse,
}

/// Why a file gave no text.
#[derive(Debug)]
pub enum FileError {
    Io(io::Error),
    Directory,
    NotRegular,
    TooLarge { limit: usize },
    Utf16,
    NotUtf8 { line: usize },
}

/// Reads a local UTF-8 file of at most `limit` bytes, without its byte-order mark.
pub fn read_file(path: &str, limit: usize, pipes: Pipes) -> Result<String, FileError> {
    let file = match pipes {
        Pipes::Wait => File::open(path),
        Pipes::Refuse => sys::open_without_waiting(path),
    }?;
    let metadata = file.metadata()?;
    if metadata.is_dir() {
        return Err(FileError::Directory);
    }
    if pipes == Pipes::Refuse && !metadata.is_file() {
        return Err(FileError::NotRegular);
    }
    if metadata.len() > limit as u64 {
        return Err(FileError::TooLarge { limit });
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    if file.take(limit as u64 + 1).read_to_end(&mut bytes)? > limit {
        return Err(FileError::TooLarge { limit });
    }
    if matches!(
        bytes[..],
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] | [1..=0x7f, 0, ..]
    ) {
        return Err(FileError::Utf16);
    }
    if bytes.starts_with("\u{feff}".as_bytes()) {
        bytes.drain(..3);
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        FileError::NotUtf8 {
            line: valid.split(|&byte| byte == b'\n').count(),
        }
    })
}

/// Reads through the next line feed, or the end of input. `None` is a line over `limit` bytes.
pub fn read_line(reader: &mut impl BufRead, limit: usize) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    reader.take(limit as u64 + 1).read_until(b'\n', &mut line)?;
    Ok((line.len() <= limit).then_some(line))
}

/// Cuts `text` to `limit` bytes, and says so at its end.
pub fn clip(mut text: String, limit: usize) -> String {
    if text.len() > limit {
        text.truncate(text.floor_char_boundary(limit));
        text.push_str("… [truncated]");
        text.shrink_to_fit();
    }
    text
}

impl From<io::Error> for FileError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) => write!(f, "cannot be read: {error}"),
            Self::Directory => f.write_str("is a directory, not a file"),
            Self::NotRegular => f.write_str("is a pipe or a device, which cannot be read again"),
            Self::TooLarge { limit } if *limit < 1 << 20 => {
                write!(f, "is too large: the limit is {} KiB", limit >> 10)
            }
            Self::TooLarge { limit } => write!(f, "is too large: the limit is {} MiB", limit >> 20),
            Self::Utf16 => f.write_str("is UTF-16; save it as UTF-8"),
            Self::NotUtf8 { line } => {
                write!(f, "is not valid UTF-8 on line {line}; save it as UTF-8")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_never_splits_a_character() {
        assert_eq!(clip("aé".into(), 2), "a… [truncated]");
        assert_eq!(clip("aé".into(), 3), "aé");
    }

    #[test]
    fn an_endless_line_is_refused_at_its_limit() {
        let mut endless = io::BufReader::new(io::repeat(b'x'));
        assert_eq!(read_line(&mut endless, 100).unwrap(), None);
    }

    #[test]
    fn an_endless_device_is_refused_at_its_limit() {
        let result = read_file("/dev/zero", 1024, Pipes::Wait);
        assert!(matches!(result, Err(FileError::TooLarge { .. })));
    }
}
