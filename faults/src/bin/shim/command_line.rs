//! The shim's flags and variables, as the reference's.

use anyhow::Context;

use crate::words::{self, SEVERITIES, STYLES, Table, theirs, theirs_or_stray};

const FLAGS: Table = &[
    ("--settings", "--config"),
    ("--follow", "--watch-config"),
    ("--reckless", "--allow-trifecta"),
    ("--llm", "--intelligence"),
    ("--llm-name", "--model"),
    ("--llm-vendor", "--intelligence-dialect"),
    ("--llm-header", "--intelligence-header"),
    ("--trust", "--tls-ca"),
    ("--peer", "--mcp"),
    ("--trigger", "--subscribe"),
    ("--tokens", "--max-tokens"),
    ("--calls", "--max-steps"),
    ("--style", "--mode"),
    ("--every-millis", "--interval"),
    ("--label", "--run-id"),
    ("--stop-millis", "--drain-timeout"),
    ("--settle-millis", "--reload-quiesce"),
    ("--threshold", "--log-level"),
    ("--gauges", "--metrics-addr"),
];

const VARIABLES: Table = &[
    ("KEEPER_LLM", "AGENT_INTELLIGENCE"),
    ("KEEPER_LLM_NAME", "AGENT_MODEL"),
    ("KEEPER_LLM_KEY", "AGENT_INTELLIGENCE_TOKEN"),
    ("KEEPER_TRIGGERS", "AGENT_SUBSCRIBE"),
    ("KEEPER_TOKENS", "AGENT_MAX_TOKENS"),
    ("KEEPER_CALLS", "AGENT_MAX_STEPS"),
    ("KEEPER_STYLE", "AGENT_MODE"),
    ("KEEPER_LABEL", "AGENT_RUN_ID"),
    ("KEEPER_THRESHOLD", "AGENT_LOG_LEVEL"),
];

pub struct CommandLine {
    pub settings: Option<String>,
    pub follows: bool,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
}

impl CommandLine {
    pub fn read(flags: &[String]) -> anyhow::Result<Self> {
        let (mut settings, mut args, mut flags) = (
            std::env::var("KEEPER_SETTINGS").ok(),
            Vec::new(),
            flags.iter(),
        );
        while let Some(flag) = flags.next() {
            let theirs = theirs(FLAGS, flag).with_context(|| format!("unknown flag {flag}"))?;
            let mut value = || {
                flags
                    .next()
                    .with_context(|| format!("{flag} needs a value"))
            };
            match flag.as_str() {
                "--follow" | "--reckless" => args.push(theirs.into()),
                "--settings" => settings = Some(value()?.clone()),
                _ => args.extend([theirs.into(), respell(flag, value()?)]),
            }
        }
        let is_the_references = |name: &str| {
            name.starts_with("AGENT_") || ["INSTRUCTION", "INTELLIGENCE"].contains(&name)
        };
        let env = std::env::vars().filter(|(name, _)| !is_the_references(name));
        let env = env.map(|(name, value)| match theirs(VARIABLES, &name) {
            Some(theirs) => (theirs.into(), respell(&name, &value)),
            None => (name, value),
        });
        Ok(CommandLine {
            settings,
            follows: args.contains(&"--watch-config".into()),
            args,
            env: env.collect(),
        })
    }

    pub fn validating(mut self) -> Self {
        self.args.push("--validate-config".into());
        self
    }
}

pub fn usage() -> String {
    let names = FLAGS.iter().chain(VARIABLES).map(|(ours, _)| *ours);
    format!(
        "keeper serve|check|describe|usage|release\n  {}",
        names.collect::<Vec<_>>().join("\n  ")
    )
}

fn respell(name: &str, value: &str) -> String {
    match name {
        "--style" | "KEEPER_STYLE" => theirs_or_stray(STYLES, value),
        "--threshold" | "KEEPER_THRESHOLD" => theirs_or_stray(SEVERITIES, value),
        "--llm-header" => words::references(&value.replacen(": ", "=", 1)),
        _ if name.ends_with("-millis") => format!("{value}ms"),
        _ => words::references(value),
    }
}
