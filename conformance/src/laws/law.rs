//! One law, and what it finds.

use std::fmt::Display;
use std::time::Duration;

use super::history::{History, Place};
use crate::target::Binary;
use crate::types::{NOTHING, Stop, mismatch};

pub struct Law {
    /// Its check has this id.
    pub id: &'static str,
    pub requirement: &'static str,
    pub says: &'static str,
    /// The simplest checks of the same thing; a `*` at the end stands for any transport. If one
    /// fails, that is the finding, and the law is set aside so that all else can still be judged.
    /// A law among them asks less than this one, and stands for both where both are broken.
    pub after: &'static [&'static str],
    pub(super) judge: fn(&History, &mut Findings),
}

#[derive(Clone)]
pub struct Finding {
    pub law: &'static Law,
    /// Of the breach, or of the debt's cause.
    pub at: Place,
    pub expected: String,
    /// `None` for a debt.
    pub(super) seen: Option<String>,
    /// What the daemon gets for a debt on top of the usual timeout.
    pub(super) extra_time: Duration,
    /// The debt is due even while the suite keeps a reply back.
    pub(super) despite_holds: bool,
}

pub struct Findings {
    pub(super) law: &'static Law,
    pub(super) all: Vec<Finding>,
}

impl Findings {
    pub fn breach(&mut self, at: Place, expected: impl Display, seen: impl Display) {
        self.owes(at, expected).seen = Some(seen.to_string());
    }

    pub fn owes(&mut self, since: Place, expected: impl Display) -> &mut Finding {
        self.all.push_mut(Finding {
            law: self.law,
            at: since,
            expected: expected.to_string(),
            seen: None,
            extra_time: Duration::ZERO,
            despite_holds: false,
        })
    }
}

impl Finding {
    pub fn is_a_debt(&self) -> bool {
        self.seen.is_none()
    }

    pub fn seen(&self) -> String {
        (self.seen.clone()).unwrap_or_else(|| format!("{NOTHING} in time"))
    }

    /// Without the values of the user's variables.
    pub fn masked(mut self, binary: &Binary) -> Self {
        self.seen = self.seen.map(|own| binary.masked(&own));
        self
    }

    pub fn to_stop(&self) -> Stop {
        mismatch(&self.expected, self.seen())
    }

    pub(super) fn allowing(&mut self, extra_time: Duration) -> &mut Self {
        self.extra_time = extra_time;
        self
    }

    pub(super) fn even_if_held_up(&mut self) {
        self.despite_holds = true;
    }
}
