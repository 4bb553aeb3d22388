//! The rules that span several settings (RFC 0017 §4.1).

use std::time::Duration;

use super::resolver::{Resolver, Scope};
use crate::config::cautions;
use crate::config::choices::{Mode, Tag};
use crate::config::document::Place;
use crate::config::problem::{Code, Problem};
use crate::config::resolved::Config;
use crate::config::settings::{self as set, OnReload};
use crate::net;
use crate::util::features;
use crate::util::words::Word;

/// What Kubernetes grants a pod unless it is told otherwise.
const DEFAULT_POD_GRACE: Duration = Duration::from_secs(30);

pub fn check(config: &Config, resolver: &mut Resolver<'_>) {
    restart_only_keys(resolver);
    watch(config, resolver);
    if let Some(caution) = config.model.as_deref().and_then(cautions::about_model) {
        resolver.report_at(&set::MODEL, caution);
    }
    if let Some(problem) = trifecta_problem(config) {
        resolver.report_at(&set::MCP, problem);
    }
    if !resolver.complete {
        return;
    }
    timeouts(config, resolver);
    if resolver.scope == Scope::Pod {
        requirements(config, resolver);
        control_surface(config, resolver);
        tls_files(config, resolver);
    }
}

fn restart_only_keys(resolver: &mut Resolver<'_>) {
    for file in set::file_keys().filter(|file| file.on_reload == OnReload::Restart) {
        let key = file.key;
        let place = resolver.file.key(key).on_key();
        if place.is_set() {
            let msg = format!("'{key}' is restart-only: a reload that changes it is rejected");
            let problem = Problem::new(Code::RestartOnly, msg).hint("prefer its flag or variable");
            resolver.report.add(&place, problem);
        }
    }
}

fn watch(config: &Config, resolver: &mut Resolver<'_>) {
    if config.pod.watch_config && !features::CONFIG_WATCH {
        resolver.report_at(
            &set::WATCH_CONFIG,
            Problem::lacking("--watch-config", "config-watch"),
        );
    } else if config.pod.watch_config {
        resolver.require(
            &[&set::CONFIG, &set::MCP_CONFIG],
            "--watch-config needs a file to watch",
        );
    }
}

/// A process that reads untrusted input, holds sensitive data and can send data out may be talked
/// into leaking it. The three tags together are the *trifecta*.
pub fn trifecta_problem(config: &Config) -> Option<Problem> {
    if !config.pod.allow_trifecta && config.tags().len() == Tag::VALUES.len() {
        let problem = Problem::new(
            Code::Trifecta,
            "untrusted_input, sensitive and egress meet in one process, which \
             needs --allow-trifecta",
        );
        return Some(problem.hint(
            "an untagged server counts as untrusted_input, and exec as sensitive and egress",
        ));
    }
    None
}

fn timeouts(config: &Config, resolver: &mut Resolver<'_>) {
    let drain = config.drain_timeout();
    match config.pod.grace {
        Some(grace) if drain >= grace => {
            let msg =
                format!("the drain timeout ({drain:?}) must be below the pod grace ({grace:?})");
            resolver.report_at(&set::DRAIN_TIMEOUT, Problem::new(Code::Conflict, msg));
        }
        None if drain >= DEFAULT_POD_GRACE => {
            let problem = Problem::new(
                Code::LongDrain,
                format!(
                    "the drain timeout ({drain:?}) is not below the usual pod grace \
                     of {DEFAULT_POD_GRACE:?}"
                ),
            );
            resolver.report_at(
                &set::DRAIN_TIMEOUT,
                problem.hint("state the real grace with --pod-grace"),
            );
        }
        _ => {}
    }
    if let Some(quiesce) = config.pod.reload_quiesce
        && quiesce >= drain
    {
        let msg =
            format!("the reload quiesce ({quiesce:?}) must be below the drain timeout ({drain:?})");
        resolver.report_at(&set::RELOAD_QUIESCE, Problem::new(Code::Conflict, msg));
    }
}

fn requirements(config: &Config, resolver: &mut Resolver<'_>) {
    resolver.require(&[&set::INTELLIGENCE], "a model endpoint is required");
    let mode = config.mode;
    if resolver.report.has_error_at("mode") {
        return;
    }
    if mode != Mode::Reactive {
        resolver.require(
            &[&set::INSTRUCTION, &set::INSTRUCTION_FILE],
            &format!("{mode} mode needs an instruction"),
        );
    } else if config.subscribe.is_empty()
        && !resolver.is_set(&set::SERVE_MCP)
        && !resolver.report.has_error_at("subscribe")
    {
        let msg = "reactive mode needs a subscription or --serve-mcp";
        resolver.report_at(&set::SUBSCRIBE, Problem::new(Code::Missing, msg));
    }
    if mode != Mode::Schedule {
        return;
    }
    resolver.require(&[&set::INTERVAL, &set::CRON], "schedule mode needs a clock");
    if config.pod.interval.is_some() && config.pod.cron.is_some() {
        resolver.report_at(
            &set::CRON,
            Problem::new(Code::Conflict, "give --interval or --cron, not both"),
        );
    } else if config.pod.interval == Some(Duration::ZERO) {
        resolver.report_at(
            &set::INTERVAL,
            Problem::new(Code::OutOfRange, "a schedule's interval must be above zero"),
        );
    }
}

fn control_surface(config: &Config, resolver: &mut Resolver<'_>) {
    let Some(url) = &config.serve_mcp else { return };
    if !matches!(url.path.as_str(), "/" | "/mcp" | "/mcp/") || url.query.is_some() {
        resolver.report_at(
            &set::SERVE_MCP,
            Problem::invalid("the control surface's path is always /mcp"),
        );
    }
    if url.secure {
        resolver.require(&[&set::SERVE_CERT], "serving https needs a certificate");
        resolver.require(&[&set::SERVE_KEY], "serving https needs a private key");
    } else if let Some(unused) = [&set::SERVE_CLIENT_CA, &set::SERVE_CERT, &set::SERVE_KEY]
        .into_iter()
        .find(|setting| resolver.is_set(setting))
    {
        let msg = format!("{} needs an https:// --serve-mcp", unused.flag);
        resolver.report_at(unused, Problem::new(Code::Conflict, msg));
    }
    if !url.is_loopback() {
        let credentials = [
            &set::SERVE_BEARER_FILE,
            &set::SERVE_BEARER,
            &set::SERVE_CLIENT_CA,
        ];
        resolver.require(
            &credentials,
            "off loopback, the control surface needs a bearer or client certificates",
        );
    }
}

fn tls_files(config: &Config, resolver: &mut Resolver<'_>) {
    let unusable = |error: std::io::Error| Problem::new(Code::Unreadable, error.to_string());
    if let Some(path) = &config.pod.tls_ca {
        let checked = if features::TLS {
            net::Connector::new(Some(path.as_str())).map_err(unusable)
        } else {
            Err(Problem::lacking("--tls-ca", "tls"))
        };
        let place = resolver.place(&set::TLS_CA);
        resolver.report.accept(&place, checked);
    }
    if let Some(identity) = config.serve_identity() {
        resolver.report.accept(
            &Place::NOWHERE.named("serve_mcp"),
            net::Acceptor::new(identity).map_err(unusable),
        );
    }
}
