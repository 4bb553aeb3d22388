//! JSON with comments. This blanks the comments, and builds the tree as serde_json parses.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};

use super::tree::{
    Data, MAX_KEYS_AND_VALUES, MAX_NESTING, Member, Node, too_deep, too_many_tokens,
};
use crate::config::problem::{Code, Problem};

/// Overwrites `//` and `/* */` comments with spaces, so that every byte keeps its offset.
/// The error is the offset of a block comment that is never closed.
pub fn blank_comments(text: &str) -> Result<Cow<'_, str>, usize> {
    let bytes = text.as_bytes();
    let mut blanked = String::new();
    let mut index = 0;
    while let Some(slash) = text
        .get(index..)
        .and_then(|rest| rest.find('/'))
        .map(|length| index + length)
    {
        // No string spans lines, so only the slash's own line can put it inside one.
        index += text[index..slash].rfind('\n').unwrap_or(0);
        while index < slash {
            index = if bytes[index] == b'"' {
                string_end(bytes, index)
            } else {
                index + 1
            };
        }
        if index > slash {
            continue;
        }
        index = match bytes.get(slash + 1) {
            Some(b'/') => text[slash..]
                .find(['\n', '\r'])
                .map_or(text.len(), |length| slash + length),
            Some(b'*') => slash + text[slash + 2..].find("*/").ok_or(slash)? + 4,
            // The parser will stop here too.
            _ => break,
        };
        blanked.reserve(text.len() - blanked.len());
        blanked.push_str(&text[blanked.len()..slash]);
        blanked.extend(std::iter::repeat_n(' ', index - slash));
    }
    if blanked.is_empty() {
        return Ok(text.into());
    }
    blanked.push_str(&text[blanked.len()..]);
    Ok(blanked.into())
}

/// Parses JSON without comments. The error has the byte offset of the problem.
pub(super) fn parse(text: &str) -> Result<Node<'_>, (usize, Problem)> {
    let mut builder = TreeBuilder::default();
    let mut deserializer = serde_json::Deserializer::from_str(text);
    let parsed = builder
        .deserialize(&mut deserializer)
        .and_then(|root| deserializer.end().map(|()| root));
    parsed.map_err(|error| {
        let line_start: usize = text
            .split_inclusive('\n')
            .take(error.line().saturating_sub(1))
            .map(str::len)
            .sum();
        let offset = text.floor_char_boundary(line_start + error.column().saturating_sub(1));
        let explain = || syntax_problem(&error, &text[offset..]);
        (offset, builder.refusal.unwrap_or_else(explain))
    })
}

/// Where each key and value of a valid document starts, in the order of their marks.
pub(super) fn token_offsets(text: &str) -> impl Iterator<Item = usize> {
    let bytes = text.as_bytes();
    let is_gap = |byte: &u8| b",:]} \t\r\n".contains(byte);
    let mut index = 0;
    std::iter::from_fn(move || {
        let start = index + bytes.get(index..)?.iter().position(|byte| !is_gap(byte))?;
        index = match bytes[start] {
            b'"' => string_end(bytes, start),
            b'{' | b'[' => start + 1,
            _ => bytes[start..]
                .iter()
                .position(is_gap)
                .map_or(bytes.len(), |length| start + length),
        };
        Some(start)
    })
}

/// The offset just past the string that opens at `start`.
fn string_end(bytes: &[u8], start: usize) -> usize {
    let mut index = start + 1;
    while let Some(&byte) = bytes.get(index) {
        index += if byte == b'\\' { 2 } else { 1 };
        if byte == b'"' {
            break;
        }
    }
    index
}

