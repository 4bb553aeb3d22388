//! Which servers may be reached, and which must be kept or let go.

use itertools::Itertools;

use crate::laws::history::{Contact, History, InForce, Place, ServerSpec};
use crate::laws::law::{Findings, Law};
use crate::process::relay::ServerStart;
use crate::types::EventKind;
use crate::world::LAUNCHER;

/// Requests that do not merely wind a connection down.
const USES: [&str; 6] = [
    "initialize",
    "server/discover",
    "tools/call",
    "resources/subscribe",
    "subscriptions/listen",
    "resources/read",
];

pub fn laws() -> Vec<Law> {
    vec![
        Law {
            id: "laws/undeclared-server-is-left-alone",
            requirement: "SERVER-REMOVED",
            says: "A server is started or used only if a config that may be in force declares it.",
            after: &[
                "servers/removed-server-is-not-called-*",
                "servers/rejected-reload-stops-no-server-*",
            ],
            judge: undeclared_server_is_left_alone,
        },
        Law {
            id: "laws/server-is-reached-as-declared",
            requirement: "SERVER-CHANGED",
            says: "Each process and each request has the command, arguments or endpoint of a \
                   config that may be in force.",
            after: &["servers/added-server-is-used-*"],
            judge: server_is_reached_as_declared,
        },
        Law {
            id: "laws/server-gets-its-variables",
            requirement: "SERVER-ENVIRONMENT",
            says: "Each process of a server gets the variables that are passed through to it.",
            after: &["secrets/server-gets-its-passthrough-variables"],
            judge: server_gets_its_variables,
        },
        Law {
            id: "laws/unchanged-server-is-kept",
            requirement: "SERVER-UNCHANGED",
            says: "A subscription stays on its connection for as long as neither it nor its server \
                   changes.",
            after: &["servers/unchanged-servers-are-kept-*"],
            judge: unchanged_server_is_kept,
        },
        Law {
            id: "laws/unchanged-process-is-kept",
            requirement: "SERVER-UNCHANGED",
            says: "No reload stops a process that the daemon has used since its start, if its \
                   server does not change.",
            after: &["servers/unchanged-servers-are-kept-*"],
            judge: unchanged_process_is_kept,
        },
        Law {
            id: "laws/removed-server-is-let-go",
            requirement: "SERVER-STOPS",
            says: "No process and no subscription of a removed server is left.",
            after: &["servers/removed-server-is-let-go-*"],
            judge: removed_server_is_let_go,
        },
        Law {
            id: "laws/changed-server-is-replaced",
            requirement: "SERVER-CHANGED",
            says: "No process and no subscription is left from before a server's last change.",
            after: &[
                "servers/changed-server-is-replaced-*",
                "servers/removed-server-is-let-go-*",
            ],
            judge: changed_server_is_replaced,
        },
        Law {
            id: "laws/sigterm-comes-before-sigkill",
            requirement: "SERVER-STOPS",
            says: "A server's process that outlasts the end of its input gets SIGTERM, unless a \
                   drain is cut short.",
            after: &["servers/stubborn-server-is-killed-and-reaped"],
            judge: sigterm_comes_before_sigkill,
        },
        Law {
            id: "laws/server-outlives-its-call",
            requirement: "SERVER-CALL-COMPLETES",
            says: "A server's process is not stopped while it owes the result of a tool call.",
            after: &[
                "servers/call-in-flight-outlives-removal-*",
                "drain/waits-for-the-tool-call-in-flight",
            ],
            judge: server_outlives_its_call,
        },
        Law {
            id: "laws/lost-server-returns",
            requirement: "SERVER-RECONNECTS",
            says: "A lost server that works again is subscribed to again.",
            after: &["servers/lost-server-is-subscribed-again-*"],
            judge: lost_server_returns,
        },
    ]
}

/// A server's start, or a request that uses it.
struct Reaching<'h> {
    at: Place,
    server: &'h str,
    address: &'h str,
    process: Option<&'h ServerStart>,
    what: &'h str,
}

fn reachings<'h>(history: &'h History) -> impl Iterator<Item = Reaching<'h>> {
    let starts = history.servers.processes.iter().map(|own| Reaching {
        at: own.at,
        server: own.server,
        address: &own.start.server,
        process: Some(own.start),
        what: "a start",
    });
    let uses = history
        .servers
        .contacts
        .iter()
        .filter(|own| USES.contains(&own.method));
    starts.chain(uses.map(
        |&Contact {
             at,
             server,
             address,
             process,
             method,
             ..
         }| Reaching {
            at,
            server,
            address,
            process,
            what: method,
        },
    ))
}

/// A step keeps its servers however long it takes, so only a settled daemon is past a config.
fn specs<'h>(history: &'h History, server: &str, at: Place) -> Option<Vec<&'h ServerSpec>> {
    let possible = history.possible(history.settled_before(at), at)?;
    Some(
        possible
            .into_iter()
            .filter_map(|own| own.servers.get(server))
            .collect(),
    )
}

