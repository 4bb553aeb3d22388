//! What may not happen in a drain, and how it must end.

use crate::laws::history::{History, Origin};
use crate::laws::law::{Findings, Law};
use crate::process::Exit;
use crate::types::{EventKind, Mode, Setting};

pub fn laws() -> Vec<Law> {
    vec![
        Law {
            id: "laws/daemon-stays-up",
            requirement: "DAEMON-OUTLIVES-RUN",
            says: "A daemon that has made a call ends only when it is drained, or with the code \
                   for a lost endpoint, a lost server or a spent tree budget.",
            after: &["reload/sighup-applies-a-new-model"],
            judge: daemon_stays_up,
        },
        // Before the next, which an exit with a step in flight breaks at the same moment.
        Law {
            id: "laws/drain-finishes-each-step",
            requirement: "DRAIN-FINISHES-STEP",
            says: "For its first seconds, a drain that is not cut short waits for each model call \
                   in flight, makes the tool calls that it asks for, and waits for those.",
            after: &[
                "drain/step-in-flight-makes-its-tool-call",
                "drain/waits-for-the-tool-call-in-flight",
            ],
            judge: drain_finishes_each_step,
        },
        Law {
            id: "laws/drain-exits-0",
            requirement: "DRAIN-EXITS-0",
            says: "A drain that has nothing left to wait for ends, with exit 0.",
            after: &[
                "drain/sigterm-exits-0-when-idle",
                "drain/sigint-exits-0-when-idle",
                "drain/exits-0-after-the-step-in-flight",
            ],
            judge: drain_exits_0,
        },
        Law {
            id: "laws/drain-is-bounded",
            requirement: "DRAIN-BOUNDED",
            says: "A drain ends at its timeout or at a second signal, whatever is in flight.",
            after: &[
                "drain/ends-at-its-timeout",
                "drain/second-signal-forces-the-exit",
            ],
            judge: drain_is_bounded,
        },
        Law {
            id: "laws/drain-starts-no-run",
            requirement: "DRAIN-STOPS-TRIGGERS",
            says: "No run and no subagent begins in a drain, whenever it was asked for.",
            after: &["drain/starts-no-new-run"],
            judge: drain_starts_no_run,
        },
        Law {
            id: "laws/drain-starts-no-reload",
            requirement: "DRAIN-IGNORES-SIGHUP",
            says: "Nothing that asks for a reload during a drain has an effect or an event.",
            after: &["drain/sighup-is-ignored"],
            judge: drain_starts_no_reload,
        },
    ]
}

fn daemon_stays_up(history: &History, found: &mut Findings) {
    let is_a_daemon = history.setup.mode != Mode::Once && !history.calls.is_empty();
    if let Some((at, exit)) = history
        .exit
        .filter(|_| is_a_daemon && history.drain_asked.is_none())
    {
        found.breach(at, "the daemon to be still running", exit);
    }
}

fn drain_exits_0(history: &History, found: &mut Findings) {
    let is_a_daemon = history.setup.mode != Mode::Once && !history.calls.is_empty();
    let Some(asked) = history.drain_asked.filter(|_| is_a_daemon) else {
        return;
    };
    match history.exit {
        None => drop(
            found
                .owes(asked, "the drain to end")
                .allowing(history.time_to_stop_servers()),
        ),
        // Killing a server may count as cutting the drain short.
        Some((at, exit)) if exit != Exit::Code(0) && !history.may_be_forced(at) => {
            if !history.has_a_stubborn_server() {
                found.breach(at, "the drain to end with exit 0", exit);
            }
        }
        Some(_) => {}
    }
}

fn drain_is_bounded(history: &History, found: &mut Findings) {
    let Some(asked) = history.drain_asked.filter(|_| history.exit.is_none()) else {
        return;
    };
    // Two signals may be taken for one, unless the first is known to have arrived.
    let arrived = |at| {
        history.drain_begun().is_some_and(|begun| begun < at)
            || history.between(asked, at) >= history.world.reaction_time()
    };
    let second = history.terminations.iter().skip(1).find(|at| arrived(**at));
    let timeout = history.setup.duration(Setting::DrainTimeout);
    let debt = match (
        second,
        timeout.filter(|own| *own <= history.world.timeout()),
    ) {
        (Some(&at), _) => found
            .owes(at, "an exit at the second signal")
            .allowing(history.time_to_stop_servers()),
        (None, Some(timeout)) => {
            let expected = format!("an exit at the drain timeout of {timeout:?}");
            found
                .owes(asked, expected)
                .allowing(timeout + history.time_to_stop_servers())
        }
        (None, None) => return,
    };
    debt.even_if_held_up();
}

