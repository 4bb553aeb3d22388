//! How much of a table its cases have covered.

use serde::{Deserialize, Serialize};

use super::plural::counted;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Coverage {
    pub table: String,
    /// How many of its cases were played.
    pub cases: usize,
    /// 2 for pairs of values, and 3 for triples.
    pub strength: usize,
    pub covered: usize,
    /// How many there are for a target that offers everything.
    pub possible: usize,
}

impl Coverage {
    pub(super) fn is_like(&self, other: &Self) -> bool {
        (self.family(), self.strength) == (other.family(), other.strength)
    }

    /// The sum of tables that are alike.
    pub(super) fn describe(tables: &[Self]) -> Option<String> {
        let first = tables.first()?;
        let sum = |part: fn(&Self) -> usize| tables.iter().map(part).sum::<usize>();
        Some(format!(
            "{}: {} of {} {} of values, in {}",
            first.family()?,
            sum(|own| own.covered),
            sum(|own| own.possible),
            if first.strength == 2 {
                "pairs"
            } else {
                "triples"
            },
            counted(sum(|own| own.cases), "case", "cases")
        ))
    }

    fn family(&self) -> Option<&str> {
        self.table.split('/').next()
    }
}
