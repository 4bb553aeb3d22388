//! Finds which request a reply belongs to when the reply is too large to keep, or is not JSON.

/// Enough for `"id":` and any number.
const MAX_MEMBER_BYTES: usize = 32;

/// Reads one message in pieces, and looks only at the members of its outermost object.
#[derive(Default)]
pub struct ReplyFinder {
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
    /// The start of the member being read, without its quotes and spaces.
    member: Vec<u8>,
    id: Option<u64>,
    is_reply: bool,
}

impl ReplyFinder {
    pub fn id_in(message: &[u8]) -> Option<u64> {
        let mut finder = Self::default();
        finder.read(message);
        finder.id()
    }

    pub fn id(&self) -> Option<u64> {
        self.id.filter(|_| self.is_reply)
    }

    pub fn read(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            match byte {
                b'{' if self.depth == 0 => (self.depth, self.id, self.is_reply) = (1, None, false),
                _ if self.depth == 0 => {}
                _ if self.is_escaped => self.is_escaped = false,
                b'"' => self.is_in_string = !self.is_in_string,
                b'\\' => self.is_escaped = true,
                _ if self.is_in_string => self.keep(byte),
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' | b',' => {
                    if self.depth == 1 {
                        self.end_member();
                    }
                    self.depth -= usize::from(byte != b',');
                }
                _ => self.keep(byte),
            }
        }
    }

    fn keep(&mut self, byte: u8) {
        if self.depth == 1 && self.member.len() < MAX_MEMBER_BYTES && !byte.is_ascii_whitespace() {
            self.member.push(byte);
            self.is_reply |= matches!(&self.member[..], b"result:" | b"error:");
        }
    }

    fn end_member(&mut self) {
        if let Some(digits) = self.member.strip_prefix(b"id:") {
            self.id = str::from_utf8(digits).ok().and_then(|id| id.parse().ok());
        }
        self.member.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_id_is_the_outermost_one_of_a_reply() {
        for (message, id) in [
            (r#"{"result": {"id": 1, "a": NaN}, "id": 7}"#, Some(7)),
            (r#"{"result":["\"}],\"id\":1}"],"id":"7"}"#, Some(7)),
            (r#"Loading "a... {"id":7,"error":{"mess"#, Some(7)),
            (r#"got {"id":7,"method":"a","params":{"result":1}}"#, None),
            (r#"{"result":{},"id":7"#, None),
        ] {
            assert_eq!(ReplyFinder::id_in(message.as_bytes()), id, "{message}");
        }
    }
}
