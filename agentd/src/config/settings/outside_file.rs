//! The settings that only a flag or a variable can give, so that no reload changes them.

use super::setting::Setting;

pub static CONFIG: Setting = Setting::with_operand("--config", "FILE")
    .variables(&["AGENT_CONFIG"])
    .help("The config file.");

pub static WATCH_CONFIG: Setting = Setting::switch("--watch-config")
    .variables(&["AGENT_WATCH_CONFIG"])
    .help("Reload when the config file changes (feature config-watch).");

pub static MCP_CONFIG: Setting = Setting::with_operand("--mcp-config", "FILE")
    .variables(&["AGENT_MCP_CONFIG"])
    .help("A file of MCP servers, which replace the config file's.");

pub static MCP_TAGS: Setting =
    Setting::with_operand("--mcp-tags", "NAME=TAG,TAG...").help("Set a server's trifecta tags.");

pub static MCP_CONNECT_TIMEOUT: Setting =
    Setting::with_operand("--mcp-connect-timeout", "DURATION")
        .variables(&["AGENT_MCP_CONNECT_TIMEOUT"])
        .help("How long a server may take to start and to list its tools; 60s unless set.");

pub static INSTRUCTION: Setting = Setting::with_operand("--instruction", "TEXT")
    .variables(&["AGENT_INSTRUCTION", "INSTRUCTION"])
    .help("What each run is asked to do.");

pub static INSTRUCTION_FILE: Setting = Setting::with_operand("--instruction-file", "FILE")
    .variables(&["AGENT_INSTRUCTION_FILE"])
    .help("A file that holds the instruction. It is read once.");

pub static INTERVAL: Setting = Setting::with_operand("--interval", "DURATION")
    .variables(&["AGENT_INTERVAL"])
    .help("The pause between runs in loop mode, or the period in schedule mode.");

pub static CRON: Setting = Setting::with_operand("--cron", "EXPRESSION")
    .variables(&["AGENT_CRON"])
    .help("When to run in schedule mode: five fields, in UTC (feature cron).");

pub static INTELLIGENCE_TOKEN: Setting = Setting::with_operand("--intelligence-token", "TOKEN")
    .variables(&["AGENT_INTELLIGENCE_TOKEN", "INTELLIGENCE_TOKEN"])
    .help("The model endpoint's credential.");

pub static INTELLIGENCE_TOKEN_FILE: Setting =
    Setting::with_operand("--intelligence-token-file", "FILE")
        .variables(&["AGENT_INTELLIGENCE_TOKEN_FILE"])
        .help("A file that holds that credential. It is read at each model call.");

pub static INTELLIGENCE_DIALECT: Setting =
    Setting::with_operand("--intelligence-dialect", "openai|anthropic")
        .variables(&["AGENT_INTELLIGENCE_DIALECT"])
        .help("The model endpoint's API; openai unless set.");

pub static MAX_OUTPUT_TOKENS: Setting = Setting::with_operand("--max-output-tokens", "N")
    .variables(&["AGENT_MAX_OUTPUT_TOKENS"])
    .help("The tokens in one reply; 4096 for anthropic unless set.");

pub static ALLOW_TRIFECTA: Setting = Setting::switch("--allow-trifecta")
    .variables(&["AGENT_ALLOW_TRIFECTA"])
    .help("Allow untrusted_input, sensitive and egress in one process.");

pub static RELOAD_QUIESCE: Setting = Setting::with_operand("--reload-quiesce", "DURATION")
    .variables(&["AGENT_RELOAD_QUIESCE"])
    .help(
        "How long a reload waits for steps in flight; the lesser of 10s and half the drain \
        timeout unless set.",
    );

pub static POD_GRACE: Setting = Setting::with_operand("--pod-grace", "DURATION")
    .variables(&["AGENT_POD_GRACE_SECONDS"])
    .help("The pod's termination grace, which the drain timeout must be below.");

pub static LOG_FORMAT: Setting = Setting::with_operand("--log-format", "json|text")
    .variables(&["AGENT_LOG_FORMAT"])
    .help("The form of stderr; text on a terminal and json elsewhere unless set.");

pub static METRICS_ADDR: Setting = Setting::with_operand("--metrics-addr", "HOST:PORT")
    .variables(&["AGENT_METRICS_ADDR"])
    .help("Where to serve /metrics, /healthz and /readyz.");

pub static SERVE_CERT: Setting = Setting::with_operand("--serve-cert", "FILE")
    .variables(&["AGENT_SERVE_CERT"])
    .help("The control surface's certificate chain, in PEM.");

pub static SERVE_KEY: Setting = Setting::with_operand("--serve-key", "FILE")
    .variables(&["AGENT_SERVE_KEY"])
    .help("The control surface's private key, in PEM.");

pub static SERVE_CLIENT_CA: Setting = Setting::with_operand("--serve-client-ca", "FILE")
    .variables(&["AGENT_SERVE_CLIENT_CA"])
    .help("Require control clients to have a certificate from one of these authorities.");

pub static SERVE_BEARER: Setting = Setting::with_operand("--serve-bearer", "TOKEN")
    .variables(&["AGENT_SERVE_BEARER"])
    .help("Require control clients to send this bearer token.");

pub static SERVE_BEARER_FILE: Setting = Setting::with_operand("--serve-bearer-file", "FILE")
    .variables(&["AGENT_SERVE_BEARER_FILE"])
    .help("A file that holds that token. It is read at each request.");

pub static TLS_CA: Setting = Setting::with_operand("--tls-ca", "FILE")
    .variables(&["AGENT_TLS_CA"])
    .help("Authorities to trust for outbound HTTPS, besides the public roots.");

pub static POLICY: Setting = Setting::with_operand("--policy", "FILE")
    .variables(&["AGENT_POLICY"])
    .help("Hooks, jobs and permissions that only a restart can change (feature runtime-layers).");

pub static RUNTIME_DIR: Setting = Setting::with_operand("--runtime-dir", "DIR")
    .variables(&["AGENT_RUNTIME_DIR"])
    .help(
        "A folder of servers, jobs, hooks and agents, read at each reload (feature \
        runtime-layers).",
    );

pub static AGENT: Setting = Setting::with_operand("--agent", "NAME")
    .variables(&["AGENT_AGENT"])
    .help("The daemon's own agent in that folder; default unless set (feature runtime-layers).");
