//! Where each subscription stands. It is indexed both ways, so that no event looks at them all.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use super::servers::ServerId;
use crate::config::Subscription;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum SubscriptionState {
    #[default]
    Unplaced,
    /// `updated` is set if an update overtook the read, which makes what was read stale.
    Asked {
        server: ServerId,
        updated: bool,
    },
    /// No server took it, and they are asked again then.
    Resting {
        until: Instant,
    },
    /// There is nobody to ask until a server comes up.
    Stranded,
    /// The next server to ask is still connecting.
    Behind {
        server: ServerId,
    },
    Held {
        server: ServerId,
    },
}

#[derive(Default)]
pub struct SubscriptionEntry {
    state: SubscriptionState,
    /// The servers that have said no in this round of asking.
    pub refused_by: Vec<ServerId>,
    pub failed_rounds: u32,
}

#[derive(Default)]
pub struct Placements {
    entries: BTreeMap<Subscription, SubscriptionEntry>,
    /// No set is empty.
    by_state: BTreeMap<SubscriptionState, BTreeSet<Subscription>>,
}

impl SubscriptionState {
    pub fn server(self) -> Option<ServerId> {
        match self {
            Self::Asked { server, .. } | Self::Held { server } => Some(server),
            _ => None,
        }
    }
}

impl Placements {
    /// Moves a subscription to `state`, or adds it there.
    pub fn set(
        &mut self,
        subscription: &Subscription,
        state: SubscriptionState,
    ) -> &mut SubscriptionEntry {
        let entry = self.remove_entry(subscription).unwrap_or_default();
        (self.by_state.entry(state).or_default()).insert(subscription.clone());
        (self.entries.entry(subscription.clone())).or_insert(SubscriptionEntry { state, ..entry })
    }

    /// Moves a subscription to `state`, and forgets who has refused it.
    pub fn reset(&mut self, subscription: &Subscription, state: SubscriptionState) {
        self.remove(subscription);
        self.set(subscription, state);
    }

    pub fn remove(&mut self, subscription: &Subscription) -> Option<SubscriptionState> {
        self.remove_entry(subscription).map(|entry| entry.state)
    }

    pub fn get(&self, subscription: &Subscription) -> Option<&SubscriptionEntry> {
        self.entries.get(subscription)
    }

    pub fn all(&self) -> impl Iterator<Item = &Subscription> {
        self.entries.keys()
    }

    /// The lowest state, from `state` on, that any subscription is in.
    pub fn first_from(
        &self,
        state: SubscriptionState,
    ) -> Option<(SubscriptionState, &Subscription)> {
        let (&state, subscriptions) = self.by_state.range(state..).next()?;
        Some((state, subscriptions.first()?))
    }

    /// The servers that have been asked for a subscription, and have yet to answer.
    pub fn asked(&self) -> impl Iterator<Item = ServerId> {
        let states = self.by_state.keys().copied();
        states
            .skip_while(|&state| state == SubscriptionState::Unplaced)
            .map_while(|state| match state {
                SubscriptionState::Asked { server, .. } => Some(server),
                _ => None,
            })
    }

    pub fn in_states(&self, is_meant: impl Fn(SubscriptionState) -> bool) -> Vec<Subscription> {
        let meant = self.by_state.iter().filter(|(state, _)| is_meant(**state));
        meant
            .flat_map(|(_, subscriptions)| subscriptions)
            .cloned()
            .collect()
    }

    /// What `server` has been asked for or holds under `uri`: at most a bare and a prefixed entry.
    pub fn at(&self, server: ServerId, uri: &str) -> Vec<(Subscription, SubscriptionState)> {
        let bare = Subscription {
            uri: uri.into(),
            server: None,
        };
        (self.entries.range(bare..))
            .take_while(|(subscription, _)| subscription.uri == uri)
            .filter(|(_, entry)| entry.state.server() == Some(server))
            .map(|(subscription, entry)| (subscription.clone(), entry.state))
            .collect()
    }

    fn remove_entry(&mut self, subscription: &Subscription) -> Option<SubscriptionEntry> {
        let entry = self.entries.remove(subscription)?;
        let peers = self.by_state.get_mut(&entry.state)?;
        peers.remove(subscription);
        if peers.is_empty() {
            self.by_state.remove(&entry.state);
        }
        Some(entry)
    }
}
