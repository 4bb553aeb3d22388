//! Which server holds each subscription, as a state machine (RFC 0017 §5.3, §5.5).

use std::collections::BTreeSet;
use std::time::Instant;

use super::placements::Placements;
use super::placements::SubscriptionState::{Asked, Behind, Held, Resting, Stranded, Unplaced};
use super::servers::{Candidate, ServerId, ServerState};
use crate::config::Subscription;
use crate::mcp::ServerEvent;
use crate::util::clock;

/// Bounds the work that a server's endless URI can cause.
const MAX_DEPTH: usize = 64;

#[derive(Default)]
pub struct Subscriptions {
    entries: Placements,
    /// Unsubscribes that have yet to be answered.
    unsubscribing: BTreeSet<(ServerId, String)>,
    /// Servers that a reload waited for in vain. No other does, until they take a subscription.
    late: BTreeSet<ServerId>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Effect {
    Subscribe(ServerId, Subscription),
    Subscribed(ServerId, String),
    Unsubscribe(ServerId, String),
    /// No server took it. It will be offered again.
    Unplaced(Subscription),
    Fire {
        subscription: Subscription,
        server: ServerId,
        content: Option<String>,
    },
    /// It is no longer wanted, and neither is a run that waits on its account.
    Forget(Subscription),
}

impl Subscriptions {
    /// Adds and removes entries. The rest are left alone, so they miss no update.
    pub fn reconcile(&mut self, wanted: &[Subscription]) -> Vec<Effect> {
        let wanted: BTreeSet<_> = wanted.iter().collect();
        let removed = self.entries.all().filter(|known| !wanted.contains(known));
        let mut effects = Vec::new();
        for subscription in removed.cloned().collect::<Vec<_>>() {
            let uri = &subscription.uri;
            let holder = self
                .entries
                .remove(&subscription)
                .and_then(|state| state.server());
            // A bare entry and a prefixed one may share a subscription on the wire.
            if let Some(server) = holder.filter(|&server| self.entries.at(server, uri).is_empty())
                && self.unsubscribing.insert((server, uri.clone()))
            {
                effects.push(Effect::Unsubscribe(server, uri.clone()));
            }
            effects.push(Effect::Forget(subscription));
        }
        for subscription in wanted {
            if self.entries.get(subscription).is_none() {
                self.entries.set(subscription, Unplaced);
            }
        }
        self.retry_waiting();
        // The servers may be in another order now.
        for subscription in self
            .entries
            .in_states(|state| matches!(state, Behind { .. }))
        {
            self.entries.set(&subscription, Unplaced);
        }
        effects
    }

    /// Offers each unplaced subscription to its server, or a bare one to each server in turn.
    pub fn place<'a>(
        &mut self,
        now: Instant,
        candidates: impl Fn() -> Vec<Candidate<'a>>,
    ) -> Vec<Effect> {
        while let Some((_, rested)) = self.first_resting().filter(|&(until, _)| until <= now) {
            self.entries.set(&rested.clone(), Unplaced);
        }
        let (mut effects, mut known) = (Vec::new(), None);
        while let Some((Unplaced, subscription)) = self.entries.first_from(Unplaced) {
            let subscription = subscription.clone();
            let entry = self.entries.set(&subscription, Stranded);
            let next = known
                .get_or_insert_with(&candidates)
                .iter()
                .find(|candidate| {
                    subscription
                        .server
                        .as_ref()
                        .is_none_or(|name| name == candidate.name)
                        && candidate.state != ServerState::Down
                        && !entry.refused_by.contains(&candidate.id)
                });
            let state = match next {
                Some(&Candidate {
                    id,
                    state: ServerState::Connecting,
                    ..
                }) => Behind { server: id },
                Some(&Candidate { id, .. }) => {
                    effects.push(Effect::Subscribe(id, subscription.clone()));
                    Asked {
                        server: id,
                        updated: false,
                    }
                }
                None => {
                    effects.push(Effect::Unplaced(subscription.clone()));
                    entry.failed_rounds = entry.failed_rounds.saturating_add(1);
                    if std::mem::take(&mut entry.refused_by).is_empty() {
                        continue;
                    }
                    Resting {
                        until: now + clock::backoff(entry.failed_rounds),
                    }
                }
            };
            self.entries.set(&subscription, state);
        }
        effects
    }

    pub fn record(&mut self, server: ServerId, event: ServerEvent) -> Vec<Effect> {
        match event {
            ServerEvent::Subscribed { uri, content } => {
                return self.accept(server, &uri, content.as_deref(), true);
            }
            ServerEvent::Unchanged { uri } => return self.accept(server, &uri, None, false),
            ServerEvent::Updated { uri } => return self.route(server, &uri),
            ServerEvent::Refused { uri } => {
                for (subscription, _) in self.asked_of(server, &uri) {
                    let entry = self.entries.set(&subscription, Unplaced);
                    entry.refused_by.push(server);
                }
            }
            ServerEvent::Unsubscribed { uri } => drop(self.unsubscribing.remove(&(server, uri))),
            ServerEvent::Up => {
                self.retry_waiting();
                self.release_behind(server);
            }
            ServerEvent::Down | ServerEvent::Stopped => self.server_lost(server),
            ServerEvent::ToolsChanged => {}
        }
        Vec::new()
    }

