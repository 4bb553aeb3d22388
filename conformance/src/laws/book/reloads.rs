//! What a reload's trigger must lead to, and what its events may say.

use crate::laws::history::{History, Validity, verbosity};
use crate::laws::law::{Findings, Law};
use crate::types::{EventKind, Field, Setting};
use crate::world::DEFAULT_QUIESCE;

pub fn laws() -> Vec<Law> {
    vec![
        Law {
            id: "laws/signal-gets-a-verdict",
            requirement: "RELOAD-LAST-FILE-WINS",
            says: "The last SIGHUP is followed by an event that the reload was applied or \
                 rejected.",
            after: &["reload/sighup-applies-a-new-model"],
            judge: signal_gets_a_verdict,
        },
        Law {
            id: "laws/watched-change-gets-a-verdict",
            requirement: "WATCH-RELOADS",
            says: "Once a watch has noticed one change, it notices the last one too.",
            after: &["watch/rename-reloads"],
            judge: watched_change_gets_a_verdict,
        },
        Law {
            id: "laws/valid-file-is-applied",
            requirement: "RELOAD-APPLIES",
            says: "A reload that can only have read valid files is not rejected.",
            after: &["reload/sighup-applies-a-new-model"],
            judge: valid_file_is_applied,
        },
        Law {
            id: "laws/invalid-file-is-rejected",
            requirement: "RELOAD-ALL-OR-NOTHING",
            says: "A reload that can only have read invalid files is not applied.",
            after: &[
                "reload/invalid-file-changes-nothing",
                "reload/deleted-file-is-rejected",
                "reload/half-written-file-is-rejected",
            ],
            judge: |history, found| is_rejected(history, found, Validity::Invalid),
        },
        Law {
            id: "laws/restart-only-change-is-rejected",
            requirement: "RESTART-REJECTS",
            says: "A reload that can only have read another mode or run id is not applied.",
            after: &["restart/added-run-id-is-rejected"],
            judge: |history, found| is_rejected(history, found, Validity::NeedsRestart),
        },
        Law {
            id: "laws/reload-has-a-trigger",
            requirement: "WATCH-OPT-IN",
            says: "Without a watch, no more reloads are applied than were asked for.",
            after: &["watch/is-off-without-the-flag"],
            judge: reload_has_a_trigger,
        },
        Law {
            id: "laws/reload-names-its-trigger",
            requirement: "RELOAD-EVENTS",
            says: "Each reload is announced first, with a kind of trigger that can have caused it.",
            after: &["reload/request-is-logged-with-its-trigger"],
            judge: reload_names_its_trigger,
        },
        Law {
            id: "laws/reload-lists-what-changed",
            requirement: "RELOAD-EVENTS",
            says: "An applied reload lists each setting in which the new config differs from the \
                   one that was running.",
            after: &["reload/success-is-logged-with-what-changed"],
            judge: reload_lists_what_changed,
        },
        Law {
            id: "laws/reload-waits-for-steps",
            requirement: "RELOAD-QUIESCE",
            says: "A reload is not applied while a step that began before its trigger is in \
                   flight, unless its event says that the wait timed out. Nor does it say so \
                   before the time is up.",
            after: &[
                "reload/waits-for-the-step-in-flight",
                "reload/applies-at-the-quiesce-timeout",
            ],
            judge: reload_waits_for_steps,
        },
        Law {
            id: "laws/log-level-is-in-force",
            requirement: "RELOAD-LOG-LEVEL",
            says: "No event is below the log level in force, and at debug each tool call is \
                 logged.",
            after: &[
                "reload/log-level-changes-and-returns",
                "startup/work-events-are-logged",
            ],
            judge: log_level_is_in_force,
        },
    ]
}

fn signal_gets_a_verdict(history: &History, found: &mut Findings) {
    if !history.setup.watches {
        last_trigger_gets_a_verdict(history, found);
    }
}

fn watched_change_gets_a_verdict(history: &History, found: &mut Findings) {
    let (reloads, Some(last)) = (&history.reloads, history.reloads.triggers.last()) else {
        return;
    };
    let is_armed = reloads.verdicts.iter().any(|verdict| verdict.at < last.at);
    // A watch may wait for a missing file, and may pass over bytes that it last saw or is running.
    let bytes = reloads.versions[last.version].bytes;
    let since = history.settled_before(last.at);
    let seen = &reloads.versions[history.floor(since, false).min(last.version)..last.version];
    let is_news = bytes.is_some() && seen.iter().all(|version| version.bytes != bytes);
    if history.setup.watches && (last.kind != "watch" || (is_armed && is_news)) {
        last_trigger_gets_a_verdict(history, found);
    }
}

