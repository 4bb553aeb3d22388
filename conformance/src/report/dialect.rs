//! The dialect of a suite run, and the checks that were skipped for its gaps.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::row::{Row, Status};
use crate::dialect::Dialect;
use crate::escape::printable;

#[derive(Debug, Serialize, Deserialize)]
pub struct DialectUsed {
    pub name: String,
    pub about: String,
    /// Its names differ from RFC 0017's.
    pub respells: bool,
    pub unjudged: Vec<Unjudged>,
}

/// One gap of the dialect, with the ids of the checks that met it.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Unjudged {
    pub reason: String,
    pub whole: Vec<String>,
    pub in_part: Vec<String>,
}

impl DialectUsed {
    pub fn new(dialect: &Dialect, rows: &[Row]) -> Self {
        let mut used = DialectUsed {
            name: printable(&dialect.name),
            about: printable(dialect.about()),
            respells: !dialect.is_rfc(),
            unjudged: Vec::new(),
        };
        used.gather_gaps(rows);
        used
    }

    pub fn gather_gaps(&mut self, rows: &[Row]) {
        let mut gaps: BTreeMap<&str, Unjudged> = BTreeMap::new();
        for (row, reason) in rows
            .iter()
            .flat_map(|row| row.gaps.iter().map(move |reason| (row, reason)))
        {
            let gap = gaps.entry(reason).or_insert_with(|| Unjudged {
                reason: printable(reason),
                ..Unjudged::default()
            });
            if row.status == Status::Skip {
                &mut gap.whole
            } else {
                &mut gap.in_part
            }
            .push(row.id.clone());
        }
        self.unjudged = gaps.into_values().collect();
    }

    /// The reverse of `gather_gaps`, for rows that were read from a file.
    pub(super) fn restore_gaps(&self, rows: &mut [Row]) {
        let mut rows: BTreeMap<String, &mut Row> =
            rows.iter_mut().map(|row| (row.id.clone(), row)).collect();
        for gap in &self.unjudged {
            for id in gap.whole.iter().chain(&gap.in_part) {
                if let Some(row) = rows.get_mut(id) {
                    row.gaps.push(gap.reason.clone());
                }
            }
        }
    }

    /// The end of the closing line.
    pub(super) fn caveat(&self) -> String {
        format!(
            " (about RFC 0017's behaviour, not its file format; dialect {})",
            self.name
        )
    }
}

impl Unjudged {
    pub(super) fn with_ids(&self) -> String {
        let whole = self.whole.iter().map(|id| format!("\n  {id}"));
        let in_part = self.in_part.iter().map(|id| format!("\n  {id}, in part"));
        [self.to_string()]
            .into_iter()
            .chain(whole)
            .chain(in_part)
            .collect()
    }
}

impl fmt::Display for Unjudged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.whole.len(), self.in_part.len()) {
            (whole, 0) => write!(f, "{whole} unjudged: {}", self.reason),
            (0, in_part) => write!(f, "{in_part} unjudged in part: {}", self.reason),
            (whole, in_part) => write!(
                f,
                "{whole} unjudged, and {in_part} in part: {}",
                self.reason
            ),
        }
    }
}
