//! What each file held when, and so which values a secret may have had.

use std::collections::BTreeMap;

use super::life::{History, Place};
use crate::types::Setting;
use crate::world::Contents;

pub struct Writing<'h> {
    pub at: Place,
    pub contents: &'h Contents,
    pub in_place: bool,
}

pub type Files<'h> = BTreeMap<&'h str, Vec<Writing<'h>>>;

/// What a secret, or a header with references to secrets, may have been in a stretch of time.
#[derive(Debug, Default)]
pub struct Secret {
    pub values: Vec<String>,
    /// At some moment there was nothing to read.
    pub may_be_missing: bool,
    /// At some moment it held what a target may refuse, trim or send as it is.
    pub may_be_odd: bool,
}

impl Secret {
    fn of(value: &str) -> Self {
        Secret {
            values: vec![value.into()],
            ..Secret::default()
        }
    }

    pub fn is_sound(&self) -> bool {
        !self.may_be_missing && !self.may_be_odd
    }

    pub fn is_surely_missing(&self) -> bool {
        self.values.is_empty() && !self.may_be_odd
    }

    pub fn allows(&self, sent: &str) -> bool {
        self.may_be_odd || self.values.iter().any(|value| value == sent)
    }

    fn followed_by(self, next: &Secret) -> Self {
        let joined = |first| (next.values.iter()).map(move |second| format!("{first}{second}"));
        Secret {
            values: self.values.iter().flat_map(joined).collect(),
            may_be_missing: self.may_be_missing || next.may_be_missing,
            may_be_odd: self.may_be_odd || next.may_be_odd,
        }
    }
}

impl History<'_> {
    /// The model's token, if exactly one source is given.
    pub fn token(&self, from: Place, to: Place) -> Option<Secret> {
        let in_a_file = self.setup.given(Setting::TokenFile);
        let in_a_file = in_a_file.map(|path| self.secret_in(path, from, to));
        in_a_file.xor(self.setup.given(Setting::Token).map(Secret::of))
    }

    /// A header's value, with its references resolved.
    pub fn resolve(&self, template: &str, from: Place, to: Place) -> Secret {
        let reference = template.split_once("{{secret").and_then(|(before, rest)| {
            let (reference, after) = rest.split_once("}}")?;
            Some((before, reference.split_once(':')?, after))
        });
        let Some((before, (kind, name), after)) = reference else {
            return Secret::of(template);
        };
        let secret = match (kind, self.setup.env.get(name)) {
            ("-file", _) => self.secret_in(name, from, to),
            ("", Some(value)) => Secret::of(value),
            // The user may have set it for every start.
            _ => odd(),
        };
        match (before, after) {
            ("", "") => secret,
            _ => (Secret::of(before).followed_by(&secret))
                .followed_by(&self.resolve(after, from, to)),
        }
    }

    /// Whether a model call could always be given its secrets.
    pub fn secrets_are_sound(&self, from: Place, to: Place) -> bool {
        let is_sound = |template: &String| self.resolve(template, from, to).is_sound();
        self.token(from, to).is_none_or(|token| token.is_sound())
            && self.surely(from, to, |settings| settings.templates().all(is_sound))
    }

    fn secret_in(&self, path: &str, from: Place, to: Place) -> Secret {
        let writings = self.files.get(path).map_or(&[][..], Vec::as_slice);
        let Some(first) = writings.iter().rposition(|writing| writing.at <= from) else {
            return odd();
        };
        let mut secret = Secret::default();
        for writing in writings[first..].iter().take_while(|own| own.at <= to) {
            secret.may_be_odd |= writing.in_place && writing.at > from;
            match writing.contents {
                Contents::Missing => secret.may_be_missing = true,
                Contents::Bytes { bytes, .. }
                    if !bytes.is_empty() && bytes.iter().all(u8::is_ascii_graphic) =>
                {
                    secret.values.push(String::from_utf8_lossy(bytes).into());
                }
                _ => secret.may_be_odd = true,
            }
        }
        secret
    }
}

fn odd() -> Secret {
    Secret {
        may_be_odd: true,
        ..Secret::default()
    }
}
