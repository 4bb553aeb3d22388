//! Reads HTTP/1.1 messages (RFC 9112) from any `BufRead`, in bounded memory.

use std::fmt;
use std::io::{self, BufRead, Read};

use crate::net::{is_field_value, is_token};
use crate::util::text;

/// The start line and header fields together.
const MAX_HEAD_BYTES: usize = 32 << 10;
const MAX_CHUNK_LINE_BYTES: usize = 1 << 10;

#[derive(Debug)]
pub enum HttpError {
    Io(io::Error),
    /// Says which part was malformed, and never what it held.
    Malformed(&'static str),
    HeadTooLarge,
    BodyTooLarge {
        limit: usize,
    },
}

/// Header fields, with their names in lower case.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Fields(Vec<(String, String)>);

#[derive(Debug)]
pub struct RequestHead {
    pub method: String,
    pub target: String,
    pub fields: Fields,
    pub framing: Framing,
}

#[derive(Debug)]
pub struct ResponseHead {
    pub status: u16,
    pub fields: Fields,
    pub framing: Framing,
}

/// How the end of a body is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    Length(u64),
    Chunked,
    UntilClose,
}

impl RequestHead {
    pub fn read(reader: &mut impl BufRead) -> Result<Self, HttpError> {
        let mut allowance = MAX_HEAD_BYTES;
        let line = read_head_line(reader, &mut allowance)?;
        let [method, target, "HTTP/1.1" | "HTTP/1.0"] = line.split(' ').collect::<Vec<_>>()[..]
        else {
            return Err(HttpError::Malformed("request line"));
        };
        if !is_token(method) || target.is_empty() {
            return Err(HttpError::Malformed("request line"));
        }
        let fields = Fields::read(reader, &mut allowance)?;
        let framing = fields.framing()?.unwrap_or(Framing::Length(0));
        Ok(Self {
            method: method.into(),
            target: target.into(),
            fields,
            framing,
        })
    }
}

impl ResponseHead {
    /// Skips interim responses, which count against the same size limit.
    pub fn read(reader: &mut impl BufRead) -> Result<Self, HttpError> {
        let mut allowance = MAX_HEAD_BYTES;
        loop {
            let line = read_head_line(reader, &mut allowance)?;
            let status = match line.splitn(3, ' ').collect::<Vec<_>>()[..] {
                ["HTTP/1.1" | "HTTP/1.0", code, ..] => {
                    number(code, 10).filter(|code| (100..600).contains(code))
                }
                _ => None,
            };
            let status = status.ok_or(HttpError::Malformed("status line"))? as u16;
            let fields = Fields::read(reader, &mut allowance)?;
            let framing = match status {
                ..200 => continue,
                204 | 304 => Framing::Length(0),
                _ => fields.framing()?.unwrap_or(Framing::UntilClose),
            };
            return Ok(Self {
                status,
                fields,
                framing,
            });
        }
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }
}

impl Fields {
    /// The first field called `name`, which must be in lower case.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter(move |(known, _)| known == name)
            .map(|(_, value)| value.as_str())
    }

    fn read(reader: &mut impl BufRead, allowance: &mut usize) -> Result<Self, HttpError> {
        let mut fields = Vec::new();
        loop {
            let line = read_head_line(reader, allowance)?;
            if line.is_empty() {
                return Ok(Self(fields));
            }
            let field = line
                .split_once(':')
                .filter(|(name, value)| is_token(name) && is_field_value(value));
            let (name, value) = field.ok_or(HttpError::Malformed("header field"))?;
            fields.push((
                name.to_ascii_lowercase(),
                value.trim_matches([' ', '\t']).into(),
            ));
        }
    }

    /// Framing that two parsers could read differently is refused.
    fn framing(&self) -> Result<Option<Framing>, HttpError> {
        let codings: Vec<_> = self.all("transfer-encoding").collect();
        let lengths: Vec<_> = self.all("content-length").collect();
        match (&codings[..], &lengths[..]) {
            ([], []) => Ok(None),
            ([coding], []) if coding.eq_ignore_ascii_case("chunked") => Ok(Some(Framing::Chunked)),
            ([], [length, repeats @ ..]) if repeats.iter().all(|repeat| repeat == length) => {
                number(length, 10)
                    .map(|length| Some(Framing::Length(length)))
                    .ok_or(HttpError::Malformed("content length"))
            }
            _ => Err(HttpError::Malformed("body framing")),
        }
    }
}

/// A message's body, with its framing taken off. A body that is cut short is an error.
pub struct Body<R> {
    reader: R,
    state: BodyState,
}

#[derive(Clone, Copy)]
enum BodyState {
    Remaining(u64),
    UntilClose,
    BeforeChunk,
    InChunk(u64),
}

impl<R: BufRead> Body<R> {
    pub fn new(reader: R, framing: Framing) -> Self {
        let state = match framing {
            Framing::Length(length) => BodyState::Remaining(length),
            Framing::Chunked => BodyState::BeforeChunk,
            Framing::UntilClose => BodyState::UntilClose,
        };
        Self { reader, state }
    }

