//! The axes that ride along with a state and an action: how the daemon is run, and its past.

use serde_json::json;

use super::Axis;
use super::file::GUEST;
use super::story::{Episode, ReloadBy, Story};
use crate::checks::tables::Choice;
use crate::scenario::format::Way;
use crate::types::{Era, Mode, Setting, Wire};
use crate::world::INBOX;

pub fn all() -> Vec<Axis> {
    vec![
        wires(),
        modes(),
        triggers(),
        ways(),
        drains(),
        apis(),
        tokens(),
        lists(),
        surfaces(),
        extras(),
        pasts(),
        sequels(),
    ]
}

fn rider(name: &'static str, prepare: fn(&mut Story)) -> Choice<Episode> {
    Choice::new(name, Episode::preparing(prepare))
}

pub fn wires() -> Axis {
    vec![
        rider("stdio-2025", |story| {
            story.wire = Wire::STDIO.in_era(Era::Old)
        })
        .after(&["servers/update-starts-a-run-over-stdio-2025"]),
        rider("stdio-2026", |story| {
            story.wire = Wire::STDIO.in_era(Era::New)
        })
        .after(&["servers/update-starts-a-run-over-stdio-2026"]),
        rider("http-2025", |story| {
            story.wire = Wire::HTTP.in_era(Era::Old)
        })
        .after(&["servers/update-starts-a-run-over-http-2025"])
        .is(&["http"]),
        rider("http-2026", |story| {
            story.wire = Wire::HTTP.in_era(Era::New)
        })
        .after(&["servers/update-starts-a-run-over-http-2026"])
        .is(&["http"]),
    ]
}

fn modes() -> Axis {
    vec![
        rider("reactive", |_| {}).weight(20),
        rider("loop", |story| story.mode = Mode::Loop)
            .after(&["reload/works-in-loop-mode"])
            .is(&["periodic"]),
        rider("schedule", |story| story.mode = Mode::Schedule)
            .after(&["reload/works-in-schedule-mode"])
            .is(&["periodic"]),
    ]
}

pub fn triggers() -> Axis {
    vec![
        rider("by-sighup", |_| {}).weight(5),
        rider("by-watch", |story| story.reload_by = ReloadBy::Watch)
            .after(&["watch/rename-reloads"]),
        rider("by-watch-and-sighup", |story| {
            story.reload_by = ReloadBy::WatchAndSignal
        })
        .after(&["watch/rename-reloads"])
        .is(&["by-watch"]),
        rider("by-method", |story| story.reload_by = ReloadBy::Method)
            .after(&["control/reload-method-returns-the-outcome"])
            .is(&["needs-control"]),
    ]
}

fn ways() -> Axis {
    vec![
        rider("renamed", |_| {}),
        rider("backdated", |story| story.way = Way::RenameBackdated),
        rider("overwritten", |story| story.way = Way::Overwrite)
            .after(&["secrets/token-rotates-in-place"]),
        rider("swapped", |story| story.way = Way::Swap)
            .after(&["secrets/token-rotates-in-a-kubernetes-volume"]),
    ]
}

fn drains() -> Axis {
    vec![
        rider("sigterm", |_| {}),
        rider("sigint", |story| story.drain_by = json!({"signal": "INT"}))
            .after(&["drain/sigint-waits-for-the-model-call"]),
        rider("drain-method", |story| {
            story.drain_by = json!({"operator": "drain"})
        })
        .after(&["control/drain-method-drains"])
        .is(&["needs-control"]),
    ]
}

fn apis() -> Axis {
    vec![
        rider("openai", |_| {}),
        rider("anthropic", |story| {
            drop(
                story
                    .start
                    .insert(Setting::ModelApi.to_string(), "anthropic".into()),
            )
        })
        .after(&["startup/anthropic-dialect-calls-a-tool"]),
    ]
}

fn tokens() -> Axis {
    fn in_a_file(story: &mut Story, route: &str) {
        story.give(route, Setting::TokenFile, "${dir}/token");
        story.has_a_token_file = true;
    }
    vec![
        rider("no-token", |_| {}),
        rider("token-file-by-flag", |story| in_a_file(story, "flags"))
            .after(&["secrets/token-file-is-sent"])
            .weight(3),
        rider("token-file-by-variable", |story| {
            in_a_file(story, "variables")
        })
        .after(&["secrets/token-named-by-variable-rotates-within-a-run"]),
        rider("token-by-variable", |story| {
            story.give("variables", Setting::Token, "${secret:fixed}")
        })
        .after(&["secrets/token-variable-is-sent"]),
    ]
}

