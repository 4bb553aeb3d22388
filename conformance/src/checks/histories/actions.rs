//! What can be done to a daemon.

use serde_json::json;

use super::file::{GUEST, GUESTS_SECOND};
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

pub fn all() -> Vec<Choice<Episode>> {
    [edits(), refused_edits(), drains(), mishaps(), methods()]
        .into_iter()
        .flatten()
        .collect()
}

/// Edits that differ from those of `all` only in how hard they are to notice.
pub fn slight_edits() -> Vec<Choice<Episode>> {
    vec![
        edit!("server-moved", |story| move_the_guest(story)),
        edit!("arguments-swapped", |story| swap_the_arguments(story))
            .after(&["servers/changed-argv-restarts-the-server"])
            .not_with(&["http"]),
        edit!("argument-dropped", |story| story
            .guest()
            .argv
            .iter_mut()
            .for_each(|own| own.truncate(1)))
        .after(&["servers/changed-argv-restarts-the-server"])
        .not_with(&["http"]),
        edit!("tag-moved", |story| {
            story.guest().tags = Some([("lookup_*".into(), vec!["sensitive".into()])].into())
        })
        .after(&["servers/changed-tags-restart-the-server"]),
        edit!("server-renamed", |story| {
            let guest = story.guest();
            (guest.name, guest.mock) = ("visitor".into(), Some(GUEST.into()));
            let subscriptions = story.file.subscriptions.iter_mut();
            subscriptions.for_each(|own| *own = own.replace(GUEST, "visitor"));
        }),
        edit!("lists-reordered", |story| {
            story.file.servers.reverse();
            story.file.subscriptions.reverse();
        }),
        // Its subscription stays, so a target may refuse the file.
        edit!("only-server-removed", |story| story
            .file
            .servers
            .retain(|own| own.name != GUEST)),
        edit!("subscription-swapped", |story| {
            let subscriptions = story.file.subscriptions.iter_mut();
            subscriptions.for_each(|own| *own = own.replace(GUEST, GUESTS_SECOND));
        }),
        edit!("everything-changed", |story| story.change_everything()),
        Choice::new("file-deleted", Episode::doing(Story::delete_the_file))
            .after(&["reload/deleted-file-is-rejected"]),
        Choice::new(
            "file-cut-short",
            Episode::doing(|story| story.reload_spoiled(Some("half-written"), |_| {})),
        )
        .after(&["reload/half-written-file-is-rejected"]),
    ]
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
        edit!("nothing-changed", |story| ()),
        edit!("last-edit-undone", |story| story.file =
            story.previous.clone()),
        edit!("two-edits-at-once", |story| {
            let before = story.file.clone();
            story.change_everything();
            story.reload();
            story.file = before;
            story.new_model();
        }),
    ]
}

fn refused_edits() -> Vec<Choice<Episode>> {
    vec![
        Choice::new(
            "invalid-file",
            Episode::doing(|story| story.reload_spoiled(Some("typo"), |_| {})),
        )
        .after(&["reload/invalid-file-changes-nothing"]),
        Choice::new("restart-only-change", Episode::doing(change_the_run_id))
            .after(&["restart/added-run-id-is-rejected"]),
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
                story.add(json!({"signal": "TERM"}));
                story.add(json!({"signal": "INT"}));
                story.is_draining = true;
            }),
        )
        .after(&["drain/second-signal-forces-the-exit"])
        .is(&["last"]),
        Choice::new(
            "drain-timeout",
            Episode::doing(|story| (!story.is_draining).then(|| story.drain()).unwrap_or(()))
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
                [GUESTS_SECOND, GUEST, INBOX]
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
    let lame_duck = Episode::doing(|story| story.call("lame-duck", None));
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
        Choice::new("lame-duck", lame_duck).after(&["control/lame-duck-flips-readiness"]),
        Choice::new("spawn", Episode::doing(spawn))
            .after(&["control/spawn-starts-a-run"])
            .slow(),
    ]
    .into_iter()
    .map(|method| method.is(&["needs-control"]))
    .collect()
}

fn move_the_guest(story: &mut Story) {
    let guest = story.guest();
    guest.via = guest.via.xor(Some(Via::OtherAddress));
}

fn swap_the_arguments(story: &mut Story) {
    story.guest().argv.iter_mut().for_each(|own| own.reverse());
}

fn toggle_a_subscription(story: &mut Story) {
    story.guest();
    let subscriptions = &mut story.file.subscriptions;
    match subscriptions.iter().position(|own| own == GUESTS_SECOND) {
        Some(index) => drop(subscriptions.remove(index)),
        None => subscriptions.push(GUESTS_SECOND.into()),
    }
    story.reload();
}

fn change_the_run_id(story: &mut Story) {
    story.reload_spoiled(None, |file| {
        drop(file.values.insert(Setting::RunId, "another".into()))
    });
}

/// Nothing may come of an update once the drain has begun.
fn drain_and_prod(story: &mut Story) {
    story.drain();
    story.update(GUEST);
}

fn lose_a_secret(story: &mut Story) {
    let file = if story.has_a_token_file {
        "token"
    } else {
        "key"
    };
    story.add(json!({"delete": file}));
}

fn restore_the_secret(story: &mut Story) {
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
