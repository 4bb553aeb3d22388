//! One call to the model endpoint, in either dialect.

mod anthropic;
mod openai;

use std::fmt;
use std::time::Duration;

use serde_json::Value;

use crate::config::{Config, Dialect};
use crate::http::client::{ClientRequest, ClientResponse};
use crate::http::{Fields, HttpError};
use crate::net::{Connector, Url};
use crate::secret::{SecretError, Template};
use crate::tool::ToolResult;
use crate::util::wait::Deadline;

const MAX_REPLY_BYTES: usize = 8 << 20;
const MAX_ERROR_BYTES: usize = 64 << 10;
const MAX_CALLS_PER_REPLY: usize = 128;

/// What the model is shown.
pub struct Prompt<'a> {
    pub task: &'a str,
    pub history: &'a [Exchange],
    pub tools: &'a [ToolOffer<'a>],
}

/// A past step: the model's reply, and one result for each of its calls.
pub struct Exchange {
    pub reply: ModelReply,
    pub results: Vec<ToolResult>,
}

pub struct ToolOffer<'a> {
    pub name: &'a str,
    pub description: &'a str,
    pub input_schema: &'a Value,
}

pub struct ModelReply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// As the endpoint counted them, or else estimated from the bytes.
    pub tokens: u64,
    /// The message in the dialect's own form. It is sent back unchanged in later steps.
    message: Value,
}

pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// Anything but an object means that the model wrote bad arguments.
    pub arguments: Value,
}

#[derive(Debug)]
pub enum IntelError {
    NoEndpoint,
    Secret(SecretError),
    Transport(HttpError),
    Status {
        status: u16,
        detail: Option<String>,
        retry: Retry,
    },
    Malformed(&'static str),
}

/// What an endpoint's refusal says about trying again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retry {
    Never,
    WithBackoff,
    After(Duration),
}

/// What differs between the dialects.
struct Api {
    /// What follows `/v1`.
    path: &'static str,
    /// The token's header, and the text before the token.
    credential: (&'static str, &'static str),
    fixed_headers: &'static [(&'static str, &'static str)],
    encode: fn(&Prompt<'_>, &Config) -> Value,
    decode: fn(Value) -> Option<ModelReply>,
}

/// Makes one attempt. Secrets are read now, so a rotation takes effect at the next call.
pub fn call(
    config: &Config,
    prompt: &Prompt<'_>,
    tls: &Connector,
    deadline: &Deadline,
) -> Result<ModelReply, IntelError> {
    let api = match config.pod.dialect {
        Some(Dialect::Anthropic) => &anthropic::API,
        Some(Dialect::OpenAi) | None => &openai::API,
    };
    let url = full_url(
        config.intelligence.as_ref().ok_or(IntelError::NoEndpoint)?,
        api.path,
    );
    let mut body = (api.encode)(prompt, config);
    if let Some(model) = &config.model {
        body["model"] = model.as_str().into();
    }
    let body = body.to_string();
    let response = request(api, &url, config)
        .map_err(IntelError::Secret)?
        .send(body.as_bytes(), tls, deadline)?;
    if !response.head.is_success() {
        return Err(status_error(response));
    }
    let bytes = response.body.bytes(MAX_REPLY_BYTES)?;
    let mut document =
        serde_json::from_slice(&bytes).map_err(|_| IntelError::Malformed("is not JSON"))?;
    response.redactor.json(&mut document);
    let mut reply =
        (api.decode)(document).ok_or(IntelError::Malformed("is not in the configured dialect"))?;
    if reply.calls.len() > MAX_CALLS_PER_REPLY {
        return Err(IntelError::Malformed("has too many tool calls"));
    }
    if reply.tokens == 0 {
        // Without this, an endpoint that reports no usage would have no budget.
        reply.tokens = (body.len() + bytes.len()) as u64 / 4;
    }
    Ok(reply)
}

impl IntelError {
    pub fn retry(&self) -> Retry {
        match self {
            Self::Transport(HttpError::Io(_)) => Retry::WithBackoff,
            Self::Status { retry, .. } => *retry,
            _ => Retry::Never,
        }
    }

