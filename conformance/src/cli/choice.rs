//! From the arguments to the checks of a suite run.

use std::collections::HashMap;

use anyhow::ensure;
use itertools::Itertools;
use sha2::{Digest, Sha256};

use super::args::RunArgs;
use super::rerun_failed::EarlierRun;
use super::verdict::Extent;
use crate::check::Check;
use crate::report::{Row, ShardSummary};
use crate::runner::{KnownFailures, Selection, one_for_each_must, watches_all};
use crate::target::Target;

/// The checks that all shards have between them, before `--quick` has picked among them.
pub struct Choice<'c> {
    args: &'c RunArgs,
    all: &'c [Check],
    wanted: Vec<&'c Check>,
}

impl<'c> Choice<'c> {
    pub fn new(
        args: &'c RunArgs,
        all: &'c [Check],
        earlier: Option<&EarlierRun>,
    ) -> anyhow::Result<Self> {
        let selection = Selection {
            filters: args.filters.clone(),
            skip: args.skip.clone(),
            exact: args.exact,
        };
        let mut wanted = selection.choose(all)?;
        if let Some(earlier) = earlier {
            earlier.keep_its_checks(&mut wanted, all)?;
        }
        Ok(Choice { args, all, wanted })
    }

    /// Only `--quick` depends on the target.
    pub fn checks(&self, target: Option<&Target>) -> anyhow::Result<Vec<&'c Check>> {
        let chosen = self.of_all_shards(target);
        ensure!(
            !chosen.is_empty(),
            "--quick finds no check of a `must` among those chosen"
        );
        let required = Vec::from_iter(self.args.required_profiles());
        match self.args.shard {
            Some(shard) => shard.deal(&chosen, &required),
            None => Ok(chosen),
        }
    }

    pub fn check_required_profiles(&self) -> anyhow::Result<()> {
        let (extent, chosen) = (Extent::of(self.all), self.of_all_shards(None));
        for profile in self.args.required_profiles() {
            let left_out = extent.left_out(profile, chosen.iter().map(|own| &own.requirement));
            let cause = match (self.args.quick, &self.args.rerun_failed) {
                (true, _) => "--quick leaves",
                (false, Some(_)) => "--rerun-failed leaves",
                (false, None) => "the filters leave",
            };
            ensure!(
                left_out == 0,
                "--require {profile} needs all checks of that profile, and {cause} out {left_out}"
            );
        }
        Ok(())
    }

    pub fn shard_summary(&self, known: &KnownFailures, rows: &[Row]) -> Option<ShardSummary> {
        let (args, shard) = (self.args, self.args.shard?);
        let ids = self.wanted.iter().map(|own| &own.id).join(" ");
        // Paths and the values of variables may differ between machines.
        let options = (
            (args.strict, args.wait_for_cron, args.golden.is_some()),
            Vec::from_iter(args.required_profiles()),
            Vec::from_iter(args.required_capabilities()),
            &args.assume,
            Vec::from_iter(known.ids()),
        );
        let digest = Sha256::digest(format!("{ids} {options:?}"));
        let places: HashMap<&String, usize> = self.all.iter().map(|own| &own.id).zip(0..).collect();
        let everywhere = self
            .all
            .iter()
            .filter(|own| watches_all(own) && known.excuses(&own.id));
        let Extent {
            total,
            profile_sizes,
        } = Extent::of(self.all);
        Some(ShardSummary {
            index: shard.index,
            count: shard.count,
            plan: hex::encode(&digest[..8]),
            total,
            profile_sizes,
            places: rows.iter().map(|own| places[&own.id]).collect(),
            known_everywhere: everywhere.map(|own| own.id.clone()).collect(),
        })
    }

    fn of_all_shards(&self, target: Option<&Target>) -> Vec<&'c Check> {
        match self.args.quick {
            true => one_for_each_must(&self.wanted, self.all, target),
            false => self.wanted.clone(),
        }
    }
}

/// The rerun command of a law or an invariant also names the sandbox for it to watch.
pub fn is_one_check(chosen: &[&Check]) -> bool {
    chosen.len() == 1 || (chosen.len() == 2 && chosen.iter().any(|own| watches_all(own)))
}
