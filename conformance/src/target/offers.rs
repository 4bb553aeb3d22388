//! What a target offers.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;
use serde_json::Value;

use crate::types::{Capability, Form, Stop};

#[derive(Default)]
pub struct Offers {
    pub manifest: Value,
    pub schema: Value,
    /// Set if the manifest's command never ended, which is not worth waiting for twice.
    pub manifest_hang: Option<Stop>,
    /// Whether anything suggests that this is an agentd at all.
    pub recognised: bool,
    /// False if it should have a manifest and has none, so that its capabilities are unknown.
    pub is_complete: bool,
    pub(crate) capabilities: BTreeSet<Capability>,
    pub(crate) tried: Mutex<BTreeMap<Capability, bool>>,
}

impl Offers {
    pub fn has(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability) || capability.is_found_by_trying()
    }

    /// Whether the manifest says no, rather than nothing.
    pub fn denies(&self, capability: Capability) -> bool {
        !self.has(capability) && self.manifest["surfaces"][capability.to_string()] == false
    }

    pub fn names(&self) -> Vec<String> {
        self.capabilities
            .iter()
            .map(Capability::to_string)
            .collect()
    }

    /// Records what a trial has shown. A capability that any trial has found stays found, since
    /// the target may have it over one transport only.
    pub fn note_tried(&self, capability: Capability, found: bool) {
        *self.tried.lock().entry(capability).or_default() |= found;
    }

    /// Each capability that has been tried so far, and whether it was found.
    pub fn tried(&self) -> Vec<(Capability, bool)> {
        self.tried.lock().clone().into_iter().collect()
    }

    pub fn usual_form(&self) -> Form {
        let only_http = self.has(Capability::Endpoint) && !self.has(Capability::Command);
        if only_http { Form::Http } else { Form::Stdio }
    }
}
