//! Which versions of the config file may have been in force when.
//!
//! A version may be in force once a trigger could have read it. An older one is out once an event,
//! a reply or a settled daemon shows that a later one has been read.

use std::collections::VecDeque;
use std::time::Duration;

use super::calls::Call;
use super::life::{History, Place};
use super::settings::{InForce, verbosity};
use super::versions::{KnownFiles, Version};
use crate::types::{EventKind, Field, Setting};
use crate::world::{DEFAULT_QUIESCE, Event};

/// A request for a reload.
#[derive(Clone, Copy)]
pub struct Trigger {
    pub at: Place,
    /// The version that was on disk then.
    pub version: usize,
    /// The RFC's word for it.
    pub kind: &'static str,
}

/// An event that ends a reload.
pub struct ReloadEnding<'h> {
    pub at: Place,
    pub event: &'h Event,
    pub is_applied: bool,
    /// The earliest trigger that it can answer, if that can be told.
    pub trigger: Option<Trigger>,
}

/// From `at` on, no version before this one is in force.
struct Floor {
    at: Place,
    version: usize,
    /// No step that began under an older one is still to show.
    is_quiesced: bool,
}

#[derive(Default)]
pub struct Reloads<'h> {
    pub versions: Vec<Version<'h>>,
    pub triggers: Vec<Trigger>,
    pub verdicts: Vec<ReloadEnding<'h>>,
    floors: Vec<Floor>,
}

impl<'h> History<'h> {
    /// The settings that may have been in force at some time in this stretch. `None` if one of the
    /// files is beyond the laws.
    pub fn possible(&self, from: Place, to: Place) -> Option<Vec<&InForce>> {
        self.possible_above(self.floor(from, false), to)
    }

    /// The same for a model call of a target whose reloads wait for the steps in flight.
    pub fn possible_on_arrival(&self, from: Place, to: Place) -> Option<Vec<&InForce>> {
        self.possible_above(self.floor(from, false).max(self.floor(to, true)), to)
    }

    /// Whether this held throughout the stretch, whichever files the daemon has read.
    pub fn surely(&self, from: Place, to: Place, holds: impl Fn(&InForce) -> bool) -> bool {
        (self.possible(from, to)).is_some_and(|all| all.into_iter().all(holds))
    }

    /// Every file that the laws can read, whether or not it was accepted.
    pub fn all_settings(&self) -> impl Iterator<Item = &InForce> {
        (self.reloads.versions.iter()).filter_map(|version| version.settings.as_deref())
    }

    pub fn last_trigger(&self) -> Place {
        self.reloads
            .triggers
            .last()
            .map_or(self.launched, |own| own.at)
    }

    /// When a reload was first applied after this place, or else the end.
    pub fn applied_after(&self, at: Place) -> Place {
        let mut verdicts = self.reloads.verdicts.iter();
        verdicts
            .find(|own| own.is_applied && own.at > at)
            .map_or(self.end, |own| own.at)
    }

    /// The trigger of a reload that a model call in flight surely still keeps waiting.
    pub fn reload_kept_waiting(&self, at: Place) -> Option<Trigger> {
        let (since, quiesce) = (
            self.settled_before(at),
            self.setup.duration(Setting::Quiesce)?,
        );
        let trigger = *self
            .reloads
            .triggers
            .iter()
            .find(|own| since < own.at && own.at < at)?;
        let is_in_flight = |call: &Call| {
            call.at < trigger.at
                && call.end.is_none_or(|own| own.0 > at)
                && !self.may_be_over(call, at)
        };
        let is_waiting =
            self.applied_after(since) > at && self.between(trigger.at, at) < quiesce / 2;
        (is_waiting && !self.need_not_wait(trigger) && self.calls.iter().any(is_in_flight))
            .then_some(trigger)
    }

    /// Whether the reload may change nothing but the log level, which applies at once.
    pub fn need_not_wait(&self, trigger: Trigger) -> bool {
        let new = self.reloads.versions[trigger.version].settings.as_deref();
        let old = self.possible(trigger.at - 1, trigger.at - 1);
        let is_alike = |(new, old): (&InForce, Vec<&InForce>)| {
            (old.iter()).any(|old| old.differs_only_in(Setting::LogLevel, new))
        };
        new.zip(old).is_some_and(is_alike)
    }

    /// The triggers whose reloads have surely been applied, or rejected, whatever the log shows.
    pub fn settled_verdicts(&self, at: Place, is_applied: bool) -> Vec<Trigger> {
        let mut triggers = Vec::new();
        for &since in self
            .settles
            .iter()
            .filter(|own| **own <= at && !self.may_be_draining(**own))
        {
            let last = self.reloads.triggers.iter().rfind(|own| own.at < since);
            triggers.extend(last.filter(|own| {
                let is_new = self.floor(own.at, false) < own.version
                    && self.floor(since, false) == own.version;
                let is_refused =
                    self.reloads.versions[own.version].validity.is_refused() && own.kind != "watch";
                own.version == self.on_disk(since) && if is_applied { is_new } else { is_refused }
            }));
        }
        triggers.dedup_by_key(|own: &mut Trigger| own.at);
        triggers
    }

    /// A target may have a reload wait out its quiesce for a parent whose subagent is held up by
    /// it.
    pub fn wait_for_a_parent(&self) -> Duration {
        let (since, asked) = (self.settled_before(self.end), self.last_trigger());
        let is_at_work = |call: &Call| call.depth > 0 && since < call.at && since < asked;
        let quiesce = self
            .setup
            .duration(Setting::Quiesce)
            .unwrap_or(DEFAULT_QUIESCE);
        quiesce * u32::from(self.calls.iter().any(is_at_work))
    }