    /// Reads all of it, unless it is longer than `limit`.
    pub fn bytes(self, limit: usize) -> Result<Vec<u8>, HttpError> {
        let mut bytes = Vec::new();
        let is_declared_too_long =
            matches!(self.state, BodyState::Remaining(length) if length > limit as u64);
        if is_declared_too_long || self.take(limit as u64 + 1).read_to_end(&mut bytes)? > limit {
            return Err(HttpError::BodyTooLarge { limit });
        }
        Ok(bytes)
    }

    fn read_chunk_size(&mut self) -> Result<BodyState, HttpError> {
        let malformed = HttpError::Malformed("chunk");
        let mut allowance = MAX_CHUNK_LINE_BYTES;
        if matches!(self.state, BodyState::InChunk(_))
            && !read_head_line(&mut self.reader, &mut allowance)?.is_empty()
        {
            return Err(malformed);
        }
        let line = read_head_line(&mut self.reader, &mut allowance)?;
        let digits = line.split(';').next().unwrap_or_default().trim_end();
        // Trailers are left unread: the connection is not used again.
        Ok(match number(digits, 16).ok_or(malformed)? {
            0 => BodyState::Remaining(0),
            size => BodyState::InChunk(size),
        })
    }
}

impl<R: BufRead> Read for Body<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if matches!(self.state, BodyState::BeforeChunk | BodyState::InChunk(0)) {
            self.state = self.read_chunk_size().map_err(io::Error::other)?;
        }
        let (BodyState::Remaining(left) | BodyState::InChunk(left)) = &mut self.state else {
            return self.reader.read(buffer);
        };
        if *left == 0 || buffer.is_empty() {
            return Ok(0);
        }
        let count = (&mut self.reader).take(*left).read(buffer)?;
        *left -= count as u64;
        if count == 0 {
            Err(cut_short())
        } else {
            Ok(count)
        }
    }
}

/// One line without its line end, paid for out of `allowance`.
fn read_head_line(reader: &mut impl BufRead, allowance: &mut usize) -> Result<String, HttpError> {
    let line = text::read_line(reader, *allowance)?.ok_or(HttpError::HeadTooLarge)?;
    *allowance -= line.len();
    let line = line.strip_suffix(b"\n").ok_or_else(cut_short)?;
    Ok(String::from_utf8_lossy(line.strip_suffix(b"\r").unwrap_or(line)).into())
}

/// Digits only: `from_str_radix` alone would take a sign.
fn number(digits: &str, radix: u32) -> Option<u64> {
    u64::from_str_radix(digits, radix)
        .ok()
        .filter(|_| !digits.starts_with('+'))
}

fn cut_short() -> io::Error {
    io::Error::new(
        io::ErrorKind::UnexpectedEof,
        "the connection closed before the message ended",
    )
}

impl From<io::Error> for HttpError {
    /// Recovers an error that had to pass through `Read`.
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(Self::Io)
    }
}

impl std::error::Error for HttpError {}

impl fmt::Display for HttpError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) => error.fmt(f),
            Self::Malformed(part) => write!(f, "malformed HTTP {part}"),
            Self::HeadTooLarge => write!(f, "the HTTP head is over {MAX_HEAD_BYTES} bytes"),
            Self::BodyTooLarge { limit } => write!(f, "the message is over {limit} bytes"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn response(mut wire: &[u8]) -> Result<(u16, Vec<u8>), HttpError> {
        let head = ResponseHead::read(&mut wire)?;
        Ok((head.status, Body::new(wire, head.framing).bytes(16)?))
    }

    #[test]
    fn interim_responses_and_chunk_extensions_are_skipped() {
        let wire = b"HTTP/1.1 100 Continue\r\n\r\n\
            HTTP/1.1 200\r\nTransfer-Encoding: chunked\r\n\r\n\
            2;x=y\r\nab\r\n1\r\nc\r\n0\r\n\r\n";
        assert_eq!(response(wire).unwrap(), (200, b"abc".to_vec()));
    }

    #[test]
    fn ambiguous_framing_is_refused() {
        for fields in [
            "content-length: 1\r\ncontent-length: 2",
            "content-length: 1\r\ntransfer-encoding: chunked",
            "content-length: +1",
            "content-length : 1",
            "transfer-encoding: gzip, chunked",
        ] {
            let wire = format!("POST / HTTP/1.1\r\n{fields}\r\n\r\n");
            assert!(
                matches!(
                    RequestHead::read(&mut wire.as_bytes()),
                    Err(HttpError::Malformed(_))
                ),
                "{fields}"
            );
        }
    }

    #[test]
    fn a_huge_declared_length_is_refused_before_any_of_it_arrives() {
        let wire = b"HTTP/1.1 200 OK\r\ncontent-length: 99999999999\r\n\r\n";
        assert!(matches!(
            response(wire),
            Err(HttpError::BodyTooLarge { .. })
        ));
    }

    #[test]
    fn endless_interim_responses_hit_the_head_limit() {
        let wire = "HTTP/1.1 100 Continue\r\n\r\n".repeat(2000);
        assert!(matches!(
            response(wire.as_bytes()),
            Err(HttpError::HeadTooLarge)
        ));
    }
}
