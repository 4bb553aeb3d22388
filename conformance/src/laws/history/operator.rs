//! What an operator asked of the daemon: by a method of the control surface, or by a signal to
//! drain.

use serde_json::Value;

use super::life::{History, Place};
use crate::types::{EventKind, Setting};
use crate::world::STEP_GRACE;

pub struct ControlRequest<'h> {
    pub at: Place,
    pub id: u64,
    pub method: &'h str,
    pub params: &'h Value,
    pub reply: Option<(Place, &'h Value)>,
}

impl ControlRequest<'_> {
    /// When it was answered with a result.
    pub fn granted(&self) -> Option<Place> {
        let (at, message) = self.reply?;
        message.get("result").map(|_| at)
    }
}

impl<'h> History<'h> {
    pub fn requests(&self, method: &str) -> impl Iterator<Item = &ControlRequest<'h>> {
        self.control.iter().filter(move |own| own.method == method)
    }

    /// From when the daemon is known to be draining.
    pub fn drain_begun(&self) -> Option<Place> {
        let asked = self.drain_asked?;
        let logged = self.events_of(EventKind::Drain).find(|at| *at > asked);
        let granted = self
            .requests("a2a.Drain")
            .filter_map(ControlRequest::granted);
        granted.chain(logged).min()
    }

    pub fn may_be_draining(&self, at: Place) -> bool {
        self.drain_asked.is_some_and(|asked| asked <= at)
    }

    /// Whether a drain may have been cut short by this time.
    pub fn may_be_forced(&self, at: Place) -> bool {
        let Some(asked) = self.drain_asked.filter(|asked| *asked <= at) else {
            return false;
        };
        let requests = self.requests("a2a.Drain").filter(|own| own.at <= at);
        let weight = |own: &ControlRequest| {
            if *own.params == serde_json::json!({}) {
                1
            } else {
                2
            }
        };
        let signals = self.terminations.iter().filter(|own| **own <= at).count();
        let timeout = self.setup.duration(Setting::DrainTimeout);
        // A target may keep part of the time for stopping its servers.
        let patience = timeout.map_or(STEP_GRACE, |own| STEP_GRACE.min(own / 4));
        signals + requests.map(weight).sum::<usize>() > 1 || self.between(asked, at) >= patience
    }

    /// The pause that is known to be in force at this place: its start, and when it was ended.
    pub fn pause_around(&self, at: Place) -> Option<(Place, Option<Place>)> {
        let from = (self
            .requests("a2a.Pause")
            .filter_map(ControlRequest::granted))
        .filter(|from| *from <= at)
        .last()?;
        let until = self
            .requests("a2a.Resume")
            .map(|own| own.at)
            .find(|until| *until > from);
        until
            .is_none_or(|until| at < until)
            .then_some((from, until))
    }

    pub fn may_be_cancelled(&self, since: Place) -> bool {
        (self.requests("a2a.Cancel")).any(|own| own.reply.is_none_or(|(at, _)| at > since))
    }
}
