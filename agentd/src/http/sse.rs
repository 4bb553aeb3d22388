//! Reads the data of server-sent events, in bounded memory.

use std::io::BufRead;
use std::time::Duration;

use super::HttpError;
use crate::net::is_field_value;

/// What a stream has said about resuming it.
#[derive(Default)]
pub(crate) struct Cursor {
    /// Of the last whole event. It is fit for a header.
    pub last_id: Option<String>,
    pub retry: Option<Duration>,
}

/// Yields each event's data. An event that the stream ends inside is dropped, as the standard says.
pub struct EventStream<R> {
    reader: R,
    limit: usize,
    /// The last line ended in CR, so an LF that comes next belongs to it.
    after_cr: bool,
    at_start: bool,
}

impl<R: BufRead> EventStream<R> {
    /// `limit` bounds the bytes of one event.
    pub fn new(reader: R, limit: usize) -> Self {
        Self {
            reader,
            limit,
            after_cr: false,
            at_start: true,
        }
    }

    /// Returns as soon as an event is complete, without reading ahead.
    pub fn next_data(&mut self) -> Result<Option<Vec<u8>>, HttpError> {
        self.next_event(&mut Cursor::default())
    }

    /// As [`Self::next_data`], and moves `cursor` past what was read.
    pub(crate) fn next_event(&mut self, cursor: &mut Cursor) -> Result<Option<Vec<u8>>, HttpError> {
        let (mut data, mut id) = (Vec::new(), None);
        while let Some(line) = self.line(self.limit.saturating_sub(data.len()))? {
            let mut line = &line[..];
            if std::mem::take(&mut self.at_start) {
                line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
            }
            let mut halves = line.splitn(2, |&byte| byte == b':');
            let (name, value) = (halves.next(), halves.next().unwrap_or_default());
            let value = value.strip_prefix(b" ").unwrap_or(value);
            let text = || str::from_utf8(value).ok();
            match name.unwrap_or_default() {
                b"data" => {
                    data.extend_from_slice(value);
                    data.push(b'\n');
                }
                b"id" => id = text().filter(|id| is_field_value(id)).map(str::to_owned),
                b"retry" => {
                    let millis = text().and_then(|millis| millis.parse().ok());
                    cursor.retry = millis.map(Duration::from_millis).or(cursor.retry);
                }
                _ if line.is_empty() => {
                    if let Some(id) = id.take() {
                        cursor.last_id = Some(id).filter(|id| !id.is_empty());
                    }
                    if data.pop().is_some() {
                        return Ok(Some(data));
                    }
                }
                _ => {}
            }
        }
        Ok(None)
    }

    /// A line that ends in LF, CRLF or CR.
    fn line(&mut self, allowance: usize) -> Result<Option<Vec<u8>>, HttpError> {
        let mut line = Vec::new();
        loop {
            let buffer = self.reader.fill_buf()?;
            let Some(&first) = buffer.first() else {
                return Ok(None);
            };
            if std::mem::take(&mut self.after_cr) && first == b'\n' {
                self.reader.consume(1);
                continue;
            }
            let end = buffer.iter().position(|byte| matches!(byte, b'\r' | b'\n'));
            let length = end.unwrap_or(buffer.len());
            if line.len() + length > allowance {
                return Err(HttpError::BodyTooLarge { limit: self.limit });
            }
            line.extend_from_slice(&buffer[..length]);
            self.after_cr = buffer.get(length) == Some(&b'\r');
            self.reader.consume(length + usize::from(end.is_some()));
            if end.is_some() {
                return Ok(Some(line));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_other_fields_are_skipped_and_data_lines_join() {
        let wire = b"\xef\xbb\xbfdata: a\r\n: ping\r\nid: 1\r\ndata:b\r\ndatum: x\r\n\r\n\r\n\
            data: unfinished\n";
        let mut events = EventStream::new(&wire[..], 64);
        assert_eq!(events.next_data().unwrap(), Some(b"a\nb".to_vec()));
        assert_eq!(events.next_data().unwrap(), None);
    }

    #[test]
    fn an_endless_event_is_refused() {
        let wire = "data\n".repeat(100);
        let result = EventStream::new(wire.as_bytes(), 64).next_data();
        assert!(matches!(result, Err(HttpError::BodyTooLarge { limit: 64 })));
    }

    #[test]
    fn the_cursor_does_not_pass_an_unfinished_event() {
        let (wire, mut cursor) = (b"id: 1\nretry: 20\n\nid: 2\ndata: cut", Cursor::default());
        let event = EventStream::new(&wire[..], 64).next_event(&mut cursor);
        assert_eq!(event.unwrap(), None);
        assert_eq!(cursor.last_id.as_deref(), Some("1"));
        assert_eq!(cursor.retry, Some(Duration::from_millis(20)));
    }
}
