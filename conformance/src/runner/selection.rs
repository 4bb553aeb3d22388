//! Which checks the user asked for.

use anyhow::{bail, ensure};

use crate::check::Check;

#[derive(Debug, Default)]
pub struct Selection {
    pub filters: Vec<String>,
    pub skip: Vec<String>,
    pub exact: bool,
}

impl Selection {
    pub fn choose<'c>(&self, all: &'c [Check]) -> anyhow::Result<Vec<&'c Check>> {
        let matches = |check: &Check, filter: &String| {
            if self.exact {
                check.id == *filter
            } else {
                check.id.contains(filter)
            }
        };
        if let Some(idle) = self
            .filters
            .iter()
            .find(|filter| !all.iter().any(|check| matches(check, filter)))
        {
            bail!("no check matches {idle:?}; --list shows them all");
        }
        let wanted = |check: &&Check| {
            (self.filters.is_empty() || self.filters.iter().any(|filter| matches(check, filter)))
                && !self.skip.iter().any(|filter| matches(check, filter))
        };
        let chosen: Vec<&Check> = all.iter().filter(wanted).collect();
        ensure!(!chosen.is_empty(), "--skip leaves no check to run");
        Ok(chosen)
    }
}
