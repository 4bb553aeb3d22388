//! A whole file: its encoding, its syntax and its roots.

use super::node::Node;
use super::{json, yaml};
use crate::types::Gap;

pub struct Document {
    pub roots: Vec<Node>,
    syntax: Syntax,
    encoding: Encoding,
}

enum Syntax {
    Json(json::Outline),
    Yaml,
}

enum Encoding {
    Utf8,
    Utf16,
    Latin1,
}

impl Document {
    pub fn read(bytes: &[u8], is_yaml: bool) -> Result<Self, Gap> {
        let (encoding, text) = match (bytes, str::from_utf8(bytes)) {
            (_, Ok(text)) => (Encoding::Utf8, text.into()),
            ([0xff, 0xfe, ..], _) => {
                let units: Vec<u16> = bytes
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&pair| u16::from_le_bytes(pair))
                    .collect();
                (
                    Encoding::Utf16,
                    String::from_utf16(&units).map_err(|_| unreadable())?,
                )
            }
            _ => (
                Encoding::Latin1,
                bytes.iter().copied().map(char::from).collect(),
            ),
        };
        // YAML under a JSON name is a mistake that has to survive too.
        let (roots, syntax) = match (!is_yaml).then(|| json::read(&text)).flatten() {
            Some((roots, outline)) => (roots, Syntax::Json(outline)),
            None if is_yaml || text.starts_with(char::is_alphabetic) => {
                (yaml::read(&text).ok_or_else(unreadable)?, Syntax::Yaml)
            }
            None => return Err(unreadable()),
        };
        Ok(Document {
            roots,
            syntax,
            encoding,
        })
    }

    pub fn has_json_comments(&self) -> bool {
        matches!(&self.syntax, Syntax::Json(outline) if outline.has_comments)
    }

    pub fn write(&self) -> Result<Vec<u8>, Gap> {
        let text = match &self.syntax {
            Syntax::Json(outline) => json::write(&self.roots, outline),
            Syntax::Yaml => yaml::write(&self.roots),
        };
        let bytes = text.and_then(|text| match self.encoding {
            Encoding::Utf8 => Some(text.into_bytes()),
            Encoding::Utf16 => Some(text.encode_utf16().flat_map(u16::to_le_bytes).collect()),
            Encoding::Latin1 => text.chars().map(|c| u8::try_from(c).ok()).collect(),
        });
        bytes.ok_or_else(|| Gap("what the file tests would be lost in the dialect's layout".into()))
    }
}

fn unreadable() -> Gap {
    Gap("the file is too malformed for its keys to be translated".into())
}
