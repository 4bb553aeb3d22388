//! What each line of the log must have, and what none may.

use itertools::Itertools;

use crate::laws::history::{History, Place, Validity};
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
            id: "laws/work-is-logged",
            requirement: "LOG-EVENTS",
            says: "At debug, each server that connects, each subscription, each run and each tool \
                   call has its events, whenever it comes and however it ends.",
            after: &[
                "startup/lifecycle-events-are-logged",
                "startup/work-events-are-logged",
            ],
            judge: work_is_logged,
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

fn work_is_logged(history: &History, found: &mut Findings) {
    let is_due = history.setup.mode != Mode::Once && history.drain_asked.is_none();
    if !is_due || !history.surely_logs("debug", history.launched, history.end) {
        return;
    }
    let (contacts, calls) = (history.servers.contacts.iter(), history.calls.iter());
    let tool_calls = contacts
        .filter(|own| own.method == "tools/call")
        .map(|own| (own.at, own.server));
    let subscribers = history
        .servers
        .subscribers
        .iter()
        .filter(|own| history.is_sound(&own.resource.server, own.at, history.end));
    let runs = calls.filter(|own| own.opens_a_run() && own.quoted().is_some());
    let each: [(&[EventKind], Vec<Place>); 4] = [
        (
            &[EventKind::ServerConnected],
            tool_calls
                .clone()
                .unique_by(|own| own.1)
                .map(|own| own.0)
                .collect(),
        ),
        (
            &[EventKind::Subscribed],
            subscribers
                .filter(|own| own.is_live())
                .unique_by(|own| own.resource.name())
                .map(|own| own.at)
                .collect(),
        ),
        (&[EventKind::Triggered], runs.map(|own| own.at).collect()),
        (
            &[EventKind::ToolCall, EventKind::ToolResult],
            tool_calls.map(|own| own.0).collect(),
        ),
    ];
    for (kinds, deeds) in each {
        for (kind, name) in kinds
            .iter()
            .filter_map(|own| Some((*own, history.world.dialect().event(*own).ok()?)))
        {
            let logged = history.events_of(kind).count();
            if let Some(&at) = deeds
                .get(logged)
                .filter(|_| !history.may_be_cancelled(history.launched))
            {
                found.owes(at, format!("{} {name} events, not {logged}", deeds.len()));
            }
        }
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
