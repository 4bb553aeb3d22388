//! Each setting that a reload can change, each kind of edit to one, and when the reload comes.

use serde_json::{Value, json};

use super::states::{hold_a_call, hold_a_subagent, spare_the_parent};
use super::story::{Episode, Story, Varied};
use crate::checks::tables::Choice;
use crate::types::Setting;
use crate::world::INBOX;

/// A row is a setting, two values, and the kind of run that tells the first from the second and
/// from the default.
pub fn all() -> Vec<Choice<Episode>> {
    macro_rules! row {
        ($setting:expr, $tight:expr, $loose:expr, $probe:literal) => {
            Choice::new(
                $setting.into(),
                Episode::preparing(|story| {
                    let (setting, mut tight, loose) = ($setting, json!($tight), json!($loose));
                    if setting == Setting::Deadline {
                        tight = tight.as_u64().max(Some(story.time_for_a_run)).into();
                    }
                    (story.probe, story.starts_with_the_guest) = ($probe, false);
                    story.varied = Some(Varied {
                        setting,
                        tight,
                        loose,
                    });
                }),
            )
        };
    }
    vec![
        row!(Setting::Model, "small", "large", "run-with-subagent")
            .is(&["no-limit"])
            .not_with(&["of-the-default"]),
        row!(Setting::Headers, "red", "blue", "run")
            .is(&["no-limit"])
            .after(&["reload/changed-header-is-sent"])
            .not_with(&[
                "outranked-by-a-variable",
                "outranked-by-a-flag",
                "of-the-default",
            ]),
        row!(Setting::MaxSteps, 2, 14, "long-run")
            .after(&["limits/new-max-steps-binds-the-next-run"]),
        row!(Setting::MaxTokens, 50_000, 400_000, "long-run")
            .after(&["limits/new-max-tokens-binds-the-next-run"]),
        row!(Setting::TreeBudget, 50_000, 420_000, "long-run")
            .after(&["limits/tree-budget-ends-the-run"]),
        row!(Setting::MaxDepth, 1, 5, "subagents").after(&["limits/max-depth-bounds-the-tree"]),
        row!(Setting::MaxSubagents, 1, 9, "subagents")
            .after(&["limits/max-total-subagents-bounds-the-tree"])
            .not_with(&["outranked-by-a-variable", "outranked-by-a-flag"]),
        row!(Setting::Deadline, 2, 300, "slow-run")
            .after(&["limits/new-deadline-binds-the-next-run"])
            .slow(),
        row!(Setting::LogLevel, "warn", "debug", "run")
            .is(&["no-limit"])
            .after(&["reload/log-level-changes-and-returns"]),
    ]
}

pub fn edits() -> Vec<Choice<Episode>> {
    let edit = |name, prepare, begin| Choice::new(name, Episode::doing(begin).prepared_by(prepare));
    vec![
        edit("tightened", loosen, |story| reload_with(story, tighten)),
        edit("loosened", tighten, |story| reload_with(story, loosen)),
        edit("zeroed", loosen, |story| {
            reload_with(story, |story| put(story, Some(0.into())))
        })
        .citing("FILE-RULINGS")
        .after(&["validate/accepts-limits-that-forbid-subagents"])
        .not_with(&[
            "no-limit",
            "max-steps",
            "max-tokens",
            "tree-budget",
            "deadline",
        ]),
        edit("added", delete, |story| reload_with(story, tighten)),
        edit("deleted", tighten, |story| reload_with(story, delete)),
        edit(
            "deleted-beside-others",
            |story| {
                tighten(story);
                let neighbour = if varied(story).setting == Setting::MaxSteps {
                    Setting::MaxDepth
                } else {
                    Setting::MaxSteps
                };
                story.file.values.insert(neighbour, 8.into());
            },
            |story| reload_with(story, delete),
        ),
        edit("kept", tighten, |story| {
            reload_with(story, |story| story.file.toggle_server("extra"))
        }),
        edit(
            "outranked-by-a-flag",
            |story| outrank(story, "flags"),
            |story| reload_with(story, loosen),
        ),
        edit(
            "outranked-by-a-variable",
            |story| outrank(story, "variables"),
            |story| reload_with(story, loosen),
        ),
        edit(
            "flag-outranks-a-variable",
            |story| {
                story.give("variables", varied(story).setting, varied(story).loose);
                outrank(story, "flags");
            },
            |story| reload_with(story, loosen),
        )
        .is(&["outranked-by-a-flag"]),
        edit(
            "outranked-by-the-default-value",
            |story| {
                story.give("flags", varied(story).setting, usual_default(story));
                delete(story);
            },
            |story| reload_with(story, tighten),
        )
        .is(&["outranked-by-a-flag", "of-the-default"]),
        edit(
            "variable-has-the-default-value",
            |story| {
                story.give("variables", varied(story).setting, usual_default(story));
                tighten(story);
            },
            Story::reload,
        )
        .is(&["outranked-by-a-variable", "of-the-default"]),
        // Only its source changes.
        edit(
            "set-to-its-default",
            |story| {
                story.start.insert("serves".into(), json!(["control"]));
                delete(story);
            },
            |story| reload_with(story, |story| put(story, Some(usual_default(story)))),
        )
        .after(&["control/effective-config-says-where-keys-come-from"])
        .is(&["of-the-default"])
        .not_with(&["metrics-served"]),
        edit("in-an-invalid-file", loosen, |story| {
            reload_refused(story, Some("typo"))
        })
        .after(&["reload/invalid-file-changes-nothing"]),
        edit("beside-a-restart-only-change", loosen, |story| {
            reload_refused(story, None)
        })
        .after(&["restart/added-run-id-is-rejected"]),
    ]
}

