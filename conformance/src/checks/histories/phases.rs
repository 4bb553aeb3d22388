//! The rarer moments of a run, a reload and a drain. They meet the main actions only, and no riders
//! but the wires.

use serde_json::json;

use super::actions::{lose_a_secret, restore_the_secret};
use super::file::GUEST;
use super::states::{
    add_a_slow_server, ask_for_tools, fail, hold_a_call, hold_a_subagent, reload_during_a_call,
    remove_a_stubborn_guest, spare_the_parent,
};
use super::story::{Episode, Story};
use crate::checks::tables::Choice;
use crate::types::Setting;
use crate::world::INBOX;

pub const ACTIONS: [&str; 9] = [
    "model-changed",
    "server-removed",
    "server-changed",
    "subscription-removed",
    "drain",
    "secrets-rotated",
    "resources-updated",
    "pause",
    "spawn",
];

const SUBAGENTS: &[&str] = &["limits/subagent-gets-its-instruction"];

pub fn all() -> Vec<Choice<Episode>> {
    [
        past_the_quiesce(),
        vec![reload_about_to_time_out()],
        of_a_run(),
        of_a_server(),
        of_an_operator(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// The reload is applied at its timeout, while the step is still in flight.
fn past_the_quiesce() -> Vec<Choice<Episode>> {
    let phase = |name, begin, end| {
        let episode = Episode::doing(begin).ended_by(end).prepared_by(|story| {
            story.start.insert(Setting::Quiesce.to_string(), 1.into());
            story.goes_back = true;
        });
        Choice::new(name, episode)
            .after(&["reload/applies-at-the-quiesce-timeout"])
            .not_with(&[
                "drain",
                "secrets-rotated",
                "resources-updated",
                "pause",
                "spawn",
            ])
            .slow()
    };
    vec![
        phase("model-call-outwaited", hold_the_guests_run, |story| {
            await_the_reload(story);
            ask_for_tools(story);
        }),
        phase(
            "tool-call-outwaited",
            |story| story.add(json!({"hold": {"tool-call": GUEST}})),
            |story| {
                await_the_reload(story);
                story.add(json!({"release": {"tool-call": GUEST}}));
            },
        ),
        phase(
            "first-tool-call-outwaited",
            |story| story.add(json!({"hold": {"tool-call": INBOX}})),
            |story| {
                await_the_reload(story);
                story.add(json!({"release": {"tool-call": INBOX}}));
            },
        ),
    ]
}

/// The reload's timer runs out after the action, and must not cut that or the step short.
fn reload_about_to_time_out() -> Choice<Episode> {
    let episode = Episode::doing(reload_during_a_call)
        .prepared_by(|story| drop(story.start.insert(Setting::Quiesce.to_string(), 1.into())))
        .ended_by(|story| {
            story.add(json!({"expect-lawful": "outwaited"}));
            ask_for_tools(story);
        });
    Choice::new("reload-about-to-time-out", episode)
        .after(&["reload/applies-at-the-quiesce-timeout"])
        .not_with(&[
            "model-changed",
            "server-removed",
            "server-changed",
            "subscription-removed",
            "spawn",
        ])
        .slow()
}

fn of_a_run() -> Vec<Choice<Episode>> {
    let phase = |name, begin, end| {
        Choice::new(
            name,
            Episode::doing(begin).ended_by(end).prepared_by(|story| {
                story.has_two_resources = true;
                spare_the_parent(story);
            }),
        )
        .not_with(&["spawn"])
    };
    vec![
        phase(
            "resource-being-read",
            |story| {
                story.steer_the_guest("stall-reads");
                story.update(story.second);
                story.add(json!({"expect-lawful": "unprobed"}));
            },
            recover,
        ),
        phase("subagent-about-to-be-asked-for", hold_a_call, |story| {
            story.add(json!({"reply": "subagent-and-tools"}));
            story.add(json!({"release": "model-call"}));
        })
        .after(SUBAGENTS),
        phase(
            "subagents-tool-call-held",
            |story| {
                hold_a_subagent(story);
                story.steer_the_guest("stall-tool-calls");
                ask_for_tools(story);
                story.add(json!({"expect-lawful": "unprobed"}));
            },
            recover,
        )
        .after(SUBAGENTS),
        phase(
            "tool-call-after-a-subagent",
            |story| {
                hold_a_call(story);
                story.steer_the_guest("stall-tool-calls");
                story.add(json!({"reply": "subagent-and-tools"}));
                story.add(json!({"release": "model-call"}));
                story.add(json!({"expect-lawful": "unprobed"}));
            },
            recover,
        )
        .after(SUBAGENTS),
        phase(
            "second-step-about-to-fail",
            |story| {
                hold_the_guests_run(story);
                story.add(json!({"reply": "tools"}));
                story.add(json!({"expect-call": {"step": 2}}));
            },
            |story| fail(story, 503),
        )
        .after(&["startup/server-error-is-retried"]),
        phase(
            "call-about-to-be-refused",
            |story| {
                hold_the_guests_run(story);
                story.update(story.second);
            },
            |story| fail(story, 401),
        ),
        // A target may rest after so many failures, so no probe follows.
        phase("outage-ahead", hold_the_guests_run, |story| {
            story.add(json!({"reply": "outage"}));
            story.add(json!({"expect-lawful": "outwaited"}));
            story.add(json!({"release": "model-call"}));
            (!story.is_draining).then(|| story.drain());
        })
        .after(&["startup/server-error-is-retried"])
        .not_with(&["spawn", "pause", "resources-updated"])
        .slow(),
        phase(
            "run-lacks-its-secret",
            |story| {
                lose_a_secret(story);
                story.update(story.second);
                story.add(json!({"expect-lawful": "unprobed"}));
                story.rotate();
            },
            |story| {
                (!story.is_draining).then(|| story.add(json!({"expect-exit": "not-yet"})));
                restore_the_secret(story);
            },
        )
        .after(&["secrets/unreadable-reference-fails-one-run-only"])
        .not_with(&["spawn", "secrets-rotated"])
        .slow(),
    ]
}

fn of_a_server() -> Vec<Choice<Episode>> {
    let phase = |name, begin, end| Choice::new(name, Episode::doing(begin).ended_by(end));
    let release = |story: &mut Story| story.add(json!({"release": {"handshake": "slow"}}));
    vec![
        phase(
            "first-read-held",
            |story| {
                story.steer_the_guest("stall-reads");
                story.file.subscriptions.push("guest/second".into());
                story.file.subscriptions.dedup();
                story.reload_and_go_on();
            },
            recover,
        ),
        phase("handshake-outwaited", outwait_a_handshake, release).slow(),
        phase(
            "swap-outwaited",
            |story| {
                story.file.remove(GUEST);
                outwait_a_handshake(story);
            },
            release,
        )
        .not_with(&[
            "server-removed",
            "subscription-removed",
            "secrets-rotated",
            "resources-updated",
        ])
        .slow(),
        phase(
            "add-has-failed",
            |story| {
                story.add(json!({"server": {"name": GUEST, "does": "go-down"}}));
                story.file.remove(GUEST);
                story.reload_and_go_on();
                story.guest();
                story.new_model();
                story.reload_and_go_on();
            },
            recover,
        )
        .not_with(&["spawn", "pause", "secrets-rotated"])
        .slow(),
        phase(
            "server-reconnecting",
            |story| {
                story.add(json!({"hold": {"handshake": GUEST}}));
                story.steer_the_guest("crash");
                story.add(json!({"expect-exit": "not-yet"}));
            },
            |story| story.add(json!({"release": {"handshake": GUEST}})),
        )
        .not_with(&["spawn", "pause", "secrets-rotated"])
        .slow(),
        phase(
            "server-that-never-stops",
            remove_a_stubborn_guest,
            |story| {
                story.add(json!({"expect-lawful": "outwaited"}));
                recover(story);
            },
        )
        .after(&["servers/stubborn-server-is-killed-and-reaped"])
        .not_with(&[
            "http",
            "server-removed",
            "subscription-removed",
            "secrets-rotated",
            "pause",
        ])
        .slow(),
        phase(
            "drain-stopping-a-server",
            |story| {
                story.steer_the_guest("ignore-stop");
                story.drain();
                story.add(json!({"expect-server": {"name": GUEST, "is": "lingering"}}));
            },
            recover,
        )
        .after(&["drain/stubborn-server-is-killed"])
        .not_with(&["http", "subscription-removed", "secrets-rotated", "pause"]),
    ]
}

fn of_an_operator() -> Vec<Choice<Episode>> {
    let phase = |name, begin, end| Choice::new(name, Episode::doing(begin).ended_by(end));
    let lame_duck = Episode::doing(|story| story.call("lame-duck", None))
        .prepared_by(|story| drop(story.start.insert("serves".into(), json!(["metrics"]))));
    let few = &["server-changed", "subscription-removed", "secrets-rotated"];
    vec![
        Choice::new("lame-duck", lame_duck)
            .after(&["control/lame-duck-flips-readiness"])
            .not_with(few),
        phase(
            "paused-twice",
            |story| {
                story.call("pause", None);
                story.call("pause", None);
                story.update(GUEST);
            },
            |story| {
                (!story.is_draining).then(|| story.call("resume", None));
            },
        )
        .after(&["control/pause-holds-a-run-until-resume"]),
        phase(
            "operators-run-held",
            |story| {
                hold_a_call(story);
                story.add(json!({"reply": "answer"}));
                story.add(json!({"operator": {"method": "spawn", "wait": false}}));
                story.add(json!({"expect-call": {"step": 1}}));
            },
            ask_for_tools,
        )
        .after(&["control/spawn-starts-a-run"])
        .not_with(&["subscription-removed", "spawn"]),
        phase(
            "drained-by-an-operator",
            |story| {
                hold_a_call(story);
                story.drain_by = json!({"operator": "drain"});
                story.drain();
            },
            ask_for_tools,
        )
        .after(&["control/drain-method-drains"])
        .not_with(few),
    ]
}

/// The run is that of the subscription which an action removes.
fn hold_the_guests_run(story: &mut Story) {
    hold_a_call(story);
    story.add(json!({"reply": "answer"}));
    let resource = if story.has_two_resources {
        story.second
    } else {
        GUEST
    };
    story.update(resource);
    story.add(json!({"expect-call": {"sees": resource}}));
}

fn await_the_reload(story: &mut Story) {
    story.add(json!({"expect-reload": "applied"}));
}

/// A target may let runs go on meanwhile, but only with all of one config.
fn outwait_a_handshake(story: &mut Story) {
    add_a_slow_server(story);
    story.update(INBOX);
    story.add(json!({"expect-lawful": "outwaited"}));
}

fn recover(story: &mut Story) {
    story.steer_the_guest("recover");
}
