//! The verdict on the user's own requirements, which stands apart from the one on RFC 0017.

use serde::{Deserialize, Serialize};

use super::row::{Row, Status};
use crate::requirements::{Level, Requirement};

#[derive(Debug, Serialize, Deserialize)]
pub struct OwnRequirements {
    /// None of their checks failed.
    pub met: bool,
    pub requirements: Vec<OwnRequirement>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(from = "StoredRequirement", into = "StoredRequirement")]
pub struct OwnRequirement(pub &'static Requirement);

#[derive(Serialize, Deserialize)]
struct StoredRequirement {
    id: String,
    level: Level,
    text: String,
}

impl OwnRequirements {
    /// `None` if no row is for one of `declared`, which may have repeats.
    pub fn judge(
        declared: impl Iterator<Item = &'static Requirement>,
        rows: &[Row],
    ) -> Option<Self> {
        let has_a_row = |own: &&Requirement| rows.iter().any(|row| row.requirement == own.id);
        let mut requirements: Vec<_> = declared.filter(has_a_row).map(OwnRequirement).collect();
        requirements.sort_by_key(|own| own.0.id);
        requirements.dedup_by_key(|own| own.0.id);
        let mut own = OwnRequirements {
            met: true,
            requirements,
        };
        own.met = !rows
            .iter()
            .any(|row| own.covers(row) && row.status == Status::Fail);
        (!own.requirements.is_empty()).then_some(own)
    }

    pub fn covers(&self, row: &Row) -> bool {
        (self.requirements.iter()).any(|own| own.0.id == row.requirement)
    }
}

impl From<StoredRequirement> for OwnRequirement {
    fn from(stored: StoredRequirement) -> Self {
        OwnRequirement(Requirement::own(&stored.id, stored.level, &stored.text))
    }
}

impl From<OwnRequirement> for StoredRequirement {
    fn from(OwnRequirement(own): OwnRequirement) -> Self {
        StoredRequirement {
            id: own.id.into(),
            level: own.level,
            text: own.text.into(),
        }
    }
}
