//! What a run has spent, and whether anything gives it a reason to end.

use std::time::Duration;

use super::calls::{Call, Origin};
use super::life::{History, Place};
use super::settings::InForce;
use crate::types::{EventKind, Setting};
use crate::world::{Resource, ResourceKind};

/// No target's defaults are lower.
const LEAST_STEPS: u64 = 10;
const LEAST_TOKENS: u64 = 150_000;

/// What a target may set aside for the next step.
const RESERVE: u64 = 10_000;

impl<'h> History<'h> {
    /// The configs from which a call's run may have taken its budgets.
    pub fn at_the_start_of(&self, call: &Call) -> Option<Vec<&InForce>> {
        let first = &self.calls[call.run];
        self.possible(
            first
                .begun
                .max(self.queued_until(first).unwrap_or_default()),
            first.at,
        )
    }

    /// The last reply before the event that a run for a resource has begun, if that is surely this
    /// run's.
    fn queued_until(&self, first: &Call) -> Option<Place> {
        let (resource, revision) = first.quoted().filter(|_| first.retries.is_none())?;
        let mut updates = self.updates.iter().filter(|own| own.at < first.at);
        let is_the_last = !updates.any(|own| own.resource == resource && own.revision > revision);
        let fired = self.fired_for(resource, first.at).filter(|_| is_the_last)?;
        let replies = self.calls.iter().filter_map(Call::reply);
        replies.map(|own| own.0).filter(|at| *at < fired).max()
    }

    /// The last event before this place that the resource has started a run.
    pub fn fired_for(&self, resource: &Resource, before: Place) -> Option<Place> {
        let uri = Some(resource.uri()).filter(|_| resource.kind != ResourceKind::Shared)?;
        let mut events = self.events.iter().filter(|own| own.0 < before);
        Some(
            events
                .rfind(|(_, event)| event.is(EventKind::Triggered) && event.line().contains(&uri))?
                .0,
        )
    }

    /// The tokens that were reported before this place, in the calls that `counts` picks.
    pub fn spent(&self, before: Place, counts: impl Fn(&Call) -> bool) -> u64 {
        let replies = self
            .calls
            .iter()
            .filter(|own| counts(own))
            .filter_map(Call::reply);
        replies
            .filter(|(at, _)| *at < before)
            .map(|(_, reply)| reply.tokens())
            .sum()
    }

    pub fn next_step(&self, call: &Call) -> Option<&Call<'h>> {
        let follows = |after: usize| self.calls[after].at == call.at;
        (self.calls.iter())
            .find(|own| matches!(own.origin, Origin::Step { after } if follows(after)))
    }

    pub fn may_be_out_of_time(&self, from: Place, to: Place) -> bool {
        let passed = self.between(from, to) + self.world.reaction_time();
        let has_time = |deadline| passed < Duration::from_secs(deadline);
        !self.surely(from, to, |own| {
            own.number(Setting::Deadline).is_none_or(has_time)
        })
    }

    /// Whether a cancellation or a limit may have ended the call's run by this time.
    pub fn may_be_over(&self, call: &Call, at: Place) -> bool {
        let (root, is_of_its_tree) = (&self.calls[call.tree], |own: &Call| own.tree == call.tree);
        // A target may charge a run for its subagents, and for its retries.
        let steps = self
            .calls
            .iter()
            .filter(|own| is_of_its_tree(own) && own.at < at)
            .count() as u64;
        let tokens = self.spent(at, is_of_its_tree) + RESERVE;
        let is_answered = call.reply().is_some_and(|(replied, _)| replied < at);
        let has_budget = |own: &InForce| {
            steps < own.number(Setting::MaxSteps).unwrap_or(LEAST_STEPS) + u64::from(!is_answered)
                && tokens < own.number(Setting::MaxTokens).unwrap_or(LEAST_TOKENS)
        };
        // RFC 0008 §3.1 counts a daemon's tree budget over its whole life.
        let of_all_runs = self.spent(at, |_| true) + RESERVE;
        let has_tree_budget = |own: &InForce| {
            own.number(Setting::TreeBudget)
                .is_none_or(|own| of_all_runs < own)
        };
        let has_time = |own: &InForce| {
            let passed = self.between(root.begun, at) + self.world.reaction_time();
            own.number(Setting::Deadline)
                .is_none_or(|own| passed < Duration::from_secs(own))
        };
        let began_with = |call| {
            self.at_the_start_of(call)
                .is_some_and(|all| all.into_iter().all(|own| has_budget(own) && has_time(own)))
        };
        call.origin == Origin::Unknown
            || self.may_be_cancelled(root.begun)
            || !began_with(root)
            || !began_with(call)
            || !self.surely(root.begun, at, has_tree_budget)
    }

    /// Whether nothing keeps the call's run from making another.
    pub fn must_go_on(&self, call: &Call) -> bool {
        let since = call.reply().map_or(call.at, |(at, _)| at);
        let is_lost = |own: &Call| {
            own.tree == call.tree
                && own.at > call.at
                && own
                    .end
                    .is_some_and(|(_, reply)| reply.is_none_or(|own| own.is_failure()))
        };
        self.drain_asked.is_none()
            && !self.may_be_over(call, self.end)
            && self.secrets_are_sound(since, self.end)
            && !self.calls.iter().any(is_lost)
    }
}
