//! The scalar types of settings. Each has one parser, whether its text is from a file or a flag.

use std::time::Duration;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::choices::{Dialect, Mode, Tag};
use super::document::describe::{Defs, Describe, FromText, Textual, mismatch};
use super::document::{Data, Place, Report};
use super::problem::{Code, Problem};
use crate::log::{Level, LogFormat};
use crate::net::Url;
use crate::secret;
use crate::util::cron::Cron;
use crate::util::words::Word;
use crate::util::{features, hints};

/// Any string that may be logged or handed to a child (RFC 0017 §6.2).
impl FromText for String {
    fn from_text(text: &str) -> Result<Self, Problem> {
        check_plain(text).map(|()| text.into())
    }
}

pub fn check_plain(text: &str) -> Result<(), Problem> {
    if !text.bytes().any(|byte| byte == b'{' || byte == 0) {
        return Ok(());
    }
    if secret::holds_reference(text) {
        let problem = Problem::new(
            Code::SecretMisplaced,
            "a secret reference is allowed only in a header's value",
        );
        return Err(problem.hint("a server gets secrets through env_passthrough"));
    }
    if text.contains('\0') {
        Err(Problem::invalid("must not contain a NUL character"))
    } else {
        Ok(())
    }
}

/// A string with something in it.
pub struct NonEmpty(pub String);

impl Textual for NonEmpty {}

impl FromText for NonEmpty {
    fn from_text(text: &str) -> Result<Self, Problem> {
        if text.trim().is_empty() {
            Err(Problem::invalid("must not be empty"))
        } else {
            String::from_text(text).map(Self)
        }
    }
}

/// A whole number in a range.
#[derive(Clone, Copy)]
pub struct Count<const MIN: u64, const MAX: u64 = { u64::MAX }>(pub u64);

pub type TokenCount = Count<1, { u32::MAX as u64 }>;

impl<const MIN: u64, const MAX: u64> Count<MIN, MAX> {
    pub fn new(value: i128) -> Result<Self, Problem> {
        let msg = match u64::try_from(value) {
            Ok(value) if (MIN..=MAX).contains(&value) => return Ok(Self(value)),
            _ if value < MIN.into() => format!("must be at least {MIN}"),
            _ => format!("must be at most {MAX}"),
        };
        Err(Problem::new(Code::OutOfRange, msg))
    }
}

impl<const MIN: u64, const MAX: u64> FromText for Count<MIN, MAX> {
    fn from_text(text: &str) -> Result<Self, Problem> {
        Self::new(
            text.trim()
                .parse()
                .map_err(|_| Problem::new(Code::WrongType, "expected a whole number"))?,
        )
    }
}

impl<const MIN: u64, const MAX: u64> Describe for Count<MIN, MAX> {
    /// It states no `maximum`, which would narrow what RFC 0017 §4.2 promises.
    fn schema(_: &mut Defs) -> Value {
        json!({"type": "integer", "minimum": MIN})
    }

    fn read(place: &Place<'_>, report: &mut Report) -> Option<Self> {
        let value = match *place.data()? {
            Data::Integer(value) => value.into(),
            // To JSON Schema, 5.0 and 1e3 are integers.
            Data::Real(value) if value.fract() == 0.0 => value as i128,
            _ => return mismatch(place, "a whole number", report),
        };
        report.accept(place, Self::new(value))
    }
}

impl FromText for Duration {
    fn from_text(text: &str) -> Result<Self, Problem> {
        let text = text.trim();
        let (digits, unit) = text.split_at(
            text.find(|c: char| !c.is_ascii_digit())
                .unwrap_or(text.len()),
        );
        let millis_each = match unit {
            "ms" if !digits.is_empty() => 1,
            "s" | "" if !digits.is_empty() => 1000,
            "m" if !digits.is_empty() => 60_000,
            "h" if !digits.is_empty() => 3_600_000,
            _ => {
                return Err(Problem::invalid(
                    "expected a duration such as 500ms, 30s, 5m or 1h, or bare seconds",
                ));
            }
        };
        let count = digits.parse::<u64>().ok();
        let duration =
            count.and_then(|count| Duration::from_millis(count).checked_mul(millis_each));
        duration.ok_or_else(|| Problem::new(Code::OutOfRange, "the duration is too long"))
    }
}

/// A duration above zero. A file gives it in whole seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timeout(pub Duration);

impl FromText for Timeout {
    fn from_text(text: &str) -> Result<Self, Problem> {
        match Duration::from_text(text)? {
            Duration::ZERO => Err(Problem::new(Code::OutOfRange, "must be above zero")),
            duration => Ok(Self(duration)),
        }
    }
}

