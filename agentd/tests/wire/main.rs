//! Properties of the HTTP codec and the event-stream parser.

mod invariants;
#[path = "../support/mod.rs"]
mod support;

use invariants::{check_events, check_http, read_events, read_request, read_response};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

/// A message after `start_line`, framed either way, and the body that it carries.
fn message(start_line: &'static str) -> impl Strategy<Value = (Vec<u8>, Vec<u8>)> {
    (
        vec(vec(any::<u8>(), 1..40), 0..5),
        any::<bool>(),
        "[ -~]{0,20}",
    )
        .prop_map(move |(chunks, is_chunked, value)| {
            let body = chunks.concat();
            let head = format!("{start_line}\r\nX-Any: {value}\r\n");
            if !is_chunked {
                return (
                    [
                        format!("{head}Content-Length: {}\r\n\r\n", body.len()).as_bytes(),
                        &body,
                    ]
                    .concat(),
                    body,
                );
            }
            let mut wire = format!("{head}Transfer-Encoding: chunked\r\n\r\n").into_bytes();
            for chunk in chunks {
                wire.extend(
                    [
                        format!("{:X};a=b\r\n", chunk.len()).as_bytes(),
                        &chunk,
                        b"\r\n",
                    ]
                    .concat(),
                );
            }
            ([&wire[..], b"0\r\n"].concat(), body)
        })
}

proptest! {
    #![proptest_config(support::seeded())]

    #[test]
    fn a_request_is_read_back_and_no_part_of_one_passes_for_whole(
        (wire, body) in message("POST /mcp HTTP/1.1"),
        cut: Index,
    ) {
        prop_assert_eq!(read_request(&wire[..]).unwrap().1, body);
        prop_assert!(read_request(&wire[..cut.index(wire.len())]).is_err());
    }

    #[test]
    fn a_response_is_read_back_and_no_part_of_one_passes_for_whole(
        (wire, body) in message("HTTP/1.1 200 OK"),
        cut: Index,
    ) {
        prop_assert_eq!(read_response(&wire[..]).unwrap().1, body);
        prop_assert!(read_response(&wire[..cut.index(wire.len())]).is_err());
    }

    #[test]
    fn a_damaged_message_keeps_the_invariants(
        (mut wire, _) in prop_oneof![message("POST /mcp HTTP/1.1"), message("HTTP/1.1 200 OK")],
        damage in vec((any::<Index>(), prop_oneof![any::<u8>(), select(&b"\r\n:; 0f"[..])]), 0..4),
    ) {
        for (at, byte) in damage {
            *at.get_mut(&mut wire) = byte;
        }
        check_http(&wire);
    }

    #[test]
    fn events_are_read_back_under_every_line_end(
        events in vec(vec("[ -~é]{0,12}", 1..4), 0..4),
        end in select(&["\n", "\r\n", "\r"][..]),
    ) {
        let spell = |lines: &Vec<String>| {
            let spelled = lines.iter().map(|line| format!("data: {line}{end}: note{end}"));
            spelled.collect::<String>() + end
        };
        let wire: String = events.iter().map(spell).collect();
        let expected = events.iter().map(|lines| lines.join("\n").into_bytes()).collect();
        prop_assert_eq!(read_events(wire.as_bytes()), (expected, true));
    }

    #[test]
    fn any_stream_keeps_the_invariants(wire in "(data|:| |\r|\n|\n\n|\u{feff}|x|x{200}){0,24}") {
        check_events(wire.as_bytes());
    }
}
