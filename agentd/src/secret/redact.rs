//! Keeps secrets out of text that a peer sent or a user mistyped.

use super::{MASK, Secret, SecretSource, inline};
use crate::util::text;

/// A shorter secret is most often a placeholder such as `none`, and an ordinary word in prose.
const MIN_PROSE_SECRET_BYTES: usize = 8;
/// Providers show this much of a key that they refuse.
const MIN_PART_BYTES: usize = 4;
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
        if !secret.0.is_empty() && !self.0.contains(&secret) {
            // Longest first, in case one secret is part of another.
            let index = self
                .0
                .partition_point(|known| known.0.len() > secret.0.len());
            self.0.insert(index, secret);
        }
    }

    /// Adds the credentials that were typed into `arguments`.
    pub fn add_inline(&mut self, arguments: &[impl AsRef<str>]) {
        for (index, place) in inline::find(arguments) {
            self.add(Secret::new(&arguments[index].as_ref()[place]));
        }
    }

    /// Masks prose: an answer, a result or a description. Names and arguments are never masked.
    pub fn text(&self, text: String) -> String {
        self.in_prose().fold(text, mask)
    }

    /// Whether `text` has a secret that prose would not show.
    pub fn is_in(&self, text: &str) -> bool {
        self.text(text.into()) != text
    }

    /// Masks every secret, however short, in a peer's error.
    pub fn error(&self, words: String) -> String {
        self.0.iter().map(Secret::expose).fold(words, mask)
    }

    /// A peer's words, fit for an event: masked first, so that the cut cannot split a secret.
    pub fn quote(&self, words: &str) -> String {
        text::clip(self.error(words.into()), MAX_QUOTE_BYTES)
    }

    /// As [`Self::quote`], for the refusal of a credential, which tends to show a part of it.
    pub fn quote_refusal(&self, words: &str) -> String {
        let shows_a_part = |word: &str| {
            word.as_bytes().windows(MIN_PART_BYTES).any(|part| {
                let mut parts =
                    (self.0.iter()).flat_map(|secret| secret.0.as_bytes().windows(MIN_PART_BYTES));
                parts.any(|known| known == part)
            })
        };
        let quoted = self.quote(words);
        let shown = quoted
            .split(' ')
            .map(|word| if shows_a_part(word) { MASK } else { word });
        shown.collect::<Vec<_>>().join(" ")
    }

    fn in_prose(&self) -> impl Iterator<Item = &str> {
        let secrets = self.0.iter().map(Secret::expose);
        secrets.filter(|secret| secret.len() >= MIN_PROSE_SECRET_BYTES)
    }
}

/// Prose is often JSON, in which a secret's quotes and backslashes are escaped.
fn mask(text: String, secret: &str) -> String {
    let escaped = secret.replace('\\', "\\\\").replace('"', "\\\"");
    [secret, &escaped].into_iter().fold(text, |text, form| {
        if text.contains(form) {
            text.replace(form, MASK)
        } else {
            text
        }
    })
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
    let is_random = |run: &str| {
        run.len() >= 24 || (run.len() >= 10 && run.bytes().filter(u8::is_ascii_digit).count() >= 3)
    };
    has_key_prefix(text)
        || text.contains(['=', '"', '@'])
        || text
            .split(|c: char| !c.is_ascii_alphanumeric())
            .any(is_random)
}

pub(super) fn has_key_prefix(text: &str) -> bool {
    const PREFIXES: [&str; 14] = [
        "sk-",
        "sk_",
        "ghp_",
        "gho_",
        "ghs_",
        "gsk_",
        "hf_",
        "AIza",
        "github_pat_",
        "glpat-",
        "xox",
        "AKIA",
        "eyJ",
        "Bearer ",
    ];
    PREFIXES.iter().any(|prefix| text.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn knowing(secrets: &[&str]) -> Redactor {
        let mut redactor = Redactor::default();
        for secret in secrets {
            redactor.add(Secret::new(*secret));
        }
        redactor
    }

    #[test]
    fn a_secret_that_contains_another_is_masked_whole() {
        let redactor = knowing(&["token", "token-rotated"]);
        assert_eq!(redactor.quote("token-rotated, token"), "***, ***");
    }

    #[test]
    fn a_placeholder_is_masked_in_a_quotation_and_nowhere_else() {
        let redactor = knowing(&["ollama", "x7", "eight\"ch"]);
        let words = r#"restart ollama, x7, eight"ch, "eight\"ch""#;
        assert_eq!(
            redactor.text(words.into()),
            r#"restart ollama, x7, ***, "***""#
        );
        assert_eq!(redactor.quote(words), r#"restart ***, ***, ***, "***""#);
        assert!(!redactor.is_in(r#"{"unit":"ollama"}"#));
        assert!(redactor.is_in(r#"{"a":[{"-eight\"ch-":1}]}"#));
    }

    #[test]
    fn a_refusal_keeps_its_words_and_shows_no_part_of_the_key() {
        let words = "Incorrect API key provided: sk-ab12******wxyz. It ends in wxyz";
        assert_eq!(
            knowing(&["sk-ab12cd34ef56wxyz"]).quote_refusal(words),
            "Incorrect API key provided: *** It ends in ***"
        );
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