fn last_trigger_gets_a_verdict(history: &History, found: &mut Findings) {
    let (reloads, Some(last)) = (&history.reloads, history.reloads.triggers.last()) else {
        return;
    };
    let version = &reloads.versions[last.version];
    let is_refused = version.validity.is_refused() && last.version == history.on_disk(history.end);
    let level = if is_refused { "warn" } else { "info" };
    if history.drain_asked.is_some() || !history.surely_logs(level, last.at, history.end) {
        return;
    }
    let is_certain =
        version.validity.is_refused() || history.must_be_applied(version, last.at, history.end);
    let validity = match is_certain && last.version == history.on_disk(history.end) {
        true => version.validity,
        false => Validity::Open,
    };
    let verdicts = reloads.verdicts.iter().filter(|own| own.at > last.at);
    let is_right =
        |is_applied: bool| validity == Validity::Open || is_applied != validity.is_refused();
    if !verdicts.map(|own| own.is_applied).any(is_right) {
        let what = match validity {
            Validity::Valid => "applied",
            Validity::Open => "applied or rejected",
            _ => "rejected",
        };
        let is_slowed = history.has_trouble(last.at, history.end)
            || !history.world.dialect().has(Setting::Quiesce);
        let expected = format!(
            "an event that the last reload (by {}) was {what}",
            last.kind
        );
        (found.owes(last.at, expected)).allowing(DEFAULT_QUIESCE * u32::from(is_slowed));
    }
}

fn valid_file_is_applied(history: &History, found: &mut Findings) {
    for verdict in history
        .reloads
        .verdicts
        .iter()
        .filter(|own| !own.is_applied)
    {
        // An earlier rejection may take several events.
        let first = verdict.trigger.map_or(0, |trigger| trigger.version);
        let read = &history.reloads.versions[first..=history.on_disk(verdict.at)];
        let is_only_verdict = history
            .reloads
            .triggers
            .iter()
            .all(|own| own.version >= first || history.settled_before(verdict.at) > own.at);
        let since = verdict
            .trigger
            .map_or(history.launched, |own| own.at)
            .min(history.settled_before(verdict.at));
        if is_only_verdict
            && read
                .iter()
                .all(|own| history.must_be_applied(own, since, verdict.at))
        {
            found.breach(verdict.at, "a valid file to be applied", verdict.event);
        }
    }
}

fn is_rejected(history: &History, found: &mut Findings, validity: Validity) {
    for verdict in history.reloads.verdicts.iter().filter(|own| own.is_applied) {
        let Some(trigger) = verdict.trigger else {
            continue;
        };
        let read = &history.reloads.versions[trigger.version..=history.on_disk(verdict.at)];
        if read.iter().all(|version| version.validity == validity) {
            found.breach(verdict.at, "the reload to be rejected", verdict.event);
        }
    }
}

fn reload_has_a_trigger(history: &History, found: &mut Findings) {
    let applied = history.reloads.verdicts.iter().filter(|own| own.is_applied);
    for (index, verdict) in applied.enumerate().filter(|_| !history.setup.watches) {
        let asked = history
            .hangups
            .iter()
            .filter(|at| **at < verdict.at)
            .count()
            + history
                .requests("a2a.Reload")
                .filter(|own| own.at < verdict.at)
                .count();
        if index >= asked {
            found.breach(verdict.at, "no reload that nobody asked for", verdict.event);
        }
    }
}

fn reload_names_its_trigger(history: &History, found: &mut Findings) {
    let requests = history
        .events
        .iter()
        .filter(|(_, own)| own.is(EventKind::ReloadRequested));
    for &(at, event) in requests {
        let since = history.settled_before(at);
        let mut recent = history
            .reloads
            .triggers
            .iter()
            .filter(|own| since < own.at && own.at < at);
        // The RFC has no word for an operator's call, and a watch may wake at any time.
        let fits = |kind| kind == "operator" || event.says(Field::Trigger, kind);
        let is_watch = history.setup.watches && fits("watch");
        if recent.clone().next().is_some() && !is_watch && !recent.any(|own| fits(own.kind)) {
            found.breach(at, "the trigger that caused the reload", event);
        }
    }
    for verdict in history.reloads.verdicts.iter().filter(|own| own.is_applied) {
        let Some(trigger) = verdict.trigger.filter(|own| own.kind == "sighup") else {
            continue;
        };
        let since = history.settled_before(trigger.at);
        let mut requests = history.events_of(EventKind::ReloadRequested);
        let is_announced = requests.any(|at| since < at && at < verdict.at);
        if !is_announced && history.surely_logs("info", since, verdict.at) {
            found.breach(verdict.at, "an event for the request first", verdict.event);
        }
    }
}

