//! Reads a peer's JSON in place. A tree of values would cost up to 85 times its text.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

/// The members of one object, each still as text. Anything but an object has none.
#[derive(Default)]
pub struct Members<'a>(BTreeMap<String, &'a RawValue>);

impl<'a> Members<'a> {
    pub fn of(value: &'a RawValue) -> Self {
        Self(serde_json::from_str(value.get()).unwrap_or_default())
    }

    /// A null counts as absent.
    pub fn raw(&self, key: &str) -> Option<&'a RawValue> {
        let value = self.0.get(key).copied();
        value.filter(|value| value.get() != "null")
    }

    pub fn get<T: Deserialize<'a>>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.raw(key)?.get()).ok()
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.get(key)
    }

    pub fn object(&self, key: &str) -> Option<Self> {
        self.raw(key).map(Self::of)
    }

    /// The items of the array under `key`.
    pub fn objects(&self, key: &str) -> impl Iterator<Item = Self> + use<'a> {
        let items: Vec<&RawValue> = self.get(key).unwrap_or_default();
        items.into_iter().map(Self::of)
    }
}

/// JSON text in which U+FFFD stands for whatever is not Unicode: bytes that are not UTF-8, and the
/// half of a surrogate pair that JavaScript leaves when it cuts a string.
pub fn to_unicode(mut bytes: Vec<u8>) -> String {
    let unit = |bytes: &[u8], at: usize| {
        let digits = bytes.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        if byte != b'\\' {
            at += 1;
            continue;
        }
        match (unit(&bytes, at), unit(&bytes, at + 6)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => at += 6,
            (Some(0xd800..0xe000), _) => bytes[at..at + 6].copy_from_slice(b"\\ufffd"),
            _ => {}
        }
        at += 2;
    }
    String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

/// The same JSON with no white space and the fewest escapes. Numbers and order are kept.
pub fn compact(value: &RawValue) -> String {
    let (mut rest, mut compacted) = (value.get(), String::new());
    loop {
        let (between, from_quote) = rest.split_at(rest.find('"').unwrap_or(rest.len()));
        compacted.extend(between.split_ascii_whitespace());
        let mut strings = serde_json::Deserializer::from_str(from_quote).into_iter::<String>();
        let Some(Ok(string)) = strings.next() else {
            return compacted + from_quote;
        };
        compacted += &serde_json::Value::String(string).to_string();
        rest = &from_quote[strings.byte_offset()..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_not_unicode_is_replaced() {
        for (sent, read) in [
            (&br#""a\ud83d""#[..], "a\u{fffd}"),
            (br#""\ude00\ud83d\ud83d\ude00""#, "\u{fffd}\u{fffd}😀"),
            (br#""\\ud83d \u00e9""#, r"\ud83d é"),
            (b"\"caf\xe9\"", "caf\u{fffd}"),
        ] {
            let text = to_unicode(sent.into());
            assert_eq!(serde_json::from_str::<String>(&text).unwrap(), read);
        }
    }

    #[test]
    fn compacting_keeps_order_digits_and_the_spaces_in_strings() {
        let sent = r#"{ "b": "a \/\u002b\"", "a": [1.10, 123456789012345678901] }"#;
        assert_eq!(
            compact(serde_json::from_str(sent).unwrap()),
            r#"{"b":"a /+\"","a":[1.10,123456789012345678901]}"#
        );
    }
}
