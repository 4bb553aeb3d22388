//! What can be done to a daemon.

use serde_json::json;

use super::file::GUEST;
use super::story::{Episode, Story};
use crate::checks::tables::Choice;
use crate::scenario::format::Via;
use crate::types::Setting;
use crate::world::INBOX;

/// Changes the file, and has it reloaded.
macro_rules! edit {
    ($name:literal, |$story:ident| $change:expr) => {
        Choice::new(
            $name,
            Episode::doing(|$story| {
                $change;
                $story.reload();
            }),
        )
    };
}

pub(super) use edit;

pub fn all() -> Vec<Choice<Episode>> {
    [edits(), drains(), mishaps(), methods()]
        .into_iter()
        .flatten()
        .collect()
}

fn edits() -> Vec<Choice<Episode>> {
    vec![
        edit!("model-changed", |story| story.new_model_and_header()),
        edit!("server-added", |story| story.file.toggle_server("extra")),
        edit!("server-removed", |story| story.file.remove(GUEST)),
        edit!("server-changed", |story| match story.guest().argv {
            Some(_) => swap_the_arguments(story),
            None => move_the_guest(story),
        }),
        Choice::new(
            "subscription-removed",
            Episode::doing(toggle_a_subscription)
                .prepared_by(|story| story.has_two_resources = true),
        )
        .not_with(&["periodic"]),
        Choice::new("nothing-changed", Episode::doing(|story| story.reload())),
        edit!("last-edit-undone", |story| story.file =
            story.previous.clone()),
        edit!("two-edits-at-once", |story| {
            let before = story.file.clone();
            story.change_everything();
            story.reload();
            story.file = before;
            story.new_model();
        }),
        Choice::new(
            "invalid-file",
            Episode::doing(|story| story.reload_spoiled(Some("typo"), |_| {})),
        )
        .after(&["reload/invalid-file-changes-nothing"]),
    ]
}

fn drains() -> Vec<Choice<Episode>> {
    vec![
        Choice::new("drain", Episode::doing(drain_and_prod))
            .after(&["drain/waits-for-the-model-call-in-flight"])
            .is(&["last"])
            .not_with(&["draining"]),
        Choice::new(
            "second-signal",
            Episode::doing(|story| {
                let first = story.drain_by.get("signal").cloned();
                story.add(json!({"signal": first.unwrap_or("TERM".into())}));
                story.add(json!({"signal": "INT"}));
                story.is_draining = true;
            }),
        )
        .after(&["drain/second-signal-forces-the-exit"])
        .is(&["last"]),
        Choice::new(
            "drain-timeout",
            Episode::doing(|story| {
                if !story.is_draining {
                    story.drain()
                }
            })
            .prepared_by(|story| {
                story
                    .start
                    .insert("timeouts".into(), "short-quiesce".into());
                story
                    .start
                    .insert(Setting::DrainTimeout.to_string(), 2.into());
            }),
        )
        .after(&["drain/ends-at-its-timeout"])
        .is(&["last", "own-start"])
        .slow(),
    ]
}

fn mishaps() -> Vec<Choice<Episode>> {
    vec![
        Choice::new("secrets-rotated", Episode::doing(Story::rotate)),
        Choice::new(
            "secret-lost",
            Episode::doing(lose_a_secret).ended_by(restore_the_secret),
        ),
        Choice::new(
            "resources-updated",
            Episode::doing(|story| {
                [story.second, GUEST, INBOX]
                    .into_iter()
                    .for_each(|own| story.update(own))
            }),
        )
        .not_with(&["periodic"]),
        Choice::new(
            "server-crashes",
            Episode::doing(|story| story.steer_the_guest("crash")),
        ),
    ]
}

fn methods() -> Vec<Choice<Episode>> {
    let pause = Episode::doing(|story| story.call("pause", None)).ended_by(|story| {
        story.update(INBOX);
        story.add(json!({"expect-lawful": "unprobed"}));
        story.call("resume", None);
    });
    let cancel = Episode::doing(|story| {
        story.call("cancel", None);
        // It may have to travel to a run in another process.
        if !story.is_draining {
            story.add(json!({"expect-exit": "not-yet"}));
        }
    });
    vec![
        Choice::new("pause", pause).after(&["control/pause-holds-a-run-until-resume"]),
        Choice::new("cancel", cancel)
            .after(&["control/cancel-ends-a-run"])
            .slow(),
        Choice::new("spawn", Episode::doing(spawn))
            .after(&["control/spawn-starts-a-run"])
            .slow(),
    ]
    .into_iter()
    .map(|method| method.is(&["needs-control"]))
    .collect()
}

pub fn move_the_guest(story: &mut Story) {
    let guest = story.guest();
    guest.via = guest.via.xor(Some(Via::OtherAddress));
}

pub fn swap_the_arguments(story: &mut Story) {
    story.guest().argv.iter_mut().for_each(|own| own.reverse());
}

fn toggle_a_subscription(story: &mut Story) {
    story.guest();
    let (subscriptions, second) = (&mut story.file.subscriptions, story.second);
    match subscriptions.iter().position(|own| own == second) {
        Some(index) => drop(subscriptions.remove(index)),
        None => subscriptions.push(second.into()),
    }
    story.reload();
}

/// Nothing may come of an update once the drain has begun.
fn drain_and_prod(story: &mut Story) {
    story.drain();
    story.update(GUEST);
}

pub fn lose_a_secret(story: &mut Story) {
    let file = if story.has_a_token_file {
        "token"
    } else {
        "key"
    };
    story.add(json!({"delete": file}));
}

pub fn restore_the_secret(story: &mut Story) {
    story.update(INBOX);
    story.add(json!({"expect-lawful": "unprobed"}));
    story.rotate();
}

/// A reload's refusals begin once it has read the file, and its verdict may be on its way.
fn spawn(story: &mut Story) {
    let linger = |story: &mut Story| {
        if story.is_reloading && !story.is_draining {
            story.add(json!({"expect-exit": "not-yet"}));
        }
    };
    linger(story);
    story.add(json!({"operator": {"method": "spawn", "wait": false}}));
    linger(story);
}
