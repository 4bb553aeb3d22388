//! The HTTP headers that repeat parts of a request's body from revision 2026-07-28 on.

use serde_json::Value;

use crate::net;

/// `Mcp-Method`, and `Mcp-Name` for a method that has a subject.
pub fn routing_headers(method: &str, params: &Value) -> Vec<(String, String)> {
    let subject = match method {
        "tools/call" => params["name"].as_str(),
        "resources/read" => params["uri"].as_str(),
        _ => None,
    };
    let name = subject.map(|subject| ("mcp-name".into(), encode_value(subject)));
    [("mcp-method".into(), encode_value(method))]
        .into_iter()
        .chain(name)
        .collect()
}

/// An `Mcp-Param-*` header for each argument whose schema has an `x-mcp-header`.
pub fn argument_headers(schema: &Value, arguments: &Value) -> Vec<(String, String)> {
    let mut headers = Vec::new();
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        let text = match &arguments[key] {
            Value::String(text) => text.clone(),
            scalar @ (Value::Bool(_) | Value::Number(_)) => scalar.to_string(),
            nested => {
                headers.extend(argument_headers(property, nested));
                continue;
            }
        };
        let name = property["x-mcp-header"]
            .as_str()
            .filter(|name| net::is_token(name));
        headers.extend(name.map(|name| (format!("mcp-param-{name}"), encode_value(&text))));
    }
    headers
}

/// Text that a header cannot carry as it is goes in the protocol's Base64 wrapper.
fn encode_value(text: &str) -> String {
    const ALPHABET: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let looks_wrapped = text.starts_with("=?base64?") && text.ends_with("?=");
    if text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        && text.trim() == text
        && !looks_wrapped
    {
        return text.into();
    }
    let mut encoded = String::new();
    for chunk in text.as_bytes().chunks(3) {
        let bits = (0..3).fold(0, |bits, index| {
            bits << 8 | usize::from(*chunk.get(index).unwrap_or(&0))
        });
        let digit = |index: usize| {
            if index > chunk.len() {
                '='
            } else {
                ALPHABET[bits >> (18 - 6 * index) & 63].into()
            }
        };
        encoded.extend((0..4).map(digit));
    }
    format!("=?base64?{encoded}?=")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn text_that_would_break_a_header_is_wrapped() {
        assert_eq!(encode_value("file:///a b"), "file:///a b");
        assert_eq!(encode_value("a\r\nb"), "=?base64?YQ0KYg==?=");
        assert_eq!(encode_value("é語"), "=?base64?w6noqp4=?=");
    }

    #[test]
    fn marked_arguments_become_headers_at_any_depth() {
        let marked = |name| json!({"x-mcp-header": name});
        let schema = json!({
            "properties": {
                "a": marked("A"),
                "b": {"properties": {"c": marked("C")}},
                "d": marked("D"),
                "e": marked("no good"),
            },
        });
        let headers = argument_headers(&schema, &json!({"a": "x", "b": {"c": 7}, "e": "y"}));
        assert_eq!(
            headers,
            [
                ("mcp-param-A".into(), "x".into()),
                ("mcp-param-C".into(), "7".into())
            ]
        );
    }
}
