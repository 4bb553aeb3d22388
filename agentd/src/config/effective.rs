//! The running config as an operator sees it: its values, and where each came from.

use serde_json::{Value, json};

use super::choices::Origin;
use super::resolved::Config;
use super::settings;

impl Config {
    /// The file's keys with their resolved values, secrets masked (RFC 0017 §4.2).
    pub fn redacted(&self, is_wanted: impl Fn(&str) -> bool) -> Value {
        let mut document = json!({});
        for file in settings::file_keys().filter(|file| is_wanted(file.key)) {
            let path = file.key.split('.');
            let slot = path.fold(&mut document, |parent, key| &mut parent[key]);
            *slot = (file.redacted)(self);
        }
        document
    }

    /// A map from each dotted key to the origin that set it.
    pub fn provenance(&self) -> Value {
        let origin = |key| {
            let origins = self.provenance.iter().filter(|(set, _)| *set == key);
            let highest = origins.map(|&(_, origin)| origin).max();
            highest.unwrap_or(Origin::Default).as_str()
        };
        settings::file_keys()
            .map(|file| (file.key, origin(file.key)))
            .collect()
    }
}