    /// Whether the cause may go away by itself, as a secret file does when it is mounted again.
    pub fn is_temporary(&self) -> bool {
        matches!(self, Self::Secret(_)) || self.retry() != Retry::Never
    }
}

fn full_url(endpoint: &Url, rest: &str) -> Url {
    let path = match endpoint.path.trim_end_matches('/') {
        "" => format!("/v1{rest}"),
        base if base.ends_with("/v1") => format!("{base}{rest}"),
        _ => endpoint.path.clone(),
    };
    Url {
        path,
        ..endpoint.clone()
    }
}

fn request<'a>(api: &Api, url: &'a Url, config: &Config) -> Result<ClientRequest<'a>, SecretError> {
    let mut request = ClientRequest::new("POST", url);
    request.set("accept", "application/json");
    api.fixed_headers
        .iter()
        .for_each(|(name, value)| request.set(name, value));
    let (name, prefix) = api.credential;
    let is_declared = config
        .intelligence_headers
        .iter()
        .any(|(declared, _)| declared.eq_ignore_ascii_case(name));
    if let Some(token) = config
        .pod
        .intelligence_token
        .clone()
        .filter(|_| !is_declared)
    {
        request.set_template(name, &Template::prefixed(prefix, token))?;
    }
    request.set_declared(&config.intelligence_headers)?;
    Ok(request)
}

fn status_error(response: ClientResponse) -> IntelError {
    let status = response.head.status;
    // A refusal of the credential tends to quote part of it, which no redactor can recognize.
    if matches!(status, 401 | 403) {
        return IntelError::Status {
            status,
            detail: None,
            retry: Retry::Never,
        };
    }
    let document: Value = response
        .body
        .bytes(MAX_ERROR_BYTES)
        .ok()
        .and_then(|bytes| serde_json::from_slice(&bytes).ok())
        .unwrap_or_default();
    let error = &document["error"];
    let detail = error["message"]
        .as_str()
        .or(error.as_str())
        .map(|words| response.redactor.quote(words));
    let is_out_of_credit = error["code"] == "insufficient_quota";
    let retry = if is_out_of_credit {
        Retry::Never
    } else {
        retry_advice(status, &response.head.fields)
    };
    IntelError::Status {
        status,
        detail,
        retry,
    }
}

/// The rules that both providers' own clients follow. Anthropic's 529 is among the 5xx.
fn retry_advice(status: u16, fields: &Fields) -> Retry {
    if fields.get("x-should-retry") == Some("false") || !matches!(status, 408 | 409 | 429 | 500..) {
        return Retry::Never;
    }
    let wait = |name, per_second: f64| {
        Duration::try_from_secs_f64(fields.get(name)?.parse::<f64>().ok()? / per_second).ok()
    };
    wait("retry-after-ms", 1000.0)
        .or_else(|| wait("retry-after", 1.0))
        .map_or(Retry::WithBackoff, Retry::After)
}

fn sum_of(usage: &Value, counts: &[&str]) -> u64 {
    counts
        .iter()
        .filter_map(|&name| usage[name].as_u64())
        .fold(0, u64::saturating_add)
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
    use crate::http::ResponseHead;

    #[test]
    fn only_an_empty_path_or_v1_is_completed() {
        for (given, sent) in [
            ("", "/v1/messages"),
            ("/a/v1/", "/a/v1/messages"),
            ("/custom", "/custom"),
        ] {
            let endpoint = Url::parse(&format!("http://localhost{given}")).unwrap();
            assert_eq!(full_url(&endpoint, "/messages").path, sent);
        }
    }

    #[test]
    fn retries_follow_the_status_and_its_headers() {
        for (status, field, expected) in [
            (429, "retry-after: 2", Retry::After(Duration::from_secs(2))),
            (
                429,
                "retry-after-ms: 250",
                Retry::After(Duration::from_millis(250)),
            ),
            (503, "retry-after: 1e999", Retry::WithBackoff),
            (529, "server: a", Retry::WithBackoff),
            (500, "x-should-retry: false", Retry::Never),
            (400, "retry-after: 2", Retry::Never),
        ] {
            let wire = format!("HTTP/1.1 {status} \r\n{field}\r\n\r\n");
            let head = ResponseHead::read(&mut wire.as_bytes()).unwrap();
            assert_eq!(
                retry_advice(status, &head.fields),
                expected,
                "{status} {field}"
            );
        }
    }
}
