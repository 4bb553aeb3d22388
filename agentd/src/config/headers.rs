//! Declared HTTP headers, for the model endpoint and for MCP servers.

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::cautions;
use super::document::describe::{self, Defs, Describe};
use super::document::{Place, Report};
use super::problem::{Code, Problem};
use crate::net;
use crate::secret::{self, SecretSource, Template, inline};

const MAX_HEADERS: usize = 100;
const CREDENTIAL_HEADERS: [&str; 4] = [
    "authorization",
    "x-api-key",
    "api-key",
    "proxy-authorization",
];
/// Declaring one of these would corrupt the request's framing.
const RESERVED_HEADERS: [&str; 4] = ["host", "content-length", "transfer-encoding", "connection"];

/// Names and value templates, sorted by name. They serialize with their secrets masked.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Headers(Vec<(String, Template)>);

impl Headers {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Template)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    pub fn secrets(&self) -> impl Iterator<Item = &SecretSource> {
        self.0.iter().flat_map(|(_, value)| value.sources())
    }

    /// Sets a header from a flag's `name=value`. Unlike a file, a flag may hold a credential.
    pub(super) fn set_from_flag(&mut self, text: &str) -> Result<&Template, Problem> {
        let (name, value) = text
            .split_once('=')
            .ok_or_else(|| Problem::invalid("expected name=value"))?;
        check_name(name)?;
        let mut template = parse_value(value)?;
        if is_credential(name) && !secret::holds_reference(value) {
            template = Template::credential(value);
        }
        self.0
            .retain(|(known, _)| !known.eq_ignore_ascii_case(name));
        let index = self.0.partition_point(|(known, _)| known.as_str() < name);
        self.0.insert(index, (name.into(), template));
        Ok(&self.0[index].1)
    }

    /// Reports each reference that does not resolve, among the headers of the file at `place`.
    pub(super) fn check_secrets(&self, place: &Place<'_>, report: &mut Report) {
        for (name, template) in self.iter() {
            for source in template.sources() {
                report.accept(&place.entry(name), check_secret(source));
            }
        }
    }

    pub(super) fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.0.retain(|(name, _)| keep(name));
    }
}

pub(super) fn check_secret(source: &SecretSource) -> Result<(), Problem> {
    source
        .check()
        .map_err(|error| Problem::new(Code::SecretUnresolved, error.to_string()))
}

impl Describe for Headers {
    fn schema(_: &mut Defs) -> Value {
        json!({"type": "object", "additionalProperties": {"type": "string"}})
    }

    fn read(place: &Place<'_>, report: &mut Report) -> Option<Self> {
        let mut headers = describe::read_map(
            place,
            str::to_ascii_lowercase,
            report,
            |name, place, report| {
                report.accept(&place.on_key(), check_name(name))?;
                let text = describe::read_text(place, report)?;
                let template = report.accept(place, parse_value(text))?;
                if is_credential(name) && !template.is_only_references() {
                    report.add(place, describe::inline_secret());
                    return None;
                }
                if let Some(caution) = cautions::about_header(text) {
                    report.add(place, caution);
                }
                Some((name.to_owned(), template))
            },
        )?;
        if headers.len() > MAX_HEADERS {
            report.add(place, Problem::too_many("headers", MAX_HEADERS));
            return None;
        }
        headers.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        Some(Self(headers))
    }
}

impl Serialize for Headers {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let shown = |(name, value): (&str, &Template)| {
            (
                name.to_owned(),
                inline::masked_header(name, &value.to_string()),
            )
        };
        serializer.collect_map(self.iter().map(shown))
    }
}

fn is_credential(name: &str) -> bool {
    CREDENTIAL_HEADERS.contains(&name.to_ascii_lowercase().as_str())
        || describe::is_secret_name(name)
}

fn check_name(name: &str) -> Result<(), Problem> {
    if !net::is_token(name) {
        return Err(Problem::invalid("not a valid header name"));
    }
    if RESERVED_HEADERS.contains(&name.to_ascii_lowercase().as_str()) {
        return Err(Problem::invalid("agentd sets this header itself"));
    }
    Ok(())
}

fn parse_value(text: &str) -> Result<Template, Problem> {
    if !net::is_field_value(text) {
        return Err(Problem::invalid(
            "a header's value must not contain a line break or control character",
        ));
    }
    Template::parse(text).map_err(|error| Problem::invalid(error.to_string()))
}
