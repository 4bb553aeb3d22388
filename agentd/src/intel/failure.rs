//! Why a model call failed, and whether to try it again.

use std::fmt;
use std::time::Duration;

use serde_json::Value;

use crate::http::retry_after::asked_wait;
use crate::http::{Fields, HttpError, ResponseHead};
use crate::secret::{Redactor, SecretError};

#[derive(Debug)]
pub enum IntelError {
    NoEndpoint,
    Secret(SecretError),
    /// This much is left of a wait that the endpoint asked for.
    Waiting(Duration),
    Transport(HttpError),
    Status {
        status: u16,
        detail: Option<String>,
        retry: Retry,
    },
    Malformed(String),
}

/// What an endpoint's refusal says about trying again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retry {
    Never,
    WithBackoff,
    After(Duration),
}

impl IntelError {
    pub fn retry(&self) -> Retry {
        match self {
            Self::Transport(HttpError::Io(_)) => Retry::WithBackoff,
            Self::Waiting(left) => Retry::After(*left),
            Self::Status { retry, .. } => *retry,
            _ => Retry::Never,
        }
    }

    /// Whether the same request should succeed once the endpoint, a key or an account is mended.
    pub fn is_temporary(&self) -> bool {
        let is_about_access = matches!(
            self,
            Self::Secret(_)
                | Self::Status {
                    status: 401..=403 | 429,
                    ..
                }
        );
        is_about_access || self.retry() != Retry::Never
    }
}

/// The error in a reply, wherever its provider puts it. Gateways also send one with status 200.
pub fn error_in(document: &Value) -> Option<&Value> {
    let places = ["/error", "/0/error", "/choices/0/error"];
    let mut found = places.iter().filter_map(|place| document.pointer(place));
    found.find(|error| words_of(error).is_some() || !error["code"].is_null())
}

pub fn status_error(head: &ResponseHead, body: &str, redactor: &Redactor) -> IntelError {
    let document: Value = serde_json::from_str(body).unwrap_or_default();
    let error = error_in(&document).unwrap_or(&document);
    let stated = error["code"].as_u64();
    let stated = stated.filter(|code| head.is_success() && (400..600).contains(code));
    let status = stated.map_or(head.status, |code| code as u16);
    let words = words_of(error).unwrap_or(body).trim();
    let detail = match status {
        _ if words.is_empty() => None,
        401 | 403 => Some(redactor.quote_refusal(words)),
        _ => Some(redactor.quote(words)),
    };
    let retry = if error["code"] == "insufficient_quota" {
        Retry::Never
    } else {
        retry_advice(status, &head.fields)
    };
    IntelError::Status {
        status,
        detail,
        retry,
    }
}

fn words_of(error: &Value) -> Option<&str> {
    [error, &error["message"], &error["detail"]]
        .into_iter()
        .find_map(|words| words.as_str().filter(|words| !words.is_empty()))
}

/// The rules that both providers' own clients follow. Anthropic's 529 is among the 5xx.
fn retry_advice(status: u16, fields: &Fields) -> Retry {
    let should_retry = match fields.get("x-should-retry") {
        Some("true") => true,
        Some("false") => false,
        _ => matches!(status, 408 | 409 | 429 | 500..),
    };
    if !should_retry {
        return Retry::Never;
    }
    asked_wait(fields).map_or(Retry::WithBackoff, Retry::After)
}

impl From<HttpError> for IntelError {
    fn from(error: HttpError) -> Self {
        Self::Transport(error)
    }
}

impl fmt::Display for IntelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoEndpoint => f.write_str("no model endpoint is configured"),
            Self::Secret(error) => write!(f, "the request was not sent: {error}"),
            Self::Waiting(left) => write!(
                f,
                "the request was not sent: the model endpoint asked for {left:.1?} more of quiet"
            ),
            Self::Transport(error) => write!(f, "no reply from the model endpoint: {error}"),
            Self::Status { status, detail, .. } => match detail {
                None => write!(f, "the model endpoint answered {status}"),
                Some(detail) => write!(f, "the model endpoint answered {status}: {detail}"),
            },
            Self::Malformed(problem) => write!(f, "the model endpoint's reply {problem}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure(status: u16, field: &str, body: &str) -> IntelError {
        let wire = format!("HTTP/1.1 {status} \r\n{field}\r\n\r\n");
        let head = ResponseHead::read(&mut wire.as_bytes()).unwrap();
        status_error(&head, body, &Redactor::default())
    }

    #[test]
    fn retries_follow_the_status_and_its_headers() {
        for (status, field, expected) in [
            (429, "retry-after: 2", Retry::After(Duration::from_secs(2))),
            (529, "server: a", Retry::WithBackoff),
            (500, "x-should-retry: false", Retry::Never),
            (400, "x-should-retry: true", Retry::WithBackoff),
            (400, "retry-after: 2", Retry::Never),
        ] {
            let retry = failure(status, field, "").retry();
            assert_eq!(retry, expected, "{status} {field}");
        }
    }

    #[test]
    fn the_providers_words_are_found_in_any_shape() {
        for (status, body) in [
            (400, r#"{"error":{"message":"why"}}"#),
            (400, r#"[{"error":{"code":400,"message":"why"}}]"#),
            (404, r#"{"error":"why"}"#),
            (403, r#"{"message":"why"}"#),
            (422, r#"{"detail":"why"}"#),
            (502, "why\n"),
        ] {
            let expected = format!("the model endpoint answered {status}: why");
            assert_eq!(failure(status, "a: b", body).to_string(), expected);
        }
    }

    #[test]
    fn an_error_inside_a_200_counts_as_its_own_status() {
        let error = failure(200, "a: b", r#"{"error":{"code":429,"message":"why"}}"#);
        assert_eq!(error.to_string(), "the model endpoint answered 429: why");
        assert_eq!(error.retry(), Retry::WithBackoff);
    }
}
