//! The steps that judge events.

use std::time::Duration;

use serde_json::Value;

use super::player::Player;
use crate::scenario::format::{EventGroup, EventName, ExpectedEvent, ReloadVerdict, Step, Way};
use crate::types::{EventKind, Field, Gap, Outcome, Setting, ensure_eq, ensure_none, mismatch};
use crate::world::{Event, Fact, HANDSHAKE_TIME};

/// How many changes a watch may miss while it is being armed.
const WATCH_TRIES: u32 = 4;

impl Player<'_> {
    pub(super) fn expect_reload(&mut self, verdict: ReloadVerdict) -> Outcome {
        self.process_mut()?.awaits_a_reload = false;
        let process = self.process()?;
        if let (ReloadVerdict::Applied, Some(way), false) =
            (verdict, process.reload_asked_by, process.watch_is_armed)
        {
            self.await_the_watch(way)?;
        }
        let process = self.process()?;
        let (daemon, since) = (&process.daemon, process.reload_asked);
        if self.handshake_may_hang {
            daemon.look_for(
                self.handshake_time(),
                since,
                "a daemon that stays up",
                |fact| fact.event()?.is_reload_outcome().then_some(()),
            )?;
        }
        // A watch may also see the file half written, or see one change twice.
        let rejection = match (verdict, process.watches) {
            (ReloadVerdict::Applied, true) => {
                let within = daemon.reload_timeout();
                let applied = daemon.expect_event_within(within, since, EventKind::ReloadApplied);
                return applied.map(drop);
            }
            (ReloadVerdict::Applied, false) => return daemon.expect_applied(since).map(drop),
            (_, true) => daemon.await_rejection(since)?,
            (_, false) => daemon.expect_rejected(since)?,
        };
        match verdict {
            ReloadVerdict::Invalid => rejection.expect_kind(EventKind::ReloadInvalid),
            ReloadVerdict::RestartRequired => rejection.expect_kind(EventKind::RestartRequired),
            _ => Ok(()),
        }
    }

    pub(super) fn expect_event(&mut self, expected: &ExpectedEvent) -> Outcome {
        let Some(what) = self.words_for(expected)? else {
            return Ok(());
        };
        let pick = self.picker(expected);
        let events = match expected.count.map(usize::from) {
            Some(count) => {
                let events = self.gather(count, pick)?;
                ensure_eq(&format!("the number of {what}s"), count, events.len())?;
                events
            }
            None => {
                let mut within = self.daemon()?.reload_timeout();
                if expected.kind == Some(EventName::Kind(EventKind::ServerFailed)) {
                    within = self.world.timeout() + self.handshake_time();
                    self.handshake_may_hang = false;
                }
                let (daemon, what) = (self.daemon()?, format!("a {what}"));
                vec![daemon.expect_within(within, self.cause, what, pick)?]
            }
        };
        events
            .iter()
            .try_for_each(|event| self.judge_event(event, expected))
    }

    pub(super) fn expect_no_event(&mut self, expected: &ExpectedEvent) -> Outcome {
        let Some(what) = self.words_for(expected)? else {
            return Ok(());
        };
        // A target that logs only a reload's outcome shows nothing meanwhile, so it gets longer.
        if !self.world.dialect().has(EventKind::ReloadRequested) {
            self.settle_for(self.world.short_timeout())?;
        }
        let pick = self.picker(expected);
        ensure_none(&format!("no {what}"), self.gather(0, pick)?)
    }

    /// The RFC's time for a handshake is only a default, so one that is held gets a longer wait.
    fn handshake_time(&self) -> Duration {
        match self.holding.is_empty() {
            true => HANDSHAKE_TIME,
            false => HANDSHAKE_TIME.mul_f64(2.5),
        }
    }

    /// A watch may be armed a little after start-up. So until a change is noticed, the file is
    /// changed again, and at last put back as the scenario wrote it.
    fn await_the_watch(&mut self, way: Way) -> Outcome {
        let (world, expected) = (self.world, "a reload when the file changes");
        let daemon = self.daemon()?;
        let mut since = self.process()?.reload_asked;
        let is_noticed = |fact: &Fact| fact.event()?.is_about_a_reload().then_some(());
        let within = match self.is_busy() {
            true => daemon.reload_timeout(),
            false => world.timeout() / WATCH_TRIES,
        };
        let mut tries = 1;
        while daemon
            .look_for(within, since, expected, is_noticed)?
            .is_none()
        {
            if tries == WATCH_TRIES {
                let seen = format!("none after {tries} changes in {:.1?}", within * tries);
                return Err(mismatch(expected, seen));
            }
            let mut file = self.file.clone();
            let model = format!("armed-{tries}");
            file.values.insert(Setting::Model, model.into());
            (since, tries) = (world.mark(), tries + 1);
            self.put_config(&file, None, way)?;
        }
        if tries > 1 {
            daemon.expect_event(since, EventKind::ReloadApplied)?;
            since = world.mark();
            self.put_config(&self.file, None, way)?;
        }
        self.cause = since;
        let process = self.process_mut()?;
        (process.watch_is_armed, process.reload_asked) = (true, since);
        Ok(())
    }

    /// Why the dialect cannot express a step at all, if it is about an event that it lacks.
    pub(super) fn gap_in(&self, step: &Step) -> Option<Gap> {
        let (Step::ExpectEvent(event) | Step::ExpectNoEvent(event)) = step else {
            return None;
        };
        match event.kind? {
            EventName::Kind(kind) => self.world.dialect().require(kind).err(),
            EventName::Group(_) => None,
        }
    }

    /// What messages call the event, or `None` if the scenario goes without it.
    fn words_for(&self, expected: &ExpectedEvent) -> Outcome<Option<String>> {
        let name = match expected.kind {
            Some(EventName::Kind(kind)) if self.leaves_unjudged(kind)? => return Ok(None),
            Some(EventName::Kind(kind)) => self.world.dialect().event(kind)?.to_string(),
            Some(EventName::Group(group)) => group.to_string(),
            None => expected.name.clone().unwrap_or_default(),
        };
        let with = expected.with.iter().flatten();
        let with: String = with
            .map(|(field, value)| format!(" {field}={value}"))
            .collect();
        Ok(Some(format!("{name}{with} event")))
    }

    fn picker(&self, expected: &ExpectedEvent) -> impl Fn(&Fact) -> Option<Event> + use<> {
        let expected = expected.clone();
        let first = match self.world.dialect().has(EventKind::ReloadRequested) {
            true => EventKind::ReloadRequested,
            false => EventKind::ReloadApplied,
        };
        move |fact| {
            let event = fact.event()?;
            let is_named = match expected.kind {
                Some(EventName::Kind(kind)) => event.is(kind),
                Some(EventName::Group(EventGroup::Reload)) => event.is_about_a_reload(),
                Some(EventName::Group(EventGroup::ReloadBegun)) => event.is(first),
                Some(EventName::Group(EventGroup::ReloadRejected)) => event.is_rejection(),
                Some(EventName::Group(EventGroup::Warning)) => event.is_warning_or_error(),
                None => expected.name.as_deref() == Some(event.name()),
            };
            let mut with = expected.with.iter().flatten();
            (is_named && with.all(|(field, value)| event.own(field) == value))
                .then(|| event.clone())
        }
    }

    fn judge_event(&self, event: &Event, expected: &ExpectedEvent) -> Outcome {
        for (field, word) in [
            (Field::Level, &expected.level),
            (Field::Trigger, &expected.trigger),
        ] {
            if let Some(word) = word
                && !self.leaves_unjudged(field)?
            {
                event.expect_word(field, word)?;
            }
        }
        let lists = [&expected.changed, &expected.unchanged];
        if lists.iter().any(|list| list.is_some()) && !self.leaves_unjudged(Field::Changed)? {
            let [changed, unchanged] = lists.map(|list| list.as_deref().unwrap_or_default());
            event.expect_changed(changed, unchanged)?;
        }
        if let Some(setting) = expected.refuses
            && !self.leaves_unjudged(Field::RefusedKeys)?
        {
            let key = self.world.dialect().key(setting)?;
            let names_it = |refused: &Value| refused.to_string().contains(key);
            event.expect_that(Field::RefusedKeys, format!("naming {key}"), names_it)?;
        }
        Ok(())
    }
}
