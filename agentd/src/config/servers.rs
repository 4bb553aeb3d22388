//! MCP servers and subscriptions, as the file and the flags declare them.

use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::choices::Tag;
use super::document::describe::{self, Defs, Describe, FromText, Textual};
use super::document::{Place, Report};
use super::headers::Headers;
use super::problem::{Code, Problem};
use super::values;
use crate::net::Url;
use crate::secret::inline;
use crate::util::words::{Word, words};

/// A reload restarts a server exactly when its spec changes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServerSpec {
    pub name: String,
    pub transport: Transport,
    pub tags: Tags,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Transport {
    Stdio(Launch),
    Http { endpoint: Url, headers: Headers },
}

/// How to start a stdio server.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    pub command: String,
    pub argv: Vec<String>,
    pub env_passthrough: Vec<String>,
}

words!(
    pub enum TransportKind {
        Stdio = "stdio",
        Http = "http",
    }
);

/// Tool-name globs and their tags, sorted by glob.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tags(pub(super) Vec<(String, Vec<Tag>)>);

pub struct ServerName(pub String);

pub struct EnvName(pub String);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Subscription {
    /// It is first, so that the subscriptions to one URI sort together.
    pub uri: String,
    /// `None` for a bare URI, which goes to the first server that accepts it.
    pub server: Option<String>,
}

/// `name=command args` or `name=URL`.
impl FromText for ServerSpec {
    fn from_text(text: &str) -> Result<Self, Problem> {
        let malformed = || Problem::invalid("expected NAME=COMMAND or NAME=URL");
        let (name, target) = text.split_once('=').ok_or_else(malformed)?;
        let transport = if starts_with_scheme(target) {
            Transport::Http {
                endpoint: Url::from_text(target)?,
                headers: Headers::default(),
            }
        } else {
            let mut words = split_words(target)?.into_iter();
            let command = words.next().ok_or_else(malformed)?;
            Transport::Stdio(Launch {
                command,
                argv: words.collect(),
                ..Launch::default()
            })
        };
        Ok(Self {
            name: ServerName::from_text(name)?.0,
            transport,
            tags: Tags::default(),
        })
    }
}

impl Serialize for ServerSpec {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut server = match &self.transport {
            Transport::Stdio(launch) => json!({
                "transport": "stdio",
                "command": inline::masked(&[&launch.command]).concat(),
                "argv": inline::masked(&launch.argv),
                "env_passthrough": launch.env_passthrough,
            }),
            Transport::Http { endpoint, headers } => {
                json!({"transport": "http", "endpoint": endpoint, "headers": headers})
            }
        };
        server["name"] = json!(self.name);
        let tags = self.tags.0.iter();
        server["tags"] = tags.map(|(glob, tags)| (glob, json!(tags))).collect();
        server.serialize(serializer)
    }
}

impl Tags {
    /// The server's legs of the trifecta. With no tags at all it counts as untrusted input.
    pub fn legs(&self) -> impl Iterator<Item = Tag> {
        let declared = self.0.iter().flat_map(|(_, tags)| tags);
        let is_untagged = declared.clone().next().is_none();
        Tag::VALUES.iter().copied().filter(move |&tag| {
            declared.clone().any(|&known| known == tag)
                || (is_untagged && tag == Tag::UntrustedInput)
        })
    }
}

impl Describe for Tags {
    fn schema(defs: &mut Defs) -> Value {
        json!({"type": "object", "additionalProperties": Vec::<Tag>::schema(defs)})
    }

    fn read(place: &Place<'_>, report: &mut Report) -> Option<Self> {
        let mut globs = describe::read_map(place, str::to_owned, report, |glob, place, report| {
            let glob = report.accept(&place.on_key(), String::from_text(glob));
            let tags = Vec::<Tag>::read(place, report);
            glob.zip(tags)
        })?;
        globs.sort_unstable();
        Some(Self(globs))
    }
}