fn reload_lists_what_changed(history: &History, found: &mut Findings) {
    let dialect = history.world.dialect();
    for verdict in history.reloads.verdicts.iter().filter(|own| own.is_applied) {
        let Some(trigger) = verdict.trigger else {
            continue;
        };
        let before = history
            .possible(verdict.at - 1, verdict.at)
            .unwrap_or_default();
        let [old, new] = before[..] else {
            continue;
        };
        // No earlier reload can have read the new file.
        let written = history.reloads.versions[trigger.version].at;
        let is_first = history.floor(verdict.at - 1, false) < trigger.version
            && history.applied_after(written) == verdict.at;
        let is_last = history.floor(verdict.at, false) == history.on_disk(verdict.at);
        let mut changed = vec![
            (
                Setting::Model,
                old.text(Setting::Model) != new.text(Setting::Model),
            ),
            (Setting::Headers, old.headers != new.headers),
            (Setting::Servers, old.servers != new.servers),
            (
                Setting::Subscriptions,
                old.subscriptions != new.subscriptions,
            ),
        ];
        // A key that comes or goes may have the default's value.
        let values = old
            .values
            .iter()
            .filter_map(|(key, own)| Some((key, own, new.values.get(key)?)));
        changed.extend(values.map(|(key, old, new)| (*key, old.value != new.value)));
        let has_timely_events = history.surely_logs("info", history.launched, verdict.at);
        for (setting, _) in changed.into_iter().filter(|(_, differs)| *differs) {
            // A nested key may be listed by itself or by its section.
            let names = dialect.names_of_a_change(setting);
            let listed = verdict.event.get(Field::Changed).to_string();
            let is_missing = names.is_ok_and(|own| !own.iter().any(|name| listed.contains(name)));
            if is_missing && is_first && is_last && has_timely_events {
                found.breach(
                    verdict.at,
                    format!("{setting} among the changes"),
                    verdict.event,
                );
            }
        }
    }
}

fn reload_waits_for_steps(history: &History, found: &mut Findings) {
    let Some(quiesce) = history.setup.duration(Setting::Quiesce) else {
        return;
    };
    for verdict in history.reloads.verdicts.iter().filter(|own| own.is_applied) {
        let last_settled = history.settled_before(verdict.at);
        let mut triggers = history
            .reloads
            .triggers
            .iter()
            .filter(|own| own.at < verdict.at);
        let first = verdict
            .trigger
            .or_else(|| triggers.find(|own| own.at > last_settled).copied());
        let Some(trigger) = first else {
            continue;
        };
        if *verdict.event.get(Field::TimedOut) == true {
            if history.between(trigger.at, verdict.at) < quiesce / 2 {
                found.breach(
                    verdict.at,
                    "no timeout before the quiesce is up",
                    verdict.event,
                );
            }
            continue;
        }
        let can_say_so = history.world.dialect().has(Field::TimedOut);
        if !can_say_so && history.between(trigger.at, verdict.at) >= quiesce / 2 {
            continue;
        }
        // A reload that changes nothing has nothing to wait for.
        let changes = verdict.event.get(Field::Changed).as_array();
        let is_free =
            changes.is_none_or(|changes| changes.is_empty()) || history.need_not_wait(trigger);
        let calls = history.calls.iter().enumerate();
        for (index, call) in calls.filter(|(_, call)| call.at < trigger.at && !is_free) {
            let is_asked = call.end.is_none_or(|(at, _)| at > verdict.at);
            let is_in_a_tool = call.tools.iter().any(|(_, asked, server)| {
                let held = history
                    .tool_calls(server, asked)
                    .find_map(|made| history.held(made));
                held.is_some_and(|(from, until)| from < verdict.at && verdict.at < until)
            });
            if (is_asked || (is_in_a_tool && !history.may_await_its_subagent(index, trigger.at)))
                && !history.has_trouble(call.at, verdict.at)
                && !history.may_be_over(call, verdict.at)
            {
                let expected = format!(
                    "the reload to wait for the step of call {}",
                    call.sent.number
                );
                found.breach(verdict.at, expected, verdict.event);
            }
        }
    }
}

fn log_level_is_in_force(history: &History, found: &mut Findings) {
    if history
        .all_settings()
        .all(|own| own.text(Setting::LogLevel).is_none())
    {
        return;
    }
    // Before the first call it may not have read its level.
    let running = history.calls.first().map_or(history.end, |call| call.at);
    for &(at, event) in history.events.iter().filter(|(at, _)| *at > running) {
        let Some(level) = event.level().filter(|_| !event.is_about_a_reload()) else {
            continue;
        };
        let is_hidden = history.surely(history.settled_before(at), at, |settings| {
            verbosity(settings.text(Setting::LogLevel).unwrap_or("info")) < verbosity(level)
        });
        if is_hidden {
            found.breach(
                at,
                format!("no event at {level}, under the log level in force"),
                event,
            );
        }
    }
    let mut calls = history
        .servers
        .contacts
        .iter()
        .filter(|own| own.method == "tools/call");
    if let Some(last) = calls.next_back() {
        let since = history.settled_before(last.at);
        let is_logged = history.events_of(EventKind::ToolCall).any(|at| at > since);
        if !is_logged
            && history.drain_asked.is_none()
            && history.surely_logs("debug", since, history.end)
        {
            found.owes(
                last.at,
                "an event for the tool call, under the log level in force",
            );
        }
    }
}
