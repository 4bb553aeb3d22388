//! `--help`, made from the table of settings.

use serde_json::Value;

use crate::config::settings::{self, OnReload, Setting};
use crate::util::features;

const INTRODUCTION: &str = "\
agentd: a minimal agent daemon, with declarative config and hot reload (RFC 0017)

Usage:
  agentd --intelligence URL --instruction TEXT [FLAG]...
  agentd --validate-config [--config FILE] [FLAG]...

Precedence is default < file < variable < flag. A DURATION is 500ms, 30s, 5m, 1h or bare seconds.
A flag whose value ends in ... can be repeated. SIGTERM and SIGINT drain.";

const EXIT_CODES: &str = "\
Exit codes: 0 done or drained, 1 other failure, 2 bad config or usage, 4 model endpoint,
6 MCP server, 7 steps or tokens spent, 124 deadline, 143 drain cut short.";

pub fn text() -> String {
    let mut text = String::from(INTRODUCTION);
    if features::HOT_RELOAD {
        text += " SIGHUP reloads.";
    }
    let mut last_heading = "";
    for setting in settings::ALL.iter().filter(|setting| is_built_in(setting)) {
        let heading = heading(setting);
        if std::mem::replace(&mut last_heading, heading) != heading {
            text += &format!("\n\n{heading}:");
        }
        text += &entry(setting);
    }
    format!("{text}\n\n{EXIT_CODES}")
}

/// Callers learn from `--help` what a build offers, so a flag that it would refuse is left out.
fn is_built_in(setting: &Setting) -> bool {
    match setting.flag {
        "--watch-config" => features::CONFIG_WATCH,
        "--cron" => features::CRON,
        "--serve-cert" | "--serve-key" | "--serve-client-ca" | "--tls-ca" => features::TLS,
        "--policy" | "--runtime-dir" | "--agent" | "--policy-schema" | "--runtime-schema" => {
            features::RUNTIME_LAYERS
        }
        _ => true,
    }
}

fn heading(setting: &Setting) -> &'static str {
    match &setting.file {
        Some(file) if file.on_reload == OnReload::Apply => {
            "Settings that a reload of the file can change"
        }
        Some(_) => "Settings that need a restart",
        None if setting.variables.is_empty() && !setting.operand.ends_with("...") => "Commands",
        None => "Settings that are not in the file",
    }
}

fn entry(setting: &Setting) -> String {
    let default = match setting.default_value() {
        Value::String(word) => Some(word),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    };
    let notes = [
        setting
            .variables
            .first()
            .map(|variable| format!("env {variable}")),
        setting
            .file
            .as_ref()
            .map(|file| format!("key {}", file.key)),
        default.map(|default| format!("default {default}")),
    ];
    let notes = notes.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let usage = format!("{} {}", setting.flag, setting.operand);
    let notes = if notes.is_empty() {
        notes
    } else {
        format!("\n      [{notes}]")
    };
    format!("\n  {}\n      {}{notes}", usage.trim_end(), setting.help)
}