impl Textual for ServerName {
    fn schema() -> Value {
        json!({"type": "string", "pattern": "^[a-zA-Z0-9_-]+$"})
    }
}

impl FromText for ServerName {
    fn from_text(text: &str) -> Result<Self, Problem> {
        let is_name = !text.is_empty()
            && text
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'));
        is_name.then(|| Self(text.into())).ok_or_else(|| {
            Problem::invalid("a server's name has only letters, digits, '_' and '-'")
        })
    }
}

impl Textual for EnvName {}

impl FromText for EnvName {
    fn from_text(text: &str) -> Result<Self, Problem> {
        if text.is_empty() || text.contains('=') {
            return Err(Problem::invalid(
                "expected a variable's name only; its value comes from agentd's environment",
            ));
        }
        String::from_text(text).map(Self)
    }
}

impl FromText for TransportKind {
    fn from_text(text: &str) -> Result<Self, Problem> {
        if text == "unix" {
            return Err(Problem::new(
                Code::Unsupported,
                "the unix transport is superseded; give the server an 'endpoint'",
            ));
        }
        values::parse_word(text, Code::InvalidValue)
    }
}

impl Subscription {
    /// Tells `SERVER:URI` from a bare URI. The server that it names may still be undeclared.
    pub(super) fn split(
        text: &str,
        is_declared: impl Fn(&str) -> bool,
    ) -> Result<(Option<&str>, &str), Problem> {
        let malformed = || Problem::invalid("expected SERVER:URI, or a URI with a scheme");
        let (head, rest) = text
            .split_once(':')
            .filter(|(_, rest)| !rest.is_empty())
            .ok_or_else(malformed)?;
        if starts_with_scheme(rest) || (!rest.starts_with("//") && is_declared(head)) {
            return Ok((Some(head), rest));
        }
        if is_scheme(head) {
            Ok((None, text))
        } else {
            Err(malformed())
        }
    }
}

impl fmt::Display for Subscription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.server
            .iter()
            .try_for_each(|server| write!(f, "{server}:"))?;
        f.write_str(&self.uri)
    }
}

impl Serialize for Subscription {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&inline::masked_uri(&self.to_string()))
    }
}

fn starts_with_scheme(text: &str) -> bool {
    text.split_once(':')
        .is_some_and(|(scheme, rest)| rest.starts_with("//") && is_scheme(scheme))
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
}

/// Splits at white space. A word that starts with a quote runs to the matching quote.
fn split_words(text: &str) -> Result<Vec<String>, Problem> {
    values::check_plain(text)?;
    let mut words = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let (word, after) = match first {
            '"' | '\'' => rest[1..]
                .split_once(first)
                .ok_or_else(|| Problem::invalid("a quote is never closed"))?,
            _ => rest.split_once(char::is_whitespace).unwrap_or((rest, "")),
        };
        words.push(word.into());
        rest = after.trim_start();
    }
    Ok(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subscription_is_prefixed_by_shape_or_by_a_declared_name() {
        for (text, server, uri) in [
            ("fs:file:///a", Some("fs"), "file:///a"),
            ("other:file:///a", Some("other"), "file:///a"),
            ("fs:urn:a", Some("fs"), "urn:a"),
            ("fs://a", None, "fs://a"),
            ("urn:isbn:1", None, "urn:isbn:1"),
            ("https://a/?next=http://b", None, "https://a/?next=http://b"),
        ] {
            assert_eq!(
                Subscription::split(text, |name| name == "fs"),
                Ok((server, uri))
            );
        }
        assert!(Subscription::split("/watch/inbox", |_| true).is_err());
    }

    #[test]
    fn quotes_keep_a_word_together_only_at_its_start() {
        let words = split_words(r#"sh  -c 'echo a' {"k":1} it's"#).unwrap();
        assert_eq!(words, ["sh", "-c", "echo a", r#"{"k":1}"#, "it's"]);
    }
}