    /// The server is gone, so what it held must be subscribed and read again.
    pub fn server_lost(&mut self, server: ServerId) {
        self.late.remove(&server);
        self.unsubscribing.retain(|&(asked, _)| asked != server);
        for held in self
            .entries
            .in_states(|state| state.server() == Some(server))
        {
            self.entries.reset(&held, Unplaced);
        }
        self.release_behind(server);
    }

    /// Whether no connected server has yet to answer.
    pub fn is_settled(&self) -> bool {
        let first = self.entries.first_from(Unplaced);
        !matches!(first, Some((Unplaced, _)))
            && self.unanswered().all(|server| self.late.contains(&server))
    }

    /// Goes on without the answers that `is_settled` waits for.
    pub fn stop_waiting(&mut self) {
        let unanswered: Vec<_> = self.unanswered().collect();
        self.late.extend(unanswered);
    }

    pub fn next_wake(&self) -> Option<Instant> {
        self.first_resting().map(|(until, _)| until)
    }

    /// `is_new` is false if a run has seen what was read.
    fn accept(
        &mut self,
        server: ServerId,
        uri: &str,
        content: Option<&str>,
        is_new: bool,
    ) -> Vec<Effect> {
        self.late.remove(&server);
        let mut effects = Vec::new();
        for (subscription, updated) in self.asked_of(server, uri) {
            self.entries.reset(&subscription, Held { server });
            effects.push(Effect::Subscribed(server, uri.into()));
            if is_new || updated {
                effects.push(Effect::Fire {
                    subscription,
                    server,
                    content: content.filter(|_| !updated).map(str::to_owned),
                });
            }
        }
        effects
    }

    /// An update goes to the subscription with its URI, or else to those that it lies under.
    fn route(&mut self, server: ServerId, updated: &str) -> Vec<Effect> {
        let mut held = self.entries.at(server, updated);
        if held.is_empty() {
            held.extend(
                parents(updated)
                    .into_iter()
                    .flat_map(|parent| self.entries.at(server, parent)),
            );
        }
        let fire = |(subscription, state)| {
            if let Asked { .. } = state {
                let updated = true;
                self.entries.set(&subscription, Asked { server, updated });
                return None;
            }
            Some(Effect::Fire {
                subscription,
                server,
                content: None,
            })
        };
        held.into_iter().filter_map(fire).collect()
    }

    /// Each with whether an update has overtaken its read.
    fn asked_of(&self, server: ServerId, uri: &str) -> Vec<(Subscription, bool)> {
        let asked = |(subscription, state)| match state {
            Asked { updated, .. } => Some((subscription, updated)),
            _ => None,
        };
        self.entries
            .at(server, uri)
            .into_iter()
            .filter_map(asked)
            .collect()
    }

    fn unanswered(&self) -> impl Iterator<Item = ServerId> {
        let unsubscribing = self.unsubscribing.iter().map(|&(server, _)| server);
        unsubscribing.chain(self.entries.asked())
    }

    fn retry_waiting(&mut self) {
        for waiting in self
            .entries
            .in_states(|state| matches!(state, Resting { .. } | Stranded))
        {
            self.entries.set(&waiting, Unplaced);
        }
    }

    fn release_behind(&mut self, server: ServerId) {
        for waiting in self.entries.in_states(|state| state == Behind { server }) {
            self.entries.set(&waiting, Unplaced);
        }
    }

    fn first_resting(&self) -> Option<(Instant, &Subscription)> {
        let past_asked = Asked {
            server: ServerId::MAX,
            updated: true,
        };
        match self.entries.first_from(past_asked)? {
            (Resting { until }, subscription) => Some((until, subscription)),
            _ => None,
        }
    }
}

