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

pub struct ChosenChecks<'c> {
    args: &'c RunArgs,
    all: &'c [Check],
    /// Before `--quick` or `--shard` has picked among them.
    wanted: Vec<&'c Check>,
    /// For a target that offers everything.
    pub checks: Vec<&'c Check>,
}

impl<'c> ChosenChecks<'c> {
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
        let checks = match (args.quick, args.shard) {
            (true, _) => one_for_each_must(&wanted, all, None),
            (_, Some(shard)) => shard.deal(&wanted, &Vec::from_iter(args.required_profiles()))?,
            _ => wanted.clone(),
        };
        ensure!(
            !checks.is_empty(),
            "--quick finds no check of a `must` among those chosen"
        );
        Ok(ChosenChecks {
            args,
            all,
            wanted,
            checks,
        })
    }

    pub fn checks_for(&self, target: &Target) -> Vec<&'c Check> {
        match self.args.quick {
            true => one_for_each_must(&self.wanted, self.all, Some(target)),
            false => self.checks.clone(),
        }
    }

    /// `--quick` leaves checks out to save time, not to look away from their failures.
    pub fn passed_over(&self) -> &[&'c Check] {
        if self.args.quick { &self.wanted } else { &[] }
    }

    /// The rerun command of a law or an invariant also names a sandbox for it to watch.
    pub fn is_one_check(&self) -> bool {
        match self.checks[..] {
            [_] => true,
            [one, other] => watches_all(one) || watches_all(other),
            _ => false,
        }
    }

    pub fn check_required_profiles(&self) -> anyhow::Result<()> {
        // Between them the shards have all that is wanted.
        let chosen = if self.args.quick {
            &self.checks
        } else {
            &self.wanted
        };
        for profile in self.args.required_profiles() {
            let left_out =
                Extent::of(self.all).left_out(profile, chosen.iter().map(|own| &own.requirement));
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
}
