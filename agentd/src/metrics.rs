//! The daemon's metrics, and their Prometheus text form (RFC 0017 §5.6).

use std::fmt::Write;
use std::sync::atomic::{AtomicU64, Ordering};

/// One time series.
pub struct Series {
    labels: &'static str,
    value: AtomicU64,
}

impl Series {
    const fn new(labels: &'static str) -> Self {
        Self {
            labels,
            value: AtomicU64::new(0),
        }
    }

    pub fn add(&self, amount: u64) {
        self.value
            .update(Ordering::Relaxed, Ordering::Relaxed, |value| {
                value.saturating_add(amount)
            });
    }

    pub fn set(&self, value: u64) {
        self.value.store(value, Ordering::Relaxed);
    }
}

/// The series that share a name.
struct Family {
    name: &'static str,
    kind: &'static str,
    help: &'static str,
    series: &'static [&'static Series],
}

pub static RELOADS_APPLIED: Series = Series::new(r#"{result="applied"}"#);
pub static RELOADS_REJECTED: Series = Series::new(r#"{result="rejected"}"#);
pub static GENERATION: Series = Series::new("");
pub static RUNS_DONE: Series = Series::new(r#"{result="done"}"#);
pub static RUNS_FAILED: Series = Series::new(r#"{result="failed"}"#);
pub static RUNS_IN_FLIGHT: Series = Series::new("");
pub static SUBAGENTS: Series = Series::new("");
pub static MODEL_CALLS_OK: Series = Series::new(r#"{result="ok"}"#);
pub static MODEL_CALLS_FAILED: Series = Series::new(r#"{result="error"}"#);
pub static TOKENS: Series = Series::new("");
pub static TOOL_CALLS_OK: Series = Series::new(r#"{result="ok"}"#);
pub static TOOL_CALLS_FAILED: Series = Series::new(r#"{result="error"}"#);
pub static SERVERS_UP: Series = Series::new(r#"{state="up"}"#);
pub static SERVERS_DOWN: Series = Series::new(r#"{state="down"}"#);
pub static HANDSHAKES: Series = Series::new("");

static FAMILIES: &[Family] = &[
    Family {
        name: "agent_config_reload_total",
        kind: "counter",
        help: "Reloads, by outcome.",
        series: &[&RELOADS_APPLIED, &RELOADS_REJECTED],
    },
    Family {
        name: "agent_config_generation",
        kind: "gauge",
        help: "Reloads applied since the start.",
        series: &[&GENERATION],
    },
    Family {
        name: "agent_runs_total",
        kind: "counter",
        help: "Runs that have ended, by outcome.",
        series: &[&RUNS_DONE, &RUNS_FAILED],
    },
    Family {
        name: "agent_runs_in_flight",
        kind: "gauge",
        help: "Runs under way.",
        series: &[&RUNS_IN_FLIGHT],
    },
    Family {
        name: "agent_subagents_total",
        kind: "counter",
        help: "Subagents spawned by the model.",
        series: &[&SUBAGENTS],
    },
    Family {
        name: "agent_intel_calls_total",
        kind: "counter",
        help: "Model calls, by outcome.",
        series: &[&MODEL_CALLS_OK, &MODEL_CALLS_FAILED],
    },
    Family {
        name: "agent_tokens_total",
        kind: "counter",
        help: "Tokens used.",
        series: &[&TOKENS],
    },
    Family {
        name: "agent_tool_calls_total",
        kind: "counter",
        help: "Tool calls, by outcome.",
        series: &[&TOOL_CALLS_OK, &TOOL_CALLS_FAILED],
    },
    Family {
        name: "agent_mcp_servers",
        kind: "gauge",
        help: "Configured MCP servers, by state.",
        series: &[&SERVERS_UP, &SERVERS_DOWN],
    },
    Family {
        name: "agent_mcp_connects_total",
        kind: "counter",
        help: "Completed MCP handshakes.",
        series: &[&HANDSHAKES],
    },
];

pub fn render() -> String {
    let mut text = String::new();
    for Family {
        name,
        kind,
        help,
        series,
    } in FAMILIES
    {
        let _ = writeln!(text, "# HELP {name} {help}\n# TYPE {name} {kind}");
        for Series { labels, value } in *series {
            let _ = writeln!(text, "{name}{labels} {}", value.load(Ordering::Relaxed));
        }
    }
    text
}
