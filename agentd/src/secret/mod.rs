//! Secrets: where they come from, and a type that cannot be printed (RFC 0017 §6).

pub mod inline;
mod redact;
mod template;

use std::fmt;

pub use redact::{Redactor, conceal, looks_like_credential};
pub use template::{Template, holds_reference};

use crate::util::text::{self, FileError, Pipes};

/// What stands in for a secret wherever one would be shown.
pub const MASK: &str = "***";

const MAX_SECRET_FILE_BYTES: usize = 64 << 10;

/// A credential. It has no `Display` and no `Serialize`.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    pub fn new(value: impl Into<String>) -> Self {
        Self(value.into())
    }

    /// The value, for writing to the wire.
    pub fn expose(&self) -> &str {
        &self.0
    }

    /// Compares in time that does not depend on where the two differ.
    pub fn matches(&self, offered: &str) -> bool {
        let differences = self
            .0
            .bytes()
            .zip(offered.bytes())
            .fold(0, |bits, (a, b)| std::hint::black_box(bits | (a ^ b)));
        differences == 0 && self.0.len() == offered.len()
    }
}

/// Where a secret is found at the moment of use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SecretSource {
    Given(Secret),
    Env(String),
    File(String),
}

/// Why a source gave no usable secret. It never holds the value.
#[derive(Debug)]
pub enum SecretError {
    Unset(String),
    File(String, FileError),
    Empty,
    ControlCharacter,
}

impl SecretSource {
    /// Reads the secret afresh, fit to stand in a header.
    pub fn read(&self) -> Result<Secret, SecretError> {
        let raw = self.fetch()?;
        match raw.0.trim_end() {
            "" => Err(SecretError::Empty),
            value if value.contains(char::is_control) => Err(SecretError::ControlCharacter),
            value => Ok(Secret::new(value)),
        }
    }

    /// Checks that the source exists. Its content is judged at each use, since it rotates.
    pub fn check(&self) -> Result<(), SecretError> {
        self.fetch().map(drop)
    }

    fn fetch(&self) -> Result<Secret, SecretError> {
        match self {
            Self::Given(secret) => Ok(secret.clone()),
            Self::Env(name) => match std::env::var(name) {
                Ok(value) if !value.is_empty() => Ok(Secret(value)),
                _ => Err(SecretError::Unset(name.clone())),
            },
            Self::File(path) => text::read_file(path, MAX_SECRET_FILE_BYTES, Pipes::Refuse)
                .map(Secret)
                .map_err(|error| SecretError::File(path.clone(), error)),
        }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MASK)
    }
}

impl fmt::Display for SecretError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unset(name) => write!(f, "the secret's variable {} is not set", conceal(name)),
            Self::File(path, error) => write!(f, "the secret file {} {error}", conceal(path)),
            Self::Empty => f.write_str("the secret is empty"),
            Self::ControlCharacter => {
                f.write_str("the secret has a line break or control character inside")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(value: &str) -> Result<Secret, SecretError> {
        SecretSource::Given(Secret::new(value)).read()
    }

    #[test]
    fn trailing_white_space_is_dropped_and_an_inner_break_is_refused() {
        assert_eq!(read("abc \r\n").unwrap().expose(), "abc");
        assert!(matches!(
            read("abc\r\nx-evil: 1"),
            Err(SecretError::ControlCharacter)
        ));
        assert!(matches!(read("\n"), Err(SecretError::Empty)));
    }

    #[test]
    fn debug_output_is_masked() {
        assert_eq!(
            format!("{:?}", SecretSource::Given(Secret::new("abc"))),
            "Given(***)"
        );
    }

    #[test]
    fn a_prefix_does_not_match() {
        let secret = Secret::new("abcd");
        assert_eq!(
            ["abcd", "abc", "abcde", ""].map(|offered| secret.matches(offered)),
            [true, false, false, false]
        );
    }
}
