//! The settings that only a flag or a variable can give, so that no reload changes them.

use super::setting::Setting;

pub static CONFIG: Setting = Setting {
    flag: "--config",
    operand: "FILE",
    variables: &["AGENT_CONFIG"],
    help: "The config file.",
    file: None,
};

pub static WATCH_CONFIG: Setting = Setting {
    flag: "--watch-config",
    operand: "",
    variables: &["AGENT_WATCH_CONFIG"],
    help: "Reload when the config file changes (feature config-watch).",
    file: None,
};

pub static MCP_CONFIG: Setting = Setting {
    flag: "--mcp-config",
    operand: "FILE",
    variables: &["AGENT_MCP_CONFIG"],
    help: "A file of MCP servers, which replace the config file's.",
    file: None,
};

pub static MCP_TAGS: Setting = Setting {
    flag: "--mcp-tags",
    operand: "NAME=TAG,TAG...",
    variables: &[],
    help: "Set a server's trifecta tags.",
    file: None,
};

pub static INSTRUCTION: Setting = Setting {
    flag: "--instruction",
    operand: "TEXT",
    variables: &["AGENT_INSTRUCTION", "INSTRUCTION"],
    help: "What each run is asked to do.",
    file: None,
};

pub static INSTRUCTION_FILE: Setting = Setting {
    flag: "--instruction-file",
    operand: "FILE",
    variables: &["AGENT_INSTRUCTION_FILE"],
    help: "A file that holds the instruction. It is read once.",
    file: None,
};

pub static INTERVAL: Setting = Setting {
    flag: "--interval",
    operand: "DURATION",
    variables: &["AGENT_INTERVAL"],
    help: "The pause between runs in loop mode, or the period in schedule mode.",
    file: None,
};

pub static CRON: Setting = Setting {
    flag: "--cron",
    operand: "EXPRESSION",
    variables: &["AGENT_CRON"],
    help: "When to run in schedule mode: five fields, in UTC (feature cron).",
    file: None,
};

pub static INTELLIGENCE_TOKEN: Setting = Setting {
    flag: "--intelligence-token",
    operand: "TOKEN",
    variables: &["AGENT_INTELLIGENCE_TOKEN", "INTELLIGENCE_TOKEN"],
    help: "The model endpoint's credential.",
    file: None,
};

pub static INTELLIGENCE_TOKEN_FILE: Setting = Setting {
    flag: "--intelligence-token-file",
    operand: "FILE",
    variables: &["AGENT_INTELLIGENCE_TOKEN_FILE"],
    help: "A file that holds that credential. It is read at each model call.",
    file: None,
};

pub static INTELLIGENCE_DIALECT: Setting = Setting {
    flag: "--intelligence-dialect",
    operand: "openai|anthropic",
    variables: &["AGENT_INTELLIGENCE_DIALECT"],
    help: "The model endpoint's API; openai unless set.",
    file: None,
};

pub static MAX_OUTPUT_TOKENS: Setting = Setting {
    flag: "--max-output-tokens",
    operand: "N",
    variables: &["AGENT_MAX_OUTPUT_TOKENS"],
    help: "The tokens in one reply; 4096 for anthropic unless set.",
    file: None,
};

pub static ALLOW_TRIFECTA: Setting = Setting {
    flag: "--allow-trifecta",
    operand: "",
    variables: &["AGENT_ALLOW_TRIFECTA"],
    help: "Allow untrusted_input, sensitive and egress in one process.",
    file: None,
};

pub static RELOAD_QUIESCE: Setting = Setting {
    flag: "--reload-quiesce",
    operand: "DURATION",
    variables: &["AGENT_RELOAD_QUIESCE"],
    help: "How long a reload waits for steps in flight; the lesser of 10s and half the drain \
        timeout unless set.",
    file: None,
};

pub static POD_GRACE: Setting = Setting {
    flag: "--pod-grace",
    operand: "DURATION",
    variables: &["AGENT_POD_GRACE_SECONDS"],
    help: "The pod's termination grace, which the drain timeout must be below.",
    file: None,
};

pub static LOG_FORMAT: Setting = Setting {
    flag: "--log-format",
    operand: "json|text",
    variables: &["AGENT_LOG_FORMAT"],
    help: "The form of stderr; text on a terminal and json elsewhere unless set.",
    file: None,
};

pub static METRICS_ADDR: Setting = Setting {
    flag: "--metrics-addr",
    operand: "HOST:PORT",
    variables: &["AGENT_METRICS_ADDR"],
    help: "Where to serve /metrics, /healthz and /readyz.",
    file: None,
};

pub static SERVE_CERT: Setting = Setting {
    flag: "--serve-cert",
    operand: "FILE",
    variables: &["AGENT_SERVE_CERT"],
    help: "The control surface's certificate chain, in PEM.",
    file: None,
};

pub static SERVE_KEY: Setting = Setting {
    flag: "--serve-key",
    operand: "FILE",
    variables: &["AGENT_SERVE_KEY"],
    help: "The control surface's private key, in PEM.",
    file: None,
};

pub static SERVE_CLIENT_CA: Setting = Setting {
    flag: "--serve-client-ca",
    operand: "FILE",
    variables: &["AGENT_SERVE_CLIENT_CA"],
    help: "Require control clients to have a certificate from one of these authorities.",
    file: None,
};

pub static SERVE_BEARER: Setting = Setting {
    flag: "--serve-bearer",
    operand: "TOKEN",
    variables: &["AGENT_SERVE_BEARER"],
    help: "Require control clients to send this bearer token.",
    file: None,
};

pub static SERVE_BEARER_FILE: Setting = Setting {
    flag: "--serve-bearer-file",
    operand: "FILE",
    variables: &["AGENT_SERVE_BEARER_FILE"],
    help: "A file that holds that token. It is read at each request.",
    file: None,
};

pub static TLS_CA: Setting = Setting {
    flag: "--tls-ca",
    operand: "FILE",
    variables: &["AGENT_TLS_CA"],
    help: "Authorities to trust for outbound HTTPS, besides the public roots.",
    file: None,
};

pub static POLICY: Setting = Setting {
    flag: "--policy",
    operand: "FILE",
    variables: &["AGENT_POLICY"],
    help: "Hooks, jobs and permissions that only a restart can change (feature runtime-layers).",
    file: None,
};

pub static RUNTIME_DIR: Setting = Setting {
    flag: "--runtime-dir",
    operand: "DIR",
    variables: &["AGENT_RUNTIME_DIR"],
    help: "A folder of servers, jobs, hooks and agents, read at each reload (feature \
        runtime-layers).",
    file: None,
};

pub static AGENT: Setting = Setting {
    flag: "--agent",
    operand: "NAME",
    variables: &["AGENT_AGENT"],
    help: "The daemon's own agent in that folder; default unless set (feature runtime-layers).",
    file: None,
};
