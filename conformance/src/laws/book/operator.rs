//! What the control surface's methods must bring about.

use crate::laws::history::{History, Origin, Place};
use crate::laws::law::{Findings, Law};
use crate::types::EventKind;
use crate::world::OPERATORS_TASK;

pub fn laws() -> Vec<Law> {
    vec![
        Law {
            id: "laws/pause-holds-all-work",
            requirement: "OPERATOR-METHODS",
            says: "No run and no step begins between a2a.Pause and a2a.Resume.",
            after: &["control/pause-holds-a-run-until-resume"],
            judge: pause_holds_all_work,
        },
        Law {
            id: "laws/cancelled-run-is-over",
            requirement: "OPERATOR-METHODS",
            says: "After a2a.Cancel, no run that was in flight takes a step, and none of its \
                 subagents.",
            after: &["control/cancel-ends-a-run"],
            judge: cancelled_run_is_over,
        },
        Law {
            id: "laws/reload-method-tells-the-outcome",
            requirement: "OPERATOR-RELOAD",
            says: "Each a2a.Reload is answered: with a result if the file is valid, and with an \
                   error if not.",
            after: &["control/reload-method-returns-the-outcome"],
            judge: reload_method_tells_the_outcome,
        },
        Law {
            id: "laws/spawn-method-starts-a-run",
            requirement: "CONTROL-SPAWN",
            says: "subagent.spawn starts a run, unless a reload or a drain stands in its way.",
            after: &["control/spawn-starts-a-run"],
            judge: spawn_method_starts_a_run,
        },
        Law {
            id: "laws/spawn-method-is-refused-in-a-reload",
            requirement: "RELOAD-REFUSES-SPAWN",
            says: "subagent.spawn gets error -32000 in any phase of a reload.",
            after: &["control/spawn-is-refused-during-a-reload"],
            judge: spawn_method_is_refused_in_a_reload,
        },
    ]
}

fn pause_holds_all_work(history: &History, found: &mut Findings) {
    for call in history
        .calls
        .iter()
        .filter(|call| !history.may_be_draining(call.at))
    {
        let Some((paused, _)) = history.pause_around(call.at) else {
            continue;
        };
        // The pause may have to travel to a run in another process.
        let has_arrived = history.between(paused, call.begun) >= history.world.reaction_time();
        if (call.opens_a_run() && call.quoted().is_some() && call.begun > paused) || has_arrived {
            found.breach(
                call.at,
                "no model call while the daemon is paused",
                call.sent,
            );
        }
    }
}

fn cancelled_run_is_over(history: &History, found: &mut Findings) {
    let for_all = history
        .requests("a2a.Cancel")
        .filter(|own| own.params.get("handle").is_none());
    for (request, granted) in for_all.filter_map(|own| Some((own, own.granted()?))) {
        for call in history
            .calls
            .iter()
            .filter(|call| history.calls[call.tree].at < request.at)
        {
            let has_arrived = history.between(granted, call.made) >= history.world.reaction_time();
            if has_arrived && matches!(call.origin, Origin::Step { .. } | Origin::Subagent { .. }) {
                found.breach(call.at, "no further call of a cancelled run", call.sent);
            }
        }
    }
}

fn reload_method_tells_the_outcome(history: &History, found: &mut Findings) {
    for request in history.requests("a2a.Reload") {
        let Some((at, message)) = request.reply else {
            if history.drain_asked.is_none() {
                found.owes(request.at, "an answer to a2a.Reload");
            }
            continue;
        };
        let read = &history.reloads.versions[history.on_disk(request.at)..=history.on_disk(at)];
        let expected = match message.get("result") {
            // The suite's client has a timeout of its own.
            _ if history.may_be_draining(at)
                || history.between(request.at, at) >= history.world.timeout() =>
            {
                continue;
            }
            None if read
                .iter()
                .all(|own| history.must_be_applied(own, request.at, at)) =>
            {
                "a result"
            }
            Some(_) if read.iter().all(|own| own.validity.is_refused()) => "an error",
            _ => continue,
        };
        found.breach(at, format!("a2a.Reload to return {expected}"), message);
    }
}

fn spawn_method_starts_a_run(history: &History, found: &mut Findings) {
    for request in history
        .requests("tools/call")
        .filter(|own| own.params["arguments"]["instruction"] == OPERATORS_TASK)
    {
        let since = history.settled_before(request.at);
        // A target may have no room for one more run.
        let is_busy = (history.calls.iter())
            .any(|own| own.at < request.at && own.end.is_none_or(|(at, _)| at > request.at));
        let may_be_refused = history.reloads.triggers.iter().any(|own| own.at > since)
            || history.pause_around(request.at).is_some()
            || history.requests("a2a.LameDuck").next().is_some()
            || is_busy;
        let is_refused = request.reply.is_some() && request.granted().is_none();
        let is_excused = (may_be_refused && is_refused)
            || history.drain_asked.is_some()
            || history.may_be_cancelled(request.at)
            || history.may_lack_a_server(request.at)
            || !history.secrets_are_sound(request.at, history.end);
        let has_run = (history.calls.iter())
            .any(|own| own.at > request.at && own.sent.text().contains(OPERATORS_TASK));
        if !has_run && !is_excused {
            found.owes(request.at, "a run for subagent.spawn");
        }
    }
}

fn spawn_method_is_refused_in_a_reload(history: &History, found: &mut Findings) {
    let reaction = history.world.reaction_time();
    for request in history
        .requests("tools/call")
        .filter(|own| own.params["arguments"]["instruction"] == OPERATORS_TASK)
    {
        let Some(asked) = history
            .events_of(EventKind::ReloadRequested)
            .filter(|at| *at < request.at)
            .last()
        else {
            continue;
        };
        // The refusals begin once the file is validated, and the verdict may be on its way.
        let verdict = history.reloads.verdicts.iter().find(|own| own.at > asked);
        let is_under_way = has_been_validated(history, asked, request.at)
            && history.between(request.at, verdict.map_or(history.end, |own| own.at)) >= reaction
            && history.surely_logs("info", asked, history.end);
        if let Some((at, message)) = request
            .reply
            .filter(|_| is_under_way && history.drain_asked.is_none())
            && message["error"]["code"] != -32000
        {
            found.breach(at, "error -32000 for a spawn during a reload", message);
        }
    }
}

/// A first contact with a server shows it. Without one, the reload gets ample time.
fn has_been_validated(history: &History, asked: Place, by: Place) -> bool {
    let contacts = &history.servers.contacts;
    let mut first_contacts = (history.mocks.iter())
        .filter_map(|server| Some(contacts.iter().find(|own| own.server == *server)?.at));
    let was_running = history.calls.first().is_some_and(|call| call.at < asked);
    history.between(asked, by) >= history.world.short_timeout()
        || first_contacts.any(|at| was_running && asked < at && at < by)
}
