//! The order of a reload, as a state machine (RFC 0017 §5.3): validate and compare, quiesce, apply,
//! commit. To apply is to reconcile the servers and subscriptions with the new config.

use std::time::{Duration, Instant};

use crate::util::clock;
use crate::util::words::words;

/// The longest that readiness or a reload waits for servers and subscriptions.
pub const SETTLE_LIMIT: Duration = Duration::from_secs(30);
/// How long steps are held for a slow handshake, if the old snapshot can still serve them.
const HOLD_LIMIT: Duration = Duration::from_secs(2);

words!(
    pub enum ReloadTrigger {
        Sighup = "sighup",
        Watch = "watch",
        Operator = "operator",
        /// The end of a run that added a hook.
        Agent = "llm_op",
    }
);

/// `P` is the validated plan, which the machine carries but does not look at.
pub struct Reload<P> {
    /// Triggers are coalesced here. It outlasts the reload under way, so the last file wins.
    pending: Option<ReloadTrigger>,
    active: Option<ActiveReload<P>>,
}

struct ActiveReload<P> {
    plan: P,
    began: Instant,
    phase: Phase,
    /// When the phase ends, whether or not it is done.
    until: Instant,
    quiesce_timeout: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Quiescing,
    Applying(Hold),
}

/// How long steps wait at the gate while the reload is applied.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Hold {
    Until(Instant),
    ToTheEnd,
    Released,
}

#[derive(Clone, Copy)]
pub struct ReloadFacts {
    pub steps_in_flight: usize,
    /// No handshake, stop or subscription is outstanding.
    pub settled: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum ReloadAction<P> {
    /// Read and validate the files. If they are good, call [`Reload::accept`].
    Validate(ReloadTrigger),
    /// Bring the servers and subscriptions in line with [`Reload::plan`].
    Reconcile,
    Commit {
        plan: P,
        elapsed: Duration,
        quiesce_timeout: bool,
    },
}

impl<P> Default for Reload<P> {
    fn default() -> Self {
        Self {
            pending: None,
            active: None,
        }
    }
}

impl<P> Reload<P> {
    /// False if the trigger was coalesced with one that is already waiting.
    pub fn request(&mut self, trigger: ReloadTrigger) -> bool {
        let is_first = self.pending.is_none();
        self.pending.get_or_insert(trigger);
        is_first
    }

    pub fn accept(&mut self, plan: P, now: Instant, quiesce: Duration) {
        self.active = Some(ActiveReload {
            plan,
            began: now,
            phase: Phase::Quiescing,
            until: clock::after(now, quiesce),
            quiesce_timeout: false,
        });
    }

    /// A server has been taken from the old snapshot, so no step may begin before the commit.
    pub fn hold_to_the_end(&mut self) {
        if let Some(active) = &mut self.active
            && let Phase::Applying(hold) = &mut active.phase
        {
            *hold = Hold::ToTheEnd;
        }
    }

    pub fn plan(&self) -> Option<&P> {
        self.active.as_ref().map(|active| &active.plan)
    }

    pub fn is_active(&self) -> bool {
        self.active.is_some()
    }

    pub fn holds_steps(&self) -> bool {
        self.active
            .as_ref()
            .is_some_and(|active| active.phase != Phase::Applying(Hold::Released))
    }

    pub fn next_wake(&self) -> Option<Instant> {
        self.active.as_ref().map(|active| match active.phase {
            Phase::Applying(Hold::Until(until)) => until,
            _ => active.until,
        })
    }

    pub fn poll(&mut self, now: Instant, facts: ReloadFacts) -> Option<ReloadAction<P>> {
        let Some(active) = &mut self.active else {
            return self.pending.take().map(ReloadAction::Validate);
        };
        match active.phase {
            Phase::Quiescing if facts.steps_in_flight == 0 || now >= active.until => {
                active.quiesce_timeout = facts.steps_in_flight > 0;
                active.phase = Phase::Applying(Hold::Until(now + HOLD_LIMIT));
                active.until = now + SETTLE_LIMIT;
                Some(ReloadAction::Reconcile)
            }
            Phase::Applying(_) if facts.settled || now >= active.until => {
                let active = self.active.take()?;
                Some(ReloadAction::Commit {
                    plan: active.plan,
                    elapsed: now - active.began,
                    quiesce_timeout: active.quiesce_timeout,
                })
            }
            Phase::Applying(Hold::Until(until)) if now >= until => {
                active.phase = Phase::Applying(Hold::Released);
                None
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const QUIESCE: Duration = Duration::from_secs(10);
    const QUIET: ReloadFacts = ReloadFacts {
        steps_in_flight: 0,
        settled: true,
    };
    const STEPPING: ReloadFacts = ReloadFacts {
        steps_in_flight: 1,
        settled: true,
    };
    const CONNECTING: ReloadFacts = ReloadFacts {
        steps_in_flight: 0,
        settled: false,
    };

    fn accepted(now: Instant) -> Reload<()> {
        let mut reload = Reload::default();
        reload.accept((), now, QUIESCE);
        reload
    }

    #[test]
    fn a_burst_of_triggers_is_one_reload_and_a_rejection_holds_nothing() {
        let (now, mut reload) = (Instant::now(), Reload::<()>::default());
        assert_eq!(
            [ReloadTrigger::Sighup, ReloadTrigger::Watch].map(|trigger| reload.request(trigger)),
            [true, false]
        );
        assert_eq!(
            reload.poll(now, QUIET),
            Some(ReloadAction::Validate(ReloadTrigger::Sighup))
        );
        assert_eq!(reload.poll(now, QUIET), None);
        assert!(!reload.holds_steps());
        assert_eq!(reload.next_wake(), None);
    }

    #[test]
    fn a_trigger_during_a_reload_causes_another_after_it() {
        let now = Instant::now();
        let mut reload = accepted(now);
        reload.request(ReloadTrigger::Sighup);
        assert_eq!(reload.poll(now, QUIET), Some(ReloadAction::Reconcile));
        assert_eq!(
            reload.poll(now, QUIET),
            Some(ReloadAction::Commit {
                plan: (),
                elapsed: Duration::ZERO,
                quiesce_timeout: false
            })
        );
        assert_eq!(
            reload.poll(now, QUIET),
            Some(ReloadAction::Validate(ReloadTrigger::Sighup))
        );
    }

    #[test]
    fn quiesce_waits_for_a_step_and_applies_anyway_at_its_timeout() {
        let now = Instant::now();
        let mut reload = accepted(now);
        assert_eq!(reload.poll(now, STEPPING), None);
        assert_eq!(reload.next_wake(), Some(now + QUIESCE));
        assert_eq!(
            reload.poll(now + QUIESCE, STEPPING),
            Some(ReloadAction::Reconcile)
        );
        assert_eq!(
            reload.poll(now + QUIESCE, STEPPING),
            Some(ReloadAction::Commit {
                plan: (),
                elapsed: QUIESCE,
                quiesce_timeout: true
            })
        );
    }

    #[test]
    fn a_slow_handshake_releases_the_steps_unless_a_server_was_retired() {
        for retired in [false, true] {
            let now = Instant::now();
            let mut reload = accepted(now);
            reload.poll(now, QUIET);
            if retired {
                reload.hold_to_the_end();
            }
            assert_eq!(reload.poll(now + HOLD_LIMIT, CONNECTING), None);
            assert_eq!(reload.holds_steps(), retired);
            assert!(matches!(
                reload.poll(now + SETTLE_LIMIT, CONNECTING),
                Some(ReloadAction::Commit { .. })
            ));
        }
    }
}
