//! A check, as the runner sees it.

use std::sync::Arc;

use crate::dialect::Dialect;
use crate::requirements::{self, Level, Requirement};
use crate::types::{Capability, Gap, Outcome, Part, Wire};
use crate::world::{Invariant, World};

/// What a check does in its sandbox.
pub type CheckBody = Arc<dyn Fn(&World) -> Outcome + Send + Sync>;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum LawsRole {
    /// If it passes, a breach in its sandbox fails the law.
    Watch,
    /// It expects nothing of its own, so whatever goes wrong in it fails a law.
    Judge,
    /// It asks the laws, and fails by itself.
    Advise,
}

/// Declare one with [`Check::with_id`].
#[derive(Clone)]
pub struct Check {
    /// `family/what-it-shows`. Users store ids, so one never changes.
    pub id: String,
    /// The id of a row of `docs/contract.md`, or of `own_requirement`.
    pub requirement: String,
    /// The requirement itself, if it is one of the user's.
    pub own_requirement: Option<&'static Requirement>,
    /// What the check does and expects, for `explain`.
    pub description: String,
    /// The ids of the checks that must pass before this one can tell anything.
    pub after: Vec<String>,
    /// Those of `after` that it goes on without if they are skipped.
    pub optional_after: Vec<String>,
    /// The ids of checks that must be over before this one, whatever their results.
    pub following: Vec<String>,
    /// What the laws have to do with it.
    pub laws: LawsRole,
    /// For a generated check: the same with less in it, the plainest first.
    pub simpler: Option<Arc<dyn Fn() -> Vec<Check> + Send + Sync>>,
    /// What the target must offer.
    pub needs: Vec<Capability>,
    /// The entries that the dialect must have.
    pub uses: Vec<Part>,
    /// It tests RFC 0017's own names or file format.
    pub only_in_the_rfc_dialect: bool,
    /// How the mock servers are reached, if not in the target's usual way.
    pub wire: Option<Wire>,
    /// The check also fails if this invariant is broken in any other sandbox.
    pub invariant: Option<Invariant>,
    /// The check waits out a timeout, so it is started early.
    pub slow: bool,
    pub body: CheckBody,
    #[deprecated = "use `description`"]
    pub steps: String,
}

impl Check {
    pub fn cited(&self) -> Option<&'static Requirement> {
        self.own_requirement
            .or_else(|| requirements::find(&self.requirement))
    }

    /// The ids of the checks that must be over before it begins.
    pub fn awaited(&self) -> impl Iterator<Item = &String> {
        self.after.iter().chain(&self.following)
    }

    /// The ids of the checks with which it is skipped.
    pub fn required(&self) -> Vec<&String> {
        let is_required = |id: &&String| !self.optional_after.contains(id);
        self.after.iter().filter(is_required).collect()
    }

    /// The check of a `should`, or of the user's own requirement, may provoke what no target is
    /// bound to survive.
    pub fn is_binding(&self) -> bool {
        self.level() == Level::Must && self.own_requirement.is_none()
    }

    pub fn level(&self) -> Level {
        self.cited().map_or(Level::Must, |cited| cited.level)
    }

    /// Finds the gaps that show without running the check. Its body may meet others.
    pub fn require_expressible_in(&self, dialect: &Dialect) -> Result<(), Gap> {
        if self.only_in_the_rfc_dialect {
            dialect.require_rfc()?;
        }
        let needed = self.needs.iter().filter_map(|capability| capability.part());
        needed
            .chain(self.uses.iter().copied())
            .try_for_each(|part| dialect.require(part))
    }
}
