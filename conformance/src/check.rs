//! What a check is, and the ways in which one ends.

use std::fmt::{Debug, Display};
use std::sync::Arc;

use crate::dialect::{Dialect, Gap, Part};
use crate::target::{Capability, Wire};
use crate::world::{Invariant, World};

/// The result of a check, or of one step in it.
pub type Outcome<T = ()> = Result<T, Stop>;

/// Why a check did not reach its end.
#[derive(Debug, Clone)]
pub enum Stop {
    /// The target did something other than what the requirement asks.
    Mismatch { expected: String, seen: String },
    /// The target turned out to lack something that it is free to lack.
    NotOffered(Capability),
    /// The check does not apply to this run, for the given reason.
    Inapplicable(String),
    /// The dialect has no words for what the check does, which leaves it unjudged.
    Unspelt(String),
    /// The suite itself is in trouble, which says nothing about the target.
    Broken(String),
}

impl<E: std::error::Error> From<E> for Stop {
    fn from(error: E) -> Self {
        Stop::Broken(error.to_string())
    }
}

impl From<Gap> for Stop {
    fn from(Gap(why): Gap) -> Self {
        Stop::Unspelt(why)
    }
}

impl Display for Stop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Stop::Mismatch { expected, seen } => write!(f, "expected {expected}; seen: {seen}"),
            Stop::NotOffered(missing) => write!(f, "the target does not offer {missing}"),
            Stop::Inapplicable(why) | Stop::Unspelt(why) | Stop::Broken(why) => f.write_str(why),
        }
    }
}

#[derive(Clone)]
pub struct Check {
    /// `family/what-it-shows`. Users store ids, so one never changes.
    pub id: String,
    pub requirement: String,
    /// What the check does, for `explain`.
    pub steps: String,
    pub needs: Vec<Capability>,
    /// What a dialect must spell for the check to have a meaning.
    pub uses: Vec<Part>,
    pub is_about_the_rfcs_spelling: bool,
    /// Checks that must pass before this one can tell anything.
    pub after: Vec<String>,
    /// Those of them that a dialect may leave unjudged.
    pub can_do_without: Vec<String>,
    /// How the mock servers are reached, if not in the target's usual way.
    pub wire: Option<Wire>,
    /// The check also answers for breaches of this invariant in every other sandbox.
    pub invariant: Option<Invariant>,
    /// The check waits out a timeout, so it is started early.
    pub slow: bool,
    pub body: Arc<dyn Fn(&World) -> Outcome + Send + Sync>,
}

impl Check {
    pub fn new(
        id: &str,
        requirement: &str,
        steps: &str,
        body: impl Fn(&World) -> Outcome + Send + Sync + 'static,
    ) -> Self {
        Check {
            id: id.into(),
            requirement: requirement.into(),
            steps: steps.into(),
            needs: Vec::new(),
            uses: Vec::new(),
            is_about_the_rfcs_spelling: false,
            after: Vec::new(),
            can_do_without: Vec::new(),
            wire: None,
            invariant: None,
            slow: false,
            body: Arc::new(body),
        }
    }

    pub fn needs(mut self, capability: Capability) -> Self {
        self.needs.push(capability);
        self
    }

    pub fn uses(mut self, part: impl Into<Part>) -> Self {
        self.uses.push(part.into());
        self
    }

    pub fn about_the_rfcs_spelling(mut self) -> Self {
        self.is_about_the_rfcs_spelling = true;
        self
    }

    /// What can be told without running it. Its body may meet other gaps.
    pub fn has_a_meaning_in(&self, dialect: &Dialect) -> Result<(), Gap> {
        if self.is_about_the_rfcs_spelling {
            dialect.require_rfc()?;
        }
        let needed = self.needs.iter().filter_map(|capability| capability.part());
        needed
            .chain(self.uses.iter().copied())
            .try_for_each(|part| dialect.require(part))
    }

    pub fn after(mut self, id: &str) -> Self {
        self.after.push(id.into());
        self
    }

    /// For a prerequisite of one part alone, which the check goes on without if it is left unjudged.
    pub fn after_if_spelt(mut self, id: &str) -> Self {
        self.can_do_without.push(id.into());
        self.after(id)
    }

    pub fn watches(mut self, invariant: Invariant) -> Self {
        self.invariant = Some(invariant);
        self
    }

    pub fn slow(mut self) -> Self {
        self.slow = true;
        self
    }

    /// Pins the check to one way of reaching servers.
    pub fn on(mut self, wire: Wire) -> Self {
        self.wire = Some(wire);
        self.needs(wire.form.capability())
    }
}

pub fn mismatch(expected: impl Display, seen: impl Display) -> Stop {
    Stop::Mismatch {
        expected: expected.to_string(),
        seen: seen.to_string(),
    }
}

pub fn ensure(holds: bool, expected: impl Display, seen: impl Display) -> Outcome {
    if holds {
        Ok(())
    } else {
        Err(mismatch(expected, seen))
    }
}

pub fn ensure_eq<E: Debug, S: Debug + PartialEq<E>>(what: &str, expected: E, seen: S) -> Outcome {
    ensure(
        seen == expected,
        format_args!("{what} to be {expected:?}"),
        format_args!("{seen:?}"),
    )
}

/// Fails with every offender, one to a line.
pub fn ensure_none(expected: &str, offenders: impl IntoIterator<Item = impl Display>) -> Outcome {
    let lines: Vec<String> = offenders.into_iter().map(|item| item.to_string()).collect();
    ensure(lines.is_empty(), expected, lines.join("\n"))
}
