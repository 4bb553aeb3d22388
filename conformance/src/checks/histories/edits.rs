//! Edits that differ from those among the actions in how hard they are to notice, or to refuse.

use super::actions::{edit, move_the_guest, swap_the_arguments};
use super::file::{GUEST, GUESTS_SECOND, StoryFile};
use super::story::{Episode, Story};
use crate::checks::tables::Choice;
use crate::types::Setting;

pub fn slight() -> Vec<Choice<Episode>> {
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
        edit!("arguments-joined", |story| story
            .guest()
            .argv
            .iter_mut()
            .for_each(|own| *own = vec![own.join(" ")]))
        .after(&["servers/changed-argv-restarts-the-server"])
        .not_with(&["http", "stdio-2026"]),
        edit!("empty-argument-added", |story| story
            .guest()
            .argv
            .iter_mut()
            .for_each(|own| own.push(String::new())))
        .after(&["servers/changed-argv-restarts-the-server"])
        .not_with(&["http", "stdio-2025"]),
        Choice::new(
            "query-changed",
            Episode::doing(|story| {
                story.guest().query = Some("team=Red".into());
                story.reload();
                story.settle();
                story.guest().query = Some("team=red".into());
                story.reload();
            }),
        )
        .not_with(&["stdio-2025", "stdio-2026", "between-tool-calls"]),
        edit!("tag-changed", |story| story
            .guest()
            .tags
            .iter_mut()
            .flatten()
            .take(1)
            .for_each(|own| *own.1 = vec!["untrusted_input".into()]))
        .after(&["servers/changed-tags-restart-the-server"]),
        edit!("tags-dropped", |story| story.guest().tags = None)
            .after(&["servers/changed-tags-restart-the-server"])
            .not_with(&["stdio-2026", "http-2025"]),
        Choice::new(
            "subscription-moved",
            Episode::doing(|story| {
                let subscriptions = story.file.subscriptions.iter_mut();
                subscriptions.for_each(|own| *own = own.replace("inbox/shared", "guest/shared"));
                story.reload();
            })
            .prepared_by(|story| story.file.subscriptions.push("inbox/shared".into())),
        )
        .after(&["servers/prefixed-subscription-reaches-its-server"]),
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
    ]
}

/// Those that leave the servers alone.
pub fn tweaks() -> Vec<Choice<Episode>> {
    fn change_the_model(story: &mut Story, change: fn(&str) -> String) {
        let model = story.file.values.entry(Setting::Model).or_default();
        *model = change(model.as_str().unwrap_or_default()).into();
    }
    fn change_the_headers(story: &mut Story, change: fn(String, String) -> (String, String)) {
        let headers = std::mem::take(&mut story.file.headers).into_iter();
        story.file.headers = headers.map(|(name, value)| change(name, value)).collect();
    }
    let header = |edit: Choice<Episode>| edit.after(&["reload/changed-header-is-sent"]);
    vec![
        edit!("model-in-capitals", |story| change_the_model(
            story,
            str::to_uppercase
        )),
        edit!("model-cut-short", |story| change_the_model(story, |own| {
            own[..own.len() - 1].into()
        })),
        header(edit!("header-value-in-capitals", |story| {
            change_the_headers(story, |name, value| (name, value.replace("team-", "TEAM-")))
        })),
        header(edit!(
            "header-name-in-capitals",
            |story| change_the_headers(story, |name, value| (
                name.replace("x-team", "X-Team"),
                value.replace("team-", "crew-")
            ))
        )),
        header(edit!("header-renamed", |story| change_the_headers(
            story,
            |name, value| (name.replace("x-team", "x-teams"), value)
        ))),
        header(edit!("header-refers-to-another-file", |story| {
            change_the_headers(story, |name, value| {
                (name, value.replace("/key}}", "/spare}}"))
            })
        })),
    ]
}

pub fn refused() -> Vec<Choice<Episode>> {
    let invalid = |name, begin| {
        Choice::new(name, Episode::doing(begin)).after(&["reload/invalid-file-changes-nothing"])
    };
    let restart = |name, episode| {
        Choice::new(name, episode).after(&[
            "restart/added-run-id-is-rejected",
            "restart/keys-in-the-file-take-effect",
        ])
    };
    let with_a_run_id =
        |begin| Episode::doing(begin).prepared_by(|story| name_the_run(&mut story.file, "first"));
    vec![
        Choice::new("file-deleted", Episode::doing(Story::delete_the_file))
            .after(&["reload/deleted-file-is-rejected"]),
        Choice::new(
            "file-cut-short",
            Episode::doing(|story| story.reload_spoiled(Some("half-written"), |_| {})),
        )
        .after(&["reload/half-written-file-is-rejected"]),
        invalid("invalid-twice", |story| twice(story, Some("typo"), |_| {})),
        // The mended file differs from the refused one by the mistake alone.
        invalid("invalid-and-then-mended", |story| {
            story.reload_spoiled(Some("typo"), |_| {});
            story.add(serde_json::json!({"expect-lawful": "unprobed"}));
            story.file = story.written.clone();
            story.reload();
        }),
        restart(
            "run-id-added",
            Episode::doing(|story| twice(story, None, |file| name_the_run(file, "another"))),
        ),
        restart(
            "run-id-changed",
            with_a_run_id(|story| twice(story, None, |file| name_the_run(file, "First"))),
        ),
        restart(
            "run-id-deleted",
            with_a_run_id(|story| {
                twice(story, None, |file| {
                    drop(file.values.remove(&Setting::RunId))
                })
            }),
        ),
    ]
}

/// The second reload must be judged against the running config, not the file that was last read.
fn twice(story: &mut Story, flaw: Option<&str>, spoil: fn(&mut StoryFile)) {
    for _ in 0..2 {
        story.reload_spoiled(flaw, spoil);
        story.add(serde_json::json!({"expect-lawful": "unprobed"}));
    }
    story.trigger();
}

fn name_the_run(file: &mut StoryFile, id: &str) {
    file.values.insert(Setting::RunId, id.into());
}
