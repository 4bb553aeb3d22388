//! Files, variables and flags in; a [`Config`] or every [`Diagnostic`] out (RFC 0017 §3, §4).
//!
//! Startup, `--validate-config` and reload all call [`Files::evaluate`], so they cannot disagree.

mod cautions;
mod choices;
mod diagnostic;
mod diff;
pub(crate) mod document;
mod effective;
pub(crate) mod file;
mod headers;
mod inputs;
pub(crate) mod problem;
mod released;
pub(crate) mod resolve;
mod resolved;
pub(crate) mod servers;
pub mod settings;
pub(crate) mod values;

use std::hash::{DefaultHasher, Hash, Hasher};

pub use choices::{Dialect, Mode, Tag};
pub use diagnostic::Diagnostic;
pub use document::blank_comments;
pub use file::{CONTRACT_VERSION, schema};
pub use headers::Headers;
pub use inputs::Inputs;
pub use problem::Code;
pub use released::*;
pub use resolve::Scope;
pub use resolved::{Config, Limits, Pod};
pub use servers::{Launch, ServerSpec, Subscription, Transport};

use crate::util::text::Pipes;
use document::{Report, Source};

/// The outcome of the pipeline.
pub struct Loaded {
    /// With errors, this is a best effort: each bad value gives way to the file's, or the default.
    pub config: Config,
    /// Errors and warnings, in the order of the files' lines.
    pub diagnostics: Vec<Diagnostic>,
}

impl Loaded {
    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.is_error())
    }

    pub fn is_valid(&self) -> bool {
        self.errors().next().is_none()
    }
}

/// Reads and validates the config at the start of a process. A start waits for the writer of a file
/// that is a pipe, which a reload must not.
pub fn load(inputs: &Inputs, scope: Scope) -> Loaded {
    Files::read(inputs, Pipes::Wait).evaluate(inputs, scope)
}

/// Validates the config as a reload of a daemon that was started from the file `old`.
/// The second value lists the keys that would change.
pub fn load_against(
    inputs: &Inputs,
    scope: Scope,
    old: &str,
) -> (Loaded, Option<Vec<&'static str>>) {
    let mut files = Files::read(inputs, Pipes::Wait);
    let mut new = files.evaluate(inputs, scope);
    if !new.is_valid() {
        return (new, None);
    }
    // What the old file needed from its pod, such as its secrets, may be gone by now.
    let new_file = files.config.replace(Source::read(old, Pipes::Wait));
    let old = files.evaluate(inputs, Scope::FileOnly);
    if !old.is_valid() {
        return (old, None);
    }
    files.config = new_file;
    new.diagnostics
        .extend(files.restart_required(&old.config, &new.config));
    let changed = new.config.changed_since(&old.config);
    (new, Some(changed))
}

/// The config's files as they were at one moment.
pub struct Files {
    config: Option<Source>,
    servers: Option<Source>,
}

impl Files {
    pub fn read(inputs: &Inputs, pipes: Pipes) -> Self {
        let read = |setting| inputs.text(setting).map(|path| Source::read(path, pipes));
        Self {
            config: read(&settings::CONFIG),
            servers: read(&settings::MCP_CONFIG),
        }
    }

    /// A hash of the files' content, or `None` while one of them is missing.
    pub fn fingerprint(&self) -> Option<u64> {
        let mut hasher = DefaultHasher::new();
        for source in self.config.iter().chain(&self.servers) {
            source.content()?.hash(&mut hasher);
        }
        Some(hasher.finish())
    }

    /// Merges default < file < env < flag, and checks the result.
    pub fn evaluate(&self, inputs: &Inputs, scope: Scope) -> Loaded {
        let mut report = Report::starting_with(inputs.usage_errors());
        let [config, servers] = [&self.config, &self.servers]
            .map(|source| source.as_ref().map(|source| report.parse(source)));
        let config = resolve::resolve(
            inputs,
            config.as_ref(),
            servers.as_ref(),
            scope,
            &mut report,
        );
        Loaded {
            config,
            diagnostics: report.finish(),
        }
    }

    /// One error for each restart-only key that differs from the `running` config (§5.4).
    pub fn restart_required(&self, running: &Config, new: &Config) -> Vec<Diagnostic> {
        diff::restart_required(running, new, self.config.as_ref())
    }
}
