//! Tells the user where a mistake in a TOML file stands, and what was probably meant.

use std::fmt::Display;
use std::ops::Range;
use std::sync::LazyLock;

use anyhow::{Context, anyhow};
use regex::Regex;
use serde::de::DeserializeOwned;
use toml::de::DeTable;

use crate::escape::printable;

/// How alike two words must be for one to be a slip for the other.
const SIMILAR: f64 = 0.5;

/// No name is longer, and comparing costs the product of the lengths.
const LONGEST_NAME: usize = 200;

#[derive(Debug)]
pub struct TomlFile {
    /// As the user would name it.
    pub path: String,
    text: String,
    line_ends: Vec<usize>,
}

impl TomlFile {
    pub fn new(path: impl Display, bytes: &[u8]) -> anyhow::Result<Self> {
        let path = printable(&path.to_string());
        let text = str::from_utf8(bytes).with_context(|| format!("{path} is not UTF-8"))?;
        Ok(TomlFile {
            path,
            text: text.into(),
            line_ends: text.match_indices('\n').map(|(at, _)| at).collect(),
        })
    }

    pub fn parse<T: DeserializeOwned>(&self) -> anyhow::Result<T> {
        toml::from_str(&self.text).map_err(|error| {
            // An unclosed string is reported only after the confusion that it causes below.
            let (_, errors) = DeTable::parse_recoverable(&self.text);
            let start = |error: &toml::de::Error| error.span().map_or(usize::MAX, |at| at.start);
            let first = errors.into_iter().min_by_key(start).unwrap_or(error);
            self.mistake(&first.span().unwrap_or_default(), reworded(first.message()))
        })
    }

    pub fn line_of(&self, offset: usize) -> usize {
        1 + self.line_ends.partition_point(|&end| end < offset)
    }

    /// If the first word that `what` puts in backticks is within the span, that is the line.
    pub fn mistake(&self, span: &Range<usize>, what: impl Display) -> anyhow::Error {
        let what = what.to_string();
        let within = what
            .split('`')
            .nth(1)
            .and_then(|word| find_word(self.text.get(span.clone())?, word));
        let line = self.line_of(span.start + within.unwrap_or(0));
        anyhow!("{}:{line}: {}", self.path, printable(what.trim_end()))
    }

    /// Where a key at the top of the file stands, or the start of the file if it is missing.
    pub fn span_of(&self, key: &str) -> Range<usize> {
        let table = DeTable::parse(&self.text).ok();
        let mut keys = table.iter().flat_map(|table| table.get_ref().keys());
        keys.find(|own| own.get_ref() == key)
            .map_or(0..0, |own| own.span())
    }
}

/// The end of a sentence about an unknown name, or nothing if no candidate is like it.
pub fn did_you_mean(word: &str, candidates: impl IntoIterator<Item = impl Display>) -> String {
    did_you_mean_or(word, candidates, "")
}

pub fn did_you_mean_or(
    word: &str,
    candidates: impl IntoIterator<Item = impl Display>,
    otherwise: &str,
) -> String {
    let plain = |name: &str| -> String {
        let letters = name.to_lowercase().replace('_', "-");
        letters.chars().take(LONGEST_NAME).collect()
    };
    let typed = plain(word);
    let likeness = |candidate: &String| {
        let candidate = plain(candidate);
        let is_part = typed.len().min(candidate.len()) > 2
            && (candidate.contains(&typed) || typed.contains(&candidate));
        let floor = if is_part { SIMILAR } else { 0.0 };
        strsim::normalized_damerau_levenshtein(&typed, &candidate).max(floor)
    };
    candidates
        .into_iter()
        .map(|candidate| candidate.to_string())
        .filter(|candidate| candidate != word)
        .map(|candidate| (likeness(&candidate), candidate))
        .filter(|(likeness, _)| *likeness >= SIMILAR)
        .reduce(|best, next| if next.0 > best.0 { next } else { best })
        .map(|(_, candidate)| format!("; did you mean `{candidate}`?"))
        .unwrap_or(otherwise.into())
}

/// Serde lists every name that it knows, where the one that was meant would do.
pub fn reworded(message: &str) -> String {
    static UNKNOWN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s)^unknown (field|variant) `(.*?)`, (expected .*)").expect("a valid pattern")
    });
    if message.starts_with("wanted exactly 1 element") {
        return "this table takes exactly one key; give each step braces of its own".into();
    }
    let Some((_, [kind, word, known])) = UNKNOWN.captures(message).map(|found| found.extract())
    else {
        return message.into();
    };
    let kind = kind.replace("variant", "name");
    let names = known.split('`').skip(1).step_by(2);
    let hint = did_you_mean_or(word, names, &format!(", {known}"));
    format!("unknown {kind} `{word}`{hint}")
}

fn find_word(text: &str, word: &str) -> Option<usize> {
    let continues = |next: Option<char>| next.is_some_and(|c| c.is_alphanumeric() || c == '-');
    text.match_indices(word).map(|(at, _)| at).find(|&at| {
        !continues(text[..at].chars().next_back())
            && !continues(text[at + word.len()..].chars().next())
    })
}