impl Describe for Timeout {
    fn schema(defs: &mut Defs) -> Value {
        Count::<1>::schema(defs)
    }

    fn read(place: &Place<'_>, report: &mut Report) -> Option<Self> {
        Count::<1>::read(place, report).map(|Count(secs)| Self(Duration::from_secs(secs)))
    }
}

impl Serialize for Timeout {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.subsec_nanos() {
            0 => serializer.serialize_u64(self.0.as_secs()),
            _ => serializer.serialize_f64(self.0.as_secs_f64()),
        }
    }
}

impl FromText for bool {
    fn from_text(text: &str) -> Result<Self, Problem> {
        match text.trim().to_ascii_lowercase().as_str() {
            "true" | "1" | "yes" | "on" => Ok(true),
            "false" | "0" | "no" | "off" => Ok(false),
            _ => Err(Problem::invalid("expected true or false")),
        }
    }
}

impl Textual for Url {}

impl FromText for Url {
    fn from_text(text: &str) -> Result<Self, Problem> {
        check_plain(text)?;
        let url = Url::parse(text.trim()).map_err(|error| Problem::invalid(error.to_string()))?;
        if url.secure && !features::TLS {
            return Err(Problem::lacking("an https:// URL", "tls"));
        }
        if !url.secure && !url.is_loopback() {
            return Err(Problem::invalid("plain http:// is for loopback only").hint("use https://"));
        }
        Ok(url)
    }
}

/// `HOST:PORT` to listen on. With no host, it is every interface.
pub struct ListenAddress(pub String);

impl FromText for ListenAddress {
    fn from_text(text: &str) -> Result<Self, Problem> {
        let address = if text.starts_with(':') {
            format!("0.0.0.0{text}")
        } else {
            text.into()
        };
        let has_port = address
            .rsplit_once(':')
            .is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        let is_address =
            has_port && !address.contains('/') && Url::parse(&format!("http://{address}")).is_ok();
        is_address
            .then(|| Self(text.into()))
            .ok_or_else(|| Problem::invalid("expected HOST:PORT"))
    }
}

impl FromText for Cron {
    fn from_text(text: &str) -> Result<Self, Problem> {
        if !features::CRON {
            return Err(Problem::lacking("--cron", "cron"));
        }
        Cron::parse(text).map_err(Problem::invalid)
    }
}

/// A word whose parser needs no code or message of its own.
pub trait Choice: Word {}

impl Choice for Level {}
impl Choice for LogFormat {}
impl Choice for Mode {}
impl Choice for Dialect {}

impl<W: Choice> FromText for W {
    fn from_text(text: &str) -> Result<Self, Problem> {
        parse_word(text, Code::InvalidValue)
    }
}

impl FromText for Tag {
    fn from_text(text: &str) -> Result<Self, Problem> {
        parse_word(text, Code::UnknownTag)
    }
}

/// Looks up a word. Only a near miss is quoted: any other text may be a misplaced secret.
pub fn parse_word<W: Word>(text: &str, code: Code) -> Result<W, Problem> {
    if let Some(index) = W::WORDS.iter().position(|word| *word == text) {
        return Ok(W::VALUES[index]);
    }
    let choices = W::WORDS.join("|");
    let Some(word) = hints::nearest(text, W::WORDS.iter().copied()) else {
        return Err(Problem::new(code, format!("expected one of {choices}")));
    };
    let msg = format!("'{}' is not one of {choices}", text.escape_debug());
    Err(Problem {
        value: Some(text.into()),
        ..Problem::new(code, msg).suggest(Some(word))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_follow_the_grammar() {
        for (text, millis) in [
            ("500ms", 500),
            ("30s", 30_000),
            ("5m", 300_000),
            ("1h", 3_600_000),
            ("7", 7000),
        ] {
            assert_eq!(Duration::from_text(text), Ok(Duration::from_millis(millis)));
        }
        for text in [
            "",
            "s",
            "-1",
            "1.5s",
            "1d",
            "1h30m",
            "99999999999999999999999h",
        ] {
            assert!(Duration::from_text(text).is_err(), "{text}");
        }
    }

    #[test]
    fn plain_http_is_refused_off_loopback() {
        assert!(Url::from_text("http://[::1]:80/v1").is_ok());
        assert!(Url::from_text("http://127.0.0.1.example.com/").is_err());
    }

    #[test]
    fn only_a_near_miss_is_quoted() {
        let near = parse_word::<Tag>("sensitiv", Code::UnknownTag).unwrap_err();
        assert_eq!(near.value.as_deref(), Some("sensitiv"));
        let far = parse_word::<Tag>("hunter2", Code::UnknownTag).unwrap_err();
        assert!(!format!("{far:?}").contains("hunter2"));
    }
}
