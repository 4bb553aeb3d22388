//! How much of a table its cases have covered.

use std::fmt;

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

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let meetings = if self.strength == 2 {
            "pairs"
        } else {
            "triples"
        };
        let (table, cases) = (&self.table, counted(self.cases, "case", "cases"));
        write!(
            f,
            "{table}: {} of {} {meetings} of values, in {cases}",
            self.covered, self.possible
        )
    }
}
