//! What a config file is made from: a file in the RFC's dialect, and what a start must add to it.

use serde_json::Value;

use crate::types::Setting;

/// A config file in the RFC's dialect.
#[derive(Debug, Clone)]
pub struct RfcFile {
    pub bytes: Vec<u8>,
    pub is_yaml: bool,
    /// A key that the RFC lacks is then the point of the file, and is carried over as it is.
    pub may_be_invalid: bool,
}

/// What goes into a config file besides the original.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ConfigExtras {
    /// With their values as the RFC's file would hold them.
    pub(super) settings: Vec<(Setting, Value)>,
    /// The dialect's own keys, dotted.
    pub keys: Vec<(String, Value)>,
}

impl ConfigExtras {
    /// Whether a start would lose a setting if it had no file.
    pub fn hold_a_setting(&self) -> bool {
        !self.settings.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.settings.is_empty() && self.keys.is_empty()
    }

    pub(super) fn add(&mut self, file: &Value) {
        self.add_below("", file);
    }

    fn add_below(&mut self, parent: &str, value: &Value) {
        match value.as_object() {
            Some(members) if parent.is_empty() || !members.is_empty() => {
                members
                    .iter()
                    .for_each(|(key, value)| self.add_below(&below(parent, key), value));
            }
            _ => self.keys.push((parent.into(), value.clone())),
        }
    }
}

pub(super) fn below(parent: &str, key: &str) -> String {
    if parent.is_empty() {
        key.into()
    } else {
        format!("{parent}.{key}")
    }
}
