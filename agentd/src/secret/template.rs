//! Header values with `{{secret:NAME}}` and `{{secret-file:PATH}}` references (RFC 0017 §6.2).

use std::fmt;

use super::{MASK, Redactor, Secret, SecretError, SecretSource, looks_like_credential};

const ENV_OPENER: &str = "{{secret:";
const FILE_OPENER: &str = "{{secret-file:";

/// Text and references, resolved only when a request is written. It displays masked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Template(Vec<Part>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Part {
    Text(String),
    Secret(SecretSource),
}

#[derive(Debug, PartialEq, Eq)]
pub enum TemplateError {
    Unclosed,
    BadName,
    BadPath,
}

/// Whether `text` has the start of a reference in it.
pub fn holds_reference(text: &str) -> bool {
    text.contains('{') && (text.contains(ENV_OPENER) || text.contains(FILE_OPENER))
}

impl Template {
    pub fn parse(text: &str) -> Result<Self, TemplateError> {
        let mut parts = Vec::new();
        let mut done = 0;
        for (start, _) in text.match_indices("{{secret") {
            let opener = [ENV_OPENER, FILE_OPENER]
                .into_iter()
                .find(|opener| text[start..].starts_with(opener));
            let Some(opener) = opener.filter(|_| start >= done) else {
                continue;
            };
            let (target, _) = text[start + opener.len()..]
                .split_once("}}")
                .ok_or(TemplateError::Unclosed)?;
            parts.push(Part::Text(text[done..start].into()));
            parts.push(Part::Secret(source(opener, target)?));
            done = start + opener.len() + target.len() + 2;
        }
        parts.push(Part::Text(text[done..].into()));
        Ok(Self(parts))
    }

    /// A credential that was given outright, such as `Bearer abc` in a flag.
    pub fn credential(text: &str) -> Self {
        let secret_start = text
            .split_once(' ')
            .filter(|(word, _)| is_auth_scheme(word))
            .map_or(0, |(word, _)| word.len() + 1);
        let (scheme, secret) = text.split_at(secret_start);
        Self::prefixed(scheme, SecretSource::Given(Secret::new(secret)))
    }

    pub fn prefixed(prefix: &str, source: SecretSource) -> Self {
        Self(vec![Part::Text(prefix.into()), Part::Secret(source)])
    }

    pub fn sources(&self) -> impl Iterator<Item = &SecretSource> {
        self.0.iter().filter_map(|part| match part {
            Part::Secret(source) => Some(source),
            Part::Text(_) => None,
        })
    }

    /// Whether it holds references and, at most, a leading scheme word such as `Bearer`.
    pub fn is_only_references(&self) -> bool {
        let is_harmless = |(index, part): (usize, &Part)| match part {
            Part::Text(text) => {
                text.trim().is_empty()
                    || (index == 0 && text.ends_with(' ') && is_auth_scheme(text.trim()))
            }
            Part::Secret(_) => true,
        };
        self.sources().next().is_some() && self.0.iter().enumerate().all(is_harmless)
    }

    /// Reads each secret now, and teaches it to `redactor`.
    pub fn render(&self, redactor: &mut Redactor) -> Result<Secret, SecretError> {
        let mut value = String::new();
        for part in &self.0 {
            match part {
                Part::Text(text) => value += text,
                Part::Secret(source) => {
                    let secret = source.read()?;
                    value += secret.expose();
                    redactor.add(secret);
                }
            }
        }
        Ok(Secret(value))
    }
}

fn source(opener: &str, target: &str) -> Result<SecretSource, TemplateError> {
    if opener == FILE_OPENER {
        let is_local = !target.is_empty() && !target.contains("://");
        return is_local
            .then(|| SecretSource::File(target.into()))
            .ok_or(TemplateError::BadPath);
    }
    let is_name = !target.is_empty()
        && target
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_name
        .then(|| SecretSource::Env(target.into()))
        .ok_or(TemplateError::BadName)
}

fn is_auth_scheme(word: &str) -> bool {
    word.len() <= 16
        && word
            .bytes()
            .all(|byte| byte.is_ascii_alphabetic() || byte == b'-')
        && !looks_like_credential(word)
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|part| match part {
            Part::Text(text) => f.write_str(text),
            Part::Secret(_) => f.write_str(MASK),
        })
    }
}

impl fmt::Display for TemplateError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unclosed => "a secret reference is not closed with }}",
            Self::BadName => {
                "{{secret:NAME}} takes a variable's name: letters, digits and underscores"
            }
            Self::BadPath => "{{secret-file:PATH}} takes a local path",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_display_masked_and_other_braces_stay_text() {
        let template = Template::parse("{{{secret:A}}} {{x}} {{secret-file:/b}}").unwrap();
        assert_eq!(template.to_string(), "{***} {{x}} ***");
    }

    #[test]
    fn only_a_scheme_word_may_stand_beside_a_reference() {
        for (text, expected) in [
            ("{{secret:A}}", true),
            ("Bearer {{secret-file:/a}}", true),
            ("Bearer abc", false),
            ("Bearer abc {{secret:A}}", false),
            ("abc{{secret:A}}", false),
            ("{{secret:A}} abc", false),
            ("sk-abc {{secret:A}}", false),
            ("", false),
        ] {
            assert_eq!(
                Template::parse(text).unwrap().is_only_references(),
                expected,
                "{text}"
            );
        }
    }

    #[test]
    fn malformed_references_are_refused() {
        assert_eq!(Template::parse("{{secret:A"), Err(TemplateError::Unclosed));
        assert_eq!(Template::parse("{{secret:}}"), Err(TemplateError::BadName));
        assert_eq!(
            Template::parse("{{secret-file:https://a/b}}"),
            Err(TemplateError::BadPath)
        );
    }

    #[test]
    fn a_given_credential_keeps_only_its_scheme_visible() {
        assert_eq!(Template::credential("Bearer abc").to_string(), "Bearer ***");
        assert_eq!(Template::credential("abc123").to_string(), "***");
    }
}