/// When the reload comes. A run that is in flight is then led on as a probe is.
pub fn moments() -> Vec<Choice<Episode>> {
    vec![
        Choice::new("between-runs", Episode::NOTHING),
        Choice::new("within-a-run", Episode::doing(hold_a_call)),
        Choice::new(
            "within-a-subagent",
            Episode::doing(hold_a_subagent).prepared_by(spare_the_parent),
        )
        .after(&["limits/subagent-gets-its-instruction"]),
        Choice::new(
            "with-a-run-queued",
            Episode::doing(queue_a_run).ended_by(let_it_begin),
        )
        .after(&["startup/updates-during-a-run-fold-into-one"]),
        // The first run is the one that meets its limit, and the update must outlast that.
        Choice::new("with-an-update-waiting", Episode::doing(queue_a_run))
            .after(&["startup/updates-during-a-run-fold-into-one"]),
    ]
}

fn queue_a_run(story: &mut Story) {
    hold_a_call(story);
    story.update(INBOX);
    story.add(json!({"expect-lawful": "unprobed"}));
}

/// The reload is applied between the first run's steps, and the second is then led on.
fn let_it_begin(story: &mut Story) {
    story.add(json!({"reply": "tools"}));
    story.add(json!({"reply": "answer"}));
    story.add(json!({"expect-call": {"sees": INBOX}}));
}

fn usual_default(story: &Story) -> Value {
    varied(story).setting.usual_default().unwrap_or_default()
}

fn varied(story: &Story) -> Varied {
    story.varied.clone().expect("the first axis sets it")
}

fn put(story: &mut Story, value: Option<Value>) {
    match (varied(story).setting, value) {
        (Setting::Headers, Some(value)) => drop(
            story
                .file
                .headers
                .insert("x-colour".into(), crate::dialect::plain(&value)),
        ),
        (Setting::Headers, None) => drop(story.file.headers.remove("x-colour")),
        (setting, Some(value)) => drop(story.file.values.insert(setting, value)),
        (setting, None) => drop(story.file.values.remove(&setting)),
    }
}

fn tighten(story: &mut Story) {
    put(story, Some(varied(story).tight));
}

fn loosen(story: &mut Story) {
    put(story, Some(varied(story).loose));
}

fn delete(story: &mut Story) {
    put(story, None);
}

/// The file gains the key, and loses it again.
fn outrank(story: &mut Story, route: &str) {
    let Varied { setting, tight, .. } = varied(story);
    story.give(route, setting, tight);
    delete(story);
}

fn reload_with(story: &mut Story, change: fn(&mut Story)) {
    change(story);
    story.reload();
}

/// Without a flaw, it is a new run id that has the file refused.
fn reload_refused(story: &mut Story, flaw: Option<&str>) {
    let sound = story.file.clone();
    tighten(story);
    if flaw.is_none() {
        story.file.values.insert(Setting::RunId, "another".into());
    }
    story.reload_to_be_refused(flaw, sound);
}
