//! What the HTTP codec and the event-stream parser must do with any bytes at all.
//! The property tests and the fuzz targets both check these.
#![allow(dead_code, reason = "each fuzz target uses a part of this")]

use std::io::{BufRead, BufReader};

use agentd::http::{self, Body, EventStream, HttpError, RequestHead, ResponseHead};

pub const LIMIT: usize = 256;

pub fn read_request(mut reader: impl BufRead) -> Result<(RequestHead, Vec<u8>), HttpError> {
    let head = RequestHead::read(&mut reader)?;
    Body::new(reader, head.framing)
        .bytes(LIMIT)
        .map(|body| (head, body))
}

pub fn read_response(mut reader: impl BufRead) -> Result<(ResponseHead, Vec<u8>), HttpError> {
    let head = ResponseHead::read(&mut reader)?;
    Body::new(reader, head.framing)
        .bytes(LIMIT)
        .map(|body| (head, body))
}

/// The events, and whether the stream ended without an error.
pub fn read_events(reader: impl BufRead) -> (Vec<Vec<u8>>, bool) {
    let (mut stream, mut events) = (EventStream::new(reader, LIMIT), Vec::new());
    loop {
        match stream.next_data() {
            Ok(Some(data)) => events.push(data),
            end => return (events, end.is_ok()),
        }
    }
}

/// The result is within the limit, and does not depend on how the bytes arrive.
pub fn check_http(bytes: &[u8]) {
    let (request, response) = (read_request(bytes), read_response(bytes));
    assert_eq!(
        format!("{request:?}"),
        format!("{:?}", read_request(dribbled(bytes)))
    );
    assert_eq!(
        format!("{response:?}"),
        format!("{:?}", read_response(dribbled(bytes)))
    );
    if let Ok((head, body)) = request {
        assert!(http::is_token(&head.method) && body.len() <= LIMIT);
    }
    if let Ok((head, body)) = response {
        assert!((200..600).contains(&head.status) && body.len() <= LIMIT);
        // This one is sent back in later requests.
        assert!(
            head.fields
                .get("mcp-session-id")
                .is_none_or(http::is_field_value)
        );
    }
}

/// As [`check_http`]. Besides, a stream that is cut short gives the first events of the whole one.
pub fn check_events(bytes: &[u8]) {
    let whole = read_events(bytes);
    assert_eq!(whole, read_events(dribbled(bytes)));
    assert!(whole.0.iter().all(|data| data.len() <= LIMIT));
    assert!(
        whole
            .0
            .starts_with(&read_events(&bytes[..bytes.len() / 2]).0)
    );
}

fn dribbled(bytes: &[u8]) -> impl BufRead {
    BufReader::with_capacity(1, bytes)
}
