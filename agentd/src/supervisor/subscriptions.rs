//! Which server holds each subscription, as a state machine (RFC 0017 §5.3, §5.5).

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use super::servers::{Candidate, ServerId, ServerState};
use crate::config::Subscription;
use crate::mcp::ServerEvent;
use crate::util::clock;

#[derive(Default)]
pub struct Subscriptions {
    entries: BTreeMap<Subscription, SubscriptionEntry>,
    /// Unsubscribes that have yet to be answered.
    unsubscribing: BTreeSet<(ServerId, String)>,
}

#[derive(Default)]
struct SubscriptionEntry {
    state: SubscriptionState,
    /// The servers that have said no in this round of asking.
    refused_by: Vec<ServerId>,
    failed_rounds: u32,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum SubscriptionState {
    #[default]
    Unplaced,
    /// `updated` is set if an update overtook the read, which makes what was read stale.
    Asked {
        server: ServerId,
        updated: bool,
    },
    Held {
        server: ServerId,
    },
    /// With no time, there is nobody to ask until a server comes up.
    Waiting {
        until: Option<Instant>,
    },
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

impl SubscriptionState {
    fn server(self) -> Option<ServerId> {
        match self {
            Self::Asked { server, .. } | Self::Held { server } => Some(server),
            Self::Unplaced | Self::Waiting { .. } => None,
        }
    }
}

impl Subscriptions {
    /// Adds and removes entries. The rest are left alone, so they miss no update.
    pub fn reconcile(&mut self, wanted: &[Subscription]) -> Vec<Effect> {
        let mut removed = std::mem::take(&mut self.entries);
        for subscription in wanted {
            self.entries
                .entry(subscription.clone())
                .or_insert_with(|| removed.remove(subscription).unwrap_or_default());
        }
        self.retry_waiting();
        // A bare entry and a prefixed one may share a subscription on the wire.
        let in_use: BTreeSet<_> = self
            .entries
            .iter()
            .map(|(kept, entry)| (entry.state.server(), &kept.uri))
            .collect();
        let mut effects = Vec::new();
        for (subscription, entry) in removed {
            if let Some(server) = entry
                .state
                .server()
                .filter(|&server| !in_use.contains(&(Some(server), &subscription.uri)))
                && self
                    .unsubscribing
                    .insert((server, subscription.uri.clone()))
            {
                effects.push(Effect::Unsubscribe(server, subscription.uri.clone()));
            }
            effects.push(Effect::Forget(subscription));
        }
        effects
    }

    /// Offers each unplaced subscription to its server, or a bare one to each server in turn.
    pub fn place<'a>(
        &mut self,
        now: Instant,
        candidates: impl Fn() -> Vec<Candidate<'a>>,
    ) -> Vec<Effect> {
        let (mut effects, mut known) = (Vec::new(), None);
        for (subscription, entry) in &mut self.entries {
            match entry.state {
                SubscriptionState::Unplaced => {}
                SubscriptionState::Waiting { until: Some(until) } if now >= until => {
                    entry.state = SubscriptionState::Unplaced
                }
                _ => continue,
            }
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
            match next {
                Some(Candidate {
                    state: ServerState::Connecting,
                    ..
                }) => {}
                Some(&Candidate { id, .. }) => {
                    entry.state = SubscriptionState::Asked {
                        server: id,
                        updated: false,
                    };
                    effects.push(Effect::Subscribe(id, subscription.clone()));
                }
                None => {
                    entry.failed_rounds = entry.failed_rounds.saturating_add(1);
                    let was_refused = !std::mem::take(&mut entry.refused_by).is_empty();
                    entry.state = SubscriptionState::Waiting {
                        until: was_refused.then(|| now + clock::backoff(entry.failed_rounds)),
                    };
                    effects.push(Effect::Unplaced(subscription.clone()));
                }
            }
        }
        effects
    }

    pub fn record(&mut self, server: ServerId, event: ServerEvent) -> Vec<Effect> {
        match event {
            ServerEvent::Subscribed { uri, content } => {
                return self.accept(server, &uri, content.as_deref());
            }
            ServerEvent::Updated { uri } => return self.route(server, &uri),
            ServerEvent::Refused { uri } => self.asked_of(server, &uri).for_each(|(_, entry)| {
                entry.state = SubscriptionState::Unplaced;
                entry.refused_by.push(server);
            }),
            ServerEvent::Unsubscribed { uri } => drop(self.unsubscribing.remove(&(server, uri))),
            ServerEvent::Up => self.retry_waiting(),
            ServerEvent::Down | ServerEvent::Stopped => self.server_lost(server),
            ServerEvent::ToolsChanged => {}
        }
        Vec::new()
    }

    /// The server is gone, so what it held must be subscribed and read again.
    pub fn server_lost(&mut self, server: ServerId) {
        self.unsubscribing.retain(|&(asked, _)| asked != server);
        let held = self
            .entries
            .values_mut()
            .filter(|entry| entry.state.server() == Some(server));
        held.for_each(|entry| *entry = SubscriptionEntry::default());
    }

    pub fn is_settled(&self) -> bool {
        self.unsubscribing.is_empty()
            && self.entries.values().all(|entry| {
                matches!(
                    entry.state,
                    SubscriptionState::Held { .. } | SubscriptionState::Waiting { .. }
                )
            })
    }

    pub fn next_wake(&self) -> Option<Instant> {
        let until = |entry: &SubscriptionEntry| match entry.state {
            SubscriptionState::Waiting { until } => until,
            _ => None,
        };
        self.entries.values().filter_map(until).min()
    }

    fn accept(&mut self, server: ServerId, uri: &str, content: Option<&str>) -> Vec<Effect> {
        let mut effects = Vec::new();
        for (subscription, entry) in self.asked_of(server, uri) {
            let is_fresh = entry.state
                == SubscriptionState::Asked {
                    server,
                    updated: false,
                };
            *entry = SubscriptionEntry {
                state: SubscriptionState::Held { server },
                ..SubscriptionEntry::default()
            };
            effects.push(Effect::Subscribed(server, uri.into()));
            effects.push(Effect::Fire {
                subscription: subscription.clone(),
                server,
                content: content.filter(|_| is_fresh).map(str::to_owned),
            });
        }
        effects
    }

    /// An update goes to the subscription with its URI, or else to those that it lies under.
    fn route(&mut self, server: ServerId, updated: &str) -> Vec<Effect> {
        let mut held: Vec<_> = self
            .entries
            .iter_mut()
            .filter(|(subscription, entry)| {
                entry.state.server() == Some(server) && covers(&subscription.uri, updated)
            })
            .collect();
        if held
            .iter()
            .any(|(subscription, _)| subscription.uri == updated)
        {
            held.retain(|(subscription, _)| subscription.uri == updated);
        }
        let fire = |(subscription, entry): (&Subscription, &mut SubscriptionEntry)| {
            if let SubscriptionState::Asked { updated, .. } = &mut entry.state {
                *updated = true;
                return None;
            }
            Some(Effect::Fire {
                subscription: subscription.clone(),
                server,
                content: None,
            })
        };
        held.into_iter().filter_map(fire).collect()
    }

    fn asked_of(
        &mut self,
        id: ServerId,
        uri: &str,
    ) -> impl Iterator<Item = (&Subscription, &mut SubscriptionEntry)> {
        self.entries
            .iter_mut()
            .filter(move |(subscription, entry)| {
                matches!(entry.state, SubscriptionState::Asked { server, .. } if server == id)
                    && subscription.uri == uri
            })
    }

    fn retry_waiting(&mut self) {
        let waiting = self
            .entries
            .values_mut()
            .filter(|entry| matches!(entry.state, SubscriptionState::Waiting { .. }));
        waiting.for_each(|entry| entry.state = SubscriptionState::Unplaced);
    }
}

fn covers(subscribed: &str, updated: &str) -> bool {
    updated
        .strip_prefix(subscribed)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/') || subscribed.ends_with('/'))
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
