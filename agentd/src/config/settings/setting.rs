//! What is known about each setting.

use serde_json::{Value, json};

use crate::config::resolved::Config;

pub struct Setting {
    pub flag: &'static str,
    /// What the flag takes, as `--help` shows it. A switch takes nothing.
    pub operand: &'static str,
    /// The first of these that is set counts.
    pub variables: &'static [&'static str],
    pub help: &'static str,
    pub file: Option<FileKey>,
}

/// How a setting appears in the file and in the running config.
pub struct FileKey {
    /// Dotted, such as `limits.max_steps`.
    pub key: &'static str,
    pub on_reload: OnReload,
    pub(crate) differs: fn(&Config, &Config) -> bool,
    pub(crate) redacted: fn(&Config) -> Value,
}

/// Whether a reload may change a key (RFC 0017 §5.1).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnReload {
    Apply,
    Restart,
}

impl Setting {
    pub(super) const fn switch(flag: &'static str) -> Self {
        Self::with_operand(flag, "")
    }

    pub(super) const fn with_operand(flag: &'static str, operand: &'static str) -> Self {
        Self {
            flag,
            operand,
            variables: &[],
            help: "",
            file: None,
        }
    }

    pub(super) const fn variables(self, variables: &'static [&'static str]) -> Self {
        Self { variables, ..self }
    }

    pub(super) const fn file(mut self, key: FileKey) -> Self {
        self.file = Some(key);
        self
    }

    pub(super) const fn help(self, help: &'static str) -> Self {
        Self { help, ..self }
    }

    /// The value that a file key has when nothing sets it, or null.
    pub fn default_value(&self) -> Value {
        self.file
            .as_ref()
            .map_or(Value::Null, |file| (file.redacted)(&Config::default()))
    }

    /// Adds this setting's description, default and reload class to its property in the schema.
    pub(crate) fn annotate(&self, property: &mut Value) {
        property["description"] = json!(self.help);
        let default = self.default_value();
        if !default.is_null() {
            property["default"] = default;
        }
        if self
            .file
            .as_ref()
            .is_some_and(|file| file.on_reload == OnReload::Restart)
        {
            property["x-restart-only"] = json!(true);
        }
    }
}
