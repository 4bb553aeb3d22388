//! What every sandbox watches for, whatever its own check is about.

use itertools::Itertools;

use super::complaint::Peer;
use super::fact::{Fact, Output, Traffic};
use super::model::DUE_TO_THE_CONFIG;
use super::sandbox::World;
use super::timeline::Mark;
use crate::process::Exit;
use crate::types::{Field, Outcome, ensure_none};

/// Ends every secret that the suite hands out.
pub const SECRET_MARKER: &str = "c4n4ry7f3a9b1d5e";

const ACCEPTED_CALLS: &str = "only model calls that a real endpoint accepts";

#[derive(Debug, Clone, Copy, PartialEq, strum::EnumIter)]
pub enum Invariant {
    NoSecretInOutput,
    WellFormedLog,
    NoProcessLeft,
    WellFormedModelCalls,
    WellFormedMcp,
}

impl World<'_> {
    /// A value that must never show in the target's output.
    pub fn secret(&self, label: &str) -> String {
        format!("sk-{label}-{SECRET_MARKER}")
    }

    /// Call this after the sandbox's processes have been dropped.
    pub fn expect_invariant(&self, invariant: Invariant) -> Outcome {
        let (expected, violations) = match invariant {
            Invariant::NoSecretInOutput => (
                "no secret in stdout, stderr, a prompt, an MCP message or a control reply",
                self.timeline.collect(Mark::default(), leak),
            ),
            Invariant::WellFormedLog => (
                "each line of stderr to be a JSON object with an event, a level and a UTC ts",
                self.malformed_lines(),
            ),
            Invariant::WellFormedModelCalls => (
                ACCEPTED_CALLS,
                self.complaints(Peer::Model, |own| !DUE_TO_THE_CONFIG.contains(&own)),
            ),
            Invariant::WellFormedMcp => (
                "only MCP messages that a real server accepts",
                self.complaints(Peer::Server, |_| true),
            ),
            Invariant::NoProcessLeft => (
                "no process to outlive the target",
                self.timeline.collect(Mark::default(), |fact| {
                    let left = matches!(
                        fact,
                        Fact::Process {
                            what: Output::LeftBehind(_),
                            ..
                        }
                    );
                    left.then(|| fact.to_string())
                }),
            ),
        };
        ensure_none(expected, violations.into_iter().take(3))
    }

    /// Stricter than the invariant, for a sandbox whose configs have a model and no headers.
    pub fn expect_flawless_model_calls(&self) -> Outcome {
        ensure_none(ACCEPTED_CALLS, self.complaints(Peer::Model, |_| true))
    }

    /// The first complaint of each kind.
    fn complaints(&self, peer: Peer, counts: fn(&str) -> bool) -> Vec<String> {
        let entries = self.timeline.entries(Mark::default());
        let all = entries.iter().filter_map(|entry| match &entry.fact {
            Fact::Complaint(own) if own.peer == peer && counts(&own.objection) => Some(own),
            _ => None,
        });
        let distinct = all.unique_by(|own| &own.objection);
        distinct.map(ToString::to_string).collect()
    }

    fn malformed_lines(&self) -> Vec<String> {
        let entries = self.timeline.entries(Mark::default());
        let mut malformed = Vec::new();
        for &pid in self.agents.lock().iter() {
            // A line that our own SIGKILL cuts short, or provokes from a child, is no defect.
            let output = entries.iter().filter_map(|entry| entry.fact.output_of(pid));
            let output: Vec<_> = output
                .take_while(|what| !matches!(what, Output::KilledBySuite))
                .collect();
            // Start-up diagnostics have checks of their own.
            if output
                .iter()
                .any(|what| matches!(what, Output::Exit(Exit::Code(2))))
            {
                continue;
            }
            malformed.extend(output.into_iter().filter_map(|what| match what {
                Output::Stderr(line) => Some(line.clone()),
                Output::Event(event) if !event.is_config_warning() => {
                    let lacks_level = self.dialect().has(Field::Level) && !event.has_level();
                    let lacks_time = self.dialect().has(Field::Time) && !event.has_utc_timestamp();
                    (lacks_level || lacks_time).then(|| event.line().into())
                }
                _ => None,
            }));
        }
        malformed
    }
}

fn leak(fact: &Fact) -> Option<String> {
    let text = match fact {
        Fact::Process {
            what: Output::Event(event),
            ..
        } => event.line().into(),
        Fact::Process { .. } | Fact::Control(..) => fact.to_string(),
        Fact::Call(call) => format!("the prompt {}", call.text()),
        Fact::Server {
            what: Traffic::Request { method, params, .. },
            ..
        } => {
            format!("{method} {params}")
        }
        _ => return None,
    };
    text.contains(SECRET_MARKER).then_some(text)
}
