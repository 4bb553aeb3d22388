//! `merge`: one report and one verdict from the reports of a suite run's shards.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use clap::Args;
use itertools::Itertools;

use super::output_files::check_all_writable;
use super::reports::{self, ReportArgs};
use super::verdict::{self, Extent};
use crate::escape::printable;
use crate::report::{OwnRequirements, Report, Row, ShardSummary, Status, terminal};

#[derive(Args)]
pub struct MergeArgs {
    /// The JSON report of each shard, in any order
    #[arg(required = true, value_name = "REPORT")]
    shards: Vec<PathBuf>,
    #[command(flatten)]
    reports: ReportArgs,
}

struct ShardFile<'p> {
    path: &'p Path,
    shard: ShardSummary,
    report: Report,
}

pub fn run(args: &MergeArgs) -> anyhow::Result<bool> {
    check_all_writable(args.reports.files(), &args.shards)?;
    let mut files: Vec<ShardFile> = args.shards.iter().map(|own| read(own)).try_collect()?;
    files.sort_by_key(|own| own.shard.index);
    (files.iter().tuple_windows()).try_for_each(|(one, other)| check_fit(one, other))?;
    let report = merged(files)?;
    let dialect = report.dialect.as_ref().map_or("", |own| &own.name);
    terminal::print_header(&report.target, dialect);
    args.reports.deliver(&report, false)?;
    reports::outcome(&report)
}

fn read(path: &Path) -> anyhow::Result<ShardFile<'_>> {
    let mut report = Report::read(path)?;
    let name = path.display();
    let shard = report.shard.take();
    let shard = shard.with_context(|| format!("{name} is not from a suite run with --shard"))?;
    ensure!(
        shard.places.len() == report.checks.len() && (1..=shard.count).contains(&shard.index),
        "{name} has been changed since its shard wrote it"
    );
    Ok(ShardFile {
        path,
        shard,
        report,
    })
}

fn check_fit(one: &ShardFile, other: &ShardFile) -> anyhow::Result<()> {
    type Trait = fn(&ShardFile) -> String;
    let traits: [(&str, Trait); 5] = [
        ("the suite's version", |own| {
            own.report.suite_version.clone()
        }),
        ("the number of shards", |own| own.shard.count.to_string()),
        ("the target's SHA-256", |own| {
            let target = &own.report.target;
            let files = target.files.iter().map(|file| &file.sha256);
            [&target.sha256].into_iter().chain(files).join(" with ")
        }),
        ("the dialect", |own| {
            own.report.dialect.iter().map(|own| &own.name).join("")
        }),
        (
            "their filters, options, fixtures or known failures",
            |own| format!("plan {}", own.shard.plan),
        ),
    ];
    let names = format!("{} and {}", one.path.display(), other.path.display());
    if let Some((what, of)) = traits.iter().find(|(_, of)| of(one) != of(other)) {
        let values = printable(&format!("{} and {}", of(one), of(other)));
        bail!("{names} are not shards of one suite run: they differ in {what} ({values})");
    }
    let index = one.shard.index;
    ensure!(index != other.shard.index, "{names} are both shard {index}");
    Ok(())
}

fn merged(mut files: Vec<ShardFile>) -> anyhow::Result<Report> {
    let present: HashSet<usize> = files.iter().map(|own| own.shard.index).collect();
    let mut rows: BTreeMap<(usize, String), Row> = BTreeMap::new();
    for ShardFile { shard, report, .. } in &mut files {
        for (place, row) in shard.places.iter().zip(report.checks.drain(..)) {
            let key = (*place, row.id.clone());
            let earlier = rows.remove(&key);
            rows.insert(key, earlier.into_iter().fold(row, worse));
        }
    }
    let mut files = files.into_iter();
    let ShardFile {
        shard, mut report, ..
    } = files.next().context("no report was given")?;
    let mut declared = Vec::from_iter(report.own_requirements.take());
    for ShardFile { report: other, .. } in files {
        report.target.absorb(other.target);
        report.interrupted |= other.interrupted;
        report.seconds = report.seconds.max(other.seconds);
        (report.stale_known_failures).extend(other.stale_known_failures);
        declared.extend(other.own_requirements);
    }
    report.checks = rows.into_values().collect();
    // Two shards may have covered the same values, so their counts do not add up.
    report.coverage.clear();
    if let Some(dialect) = &mut report.dialect {
        dialect.gather_gaps(&report.checks);
    }
    let declared = declared.iter().flat_map(|own| &own.requirements);
    report.own_requirements = OwnRequirements::judge(declared.map(|own| own.0), &report.checks);

    let missing = (1..=shard.count).find(|index| !present.contains(index));
    let is_whole = missing.is_none() && !report.interrupted && report.checks.len() == shard.total;
    let passes = |id: &&String| report.with_status(Status::Pass).any(|own| own.id == **id);
    let stale = shard
        .known_everywhere
        .iter()
        .filter(|id| is_whole && passes(id));
    let stale = Vec::from_iter(stale.map(|id| format!("{id} now passes")));
    let stale = report.stale_known_failures.drain(..).chain(stale);
    report.stale_known_failures = stale.sorted().dedup().collect();

    let extent = Extent {
        total: shard.total,
        profile_sizes: shard.profile_sizes,
    };
    let doubt = missing.map(|index| {
        let (given, count) = (present.len(), shard.count);
        format!("the report of shard {index} is missing: {given} of {count} were given")
    });
    verdict::conclude(&mut report, &extent, doubt, false);
    Ok(report)
}

/// A law, an invariant or a prerequisite has a row in several shards.
fn worse(later: Row, earlier: Row) -> Row {
    let (mut kept, other) = match later.status < earlier.status {
        true => (later, earlier),
        false => (earlier, later),
    };
    if kept.status == other.status {
        let seen_in = other.seen_in.into_iter().chain(other.also_seen_in);
        let seen_in = kept.also_seen_in.drain(..).chain(seen_in).unique();
        kept.also_seen_in = seen_in
            .filter(|id| Some(id) != kept.seen_in.as_ref())
            .collect();
    }
    kept
}
