//! The daemon's metrics, and their Prometheus text form (RFC 0017 §5.6).

use std::fmt::Write;
use std::sync::atomic::{AtomicU64, Ordering};

/// One time series.
pub struct Series {
    labels: &'static str,
    value: AtomicU64,
}

impl Series {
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

/// A row is `type name help`, and then each series with its labels.
macro_rules! metrics {
    ($($kind:ident $name:literal $help:literal { $($series:ident $($labels:literal)?),+ })+) => {
        $($(pub static $series: Series = Series { labels: concat!($("{", $labels, "}")?), value: AtomicU64::new(0) };)+)+
        static FAMILIES: &[(&str, &str, &str, &[&Series])] = &[$((stringify!($kind), $name, $help, &[$(&$series),+])),+];
    };
}

metrics! {
    counter "agent_config_reload_total" "Reloads, by outcome." { RELOADS_APPLIED r#"result="applied""#, RELOADS_REJECTED r#"result="rejected""# }
    gauge "agent_config_generation" "Reloads applied since the start." { GENERATION }
    counter "agent_runs_total" "Runs that have ended, by outcome." { RUNS_DONE r#"result="done""#, RUNS_FAILED r#"result="failed""# }
    gauge "agent_runs_in_flight" "Runs under way." { RUNS_IN_FLIGHT }
    counter "agent_subagents_total" "Subagents spawned by the model." { SUBAGENTS }
    counter "agent_intel_calls_total" "Model calls, by outcome." { MODEL_CALLS_OK r#"result="ok""#, MODEL_CALLS_FAILED r#"result="error""# }
    counter "agent_tokens_total" "Tokens used." { TOKENS }
    counter "agent_tool_calls_total" "Tool calls, by outcome." { TOOL_CALLS_OK r#"result="ok""#, TOOL_CALLS_FAILED r#"result="error""# }
    gauge "agent_mcp_servers" "Configured MCP servers, by state." { SERVERS_UP r#"state="up""#, SERVERS_DOWN r#"state="down""# }
    counter "agent_mcp_connects_total" "Completed MCP handshakes." { HANDSHAKES }
}

pub fn render() -> String {
    let mut text = String::new();
    for (kind, name, help, series) in FAMILIES {
        let _ = writeln!(text, "# HELP {name} {help}\n# TYPE {name} {kind}");
        for Series { labels, value } in *series {
            let _ = writeln!(text, "{name}{labels} {}", value.load(Ordering::Relaxed));
        }
    }
    text
}