/// How the servers and the subscriptions are given.
fn lists() -> Axis {
    vec![
        rider("lists-in-the-file", |_| {}).weight(8),
        rider("same-uri-at-two-servers", |story| {
            story.start.insert("prefixed".into(), true.into());
            story.file.subscriptions.push("inbox/shared".into());
            (story.second, story.has_two_resources) = ("guest/shared", true);
        })
        .after(&["servers/prefixed-subscription-reaches-its-server"]),
        rider("same-uri-by-a-flag", |story| {
            story.give(
                "flags",
                Setting::Subscriptions,
                "${subscription:inbox/shared}",
            );
            (story.second, story.has_two_resources) = ("guest/shared", true);
        })
        .after(&[
            "servers/prefixed-subscription-reaches-its-server",
            "startup/subscribe-flag-adds-to-the-file",
        ])
        .not_with(&["periodic"]),
        rider("inbox-by-flags", |story| {
            story.file.remove(INBOX);
            story.give("flags", Setting::Servers, "${mcp:inbox}");
            story.give(
                "flags",
                Setting::Subscriptions,
                ["${subscription:inbox}", "${subscription:inbox/second}"],
            );
        })
        .after(&[
            "reload/flags-server-survives",
            "startup/subscribe-flag-adds-to-the-file",
        ])
        .not_with(&["periodic"]),
    ]
}

fn extras() -> Axis {
    vec![
        rider("no-extras", |_| {}).weight(8),
        // Its name begins that of one in the file.
        rider("header-by-a-flag", |story| {
            story.give("flags", Setting::Headers, "x-tea=green=hot")
        })
        .after(&["startup/header-flag-is-sent"]),
        rider("at-trace", |story| {
            drop(story.file.values.insert(Setting::LogLevel, "trace".into()))
        })
        .after(&["reload/log-level-changes-and-returns"]),
    ]
}

pub fn surfaces() -> Axis {
    vec![
        rider("nothing-served", |_| {}).weight(4),
        rider("metrics-served", |story| {
            drop(story.start.insert("serves".into(), json!(["metrics"])))
        })
        .after(&["control/metrics-are-served"])
        .is(&["served"]),
        rider("all-served", |story| {
            drop(
                story
                    .start
                    .insert("serves".into(), json!(["control", "metrics"])),
            )
        })
        .after(&["control/metrics-are-served", "control/surface-answers"])
        .is(&["served"])
        .weight(2),
    ]
}

/// The same, and with no event to tell of a reload.
pub fn surfaces_or_silence() -> Axis {
    let silent = rider("all-served-at-level-error", |story| {
        story
            .start
            .insert("serves".into(), json!(["control", "metrics"]));
        story.file.values.insert(Setting::LogLevel, "error".into());
    });
    let after = &[
        "control/metrics-are-served",
        "control/surface-answers",
        "reload/log-level-changes-and-returns",
    ];
    let mut all = surfaces();
    all.retain(|own| own.name != "metrics-served");
    all.push(silent.after(after).not_with(&["by-watch"]));
    all
}

fn pasts() -> Axis {
    let past =
        |name, begin: fn(&mut Story)| Choice::new(name, Episode::doing(begin)).is(&["has-a-past"]);
    vec![
        Choice::new("just-started", Episode::NOTHING).weight(12),
        past("after-a-reload-and-a-rotation", |story| {
            story.new_model();
            story.reload();
            story.rotate();
            story.settle();
        }),
        past("after-a-rejection", |story| {
            story.reload_spoiled(Some("typo"), |_| {});
            story.settle();
        })
        .after(&["reload/invalid-file-changes-nothing"]),
        past("after-a-removal", |story| {
            story.file.remove(GUEST);
            story.reload();
            story.settle();
            story.bring_the_guest_back();
        }),
        past("after-a-crash", |story| {
            story.steer_the_guest("crash");
            story.settle();
        })
        // What follows needs the server back, which is only a `should`.
        .after(&[
            "servers/death-during-a-call-does-not-hang-the-run",
            "servers/lost-server-is-subscribed-again-over-stdio-2025",
        ])
        .not_with(&["periodic"]),
        past("after-a-failed-run", |story| {
            story.add(json!({"hold": "model-call"}));
            story.add(json!({"reply": {"status": 401}}));
            story.add(json!({"release": "model-call"}));
            story.settle();
        })
        .after(&["startup/daemon-outlives-a-broken-reply"]),
    ]
}

/// What comes after the action.
fn sequels() -> Axis {
    vec![
        rider("probed", |_| {}).weight(8),
        rider("probed-by-a-subagent", |story| {
            story.probe = "run-with-subagent"
        }),
        rider("there-and-back", |story| {
            (story.goes_back, story.goes_again) = (true, true)
        })
        .weight(2),
    ]
}