fn drain_finishes_each_step(history: &History, found: &mut Findings) {
    let Some(asked) = history.drain_asked else {
        return;
    };
    let exit = history.exit.map(|(at, _)| at);
    for call in history.calls.iter().filter(|call| call.at < asked) {
        let is_excused = |at| history.may_be_forced(at) || history.may_be_over(call, at);
        let number = call.sent.number;
        let given_up = match call.end {
            // An exit and the connection that it closes are seen in either order.
            Some((at, None)) => Some(exit.map_or(at, |exit| exit.min(at))),
            Some(_) => None,
            None => exit,
        };
        if let Some(at) = given_up.filter(|at| *at > asked && !is_excused(*at)) {
            found.breach(
                at,
                format!("the drain to wait for call {number}"),
                "it was given up",
            );
        }
        let Some(exit) = exit.filter(|at| !is_excused(*at)) else {
            continue;
        };
        for (_, tool, server) in call.tools.iter().copied() {
            let what = format!("the tool call that call {number} asked of {server}");
            match history
                .tool_calls(server, tool)
                .next()
                .map(|made| history.held(made))
            {
                _ if !history.is_sound(server, call.begun, exit) => {}
                None => found.breach(exit, format!("the drain to make {what}"), "an exit"),
                Some(Some((_, until))) if until >= exit => {
                    found.breach(exit, format!("the drain to wait for {what}"), "an exit");
                }
                Some(_) => {}
            }
        }
    }
}

fn drain_starts_no_run(history: &History, found: &mut Findings) {
    let Some(begun) = history.drain_begun() else {
        return;
    };
    // A run that was waiting shows by the order of the events: there are more runs than had begun.
    let logged = history
        .events_of(EventKind::Drain)
        .next()
        .unwrap_or(history.end);
    let (before, after): (Vec<_>, Vec<_>) = history
        .events_of(EventKind::Triggered)
        .partition(|at| *at < logged);
    let mut runs = history.calls.iter().filter(|call| call.opens_a_run());
    let one_too_many = runs
        .nth(before.len())
        .filter(|_| !after.is_empty())
        .map(|call| call.at);
    for call in history.calls.iter().filter(|call| call.retries.is_none()) {
        let is_new = match call.origin {
            Origin::Trigger(_) => call.begun > begun || one_too_many == Some(call.at),
            Origin::Subagent { .. } => call.begun > begun,
            _ => false,
        };
        if is_new {
            found.breach(call.at, "no new run and no subagent in a drain", call.sent);
        }
    }
}

fn drain_starts_no_reload(history: &History, found: &mut Findings) {
    let Some(begun) = history.drain_begun() else {
        return;
    };
    let (reloads, since) = (&history.reloads, history.settled_before(begun));
    // A reload that was asked for before the drain may still end.
    let is_open = |at| {
        at > since
            && !reloads
                .verdicts
                .iter()
                .any(|own| own.trigger.is_some_and(|own| own.at == at) && own.at < begun)
    };
    let may_be_pending = (reloads.triggers.iter()).any(|own| own.at < begun && is_open(own.at));
    let is_asked_again = |at| {
        reloads
            .triggers
            .iter()
            .any(|own| begun < own.at && own.at < at)
    };
    for &(at, event) in history.events.iter().filter(|(at, _)| *at > begun) {
        let is_new = event.is(EventKind::ReloadRequested) || !may_be_pending;
        if event.is_about_a_reload() && is_new && is_asked_again(at) {
            found.breach(at, "no reload in a drain", event);
        }
    }
    for contact in history
        .servers
        .contacts
        .iter()
        .filter(|own| own.at > begun && !may_be_pending)
    {
        if history.surely(since, begun, |own| {
            !own.servers.contains_key(contact.server)
        }) {
            let seen = format!("{} at the new server {}", contact.method, contact.server);
            found.breach(contact.at, "no reload in a drain", seen);
        }
    }
}
