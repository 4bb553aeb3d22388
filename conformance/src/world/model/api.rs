//! Which API a request speaks.

use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ModelApi {
    /// OpenAI's Chat Completions.
    Chat,
    /// OpenAI's Responses.
    Responses,
    /// Anthropic's Messages.
    Anthropic,
}

impl ModelApi {
    /// Only the end of the path counts, since an SDK adds its own path to the URL that it is given.
    /// A target may also take that URL as it is, and then the body tells.
    pub(super) fn of(path: &str, body: &Value) -> Self {
        let has_input_alone = body.get("input").is_some() && body.get("messages").is_none();
        if path.ends_with(ModelApi::Anthropic.path()) {
            ModelApi::Anthropic
        } else if path.ends_with(ModelApi::Responses.path()) || has_input_alone {
            ModelApi::Responses
        } else {
            ModelApi::Chat
        }
    }

    /// What follows `/v1`.
    pub fn path(self) -> &'static str {
        match self {
            ModelApi::Chat => "/chat/completions",
            ModelApi::Responses => "/responses",
            ModelApi::Anthropic => "/messages",
        }
    }
}
