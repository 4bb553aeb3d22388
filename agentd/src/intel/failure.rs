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
    /// The provider's filter refused the prompt, in these words.
    Filtered(String),
    /// The provider broke its reply off, for this reason.
    Aborted(String),
    /// Something other than a model answered, with this.
    Page(String),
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
            Self::Transport(HttpError::Io(_)) | Self::Aborted(_) => Retry::WithBackoff,
            Self::Waiting(left) => Retry::After(*left),
            Self::Status { retry, .. } => *retry,
            _ => Retry::Never,
        }
    }

    /// Whether the same request should succeed once the endpoint, a key or an account is mended,
    /// and costs nothing until then.
    pub fn is_temporary(&self) -> bool {
        match self {
            Self::Secret(_) | Self::Page(_) | Self::Waiting(_) => true,
            Self::Status { status, .. } if !matches!(status, 200..300 | 400 | 413 | 422) => true,
            Self::Aborted(_) => false,
            _ => self.retry() != Retry::Never,
        }
    }
}

/// Gateways send errors with status 200 too. A reply that `is_decoded` may have other messages.
pub fn is_error(document: &Value, is_decoded: bool) -> bool {
    error_in(document).is_some() || (!is_decoded && words_of(document).is_some())
}

/// The error in a reply, wherever its provider puts it.
fn error_in(document: &Value) -> Option<&Value> {
    let places = [
        "/error",
        "/error/0",
        "/errors/0",
        "/0/error",
        "/choices/0/error",
    ];
    let mut found = places.iter().filter_map(|place| document.pointer(place));
    found.find(|error| words_of(error).is_some() || !error["code"].is_null())
}

pub fn status_error(head: &ResponseHead, body: &str, redactor: &Redactor) -> IntelError {
    let document: Value = serde_json::from_str(body).unwrap_or_default();
    let error = error_in(&document).unwrap_or(&document);
    let status = stated_status(error).filter(|_| head.is_success());
    let status = status.unwrap_or(head.status);
    // OpenRouter's own words say only that the provider behind it failed.
    let cause = error["metadata"]["raw"].as_str();
    let words: Vec<_> = [words_of(error).unwrap_or(body).trim()]
        .into_iter()
        .chain(cause)
        .collect();
    let detail = match (status, words.join(": ")) {
        (_, words) if words.is_empty() => None,
        (401 | 403, words) => Some(redactor.quote_refusal(&words)),
        (_, words) => Some(redactor.quote(&words)),
    };
    let retry = match (error["code"].as_str(), retry_advice(status, &head.fields)) {
        (Some("content_filter" | "content_policy_violation"), _) => {
            return IntelError::Filtered(detail.unwrap_or_default());
        }
        (Some("insufficient_quota"), _) => Retry::Never,
        (_, Retry::WithBackoff) => stated_wait(error).map_or(Retry::WithBackoff, Retry::After),
        (_, retry) => retry,
    };
    IntelError::Status {
        status,
        detail,
        retry,
    }
}

fn stated_status(error: &Value) -> Option<u16> {
    let code = error["code"].to_string().trim_matches('"').parse().ok();
    code.filter(|code| (400..600).contains(code))
        .or(match error["type"].as_str() {
            Some("rate_limit_error") => Some(429),
            Some("overloaded_error" | "server_error" | "api_error") => Some(500),
            _ => None,
        })
}

/// Gemini asks for its wait in the body.
fn stated_wait(error: &Value) -> Option<Duration> {
    let mut details = error["details"].as_array()?.iter();
    let seconds = details.find_map(|detail| detail["retryDelay"].as_str()?.strip_suffix('s'))?;
    Duration::try_from_secs_f64(seconds.parse().ok()?).ok()
}

fn words_of(error: &Value) -> Option<&str> {
    let places = ["", "/message", "/detail", "/msg", "/base_resp/status_msg"];
    let mut found = places
        .iter()
        .filter_map(|place| error.pointer(place)?.as_str());
    found.find(|words| !words.is_empty())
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
            Self::Filtered(words) => write!(f, "the model endpoint refused the prompt: {words}"),
            Self::Aborted(reason) => write!(f, "the model endpoint broke its reply off: {reason}"),
            Self::Page(text) => write!(f, "the model endpoint's reply is not JSON: {text}"),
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
            (400, r#"{"errors":[{"msg":"why"}]}"#),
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

    #[test]
    fn a_wait_or_a_cause_may_be_deep_in_the_body() {
        let gemini = r#"[{"error":{"code":429,"details":[{},{"retryDelay":"3s"}]}}]"#;
        let wait = Retry::After(Duration::from_secs(3));
        assert_eq!(failure(429, "a: b", gemini).retry(), wait);
        let router = r#"{"error":{"message":"failed","metadata":{"raw":"why"}}}"#;
        assert!(
            failure(400, "a: b", router)
                .to_string()
                .ends_with("failed: why")
        );
    }

    #[test]
    fn only_what_is_free_and_may_pass_is_temporary() {
        for (status, is_temporary) in [(401, true), (404, true), (503, true), (400, false)] {
            assert_eq!(failure(status, "a: b", "").is_temporary(), is_temporary);
        }
        assert!(IntelError::Page("<html>".into()).is_temporary());
        assert!(!IntelError::Aborted("error".into()).is_temporary());
    }
}
