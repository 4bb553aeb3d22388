//! The resolved config: what the daemon runs on, and its defaults.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::choices::{Dialect, Mode, Origin, Tag};
use super::headers::Headers;
use super::servers::{ServerSpec, Subscription, Transport};
use super::values::Timeout;
use crate::log::Level;
use crate::net::{Identity, Url};
use crate::secret::SecretSource;
use crate::util::cron::Cron;
use crate::util::opaque::Opaque;

/// Fields are named after the file's keys.
#[derive(Clone, Debug)]
pub struct Config {
    pub model: Option<String>,
    pub max_tokens: u64,
    pub limits: Limits,
    pub mcp_servers: Vec<ServerSpec>,
    pub subscribe: Vec<Subscription>,
    pub log_level: Level,
    pub intelligence_headers: Headers,
    pub mode: Mode,
    pub run_id: Option<String>,
    pub intelligence: Option<Url>,
    pub serve_mcp: Option<Url>,
    pub enable_exec: Vec<String>,
    pub drain_timeout_secs: Timeout,
    pub pod: Pod,
    /// What an extension has read. It is here so that a reload swaps it with the rest.
    pub layers: Arc<Opaque>,
    /// The origin that set each dotted key. A key that is not here has its default.
    pub(super) provenance: Vec<(&'static str, Origin)>,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub max_steps: u64,
    pub max_depth: u64,
    pub deadline_secs: Timeout,
    pub tree_token_budget: u64,
    pub max_total_subagents: u64,
}

/// Settings that only a flag or a variable can give, so that no reload changes them.
#[derive(Clone, Debug, Default)]
pub struct Pod {
    pub instruction: Option<String>,
    pub interval: Option<Duration>,
    pub cron: Option<Cron>,
    pub watch_config: bool,
    pub intelligence_token: Option<SecretSource>,
    pub dialect: Option<Dialect>,
    pub max_output_tokens: Option<u64>,
    pub allow_trifecta: bool,
    pub reload_quiesce: Option<Duration>,
    pub connect_timeout: Option<Timeout>,
    pub grace: Option<Duration>,
    pub metrics_addr: Option<String>,
    pub serve_cert: Option<String>,
    pub serve_key: Option<String>,
    pub serve_client_ca: Option<String>,
    pub serve_bearer: Option<SecretSource>,
    pub tls_ca: Option<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            model: None,
            max_tokens: 200_000,
            limits: Limits {
                max_steps: 50,
                max_depth: 4,
                deadline_secs: Timeout(Duration::from_secs(600)),
                tree_token_budget: 2_000_000,
                max_total_subagents: 64,
            },
            mcp_servers: Vec::new(),
            subscribe: Vec::new(),
            log_level: Level::Info,
            intelligence_headers: Headers::default(),
            mode: Mode::Once,
            run_id: None,
            intelligence: None,
            serve_mcp: None,
            enable_exec: Vec::new(),
            drain_timeout_secs: Timeout(Duration::from_secs(25)),
            pod: Pod::default(),
            layers: Arc::default(),
            provenance: Vec::new(),
        }
    }
}

impl Config {
    pub fn deadline(&self) -> Duration {
        self.limits.deadline_secs.0
    }

    pub fn drain_timeout(&self) -> Duration {
        self.drain_timeout_secs.0
    }

    pub fn reload_quiesce(&self) -> Duration {
        self.pod
            .reload_quiesce
            .unwrap_or((self.drain_timeout() / 2).min(Duration::from_secs(10)))
    }

    /// A package that `npx` or `uvx` has yet to download needs most of a minute.
    pub(crate) fn connect_timeout(&self) -> Duration {
        let given = self.pod.connect_timeout;
        given.map_or(Duration::from_secs(60), |timeout| timeout.0)
    }

    /// The control surface's TLS files, if it serves HTTPS.
    pub fn serve_identity(&self) -> Option<Identity> {
        self.serve_mcp.as_ref().filter(|url| url.secure)?;
        Some(Identity {
            cert: self.pod.serve_cert.clone()?,
            key: self.pod.serve_key.clone()?,
            client_ca: self.pod.serve_client_ca.clone(),
        })
    }

    /// Adds the servers of a runtime file.
    pub fn add_servers(&mut self, servers: Vec<ServerSpec>) {
        if !servers.is_empty() && !self.provenance.iter().any(|(key, _)| *key == "mcp_servers") {
            self.provenance.push(("mcp_servers", Origin::File));
        }
        self.mcp_servers.extend(servers);
    }

    /// The tags of all servers, and of `exec`.
    pub fn tags(&self) -> BTreeSet<Tag> {
        let mut tags = BTreeSet::new();
        if !self.enable_exec.is_empty() {
            tags.extend([Tag::Sensitive, Tag::Egress]);
        }
        for server in &self.mcp_servers {
            tags.extend(server.tags.legs());
        }
        tags
    }

    /// Every secret that the daemon itself uses.
    pub fn secrets(&self) -> impl Iterator<Item = &SecretSource> {
        let server_headers = self
            .mcp_servers
            .iter()
            .filter_map(|server| match &server.transport {
                Transport::Http { headers, .. } => Some(headers),
                Transport::Stdio(_) => None,
            });
        let in_headers = server_headers
            .chain([&self.intelligence_headers])
            .flat_map(Headers::secrets);
        in_headers
            .chain(&self.pod.intelligence_token)
            .chain(&self.pod.serve_bearer)
    }
}
