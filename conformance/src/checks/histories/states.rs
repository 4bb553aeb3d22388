//! What a daemon may be in the middle of.

use serde_json::json;

use super::file::GUEST;
use super::story::{Episode, Story};
use crate::checks::tables::Choice;
use crate::types::Setting;
use crate::world::INBOX;

pub fn all() -> Vec<Choice<Episode>> {
    vec![
        Choice::new("idle", Episode::NOTHING),
        Choice::new(
            "model-call-held",
            Episode::doing(hold_a_call).ended_by(ask_for_tools),
        ),
        Choice::new(
            "tool-call-held",
            Episode::doing(|story| story.add(json!({"hold": {"tool-call": GUEST}})))
                .ended_by(|story| story.add(json!({"release": {"tool-call": GUEST}}))),
        ),
        // The step's call to the guest has yet to be made.
        Choice::new(
            "between-tool-calls",
            Episode::doing(|story| story.add(json!({"hold": {"tool-call": INBOX}})))
                .ended_by(|story| story.add(json!({"release": {"tool-call": INBOX}}))),
        ),
        Choice::new(
            "call-about-to-fail",
            Episode::doing(hold_a_call).ended_by(|story| fail(story, 503)),
        )
        .after(&["startup/server-error-is-retried"]),
        Choice::new(
            "waiting-to-retry",
            Episode::doing(|story| {
                hold_a_call(story);
                fail(story, 429);
            }),
        )
        .after(&["startup/rate-limit-is-retried"])
        .slow(),
        Choice::new(
            "runs-queued",
            Episode::doing(queue_runs)
                .prepared_by(|story| story.has_two_resources = true)
                .ended_by(ask_for_tools),
        )
        .not_with(&["periodic"]),
        Choice::new(
            "subagent-at-work",
            Episode::doing(hold_a_subagent)
                .prepared_by(spare_the_parent)
                .ended_by(ask_for_tools),
        )
        .after(&["limits/subagent-gets-its-instruction"])
        .not_with(&["schedule"]),
        Choice::new(
            "paused",
            Episode::doing(pause_within_a_run).ended_by(resume),
        )
        .after(&["control/pause-holds-a-run-until-resume"])
        .is(&["needs-control"]),
        Choice::new(
            "reload-waiting",
            Episode::doing(reload_during_a_call).ended_by(ask_for_tools),
        ),
        Choice::new(
            "reload-timed-out",
            Episode::doing(|story| {
                reload_during_a_call(story);
                story.add(json!({"expect-reload": "applied"}));
            })
            .prepared_by(|story| drop(story.start.insert(Setting::Quiesce.to_string(), 1.into())))
            .ended_by(ask_for_tools),
        )
        .after(&["reload/applies-at-the-quiesce-timeout"])
        .is(&["own-start"])
        .slow(),
        Choice::new(
            "server-connecting",
            Episode::doing(add_a_slow_server)
                .ended_by(|story| story.add(json!({"release": {"handshake": "slow"}}))),
        ),
        Choice::new(
            "server-down",
            Episode::doing(|story| story.steer_the_guest("go-down")).ended_by(recover),
        )
        .slow(),
        Choice::new(
            "server-stopping",
            Episode::doing(remove_a_stubborn_guest)
                .ended_by(|story| story.steer_the_guest("recover")),
        )
        .after(&["servers/removed-server-is-let-go-over-stdio"])
        .not_with(&["http"]),
        Choice::new(
            "starting",
            Episode::preparing(|story| story.add(json!({"hold": {"handshake": GUEST}})))
                .ended_by(|story| story.add(json!({"release": {"handshake": GUEST}}))),
        )
        .is(&["own-start"])
        // Nothing need be watched or served before the daemon is ready.
        .not_with(&[
            "by-watch",
            "needs-control",
            "served",
            "has-a-past",
            "periodic",
        ]),
        Choice::new(
            "draining",
            Episode::doing(|story| {
                hold_a_call(story);
                story.drain();
            })
            .ended_by(ask_for_tools),
        )
        .after(&["drain/waits-for-the-model-call-in-flight"])
        .is(&["last"]),
    ]
}

pub fn hold_a_call(story: &mut Story) {
    story.add(json!({"hold": "model-call"}));
}

pub fn ask_for_tools(story: &mut Story) {
    story.add(json!({"reply": "tools"}));
    story.add(json!({"release": "model-call"}));
}

pub fn fail(story: &mut Story, status: u16) {
    story.add(json!({"reply": {"status": status}}));
    story.add(json!({"release": "model-call"}));
}

/// Each resource has a run in flight, if the target has room for it, and an update behind that.
fn queue_runs(story: &mut Story) {
    hold_a_call(story);
    story.update(GUEST);
    story.update(story.second);
    story.add(json!({"expect-lawful": "unprobed"}));
    [INBOX, GUEST, story.second]
        .into_iter()
        .for_each(|own| story.update(own));
    story.add(json!({"expect-lawful": "unprobed"}));
}

pub fn hold_a_subagent(story: &mut Story) {
    hold_a_call(story);
    story.add(json!({"reply": "subagent"}));
    story.add(json!({"expect-call": {"subagent": true}}));
}

/// A target may have a reload wait for the parent until its time is up.
pub fn spare_the_parent(story: &mut Story) {
    if story.start["timeouts"] == "long" {
        story
            .start
            .insert("timeouts".into(), "medium-quiesce".into());
    }
}

/// One run stands between two steps, and another has yet to begin.
fn pause_within_a_run(story: &mut Story) {
    hold_a_call(story);
    story.call("pause", None);
    ask_for_tools(story);
    story.update(GUEST);
}

fn resume(story: &mut Story) {
    // A drain must end without it.
    if !story.is_draining {
        story.call("resume", None);
    }
}

pub fn reload_during_a_call(story: &mut Story) {
    hold_a_call(story);
    story.new_model();
    story.reload_and_go_on();
}

pub fn add_a_slow_server(story: &mut Story) {
    if story.file.has("slow") {
        story.file.remove("slow");
        story.reload();
        story.settle();
    }
    story.add(json!({"hold": {"handshake": "slow"}}));
    story.new_model();
    story.file.toggle_server("slow");
    story.reload();
    story.add(json!({"expect-server": {"name": "slow", "is": "holding"}}));
}

/// A timer that is still set from the time of the trouble gets its chance to fire.
fn recover(story: &mut Story) {
    let is_removed = !story.is_draining && !story.file.has(GUEST);
    if is_removed {
        // Until then a retry is lawful, and one that succeeded would be the last.
        story.settle();
    }
    story.steer_the_guest("recover");
    if is_removed {
        story.settle();
        story.add(json!({"expect-lawful": "outwaited"}));
    }
}

pub fn remove_a_stubborn_guest(story: &mut Story) {
    story.steer_the_guest("ignore-stop");
    story.file.remove(GUEST);
    story.reload();
    story.add(json!({"expect-server": {"name": GUEST, "is": "lingering"}}));
}