/// serde_json's syntax messages are fixed phrases, so they cannot quote a secret.
fn syntax_problem(error: &serde_json::Error, rest: &str) -> Problem {
    let message = error.to_string();
    let cause = message.split(" at line ").next().unwrap_or_default();
    let problem = Problem::new(Code::Syntax, format!("not valid JSON: {cause}"));
    match rest.chars().next() {
        _ if error.is_eof() => problem.hint("the file ends early; is it only half written?"),
        _ if cause == "trailing comma" => problem.hint("remove the comma after the last item"),
        Some('\'' | '“' | '”' | '„' | '‘' | '’') => {
            problem.hint("strings take straight double quotes")
        }
        Some('#') => problem.hint("comments start with //; YAML needs a .yaml file name"),
        Some(c) if !c.is_ascii() => {
            problem.hint(format!("the character here is U+{:04X}", u32::from(c)))
        }
        _ => problem,
    }
}

#[derive(Default)]
struct TreeBuilder {
    tokens: u32,
    depth: usize,
    /// The limit that stopped the parse, since serde's error type carries only text.
    refusal: Option<Problem>,
}

impl TreeBuilder {
    fn refuse<E: de::Error>(&mut self, problem: Problem) -> E {
        self.refusal = Some(problem);
        E::custom("refused")
    }

    fn nested<T, E: de::Error>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<T, E> {
        if self.depth == MAX_NESTING {
            return Err(self.refuse(too_deep()));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }
}

impl<'de> DeserializeSeed<'de> for &mut TreeBuilder {
    type Value = Node<'de>;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Node<'de>, D::Error> {
        let mark = self.tokens;
        if mark == MAX_KEYS_AND_VALUES {
            return Err(self.refuse(too_many_tokens()));
        }
        self.tokens += 1;
        Ok(Node {
            mark,
            data: deserializer.deserialize_any(self)?,
        })
    }
}

impl<'de> Visitor<'de> for &mut TreeBuilder {
    type Value = Data<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Data<'de>, E> {
        Ok(Data::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Data<'de>, E> {
        Ok(Data::Bool(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Data<'de>, E> {
        Ok(Data::Integer(value))
    }

    fn visit_i64<E>(self, negative: i64) -> Result<Data<'de>, E> {
        Ok(Data::Real(negative as f64))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Data<'de>, E> {
        Ok(Data::Real(value))
    }

    fn visit_borrowed_str<E>(self, value: &'de str) -> Result<Data<'de>, E> {
        Ok(Data::String(value.into()))
    }

    fn visit_str<E>(self, value: &str) -> Result<Data<'de>, E> {
        Ok(Data::String(value.to_owned().into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Data<'de>, A::Error> {
        self.nested(|builder| {
            let mut items = Vec::new();
            while let Some(item) = access.next_element_seed(&mut *builder)? {
                items.push(item);
            }
            Ok(Data::Array(items))
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Data<'de>, A::Error> {
        self.nested(|builder| {
            let mut members = Vec::new();
            while let Some(Node {
                data: Data::String(key),
                ..
            }) = access.next_key_seed(&mut *builder)?
            {
                members.push(Member {
                    key,
                    value: access.next_value_seed(&mut *builder)?,
                });
            }
            Ok(Data::Object(members))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_become_spaces_and_strings_stay() {
        let text = r#"["file:///a", /* é */ "a/*/b\"//"] // end"#;
        assert_eq!(
            blank_comments(text).unwrap(),
            r#"["file:///a",          "a/*/b\"//"]       "#
        );
    }

    #[test]
    fn an_unclosed_block_comment_is_an_error_at_its_start() {
        assert_eq!(blank_comments("{} /*/"), Err(3));
    }

    #[test]
    fn marks_number_the_tokens_in_order() {
        let text = r#"{"a": [1, true], "b\"": {"c": null}}"#;
        let root = parse(text).unwrap();
        let offsets: Vec<usize> = token_offsets(text).collect();
        let mark = root.get("b\"").unwrap().get("c").unwrap().mark;
        assert!(text[offsets[mark as usize]..].starts_with("null"));
    }

    #[test]
    fn nesting_is_refused_one_level_past_the_limit() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        assert!(parse(&nested(MAX_NESTING)).is_ok());
        assert_eq!(
            parse(&nested(MAX_NESTING + 1)).unwrap_err().1.code,
            Code::TooDeep
        );
    }
}
