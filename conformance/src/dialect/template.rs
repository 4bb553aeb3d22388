//! The `${placeholders}` of a dialect file.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::types::Gap;

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{([a-z-]+)\}").expect("a valid pattern"));

/// What placeholders stand for.
#[derive(Default, Clone)]
pub struct Bindings(Vec<(&'static str, Value)>);

impl Bindings {
    pub fn with(mut self, name: &'static str, value: impl Into<Value>) -> Self {
        self.0.push((name, value.into()));
        self
    }

    /// Adds `${seconds}` and `${millis}`, if `text` is a duration as RFC 0011 writes one.
    pub fn with_duration(self, text: &str) -> Self {
        let units = [
            ("ms", 1),
            ("s", 1000),
            ("m", 60_000),
            ("h", 3_600_000),
            ("", 1000),
        ];
        let in_unit = |(unit, size): (&str, u64)| {
            text.strip_suffix(unit)?
                .parse::<u64>()
                .ok()?
                .checked_mul(size)
        };
        match units.into_iter().find_map(in_unit) {
            Some(millis) if millis % 1000 == 0 => {
                self.with("millis", millis).with("seconds", millis / 1000)
            }
            Some(millis) => self.with("millis", millis),
            None => self,
        }
    }

    pub fn get(&self, name: &str) -> Result<&Value, Gap> {
        let found = self.0.iter().rfind(|(bound, _)| *bound == name);
        found.map(|(_, value)| value).ok_or_else(|| {
            Gap(format!(
                "the check has no value for the dialect's ${{{name}}}"
            ))
        })
    }

    pub fn text(&self, template: &str) -> Result<String, Gap> {
        let (mut filled, mut done) = (String::new(), 0);
        for found in PLACEHOLDER.captures_iter(template) {
            filled.extend([
                &template[done..found.get_match().start()],
                &plain(self.get(&found[1])?),
            ]);
            done = found.get_match().end();
        }
        Ok(filled + &template[done..])
    }

    /// A string that is one placeholder and no more takes the type of what it stands for.
    pub fn value(&self, template: &Value) -> Result<Value, Gap> {
        match template {
            Value::String(text) => match PLACEHOLDER
                .captures(text)
                .filter(|found| found[0] == **text)
            {
                Some(whole) => self.get(&whole[1]).cloned(),
                None => self.text(text).map(Value::from),
            },
            Value::Array(items) => items.iter().map(|item| self.value(item)).collect(),
            Value::Object(members) => members
                .iter()
                .map(|(key, value)| Ok((self.text(key)?, self.value(value)?)))
                .collect(),
            other => Ok(other.clone()),
        }
    }
}

pub fn placeholders(text: &str) -> impl Iterator<Item = &str> {
    PLACEHOLDER
        .captures_iter(text)
        .filter_map(|found| Some(found.get(1)?.as_str()))
}

/// A string as it is, and any other value as JSON.
pub fn plain(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), String::from)
}
