//! Reads the data of server-sent events, in bounded memory.

use std::io::BufRead;

use super::HttpError;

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
        let mut data = Vec::new();
        while let Some(line) = self.line(self.limit.saturating_sub(data.len()))? {
            let mut line = &line[..];
            if std::mem::take(&mut self.at_start) {
                line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
            }
            match line.strip_prefix(b"data") {
                Some([b':', b' ', value @ ..] | [b':', value @ ..] | value @ []) => {
                    data.extend_from_slice(value);
                    data.push(b'\n');
                }
                _ if line.is_empty() && data.pop().is_some() => return Ok(Some(data)),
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
}
