//! A schema frozen in a file: plain JSON, or JSON under an insta snapshot's header.

use std::path::Path;

use anyhow::Context;
use serde_json::Value;

use super::contract::major;
use super::diff::{Break, breaks};
use super::draft;
use crate::user_file::read_text;

pub struct Golden {
    header: String,
    pub schema: Value,
}

/// How a schema differs from its golden.
pub struct Drift {
    pub diff: String,
    pub breaks: Vec<Break>,
    pub same_major: bool,
}

impl Golden {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let text = read_text(path)?;
        let fence = text
            .match_indices("\n---")
            .next()
            .filter(|_| text.starts_with("---"));
        let (header, body) = text.split_at(fence.map_or(0, |(index, fence)| index + fence.len()));
        let schema: Value = serde_json::from_str(body)
            .with_context(|| format!("{} is not JSON", path.display()))?;
        draft::validate(&schema).with_context(|| format!("{} is not a schema", path.display()))?;
        Ok(Golden {
            header: header.into(),
            schema,
        })
    }

    /// `None` if the two are the same JSON.
    pub fn drift(&self, new: &Value) -> anyhow::Result<Option<Drift>> {
        if self.schema == *new {
            return Ok(None);
        }
        let (old_text, new_text) = (format!("{:#}\n", self.schema), format!("{new:#}\n"));
        let diff = similar::TextDiff::from_lines(&old_text, &new_text);
        let version = |schema: &Value| major(schema["x-agent-contract-version"].as_str()?);
        let bumped = version(&self.schema)
            .zip(version(new))
            .is_some_and(|(old, new)| new > old);
        Ok(Some(Drift {
            diff: diff.unified_diff().header("golden", "target").to_string(),
            breaks: breaks(&self.schema, new)?,
            same_major: !bumped,
        }))
    }

    /// Writes what the target printed, under the header that the file already had.
    pub fn write(path: &Path, previous: Option<&Golden>, printed: &str) -> anyhow::Result<()> {
        let header = previous
            .map(|golden| golden.header.as_str())
            .filter(|header| !header.is_empty());
        let text = header.map_or(printed.into(), |header| format!("{header}\n{printed}"));
        std::fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
    }
}
