//! One value of a table's axis.

use crate::target::Target;

pub struct Choice<T> {
    pub name: &'static str,
    pub data: T,
    /// The checks that show that the target can do this. If one does not pass, a case that is named
    /// after this value does not run, and any other takes the plainest value instead.
    pub after: &'static [&'static str],
    /// A value never meets one that has a trait which it excludes. Its name is a trait too.
    traits: &'static [&'static str],
    excludes: &'static [&'static str],
    pub(super) requirement: Option<&'static str>,
    pub(super) weight: u64,
    pub(super) is_slow: bool,
}

impl<T> Choice<T> {
    pub fn new(name: &'static str, data: T) -> Self {
        Choice {
            name,
            data,
            after: &[],
            traits: &[],
            excludes: &[],
            requirement: None,
            weight: 1,
            is_slow: false,
        }
    }

    pub fn after(self, after: &'static [&'static str]) -> Self {
        Choice { after, ..self }
    }

    pub fn citing(self, requirement: &'static str) -> Self {
        Choice {
            requirement: Some(requirement),
            ..self
        }
    }

    pub fn is(self, traits: &'static [&'static str]) -> Self {
        Choice { traits, ..self }
    }

    pub fn not_with(self, excludes: &'static [&'static str]) -> Self {
        Choice { excludes, ..self }
    }

    /// Where any value would do, it is taken this many times as often.
    pub fn weight(self, weight: u64) -> Self {
        Choice { weight, ..self }
    }

    /// It waits out a timeout.
    pub fn slow(self) -> Self {
        Choice {
            is_slow: true,
            ..self
        }
    }

    pub fn has(&self, quality: &str) -> bool {
        self.name == quality || self.traits.contains(&quality)
    }

    pub fn suits(&self, target: &Target) -> bool {
        self.after.iter().all(|id| target.has_passed(id))
    }

    pub fn clashes_with(&self, other: &Self) -> bool {
        let excludes = |one: &Self, other: &Self| one.excludes.iter().any(|own| other.has(own));
        excludes(self, other) || excludes(other, self)
    }
}
