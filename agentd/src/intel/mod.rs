//! One call to the model endpoint, in either dialect.

mod anthropic;
mod ending;
mod failure;
mod openai;
mod quiet;

use serde_json::Value;

pub use ending::Ending;
pub use failure::{IntelError, Retry};

use crate::config::{Config, Dialect};
use crate::http::client::{ClientRequest, ClientResponse};
use crate::http::retry_after::asked_wait;
use crate::net::{Connector, Url};
use crate::secret::{Redactor, SecretError, Template};
use crate::tool::schema::SchemaText;
use crate::tool::{Arguments, ToolResult};
use crate::util::json;
use crate::util::wait::Deadline;
use failure::status_error;
use quiet::Caller;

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
    pub input_schema: &'a SchemaText,
}

pub struct ModelReply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// As the endpoint counted them, or else estimated from the bytes.
    pub tokens: u64,
    pub ending: Ending,
    /// The provider's own word for the ending.
    pub reason: String,
    /// Knows the request's secrets, which may have rotated since.
    pub redactor: Redactor,
    /// The message in the dialect's own form. It is sent back unchanged in later steps.
    message: Value,
}

pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub arguments: Arguments,
}

/// What differs between the dialects.
struct Api {
    /// What follows `/v1`.
    path: &'static str,
    /// The token's header, and the text before the token.
    credential: (&'static str, &'static str),
    fixed_headers: &'static [(&'static str, &'static str)],
    max_tools: usize,
    /// Why a request that offers a tool with this schema would be refused, if so.
    objection: fn(&SchemaText) -> Option<&'static str>,
    encode: fn(&Prompt<'_>, &Config) -> Value,
    /// Takes the reply both parsed and as text.
    decode: fn(&Value, &str) -> Option<ModelReply>,
}

/// Makes one attempt. Secrets are read now, so a rotation takes effect at the next call.
pub fn call(
    config: &Config,
    prompt: &Prompt<'_>,
    tls: &Connector,
    deadline: &Deadline,
) -> Result<ModelReply, IntelError> {
    let api = api(config);
    let url = full_url(
        config.intelligence.as_ref().ok_or(IntelError::NoEndpoint)?,
        api.path,
    );
    let mut body = (api.encode)(prompt, config);
    if let Some(model) = &config.model {
        body["model"] = model.as_str().into();
    }
    let body = body.to_string();
    let request = request(api, &url, config).map_err(IntelError::Secret)?;
    let caller = Caller {
        model: config.model.clone(),
        headers: request.fingerprint(),
    };
    if let Some(left) = caller.quiet_left() {
        return Err(IntelError::Waiting(left));
    }
    let response = request.send(body.as_bytes(), tls, deadline)?;
    let wait = asked_wait(&response.head.fields);
    let reply = read_reply(api, response, body.len());
    if let (Err(_), Some(wait)) = (&reply, wait) {
        caller.keep_quiet(wait);
    }
    reply
}

/// The most tools that one request may offer.
pub fn max_tools(config: &Config) -> usize {
    api(config).max_tools
}

/// Why the endpoint would refuse a whole request for offering a tool with `schema`, if so.
pub fn objection_to(schema: &SchemaText, config: &Config) -> Option<&'static str> {
    (api(config).objection)(schema)
}

fn api(config: &Config) -> &'static Api {
    match config.pod.dialect {
        Some(Dialect::Anthropic) => &anthropic::API,
        Some(Dialect::OpenAi) | None => &openai::API,
    }
}

