//! `--shard I/N`: which of the chosen checks are one machine's.

use std::str::FromStr;

use anyhow::ensure;

use super::schedule::watches_all;
use crate::check::Check;
use crate::checks::REQUIRED;
use crate::requirements::Profile;

#[derive(Debug, Clone, Copy)]
pub struct Shard {
    /// From 1 to `count`.
    pub index: usize,
    pub count: usize,
}

impl Shard {
    /// Checks are dealt in turn, since neighbours take about as long. Every shard has the laws and
    /// the invariants, which must watch each sandbox. The first also has all that it takes to tell
    /// whether the `required` profiles were judged.
    pub fn deal<'c>(
        self,
        chosen: &[&'c Check],
        required: &[Profile],
    ) -> anyhow::Result<Vec<&'c Check>> {
        let is_for_the_first = |check: &Check| {
            let is_a_foundation = required
                .iter()
                .any(|own| own.foundation() == check.requirement);
            is_a_foundation || (check.id == REQUIRED && !required.is_empty())
        };
        let mut dealt = 0;
        let mut is_mine = |check: &Check| {
            if watches_all(check) {
                return true;
            } else if is_for_the_first(check) {
                return self.is_first();
            }
            dealt += 1;
            (dealt - 1) % self.count + 1 == self.index
        };
        let mine = chosen.iter().copied().filter(|own| is_mine(own)).collect();
        ensure!(
            dealt >= self.count,
            "--shard: {} shards are more than there are checks to deal out, {dealt}",
            self.count
        );
        Ok(mine)
    }

    pub fn is_first(self) -> bool {
        self.index == 1
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (index, count) = text.split_once('/')?;
            let (index, count) = (index.trim().parse().ok()?, count.trim().parse().ok()?);
            (1..=count)
                .contains(&index)
                .then_some(Shard { index, count })
        };
        parse().ok_or("expected I/N with I from 1 to N, such as 1/4")
    }
}
