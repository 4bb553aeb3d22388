//! Declares a check: its id, requirement and description, then any options, then its body.
//!
//! Each required part returns a type that takes only the next, so a check that leaves one out does
//! not compile.

use std::sync::Arc;

use super::definition::{Check, LawsRole};
use crate::laws;
use crate::types::{Capability, Outcome, Part, Wire};
use crate::world::{Invariant, World};

pub struct AwaitingRequirement {
    id: String,
}

pub struct AwaitingDescription {
    id: String,
    requirement: String,
}

/// A check that lacks only its body.
pub struct CheckBuilder(Check);

impl Check {
    /// Starts a check. Its id is `family/what-it-shows`.
    pub fn with_id(id: impl Into<String>) -> AwaitingRequirement {
        AwaitingRequirement { id: id.into() }
    }
}

impl AwaitingRequirement {
    /// The row of `docs/contract.md` that the check judges.
    pub fn requirement(self, id: &str) -> AwaitingDescription {
        AwaitingDescription {
            id: self.id,
            requirement: id.into(),
        }
    }
}

impl AwaitingDescription {
    /// What the check does, and then what it expects.
    pub fn description(self, text: impl Into<String>) -> CheckBuilder {
        let description: String = text.into();
        CheckBuilder(Check {
            id: self.id,
            requirement: self.requirement,
            own_requirement: None,
            #[expect(deprecated, reason = "the field must hold a copy")]
            steps: description.clone(),
            description,
            after: Vec::new(),
            optional_after: Vec::new(),
            following: Vec::new(),
            laws: LawsRole::Watch,
            simpler: None,
            needs: Vec::new(),
            uses: Vec::new(),
            only_in_the_rfc_dialect: false,
            wire: None,
            invariant: None,
            slow: false,
            body: Arc::new(|_| unreachable!("only `body` gives the check out")),
        })
    }
}

impl CheckBuilder {
    /// A prerequisite: the simplest check that shows what this one takes for granted. One defect
    /// then fails that check and blocks this one.
    pub fn after(mut self, id: impl Into<String>) -> Self {
        self.0.after.push(id.into());
        self
    }

    pub fn after_if(self, applies: bool, id: impl Into<String>) -> Self {
        if applies { self.after(id) } else { self }
    }

    /// A prerequisite of only one part of the check, which goes on if that one is skipped.
    pub fn after_unless_skipped(mut self, id: &str) -> Self {
        self.0.optional_after.push(id.into());
        self.after(id)
    }

    /// Runs after that check whatever its result, in order to look at that.
    pub fn following(mut self, id: &str) -> Self {
        if !self.0.following.iter().any(|own| own == id) {
            self.0.following.push(id.into());
        }
        self
    }

    /// Runs once it is known which laws the target can be held to.
    pub fn asks_the_laws(mut self) -> Self {
        self.0.laws = LawsRole::Advise;
        (self.0.following).extend(laws::ALL.iter().map(|law| law.id.into()));
        self
    }

    /// For a case of a table. A failure is shrunk to the plainest of `simpler` that shows it too.
    pub fn generated(
        mut self,
        is_judged_by_laws: bool,
        simpler: impl Fn() -> Vec<Check> + Send + Sync + 'static,
    ) -> Self {
        if is_judged_by_laws {
            self = self.asks_the_laws();
            self.0.laws = LawsRole::Judge;
        }
        self.0.simpler = Some(Arc::new(simpler));
        self
    }

    /// Skips the check on a target that does not offer this.
    pub fn needs(self, capability: Capability) -> Self {
        self.needs_all(&[capability])
    }

    pub fn needs_all(mut self, capabilities: &[Capability]) -> Self {
        self.0.needs.extend(capabilities);
        self
    }

    /// Skips the check in a dialect that has no entry for this.
    pub fn uses(mut self, part: impl Into<Part>) -> Self {
        self.0.uses.push(part.into());
        self
    }

    /// For a check of RFC 0017's own names or file format.
    pub fn only_in_the_rfc_dialect(mut self) -> Self {
        self.0.only_in_the_rfc_dialect = true;
        self
    }

    /// Reaches the mock servers in this way, and skips the check on a target that cannot.
    pub fn over(mut self, wire: Wire) -> Self {
        self.0.wire = Some(wire);
        self.needs(wire.form.capability())
    }

    /// Also fails the check if the invariant is broken, in its own sandbox or in any other.
    pub fn watches(mut self, invariant: Invariant) -> Self {
        self.0.invariant = Some(invariant);
        self
    }

    /// Starts the check early, because it waits out a timeout.
    pub fn slow(mut self) -> Self {
        self.0.slow = true;
        self
    }

    pub fn body(self, body: impl Fn(&World) -> Outcome + Send + Sync + 'static) -> Check {
        Check {
            body: Arc::new(body),
            ..self.0
        }
    }

    /// A body that is also handed a clone of `data`, such as a fixture.
    pub fn body_with<T: Clone + Send + Sync + 'static>(
        self,
        data: &T,
        body: impl Fn(&World, &T) -> Outcome + Send + Sync + 'static,
    ) -> Check {
        let data = data.clone();
        self.body(move |world| body(world, &data))
    }
}