fn undeclared_server_is_left_alone(history: &History, found: &mut Findings) {
    for Reaching {
        at, server, what, ..
    } in reachings(history)
    {
        if specs(history, server, at).is_some_and(|specs| specs.is_empty()) {
            found.breach(
                at,
                format!("no contact with {server}, which is not declared"),
                what,
            );
        }
    }
}

fn server_is_reached_as_declared(history: &History, found: &mut Findings) {
    for Reaching {
        at,
        server,
        address,
        process,
        what,
    } in reachings(history)
    {
        let (specs, argv) = (
            specs(history, server, at).unwrap_or_default(),
            process.map(|own| &own.argv),
        );
        let fits = |spec: &&ServerSpec| {
            spec.address == address && argv.is_none_or(|own| *own == spec.argv)
        };
        if let Some(spec) = specs.last().filter(|_| !specs.iter().any(fits)) {
            let expected = format!("{server} to be reached as {} {:?}", spec.address, spec.argv);
            found.breach(
                at,
                expected,
                format!("{what} as {address} {:?}", argv.unwrap_or(&Vec::new())),
            );
        }
    }
}

fn server_gets_its_variables(history: &History, found: &mut Findings) {
    for process in &history.servers.processes {
        let specs = specs(history, process.server, process.at).unwrap_or_default();
        for name in specs.iter().take(1).flat_map(|spec| &spec.passthrough) {
            let (own, passed) = (history.setup.env.get(name), process.start.env.get(name));
            let is_due = own.is_some() && specs.iter().all(|spec| spec.passthrough.contains(name));
            if is_due && own != passed {
                let expected = format!("{name} in the environment of {}", process.server);
                found.breach(process.at, expected, format!("{passed:?}"));
            }
        }
    }
}

fn unchanged_server_is_kept(history: &History, found: &mut Findings) {
    for subscriber in &history.servers.subscribers {
        let (resource, server) = (&subscriber.resource, &subscriber.resource.server);
        let Some(at) = subscriber.until.into_iter().chain(subscriber.muted).min() else {
            continue;
        };
        let Some(recent) = history.possible(history.settled_before(at), at) else {
            continue;
        };
        // One stream may hold all of a server's subscriptions, and be opened anew for another.
        let is_shared = |own: &&InForce| {
            (own.subscriptions.iter()).any(|other| other != resource && other.server == *server)
        };
        let is_same = |pair: &[&InForce]| {
            pair[0].servers.get(server) == pair[1].servers.get(server)
                && pair[0].prefixed.contains(resource) == pair[1].prefixed.contains(resource)
        };
        let is_unchanged = recent.iter().all(|own| own.subscribes(resource))
            && recent.windows(2).all(is_same)
            && !(history.listens(server) && recent.iter().any(is_shared));
        // A daemon that is about to give up lets go of every server.
        let is_going_on = !history.may_give_up() || !history.settles.is_empty();
        if is_unchanged
            && is_going_on
            && history.is_sound(server, subscriber.at, at)
            && !history.may_be_draining(at)
            && !is_about_to_exit(history, at)
        {
            let expected = format!("the subscription to {} to be left alone", resource.uri());
            found.breach(
                at,
                expected,
                format!("{server}#{} loses it", subscriber.session),
            );
        }
    }
}

fn unchanged_process_is_kept(history: &History, found: &mut Findings) {
    let Some(ready) = history.events_of(EventKind::Ready).next() else {
        return;
    };
    for process in history
        .servers
        .processes
        .iter()
        .filter(|own| own.at < ready)
    {
        let (server, session) = (process.server, process.session);
        let Some(at) = process
            .stopped
            .filter(|at| !history.may_be_draining(*at) && !may_be_giving_up(history, *at))
            .filter(|at| !is_about_to_exit(history, *at))
        else {
            continue;
        };
        // One that it only tried at the start, or that is a run's own, is not kept for so long.
        let calls = history.calls.iter().filter(|call| {
            let mut made = call
                .tools
                .iter()
                .flat_map(|(_, asked, own)| history.tool_calls(own, asked));
            made.any(|own| (own.server, own.session) == (server, session))
        });
        let is_the_daemons =
            calls.map(|call| call.tree).dedup().count() > 1 || history.settled_before(at) > ready;
        let all = history.possible(history.launched, at).unwrap_or_default();
        let is_unchanged =
            all.len() > 1 && all.iter().map(|own| own.servers.get(server)).all_equal();
        if is_the_daemons && is_unchanged && history.is_sound(server, process.at, at) {
            found.breach(
                at,
                format!("{server}#{session} to be left alone"),
                "it is stopped",
            );
        }
    }
}

/// A reason to give up explains no stop if the daemon went on, and all its servers were well.
fn may_be_giving_up(history: &History, at: Place) -> bool {
    let went_on = history.settles.iter().any(|own| *own > at);
    history.may_give_up() && (!went_on || history.has_trouble(history.settled_before(at), at))
}