/// What `uri` lies under, each with and without its last slash.
fn parents(uri: &str) -> BTreeSet<&str> {
    let slashes = uri.match_indices('/').take(MAX_DEPTH);
    slashes
        .flat_map(|(at, _)| [&uri[..at], &uri[..=at]])
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const URI: &str = "file:///inbox";

    fn subscription(server: Option<&str>) -> Subscription {
        Subscription {
            server: server.map(str::to_owned),
            uri: URI.into(),
        }
    }

    fn place(
        subscriptions: &mut Subscriptions,
        now: Instant,
        states: [ServerState; 2],
    ) -> Vec<Effect> {
        subscriptions.place(now, || {
            (0..)
                .zip(["a", "b"])
                .zip(states)
                .map(|((id, name), state)| Candidate { id, name, state })
                .collect()
        })
    }

    fn held_by_a(wanted: &[Subscription]) -> Subscriptions {
        let mut subscriptions = Subscriptions::default();
        subscriptions.reconcile(wanted);
        place(&mut subscriptions, Instant::now(), [ServerState::Up; 2]);
        subscriptions.record(
            0,
            ServerEvent::Subscribed {
                uri: URI.into(),
                content: None,
            },
        );
        subscriptions
    }

    #[test]
    fn a_bare_uri_is_offered_to_each_server_in_order_and_then_backs_off() {
        let (now, bare) = (Instant::now(), subscription(None));
        let mut subscriptions = Subscriptions::default();
        subscriptions.reconcile(std::slice::from_ref(&bare));
        assert_eq!(
            place(
                &mut subscriptions,
                now,
                [ServerState::Connecting, ServerState::Up]
            ),
            []
        );
        subscriptions.record(0, ServerEvent::Up);
        for server in [0, 1] {
            assert_eq!(
                place(&mut subscriptions, now, [ServerState::Up; 2]),
                [Effect::Subscribe(server, bare.clone())]
            );
            subscriptions.record(server, ServerEvent::Refused { uri: URI.into() });
        }
        assert_eq!(
            place(&mut subscriptions, now, [ServerState::Up; 2]),
            [Effect::Unplaced(bare.clone())]
        );
        assert!(subscriptions.is_settled());
        let retry = subscriptions.next_wake().unwrap();
        assert_eq!(
            place(&mut subscriptions, retry, [ServerState::Up; 2]),
            [Effect::Subscribe(0, bare)]
        );
    }

    #[test]
    fn a_server_that_comes_back_is_subscribed_again_with_no_timer_meanwhile() {
        let (now, wanted) = (Instant::now(), subscription(Some("a")));
        let mut subscriptions = held_by_a(std::slice::from_ref(&wanted));
        subscriptions.record(0, ServerEvent::Down);
        place(
            &mut subscriptions,
            now,
            [ServerState::Down, ServerState::Up],
        );
        assert_eq!(subscriptions.next_wake(), None);
        subscriptions.record(0, ServerEvent::Up);
        assert_eq!(
            place(&mut subscriptions, now, [ServerState::Up; 2]),
            [Effect::Subscribe(0, wanted)]
        );
    }

    #[test]
    fn an_update_that_overtakes_the_first_read_discards_what_was_read() {
        let mut subscriptions = Subscriptions::default();
        subscriptions.reconcile(&[subscription(None)]);
        place(&mut subscriptions, Instant::now(), [ServerState::Up; 2]);
        assert_eq!(
            subscriptions.record(0, ServerEvent::Updated { uri: URI.into() }),
            []
        );
        let effects = subscriptions.record(
            0,
            ServerEvent::Subscribed {
                uri: URI.into(),
                content: Some("old".into()),
            },
        );
        assert_eq!(
            effects[1],
            Effect::Fire {
                subscription: subscription(None),
                server: 0,
                content: None
            }
        );
    }

    #[test]
    fn a_shared_subscription_ends_on_the_wire_with_its_last_entry() {
        let mut subscriptions = held_by_a(&[subscription(None), subscription(Some("a"))]);
        assert_eq!(
            subscriptions.reconcile(&[subscription(None)]),
            [Effect::Forget(subscription(Some("a")))]
        );
        assert_eq!(
            subscriptions.reconcile(&[])[0],
            Effect::Unsubscribe(0, URI.into())
        );
        assert!(!subscriptions.is_settled());
        subscriptions.record(0, ServerEvent::Unsubscribed { uri: URI.into() });
        assert!(subscriptions.is_settled());
    }

    #[test]
    fn a_server_that_does_not_answer_is_waited_for_once() {
        let (now, mut subscriptions) = (Instant::now(), Subscriptions::default());
        let mut is_settled_with = |servers: &[&str]| {
            let wanted = servers.iter().map(|&server| subscription(Some(server)));
            subscriptions.reconcile(&wanted.collect::<Vec<_>>());
            place(&mut subscriptions, now, [ServerState::Up; 2]);
            let is_settled = subscriptions.is_settled();
            subscriptions.stop_waiting();
            is_settled
        };
        assert!(!is_settled_with(&["a"]));
        assert!(is_settled_with(&["a"]));
        assert!(!is_settled_with(&["a", "b"]));
    }

    #[test]
    fn only_the_holder_can_fire_and_only_for_the_uri_or_what_lies_under_it() {
        let mut subscriptions = held_by_a(&[subscription(None)]);
        for (server, uri, fires) in [
            (0, URI, 1),
            (0, "file:///inbox/a", 1),
            (0, "file:///inbox2", 0),
            (1, URI, 0),
        ] {
            assert_eq!(
                subscriptions
                    .record(server, ServerEvent::Updated { uri: uri.into() })
                    .len(),
                fires,
                "{uri}"
            );
        }
    }
}
