//! A file's text, its parsing, and the line and column of each of its tokens.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::path::Path;

use super::json::{self, blank_comments};
use super::tree::{MAX_FILE_BYTES, Malformed, Node, empty};
use crate::config::diagnostic::Position;
use crate::config::problem::{Code, Problem};
use crate::secret::conceal;
use crate::util::text::{self, FileError, Pipes};

/// A file's text, or the reason that it has none.
pub struct Source {
    path: String,
    text: Result<String, FileError>,
    uncommented: OnceCell<String>,
    /// By mark. For JSON they are worked out only when a diagnostic needs one.
    positions: OnceCell<Vec<Position>>,
}

pub struct Document<'a> {
    pub source: &'a Source,
    /// `None` if the file could not be parsed.
    pub root: Option<Node<'a>>,
}

impl Source {
    pub fn read(path: &str, pipes: Pipes) -> Self {
        Self::new(path, text::read_file(path, MAX_FILE_BYTES, pipes))
    }

    /// The extension of `path` gives the syntax of `text`.
    pub fn new(path: &str, text: Result<String, FileError>) -> Self {
        Self {
            path: path.into(),
            text,
            uncommented: OnceCell::new(),
            positions: OnceCell::new(),
        }
    }

    /// The path, unless it names no file and so may be something pasted by mistake.
    pub fn name(&self) -> String {
        if self.content().is_some() {
            self.path.clone()
        } else {
            conceal(&self.path)
        }
    }

    /// What identifies this version of the file, or `None` if it could not be opened.
    pub fn content(&self) -> Option<Cow<'_, str>> {
        match &self.text {
            Ok(text) => Some(text.into()),
            Err(FileError::Io(_)) => None,
            Err(error) => Some(error.to_string().into()),
        }
    }

    pub fn position(&self, mark: u32) -> Option<Position> {
        let text = self.text.as_ref().ok()?;
        let uncommented = self.uncommented.get().unwrap_or(text);
        let positions = self
            .positions
            .get_or_init(|| locate(text, json::token_offsets(uncommented)));
        positions.get(mark as usize).copied()
    }

    pub(super) fn tree(&self) -> Result<Node<'_>, Malformed> {
        let text = self.text.as_ref().map_err(|error| self.unreadable(error))?;
        let extension = Path::new(&self.path).extension().unwrap_or_default();
        if extension.eq_ignore_ascii_case("yaml") || extension.eq_ignore_ascii_case("yml") {
            return self.yaml_tree(text);
        }
        let at = |offset, problem| Malformed {
            problem,
            position: locate(text, [offset]).pop(),
        };
        let uncommented = match blank_comments(text) {
            Ok(Cow::Borrowed(text)) => text,
            Ok(Cow::Owned(blanked)) => self.uncommented.get_or_init(|| blanked),
            Err(offset) => {
                let problem = Problem::new(Code::Syntax, "a /* comment is never closed");
                return Err(at(offset, problem));
            }
        };
        if uncommented.trim().is_empty() {
            return Err(empty().into());
        }
        json::parse(uncommented).map_err(|(offset, problem)| at(offset, problem))
    }

    #[cfg(feature = "config-yaml")]
    fn yaml_tree<'a>(&self, text: &'a str) -> Result<Node<'a>, Malformed> {
        let (root, positions) = super::yaml::parse(text)?;
        self.positions.get_or_init(|| positions);
        Ok(root)
    }

    #[cfg(not(feature = "config-yaml"))]
    fn yaml_tree<'a>(&self, _text: &'a str) -> Result<Node<'a>, Malformed> {
        Err(Problem::lacking("a YAML file", "config-yaml").into())
    }

    fn unreadable(&self, error: &FileError) -> Problem {
        if self.path.contains("://") {
            return Problem::new(
                Code::Unreadable,
                "config is read from a local file, never from a URL",
            );
        }
        let code = match error {
            FileError::TooLarge { .. } => Code::TooLarge,
            FileError::Utf16 | FileError::NotUtf8 { .. } => Code::Encoding,
            FileError::Io(_) | FileError::Directory | FileError::NotRegular => Code::Unreadable,
        };
        Problem::new(code, format!("the config file {error}"))
    }
}

/// Turns ascending byte offsets into positions, in one pass. LF, CRLF and CR each end a line.
fn locate(text: &str, offsets: impl IntoIterator<Item = usize>) -> Vec<Position> {
    let mut position = Position { line: 1, column: 1 };
    let mut chars = text.char_indices().peekable();
    let advance_to = |offset| {
        while let Some((index, c)) = chars.next_if(|&(index, _)| index < offset) {
            if c == '\n' || (c == '\r' && !text[index..].starts_with("\r\n")) {
                position.line += 1;
                position.column = 1;
            } else {
                position.column += 1;
            }
        }
        position
    };
    offsets.into_iter().map(advance_to).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_characters_under_every_line_end() {
        for line_end in ["\n", "\r\n", "\r"] {
            let text = format!("a{line_end}é語x");
            let found = locate(&text, [text.find('x').unwrap()]);
            assert_eq!(found, [Position { line: 2, column: 3 }], "{line_end:?}");
        }
    }
}
