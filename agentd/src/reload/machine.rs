//! The order of a reload, as a state machine (RFC 0017 §5.3): validate and compare, quiesce, apply,
//! commit. To apply is to reconcile the servers and subscriptions with the new config.

use std::time::{Duration, Instant};

use crate::util::clock;
use crate::util::words::words;

/// How long a reload waits for a server while nothing else makes progress. Steps wait as long.
const PATIENCE: Duration = Duration::from_secs(2);
/// The longest that it waits for servers that connect one after another.
const APPLY_LIMIT: Duration = Duration::from_secs(30);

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
    Applying { since: Instant },
}

#[derive(Clone, Copy)]
pub struct ReloadFacts {
    pub steps_in_flight: usize,
    /// No handshake, stop or subscription is outstanding.
    pub settled: bool,
    /// When a server last made progress.
    pub progress_at: Option<Instant>,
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

    pub fn plan(&self) -> Option<&P> {
        self.active.as_ref().map(|active| &active.plan)
    }

    pub fn is_active(&self) -> bool {
        self.active.is_some()
    }

    pub fn next_wake(&self) -> Option<Instant> {
        self.active.as_ref().map(|active| active.until)
    }

    pub fn poll(&mut self, now: Instant, facts: ReloadFacts) -> Option<ReloadAction<P>> {
        let Some(active) = &mut self.active else {
            return self.pending.take().map(ReloadAction::Validate);
        };
        match active.phase {
            Phase::Quiescing if facts.steps_in_flight == 0 || now >= active.until => {
                active.quiesce_timeout = facts.steps_in_flight > 0;
                active.phase = Phase::Applying { since: now };
                active.until = now + PATIENCE;
                Some(ReloadAction::Reconcile)
            }
            Phase::Quiescing => None,
            Phase::Applying { since } => {
                let progress_at = facts.progress_at.map_or(since, |at| at.max(since));
                active.until = (progress_at + PATIENCE).min(since + APPLY_LIMIT);
                if !facts.settled && now < active.until {
                    return None;
                }
                let active = self.active.take()?;
                Some(ReloadAction::Commit {
                    plan: active.plan,
                    elapsed: now - active.began,
                    quiesce_timeout: active.quiesce_timeout,
                })
            }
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
        progress_at: None,
    };
    const STEPPING: ReloadFacts = ReloadFacts {
        steps_in_flight: 1,
        settled: true,
        progress_at: None,
    };
    const CONNECTING: ReloadFacts = ReloadFacts {
        steps_in_flight: 0,
        settled: false,
        progress_at: None,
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
        assert!(!reload.is_active());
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
    fn a_hung_server_is_left_behind_and_progress_is_waited_for() {
        let now = Instant::now();
        let mut reload = accepted(now);
        reload.poll(now, QUIET);
        let later = now + PATIENCE;
        let progressing = ReloadFacts {
            progress_at: Some(later),
            ..CONNECTING
        };
        assert_eq!(reload.poll(later, progressing), None);
        assert_eq!(reload.next_wake(), Some(later + PATIENCE));
        assert!(matches!(
            reload.poll(later + PATIENCE, progressing),
            Some(ReloadAction::Commit { .. })
        ));
    }
}