fn read_reply(api: &Api, response: ClientResponse, sent: usize) -> Result<ModelReply, IntelError> {
    let redirect = response.redirect();
    let (head, redactor) = (response.head, response.redactor);
    if !head.is_success() {
        let body = || json::to_unicode(response.body.bytes(MAX_ERROR_BYTES).unwrap_or_default());
        return Err(status_error(
            &head,
            &redirect.unwrap_or_else(body),
            &redactor,
        ));
    }
    let text = json::to_unicode(response.body.bytes(MAX_REPLY_BYTES)?);
    let document = serde_json::from_str(&text).map_err(|_| not_json(&text, &redactor))?;
    let decoded = (api.decode)(&document, &text);
    if failure::is_error(&document, decoded.is_some()) {
        return Err(status_error(&head, &text, &redactor));
    }
    let mut reply =
        decoded.ok_or_else(|| IntelError::Malformed("is not in the configured dialect".into()))?;
    reply.reason = redactor.quote(&reply.reason);
    if reply.ending == Ending::Failed {
        return Err(IntelError::Aborted(reply.reason));
    }
    if reply.calls.len() > MAX_CALLS_PER_REPLY {
        return Err(IntelError::Malformed("has too many tool calls".into()));
    }
    if reply.tokens == 0 {
        // Without this, an endpoint that reports no usage would have no budget.
        reply.tokens = (sent + text.len()) as u64 / 4;
    }
    Ok(ModelReply { redactor, ..reply })
}

/// A proxy's page is worth quoting. Broken JSON may hold an answer, which is never logged.
fn not_json(text: &str, redactor: &Redactor) -> IntelError {
    match text.trim() {
        "" => IntelError::Page("it is empty".into()),
        text if text.contains("\"content\"") => {
            IntelError::Malformed("is not JSON: it is cut short, or a stream".into())
        }
        text => IntelError::Page(redactor.quote(text)),
    }
}

/// Adds the API's path to what providers document as a base URL. Any other path is used as it is.
fn full_url(endpoint: &Url, rest: &str) -> Url {
    let base = endpoint.path.trim_end_matches('/');
    let mut segments = base.rsplit('/');
    let (last, before) = (segments.next().unwrap_or_default(), segments.next());
    let is_version = |segment: &str| matches!(segment.as_bytes(), [b'v', b'0'..=b'9', ..]);
    // Azure, Vertex and Databricks put no version of the API's own in their paths.
    let takes_no_version =
        before == Some("deployments") || matches!(last, "openapi" | "serving-endpoints");
    let is_base = matches!(last, "" | "api" | "openai" | "anthropic" | "compat")
        || takes_no_version
        || endpoint.path.ends_with('/');
    // Anthropic's clients add the version themselves. OpenAI's take a base that has it.
    let has_version = rest != anthropic::API.path && base.split('/').any(is_version);
    let path = if base.ends_with(rest) || !(is_base || is_version(last)) {
        endpoint.path.clone()
    } else if is_version(last) || has_version || takes_no_version {
        format!("{base}{rest}")
    } else {
        format!("{base}/v1{rest}")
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

fn sum_of(usage: &Value, counts: &[&str]) -> u64 {
    counts
        .iter()
        .filter_map(|&name| usage[name].as_u64())
        .fold(0, u64::saturating_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_url_is_completed_and_any_other_path_is_kept() {
        let (chat, messages) = (openai::API.path, anthropic::API.path);
        for (given, rest, sent) in [
            ("", messages, "/v1/messages"),
            ("/a/v1/", messages, "/a/v1/messages"),
            ("/anthropic", messages, "/anthropic/v1/messages"),
            ("/v1/a/anthropic", messages, "/v1/a/anthropic/v1/messages"),
            ("/v1beta/openai/", chat, "/v1beta/openai/chat/completions"),
            ("/api/paas/v4", chat, "/api/paas/v4/chat/completions"),
            ("/deployments/a", chat, "/deployments/a/chat/completions"),
            ("/v1/a/openapi", chat, "/v1/a/openapi/chat/completions"),
            ("/proxy/", chat, "/proxy/v1/chat/completions"),
            ("/v1/chat/completions/", chat, "/v1/chat/completions/"),
            ("/custom", messages, "/custom"),
        ] {
            let endpoint = Url::parse(&format!("http://localhost{given}")).unwrap();
            assert_eq!(full_url(&endpoint, rest).path, sent);
        }
    }
}
