//! The rules that span several settings (RFC 0017 §4.1).

use std::time::Duration;

use super::Scope;
use super::diagnostic::{Code, Problem};
use super::place::Place;
use super::resolve::Layers;
use super::resolved::Config;
use super::settings::{
    OnReload, Setting, {self as set},
};
use super::words::{Mode, Tag};
use crate::net;
use crate::util::features;
use crate::util::words::Word;

/// What Kubernetes grants a pod unless it is told otherwise.
const DEFAULT_POD_GRACE: Duration = Duration::from_secs(30);

pub fn check(config: &Config, layers: &mut Layers<'_>) {
    restart_only_keys(layers);
    watch(config, layers);
    trifecta(config, layers);
    if !layers.complete {
        return;
    }
    timeouts(config, layers);
    if layers.scope == Scope::Pod {
        requirements(config, layers);
        control_surface(config, layers);
        certificates(config, layers);
    }
}

impl Layers<'_> {
    fn blame(&mut self, setting: &Setting, problem: Problem) {
        let place = self.place(setting);
        self.report.add(&place, problem);
    }

    /// Reports `msg` unless one of `any_of` is set. A bad value has its own diagnostic.
    fn require(&mut self, any_of: &[&Setting], msg: &str) {
        if !any_of.iter().any(|setting| self.is_set(setting)) {
            let flags: Vec<_> = any_of.iter().map(|setting| setting.flag).collect();
            self.blame(
                any_of[0],
                Problem::new(Code::Missing, format!("{msg}: give {}", flags.join(" or "))),
            );
        }
    }
}

fn restart_only_keys(layers: &mut Layers<'_>) {
    for file in set::file_keys().filter(|file| file.on_reload == OnReload::Restart) {
        let place = layers.file.key(file.key);
        if place.is_set() {
            let problem = Problem::new(
                Code::RestartOnly,
                format!(
                    "'{}' is restart-only: a reload that changes it is rejected",
                    file.key
                ),
            );
            layers
                .report
                .add(&place.on_key(), problem.hint("prefer its flag or variable"));
        }
    }
}

fn watch(config: &Config, layers: &mut Layers<'_>) {
    if config.pod.watch_config && !features::CONFIG_WATCH {
        layers.blame(
            &set::WATCH_CONFIG,
            Problem::lacking("--watch-config", "config-watch"),
        );
    } else if config.pod.watch_config {
        layers.require(
            &[&set::CONFIG, &set::MCP_CONFIG],
            "--watch-config needs a file to watch",
        );
    }
}

fn trifecta(config: &Config, layers: &mut Layers<'_>) {
    if let Some(problem) = trifecta_problem(config) {
        layers.blame(&set::MCP, problem);
    }
}

pub fn trifecta_problem(config: &Config) -> Option<Problem> {
    if !config.pod.allow_trifecta && config.tags().len() == Tag::VALUES.len() {
        let problem = Problem::new(
            Code::Trifecta,
            "untrusted_input, sensitive and egress meet in one process, which needs --allow-trifecta",
        );
        return Some(problem.hint(
            "an untagged server counts as untrusted_input, and exec as sensitive and egress",
        ));
    }
    None
}

fn timeouts(config: &Config, layers: &mut Layers<'_>) {
    let drain = config.drain_timeout();
    match config.pod.grace {
        Some(grace) if drain >= grace => {
            let msg =
                format!("the drain timeout ({drain:?}) must be below the pod grace ({grace:?})");
            layers.blame(&set::DRAIN_TIMEOUT, Problem::new(Code::Conflict, msg));
        }
        None if drain >= DEFAULT_POD_GRACE => {
            let problem = Problem::new(
                Code::LongDrain,
                format!(
                    "the drain timeout ({drain:?}) is not below the usual pod grace of {DEFAULT_POD_GRACE:?}"
                ),
            );
            layers.blame(
                &set::DRAIN_TIMEOUT,
                problem.hint("state the real grace with --pod-grace"),
            );
        }
        _ => {}
    }
    if let Some(quiesce) = config
        .pod
        .reload_quiesce
        .filter(|&quiesce| quiesce >= drain)
    {
        let msg =
            format!("the reload quiesce ({quiesce:?}) must be below the drain timeout ({drain:?})");
        layers.blame(&set::RELOAD_QUIESCE, Problem::new(Code::Conflict, msg));
    }
}

fn requirements(config: &Config, layers: &mut Layers<'_>) {
    layers.require(&[&set::INTELLIGENCE], "a model endpoint is required");
    let mode = config.mode;
    if layers.report.faults("mode") {
        return;
    }
    if mode != Mode::Reactive {
        layers.require(
            &[&set::INSTRUCTION, &set::INSTRUCTION_FILE],
            &format!("{mode} mode needs an instruction"),
        );
    } else if config.subscribe.is_empty()
        && !layers.is_set(&set::SERVE_MCP)
        && !layers.report.faults("subscribe")
    {
        layers.blame(
            &set::SUBSCRIBE,
            Problem::new(
                Code::Missing,
                "reactive mode needs a subscription or --serve-mcp",
            ),
        );
    }
    if mode != Mode::Schedule {
        return;
    }
    layers.require(&[&set::INTERVAL, &set::CRON], "schedule mode needs a clock");
    if config.pod.interval.is_some() && config.pod.cron.is_some() {
        layers.blame(
            &set::CRON,
            Problem::new(Code::Conflict, "give --interval or --cron, not both"),
        );
    } else if config.pod.interval == Some(Duration::ZERO) {
        layers.blame(
            &set::INTERVAL,
            Problem::new(Code::OutOfRange, "a schedule's interval must be above zero"),
        );
    }
}

fn control_surface(config: &Config, layers: &mut Layers<'_>) {
    let Some(url) = &config.serve_mcp else { return };
    if !matches!(url.path.as_str(), "/" | "/mcp" | "/mcp/") || url.query.is_some() {
        layers.blame(
            &set::SERVE_MCP,
            Problem::invalid("the control surface's path is always /mcp"),
        );
    }
    if url.secure {
        layers.require(&[&set::SERVE_CERT], "serving https needs a certificate");
        layers.require(&[&set::SERVE_KEY], "serving https needs a private key");
    } else if let Some(unused) = [&set::SERVE_CLIENT_CA, &set::SERVE_CERT, &set::SERVE_KEY]
        .into_iter()
        .find(|setting| layers.is_set(setting))
    {
        layers.blame(
            unused,
            Problem::new(
                Code::Conflict,
                format!("{} needs an https:// --serve-mcp", unused.flag),
            ),
        );
    }
    if !url.is_loopback() {
        let credentials = [
            &set::SERVE_BEARER_FILE,
            &set::SERVE_BEARER,
            &set::SERVE_CLIENT_CA,
        ];
        layers.require(
            &credentials,
            "off loopback, the control surface needs a bearer or client certificates",
        );
    }
}

fn certificates(config: &Config, layers: &mut Layers<'_>) {
    let unusable = |error: std::io::Error| Problem::new(Code::Unreadable, error.to_string());
    if let Some(path) = &config.pod.tls_ca {
        let checked = if features::TLS {
            net::Connector::new(Some(path.as_str())).map_err(unusable)
        } else {
            Err(Problem::lacking("--tls-ca", "tls"))
        };
        let place = layers.place(&set::TLS_CA);
        layers.report.accept(&place, checked);
    }
    if let Some(identity) = config.serve_identity() {
        layers.report.accept(
            &Place::NOWHERE.named("serve_mcp"),
            net::Acceptor::new(identity).map_err(unusable),
        );
    }
}