    pub fn on_disk(&self, at: Place) -> usize {
        let versions = &self.reloads.versions;
        versions.iter().rposition(|own| own.at <= at).unwrap_or(0)
    }

    /// Whether the log level lets an event of this level through.
    pub fn surely_logs(&self, level: &str, from: Place, to: Place) -> bool {
        self.surely(from, to, |settings| {
            verbosity(settings.text(Setting::LogLevel).unwrap_or("info")) >= verbosity(level)
        })
    }

    pub fn floor(&self, at: Place, only_quiesced: bool) -> usize {
        let floors = self.reloads.floors.iter();
        let counts = |floor: &&Floor| floor.at <= at && (floor.is_quiesced || !only_quiesced);
        floors
            .filter(counts)
            .map(|floor| floor.version)
            .max()
            .unwrap_or(0)
    }

    fn possible_above(&self, floor: usize, to: Place) -> Option<Vec<&InForce>> {
        let versions = self.reloads.versions.iter().enumerate().skip(floor);
        let may_be_in_force = |(index, version): &(usize, &Version)| {
            let is_readable = version.readable_from.is_some_and(|from| from <= to);
            *index == floor || (is_readable && !version.validity.is_refused())
        };
        let possible = versions.filter(may_be_in_force);
        possible.map(|(_, own)| own.settings.as_deref()).collect()
    }

    /// Reads the versions, and then goes through the triggers and the verdicts in order.
    pub(super) fn follow_reloads(&mut self, known: &mut KnownFiles) {
        self.read_versions(known);
        let mut triggers: Vec<(Place, &'static str)> = Vec::new();
        triggers.extend(self.hangups.iter().map(|&at| (at, "sighup")));
        triggers.extend(self.requests("a2a.Reload").map(|own| (own.at, "operator")));
        let writes = self.reloads.versions.iter().skip(1);
        triggers.extend(
            writes
                .filter(|_| self.setup.watches)
                .map(|own| (own.at, "watch")),
        );
        triggers.sort();
        triggers.dedup();
        let trigger = |(at, kind)| Trigger {
            at,
            version: self.on_disk(at),
            kind,
        };
        let heeded = triggers.into_iter().filter(|_| self.setup.reloads);
        self.reloads.triggers = heeded.map(trigger).collect();
        self.match_verdicts();
        self.mark_what_is_readable();
        self.raise_floors();
    }

    /// Signals may be coalesced, so a verdict is matched with the oldest trigger that is still
    /// open.
    fn match_verdicts(&mut self) {
        let mut triggers = self.reloads.triggers.iter().copied().peekable();
        let (mut open, mut has_just_rejected) = (VecDeque::new(), false);
        for &(at, event) in self
            .events
            .iter()
            .filter(|(_, own)| own.is_reload_outcome())
        {
            while let Some(trigger) = triggers.next_if(|trigger| trigger.at < at) {
                open.push_back(trigger);
                has_just_rejected = false;
            }
            let is_applied = event.is(EventKind::ReloadApplied);
            // One write may wake a watch many times, and one rejection may take several events.
            let is_new = !self.setup.watches && (is_applied || !has_just_rejected);
            has_just_rejected = !is_applied;
            self.reloads.verdicts.push(ReloadEnding {
                at,
                event,
                is_applied,
                trigger: is_new.then(|| open.pop_front()).flatten(),
            });
        }
    }

    fn mark_what_is_readable(&mut self) {
        let Reloads {
            versions,
            triggers,
            verdicts,
            ..
        } = &mut self.reloads;
        for (index, version) in versions.iter_mut().enumerate() {
            let asked = triggers.iter().filter(|own| own.at <= version.at).count();
            let answered =
                (verdicts.iter()).filter(|own| own.at < version.at && own.trigger.is_some());
            let is_expected = asked > answered.count() || version.at < self.first_sign_of_life;
            let trigger = triggers.iter().find(|own| own.version == index);
            version.readable_from = is_expected
                .then_some(version.at)
                .or(trigger.map(|own| own.at));
        }
    }

    fn raise_floors(&mut self) {
        let (versions, mut floors) = (&self.reloads.versions, Vec::new());
        let mut raise = |at, from: usize, is_quiesced| {
            let accepted =
                (from..=self.on_disk(at)).find(|&own| !versions[own].validity.is_refused());
            floors.extend(accepted.map(|version| Floor {
                at,
                version,
                is_quiesced,
            }));
        };
        for verdict in self.reloads.verdicts.iter().filter(|own| own.is_applied) {
            if let Some(trigger) = verdict.trigger {
                let has_waited = self.world.dialect().has(Field::TimedOut)
                    && *verdict.event.get(Field::TimedOut) != true;
                // Runs may go on with the old config while a handshake takes its time.
                let is_quiesced = has_waited && !self.has_trouble(trigger.at, verdict.at);
                raise(verdict.at, trigger.version, is_quiesced);
            }
        }
        for request in self.requests("a2a.Reload") {
            if let Some(at) = request.granted() {
                raise(at, self.on_disk(request.at), false);
            }
        }
        for &since in &self.settles {
            let last = self.reloads.triggers.iter().rfind(|own| own.at < since);
            if let Some(&Trigger { at, version, .. }) = last
                && version == self.on_disk(since)
                && self.must_be_applied(&versions[version], at, self.applied_after(at).min(since))
                && self.drain_asked.is_none()
            {
                raise(since, version, false);
            }
        }
        self.reloads.floors = floors;
    }
}
