//! What each line of the log must have, and what none may.

use crate::laws::history::{History, Validity};
use crate::laws::law::{Findings, Law};
use crate::process::Exit;
use crate::types::{EventKind, Field, Mode};
use crate::world::{ANSWER, INSTRUCTION, OPERATORS_TASK, QUERY, RESULT, Resource, TASK};

pub fn laws() -> Vec<Law> {
    vec![
        Law {
            id: "laws/log-holds-no-content",
            requirement: "LOG-NO-CONTENT",
            says: "No event holds an instruction, a resource's contents, a tool's arguments or \
                   result, or an answer.",
            after: &["startup/prompts-are-not-logged"],
            judge: log_holds_no_content,
        },
        Law {
            id: "laws/log-keeps-its-identity",
            requirement: "LOG-IDENTITY",
            says: "Each event of a daemon that is ready says who wrote it, with the same run id.",
            after: &["startup/log-lines-say-who-wrote-them"],
            judge: log_keeps_its_identity,
        },
        Law {
            id: "laws/exit-is-logged",
            requirement: "LOG-EVENTS",
            says: "A daemon logs its exit, unless a second signal forces that.",
            after: &["startup/lifecycle-events-are-logged"],
            judge: exit_is_logged,
        },
        Law {
            id: "laws/verdict-has-its-fields",
            requirement: "RELOAD-EVENTS",
            says: "An applied reload says how long it took. A rejection is a warning with the \
                   right reason, and with diagnostics if the file is invalid.",
            after: &[
                "reload/success-is-logged-with-what-changed",
                "reload/rejection-is-logged-with-its-diagnostics",
                "restart/added-run-id-is-rejected",
            ],
            judge: verdict_has_its_fields,
        },
    ]
}

fn log_holds_no_content(history: &History, found: &mut Findings) {
    let contents = [INSTRUCTION, TASK, OPERATORS_TASK, QUERY, RESULT, ANSWER];
    for &(at, event) in &history.events {
        let line = event.line();
        if contents.iter().any(|own| line.contains(own)) || Resource::quoted_in(line).is_some() {
            found.breach(at, "no prompt, argument, result or answer in the log", line);
        }
    }
}

fn log_keeps_its_identity(history: &History, found: &mut Findings) {
    let mut events = history
        .events
        .iter()
        .skip_while(|own| !own.1.is(EventKind::Ready));
    let Some((_, ready)) = events.next().filter(|_| history.setup.mode != Mode::Once) else {
        return;
    };
    let names = history
        .world
        .dialect()
        .field(Field::Identity)
        .unwrap_or_default();
    let run_id = ready.get(Field::RunId);
    for &(at, event) in events.filter(|own| !own.1.is_config_warning()) {
        if let Some(name) = names.iter().find(|name| event.own(name).is_null()) {
            found.breach(at, format!("a field {name} in each event"), event.line());
        } else if event.get(Field::RunId) != run_id {
            found.breach(
                at,
                format!("the run id {run_id} in each event"),
                event.line(),
            );
        }
    }
}

fn exit_is_logged(history: &History, found: &mut Findings) {
    let Some((at, exit @ Exit::Code(_))) = history.exit else {
        return;
    };
    let is_due = history.setup.mode != Mode::Once
        && history.terminations.len() < 2
        && history.events_of(EventKind::Ready).next().is_some()
        && history.world.dialect().has(EventKind::Exit)
        && history.surely_logs("info", history.launched, at);
    if is_due && history.events_of(EventKind::Exit).next().is_none() {
        found.breach(at, "an event for the exit", exit);
    }
}

fn verdict_has_its_fields(history: &History, found: &mut Findings) {
    let dialect = history.world.dialect();
    for verdict in &history.reloads.verdicts {
        let event = verdict.event;
        let first = history.on_disk(history.settled_before(verdict.at));
        let read = &history.reloads.versions[first..=history.on_disk(verdict.at)];
        // Any other file may be refused for a reason of the target's own.
        let is_only_for = |validity| {
            let is_sound = |own| history.must_be_applied(own, history.launched, verdict.at);
            read.iter().any(|own| own.validity == validity)
                && read
                    .iter()
                    .all(|own| own.validity == validity || is_sound(own))
        };
        let diagnostics = event.get(Field::Diagnostics);
        let has_none = diagnostics.is_null() || diagnostics.as_array().is_some_and(Vec::is_empty);
        let wrong = match verdict.is_applied {
            true if dialect.has(Field::Duration) && !event.get(Field::Duration).is_number() => {
                "how long it took"
            }
            true => continue,
            _ if dialect.has(Field::Level) && !event.says(Field::Level, "warn") => "the level warn",
            _ if is_only_for(Validity::NeedsRestart)
                && dialect.has(EventKind::RestartRequired)
                && !event.is(EventKind::RestartRequired) =>
            {
                "that a restart is required"
            }
            _ if is_only_for(Validity::Invalid) && !event.is(EventKind::ReloadInvalid) => {
                "that the file is invalid"
            }
            _ if event.is(EventKind::ReloadInvalid)
                && dialect.has(Field::Diagnostics)
                && has_none =>
            {
                "diagnostics"
            }
            _ => continue,
        };
        found.breach(
            verdict.at,
            format!("the reload's event to give {wrong}"),
            event,
        );
    }
}
