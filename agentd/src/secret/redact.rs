//! Keeps secrets out of text that a peer sent or a user mistyped.

use serde_json::Value;

use super::{MASK, Secret, SecretSource};
use crate::util::text;

/// Masking anything shorter would garble ordinary text and protect nothing.
const MIN_SECRET_BYTES: usize = 4;
const MAX_QUOTE_BYTES: usize = 300;

/// Masks known secrets. It lives only as long as the request or step that read them.
#[derive(Clone, Debug, Default)]
pub struct Redactor(Vec<Secret>);

impl Redactor {
    /// Knows what each of `sources` holds right now. Each line of a value is masked by itself.
    pub fn knowing<'a>(sources: impl IntoIterator<Item = &'a SecretSource>) -> Self {
        let mut redactor = Self::default();
        for value in sources.into_iter().filter_map(|source| source.fetch().ok()) {
            value
                .0
                .lines()
                .for_each(|line| redactor.add(Secret::new(line.trim())));
        }
        redactor
    }

    pub fn add(&mut self, secret: Secret) {
        if secret.0.len() >= MIN_SECRET_BYTES && !self.0.contains(&secret) {
            // Longest first, in case one secret is part of another.
            let index = self
                .0
                .partition_point(|known| known.0.len() > secret.0.len());
            self.0.insert(index, secret);
        }
    }

    pub fn text(&self, text: String) -> String {
        self.0.iter().fold(text, |text, Secret(secret)| {
            if text.contains(secret) {
                text.replace(secret, MASK)
            } else {
                text
            }
        })
    }

    /// Masks every string value in a JSON document.
    pub fn json(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.text(std::mem::take(text)),
            Value::Array(items) => items.iter_mut().for_each(|item| self.json(item)),
            Value::Object(members) => members.values_mut().for_each(|member| self.json(member)),
            _ => {}
        }
    }

    /// A peer's words, fit for an event: masked first, so that the cut cannot split a secret.
    pub fn quote(&self, words: &str) -> String {
        text::clip(self.text(words.into()), MAX_QUOTE_BYTES)
    }
}

/// A name or path from the config, fit for a message. A credential may have been pasted there.
pub fn conceal(name: &str) -> String {
    let is_path = name.starts_with(['/', '.']);
    if !is_path && looks_like_credential(name) {
        return MASK.into();
    }
    let printable = name
        .chars()
        .take(MAX_QUOTE_BYTES)
        .map(|c| if c.is_control() { '\u{fffd}' } else { c });
    printable.collect()
}

/// Whether `text` has a well-known key prefix, or a run too long or too mixed to be a word.
pub fn looks_like_credential(text: &str) -> bool {
    const PREFIXES: [&str; 9] = [
        "sk-",
        "sk_",
        "ghp_",
        "github_pat_",
        "glpat-",
        "xox",
        "AKIA",
        "eyJ",
        "Bearer ",
    ];
    let is_random = |run: &str| {
        run.len() >= 24 || (run.len() >= 10 && run.bytes().filter(u8::is_ascii_digit).count() >= 3)
    };
    PREFIXES.iter().any(|prefix| text.starts_with(prefix))
        || text.contains(['=', '"', '@'])
        || text
            .split(|c: char| !c.is_ascii_alphanumeric())
            .any(is_random)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_that_contains_another_is_masked_whole() {
        let mut redactor = Redactor::default();
        redactor.add(Secret::new("token"));
        redactor.add(Secret::new("token-rotated"));
        let mut reply = json!({"echo": ["got token-rotated and token"]});
        redactor.json(&mut reply);
        assert_eq!(reply, json!({"echo": ["got *** and ***"]}));
    }

    #[test]
    fn names_are_shown_and_credentials_are_not() {
        for name in [
            "max_token",
            "x-api-key",
            "OPENAI_API_KEY",
            "/run/a1b2c3d4e5f6/token",
            "模型",
        ] {
            assert_eq!(conceal(name), name);
        }
        for pasted in [
            "sk-live-abc",
            "9f8e7d6c5b4a3210",
            "TOKEN=abc",
            "https://u:p@host",
        ] {
            assert_eq!(conceal(pasted), MASK);
        }
    }
}
