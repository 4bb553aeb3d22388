//! What became of a set of checks in one report, for a cell of a table or a bar.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::row::Status;

/// The word for a check that another report has, and this one lacks.
const ABSENT: &str = "absent";

#[derive(Serialize, PartialEq)]
pub struct Shares {
    pub total: usize,
    pub passed: usize,
    /// The word of the worst result. It is `pass` only if every check passed, and `mixed` if some
    /// did and the rest were skipped or absent.
    pub worst: String,
    /// Passes first, and then from the worst result on.
    pub parts: Vec<Share>,
}

#[derive(Serialize, PartialEq)]
pub struct Share {
    pub word: String,
    pub count: usize,
    pub is_defect: bool,
    /// The sum of the parts before it.
    offset: usize,
}

impl Shares {
    /// `None` stands for an absent check.
    pub fn of(results: impl IntoIterator<Item = Option<Status>>) -> Self {
        let mut counts: BTreeMap<_, usize> = BTreeMap::new();
        for result in results {
            *counts.entry(result).or_default() += 1;
        }
        let order = |result: &Option<Status>| (*result != Some(Status::Pass), result.is_none());
        let results = counts
            .keys()
            .copied()
            .sorted_by_key(|own| (order(own), *own));
        let (mut parts, mut total) = (Vec::new(), 0);
        for result in results {
            parts.push(Share {
                word: word_for(result),
                count: counts[&result],
                is_defect: result.is_some_and(Status::is_defect),
                offset: total,
            });
            total += counts[&result];
        }
        let passed = counts.get(&Some(Status::Pass)).copied().unwrap_or(0);
        let worst = match counts.keys().flatten().min() {
            Some(Status::Pass) if passed < total => "mixed".into(),
            worst => word_for(worst.copied()),
        };
        Shares {
            total,
            passed,
            worst,
            parts,
        }
    }
}

pub fn word_for(result: Option<Status>) -> String {
    result.map_or(ABSENT.into(), |status| status.to_string())
}
