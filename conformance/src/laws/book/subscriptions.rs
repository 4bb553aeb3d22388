//! What must follow a subscription or an update, and which runs may begin.

use crate::laws::history::{History, Place};
use crate::laws::law::{Findings, Law};
use crate::types::Mode;
use crate::world::Resource;

pub fn laws() -> Vec<Law> {
    vec![
        Law {
            id: "laws/subscription-is-made",
            requirement: "SUBSCRIBE-FOLLOWS",
            says: "Each subscription in force has a subscriber, if its server works.",
            after: &[
                "servers/added-subscription-is-subscribed-then-read-*",
                "servers/subscription-follows-its-changed-server-*",
            ],
            judge: subscription_is_made,
        },
        Law {
            id: "laws/new-subscription-is-read",
            requirement: "SUBSCRIBE-ADDED",
            says: "A resource is read after each new subscription to it, and a run sees that.",
            after: &[
                "startup/reactive-subscribes-reads-then-runs",
                "servers/added-subscription-is-subscribed-then-read-*",
                "servers/subscription-follows-its-changed-server-*",
            ],
            judge: new_subscription_is_read,
        },
        Law {
            id: "laws/removed-subscription-is-dropped",
            requirement: "SUBSCRIBE-REMOVED",
            says: "A removed subscription has no subscriber, and starts no run, not even one that \
                   was waiting.",
            after: &[
                "servers/removed-subscription-is-dropped-*",
                "servers/removed-server-is-let-go-*",
            ],
            judge: removed_subscription_is_dropped,
        },
        Law {
            id: "laws/update-leads-to-a-run",
            requirement: "TRIGGER-NOT-LOST",
            says: "The last update of a subscribed resource is followed by a run that has it.",
            after: &[
                "startup/update-during-a-run-is-not-lost",
                "reload/update-during-a-reload-is-not-lost",
            ],
            judge: update_leads_to_a_run,
        },
        Law {
            id: "laws/run-has-a-cause",
            requirement: "RELOAD-KEEPS-WORK",
            says: "A resource starts no more runs than it has had subscriptions, updates and \
                   failed calls.",
            after: &["startup/reactive-runs-on-an-update"],
            judge: run_has_a_cause,
        },
        Law {
            id: "laws/periodic-runs-go-on",
            requirement: "MODE-PERIODIC",
            says: "A loop or a schedule goes on starting runs.",
            after: &[
                "startup/loop-runs-again",
                "startup/schedule-runs-by-the-clock",
            ],
            judge: periodic_runs_go_on,
        },
    ]
}

fn subscription_is_made(history: &History, found: &mut Findings) {
    for resource in in_force(history, history.end) {
        if !history.subscribers(resource).any(|own| own.until.is_none()) {
            found.owes(
                history.last_trigger(),
                format!("a subscription to {}", resource.uri()),
            );
        }
    }
}

fn new_subscription_is_read(history: &History, found: &mut Findings) {
    for resource in in_force(history, history.end) {
        let Some(last) = history
            .subscribers(resource)
            .filter(|own| own.is_live())
            .last()
        else {
            continue;
        };
        // One stream may hold all of a server's subscriptions, and be opened anew for another's
        // sake.
        let settled = history.settled_before(last.at);
        let is_renewed = history.listens(&resource.server)
            && history
                .subscribers(resource)
                .any(|own| own.session == last.session && own.at < settled);
        if is_renewed || !history.is_reliable(&resource.server, last.at, history.end) {
            continue;
        }
        let uri = resource.uri();
        let mut reads = history
            .servers
            .contacts
            .iter()
            .filter(|own| own.method == "resources/read");
        let revision = history
            .updates
            .iter()
            .rfind(|own| own.resource == resource && own.at < last.at);
        if !reads.any(|read| read.at > last.at && read.params["uri"] == uri) {
            found.owes(last.at, format!("a read of {uri} after the subscription"));
        } else if history.world.mcp_behaviour().runs_at_start {
            // A target may know that it has had a run for these contents.
            owe_a_run(
                history,
                found,
                resource,
                revision.map_or(0, |own| own.revision),
                last.at,
                0,
            );
        }
    }
}