/// The servers see a crash first, but the law of exits says best what has happened.
fn is_about_to_exit(history: &History, at: Place) -> bool {
    (history.exit)
        .is_some_and(|(exit, _)| history.between(at, exit) < history.world.reaction_time())
}

fn removed_server_is_let_go(history: &History, found: &mut Findings) {
    for (at, server, what) in connections(history) {
        if history.surely(history.end, history.end, |own| {
            !own.servers.contains_key(server)
        }) {
            let since = at.max(history.last_trigger());
            found
                .owes(since, format!("an end to {what}, which is removed"))
                .allowing(history.time_to_stop_servers());
        }
    }
}

fn changed_server_is_replaced(history: &History, found: &mut Findings) {
    for (at, server, what) in connections(history) {
        let Some(then) = specs(history, server, at).filter(|own| !own.is_empty()) else {
            continue;
        };
        let has_changed = |own: &InForce| {
            own.servers
                .get(server)
                .is_some_and(|now| then.iter().all(|then| then.must_be_replaced_by(now)))
        };
        if history.surely(history.end, history.end, has_changed) {
            let since = at.max(history.last_trigger());
            found
                .owes(since, format!("an end to {what}, which has changed"))
                .allowing(history.time_to_stop_servers());
        }
    }
}

fn sigterm_comes_before_sigkill(history: &History, found: &mut Findings) {
    for process in history
        .servers
        .processes
        .iter()
        .filter(|own| !own.got_sigterm)
    {
        let (server, session) = (process.server, process.session);
        let Some(at) = process.ended.or(history.exit.map(|own| own.0)) else {
            continue;
        };
        // A run's own copy may go with its run, and a signal need not reach past a launcher.
        let mut subscribers = history.servers.subscribers.iter();
        let is_the_daemons = subscribers
            .any(|own| own.resource.server == server && own.session == session)
            && !process.start.server.ends_with(LAUNCHER);
        let is_excused = history.may_be_forced(at) || !history.is_sound(server, process.at, at);
        if is_the_daemons && history.is_stubborn(process, at) && !is_excused {
            found.breach(
                at,
                format!("SIGTERM for {server}#{session}"),
                "an end without it",
            );
        }
    }
}

fn server_outlives_its_call(history: &History, found: &mut Findings) {
    for call in &history.calls {
        for (_, asked, server) in call.tools.iter().copied() {
            for made in history.tool_calls(server, asked) {
                let mut processes = history.servers.processes.iter();
                let process =
                    processes.find(|own| (own.server, own.session) == (server, made.session));
                let Some((stopped, (_, until))) =
                    process.and_then(|own| own.stopped).zip(history.held(made))
                else {
                    continue;
                };
                let is_excused = !history.is_sound(server, made.at, stopped)
                    || history.may_be_forced(stopped)
                    || history.may_be_over(call, stopped);
                if stopped < until && !is_excused {
                    let expected = format!(
                        "{server}#{} to be left to finish its tool call",
                        made.session
                    );
                    found.breach(stopped, expected, "it is stopped");
                }
            }
        }
    }
}

fn lost_server_returns(history: &History, found: &mut Findings) {
    let wanted = history
        .possible(history.end, history.end)
        .unwrap_or_default();
    let troubles = &history.servers.troubles;
    let is_well =
        |server| (troubles.iter()).all(|own| own.server != server || own.healed.is_some());
    let lost = (troubles.iter())
        .filter(|own| own.is_lost && is_well(own.server) && history.drain_asked.is_none());
    for (trouble, healed) in lost.filter_map(|own| Some((own, own.healed?))) {
        for resource in wanted.iter().take(1).flat_map(|own| &own.subscriptions) {
            let is_due = resource.server == trouble.server
                && wanted.iter().all(|own| own.subscribes(resource));
            let is_back = history.subscribers(resource).any(|own| own.at > healed)
                || history.has_resumed(resource, healed);
            if is_due && !is_back {
                found.owes(healed, format!("a new subscription to {}", resource.uri()));
            }
        }
    }
}

/// Each process and each subscription that is open, with its start, its server and words for it.
fn connections<'h>(history: &'h History) -> impl Iterator<Item = (Place, &'h str, String)> {
    let processes = history
        .servers
        .processes
        .iter()
        .filter(|own| own.ended.is_none());
    let processes = processes.map(|own| {
        (
            own.at,
            own.server,
            format!("the process {}#{}", own.server, own.session),
        )
    });
    let subscribers = history
        .servers
        .subscribers
        .iter()
        .filter(|own| own.is_live())
        .map(|own| {
            let server = own.resource.server.as_str();
            (
                own.at,
                server,
                format!("the subscription at {server}#{}", own.session),
            )
        });
    processes
        .chain(subscribers)
        .filter(|_| history.drain_asked.is_none())
}
