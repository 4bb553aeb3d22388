//! What a reload would change, and whether it may (RFC 0017 §5.1, §5.4).

use super::diagnostic::Diagnostic;
use super::document::{Place, Report, Source};
use super::problem::{Code, Problem};
use super::resolved::Config;
use super::settings::{self, OnReload};

impl Config {
    /// The top-level keys whose resolved values differ.
    pub fn changed_since(&self, old: &Self) -> Vec<&'static str> {
        let differing = settings::file_keys().filter(|entry| (entry.differs)(old, self));
        let mut changed: Vec<_> = differing
            .filter_map(|entry| entry.key.split('.').next())
            .collect();
        changed.dedup();
        changed
    }
}

pub fn restart_required(running: &Config, new: &Config, file: Option<&Source>) -> Vec<Diagnostic> {
    let blocked = settings::file_keys()
        .filter(|entry| entry.on_reload == OnReload::Restart && (entry.differs)(running, new));
    let keys: Vec<_> = blocked.map(|entry| entry.key).collect();
    // The file is parsed again only to find the lines of these keys.
    let document = file
        .filter(|_| !keys.is_empty())
        .map(|source| Report::default().parse(source));
    let root = document.as_ref().map_or(Place::NOWHERE, Place::root);
    let diagnose = |key| {
        root.key(key).diagnose(Problem::new(
            Code::RestartRequired,
            format!("'{key}' cannot change without a restart"),
        ))
    };
    keys.into_iter().map(diagnose).collect()
}