fn removed_subscription_is_dropped(history: &History, found: &mut Findings) {
    let is_removed =
        |resource, at| history.surely(at, at, |own| !own.subscriptions.contains(resource));
    for subscriber in history
        .servers
        .subscribers
        .iter()
        .filter(|own| own.is_live())
    {
        if is_removed(&subscriber.resource, history.end) && history.drain_asked.is_none() {
            let expected = format!(
                "an end to the subscription to {}",
                subscriber.resource.uri()
            );
            found.owes(subscriber.at.max(history.last_trigger()), expected);
        }
    }
    for call in &history.calls {
        let Some((resource, _)) = call.quoted() else {
            continue;
        };
        // A run that was waiting shows by the order of the events.
        let since = call
            .begun
            .max(history.fired_for(resource, call.at).unwrap_or_default());
        if history.surely(since, call.at, |own| !own.subscriptions.contains(resource)) {
            let expected = format!("no run for {}, which is not subscribed to", resource.uri());
            found.breach(call.at, expected, call.sent);
        }
    }
}

fn update_leads_to_a_run(history: &History, found: &mut Findings) {
    for resource in in_force(history, history.end) {
        let Some(last) = history
            .updates
            .iter()
            .rfind(|own| own.resource == resource && own.is_told)
        else {
            continue;
        };
        let was_told = (history.subscribers(resource)).any(|own| own.at < last.at && own.is_live());
        // Until a reload is applied a new subscription's updates may be ignored, but then it is
        // read.
        let is_new = history.world.mcp_behaviour().runs_at_start
            && history.is_reliable(&resource.server, last.at, history.end);
        if was_told && (is_new || in_force(history, last.at).contains(&resource)) {
            owe_a_run(history, found, resource, last.revision, last.at, last.at);
        }
    }
}

fn run_has_a_cause(history: &History, found: &mut Findings) {
    for (index, call) in history.calls.iter().enumerate() {
        let Some((resource, _)) = call.quoted() else {
            continue;
        };
        let is_of_it =
            |own: &&crate::laws::history::Call| own.quoted().is_some_and(|own| own.0 == resource);
        let earlier = history.calls[..index].iter().filter(is_of_it).count();
        let failed = history.calls[..index].iter().filter(|own| {
            is_of_it(&&history.calls[own.tree])
                && own
                    .end
                    .is_some_and(|(_, reply)| reply.is_none_or(|own| own.is_failure()))
        });
        let updates = history
            .updates
            .iter()
            .filter(|own| own.resource == resource && own.at < call.at);
        let subscriptions = history.subscribers(resource).filter(|own| own.at < call.at);
        // One more, for a target that reads before it subscribes.
        let causes = failed.count() + updates.count() + subscriptions.count().max(1);
        let is_plain = history.is_sound(&resource.server, history.launched, call.at)
            && history.secrets_are_sound(history.launched, call.at);
        if earlier >= causes && is_plain {
            let expected = format!("at most {causes} runs for {}", resource.uri());
            found.breach(call.at, expected, call.sent);
        }
    }
}

fn periodic_runs_go_on(history: &History, found: &mut Findings) {
    let since = history.last_step.max(history.settled_before(history.end));
    let is_periodic = matches!(history.setup.mode, Mode::Loop | Mode::Schedule);
    let is_due = is_periodic
        && history.drain_asked.is_none()
        && !history.may_lack_a_server(since)
        && history.secrets_are_sound(since, history.end);
    if is_due
        && !history
            .calls
            .iter()
            .any(|call| call.at > since && call.sent.step() == 1 && call.depth == 0)
    {
        found.owes(since, "another run");
    }
}

/// The subscriptions that have surely been in force, at a working server, from this place on.
fn in_force<'h>(history: &'h History, from: Place) -> Vec<&'h Resource> {
    let possible = history.possible(from, history.end).unwrap_or_default();
    let candidates = possible.iter().take(1).flat_map(|own| &own.subscriptions);
    let holds = |resource: &&Resource| {
        possible.iter().all(|own| own.subscribes(resource))
            && history.is_reliable(&resource.server, from, history.end)
    };
    candidates
        .filter(holds)
        .filter(|_| history.drain_asked.is_none())
        .collect()
}

/// Where the prompt quotes the contents, any call after `quoted_since` that has them will do.
fn owe_a_run(
    history: &History,
    found: &mut Findings,
    resource: &Resource,
    revision: u32,
    cause: Place,
    quoted_since: Place,
) {
    let passes_contents = history.world.mcp_behaviour().passes_contents;
    let has_run = history.calls.iter().any(|call| match call.quoted() {
        Some((quoted, seen)) => call.at > quoted_since && quoted == resource && seen >= revision,
        None => call.at > cause && call.sent.step() == 1 && !passes_contents,
    });
    let is_excused = history.may_be_cancelled(cause)
        || history.may_lack_a_server(cause)
        || !history.secrets_are_sound(cause, history.end)
        || history.may_be_out_of_time(cause, history.end);
    if !has_run && !is_excused {
        found.owes(cause, format!("a run for {}", resource.contents(revision)));
    }
}
