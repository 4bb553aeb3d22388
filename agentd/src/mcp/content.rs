//! A server's results as the model sees them: tools, their results, and resources, all as text.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::value::RawValue;

use super::inbox::Payload;
use super::{MAX_MESSAGE_BYTES, McpError};
use crate::secret::Redactor;
use crate::tool::{Tool, ToolResult, schema};
use crate::util::json::{self, Members};

/// What a read of a resource gave.
pub struct Contents {
    pub text: String,
    /// Of what was read, with binary data and without `_meta`, which may differ each time.
    pub digest: u64,
}

pub fn tool(listing: &Members<'_>, redactor: &Redactor) -> Option<Tool> {
    Some(Tool {
        name: listing.text("name")?,
        description: redactor.text(listing.text("description").unwrap_or_default()),
        input_schema: schema::fit(listing.get("inputSchema").unwrap_or_default()).into(),
    })
}

pub fn tool_result(payload: &Payload) -> Result<ToolResult, McpError> {
    let result = complete(payload)?;
    let mut blocks = texts(&result, "content");
    if let Some(structured) = result.raw("structuredContent").map(json::compact) {
        // A server is asked to repeat it as text, but many give only a summary there.
        if !blocks.iter().any(|text| repeats(text, &structured)) {
            blocks.push(structured);
        }
    }
    Ok(ToolResult {
        text: joined(blocks, payload),
        is_error: result.get("isError") == Some(true),
    })
}

/// The official SDKs give a plain result as text, and again as the only member of an object.
fn repeats(text: &str, structured: &str) -> bool {
    let is_only_member = |value: &str| {
        let key = structured
            .strip_prefix('{')
            .and_then(|rest| rest.strip_suffix('}')?.strip_suffix(value))
            .and_then(|rest| rest.strip_suffix(':'));
        key.is_some_and(|key| serde_json::from_str::<String>(key).is_ok())
    };
    let as_json = serde_json::from_str(text).map(json::compact);
    as_json.is_ok_and(|value| value == structured || is_only_member(&value))
        || serde_json::to_string(text).is_ok_and(|value| is_only_member(&value))
}

pub fn resource(payload: &Payload) -> Result<Contents, McpError> {
    let (result, mut hasher) = (complete(payload)?, DefaultHasher::new());
    for block in result.objects("contents") {
        let parts = ["uri", "text", "blob"].map(|key| block.raw(key).map(RawValue::get));
        parts.hash(&mut hasher);
    }
    Ok(Contents {
        text: joined(texts(&result, "contents"), payload),
        digest: hasher.finish(),
    })
}

fn complete(payload: &Payload) -> Result<Members<'_>, McpError> {
    let result = payload.members();
    if result.text("resultType").as_deref() == Some("input_required") {
        return Err(McpError::Violation(
            "asked for input, which agentd cannot give",
        ));
    }
    Ok(result)
}

fn joined(blocks: Vec<String>, payload: &Payload) -> String {
    let whole = blocks
        .into_iter()
        .reduce(|whole, next| whole + "\n" + &next);
    payload.redactor.text(whole.unwrap_or_default())
}

/// Content blocks or resource contents, as text.
fn texts(result: &Members<'_>, key: &str) -> Vec<String> {
    let render = |block: Members<'_>| {
        let Some(resource) = block.object("resource") else {
            return text_of(&block);
        };
        // The model needs the URI to ask a tool for the same resource.
        let uri = resource.text("uri").unwrap_or_default();
        format!("[resource: {uri}]\n{}", text_of(&resource))
    };
    // Each block costs memory of its own, and the model is shown far fewer than this.
    let blocks = result.objects(key).take(MAX_MESSAGE_BYTES / 64);
    blocks.map(render).collect()
}

/// Binary data is named and left out.
fn text_of(block: &Members<'_>) -> String {
    if let Some(text) = block.text("text") {
        return text;
    }
    if block.text("type").as_deref() == Some("resource_link") {
        let parts = ["uri", "name", "description"].into_iter();
        let parts: Vec<_> = parts.filter_map(|key| block.text(key)).collect();
        return format!("[link: {}]", parts.join(" | "));
    }
    let kind = block.text("mimeType");
    format!("[{} content left out]", kind.as_deref().unwrap_or("binary"))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn payload(result: Value) -> Payload {
        Payload {
            result: serde_json::value::to_raw_value(&result).unwrap(),
            redactor: Redactor::default(),
        }
    }

    #[test]
    fn binary_blocks_are_named_and_text_is_kept() {
        let content = json!([
            {"type": "text", "text": "a"},
            {"type": "image", "mimeType": "image/png", "data": "AAAA"},
            {"type": "resource", "resource": {"uri": "x://y", "text": "b"}},
            {"type": "resource_link", "uri": "x://z", "name": "c"},
        ]);
        assert_eq!(
            tool_result(&payload(json!({"content": content})))
                .unwrap()
                .text,
            "a\n[image/png content left out]\n[resource: x://y]\nb\n[link: x://z | c]"
        );
    }

    #[test]
    fn structured_content_is_shown_once() {
        for (text, shown) in [
            ("1 row", "1 row\n{\"a\":1}"),
            ("{ \"a\": 1 }", "{ \"a\": 1 }"),
        ] {
            let result = json!({"content": [{"text": text}], "structuredContent": {"a": 1}});
            assert_eq!(tool_result(&payload(result)).unwrap().text, shown);
        }
    }

    #[test]
    fn structured_content_that_only_wraps_the_text_is_left_out() {
        for (text, structured, is_repeated) in [
            ("a \"b\"\n", json!({"result": "a \"b\"\n"}), true),
            ("7", json!({"result": 7}), true),
            ("7", json!({"result": "7"}), true),
            ("7", json!({"result": 17}), false),
            ("ok", json!({"id": 1, "status": "ok"}), false),
        ] {
            assert_eq!(repeats(text, &structured.to_string()), is_repeated);
        }
    }

    #[test]
    fn a_change_in_binary_data_changes_the_digest() {
        let read = |blob| resource(&payload(json!({"contents": [{"blob": blob}]}))).unwrap();
        assert_ne!(read("AAAA").digest, read("BBBB").digest);
    }
}
