//! The commands that run no checks. Each returns whether its answer is the good one.

use std::path::{Path, PathBuf};

use anyhow::ensure;

use crate::check::Check;
use crate::corpus::{self, Corpus};
use crate::mistake::did_you_mean_or;
use crate::report::Report;
use crate::report::compare::Comparison;
use crate::report::terminal::say;
use crate::{checks, scenario};

pub fn explain(id: &str, fixtures: &[PathBuf]) -> anyhow::Result<bool> {
    let mut all = checks::all(&Corpus::load(fixtures)?)?;
    checks::add_cases_named(&mut all, [id]);
    let over_any_wire = format!("{id}-over-");
    let named = |check: &&Check| {
        check.id == id
            || check.id.starts_with(&over_any_wire)
            || check.requirement.eq_ignore_ascii_case(id)
    };
    let found: Vec<&Check> = all.iter().filter(named).collect();
    let ids = all.iter().flat_map(|check| [&check.id, &check.requirement]);
    ensure!(
        !found.is_empty(),
        "no check or requirement has the id {id:?}{}",
        did_you_mean_or(
            id,
            ids,
            "; --list shows the checks, and --fixtures adds yours"
        )
    );
    found[0].cited().into_iter().for_each(say);
    for check in found {
        say(format_args!("\n{}", check.id));
        check
            .needs
            .iter()
            .for_each(|capability| say(format_args!("  needs: {capability}")));
        check
            .uses
            .iter()
            .for_each(|part| say(format_args!("  uses:  {part}")));
        check
            .after
            .iter()
            .for_each(|prerequisite| say(format_args!("  after: {prerequisite}")));
        say(format_args!(
            "  steps: {}",
            check.description.replace('\n', "\n    ")
        ));
    }
    Ok(true)
}

pub fn scenario_schema() -> anyhow::Result<bool> {
    say(scenario::json_schema().trim_end());
    Ok(true)
}

pub fn export(dir: &Path) -> anyhow::Result<bool> {
    say(format_args!(
        "wrote {} files to {}",
        corpus::export(dir)?,
        dir.display()
    ));
    Ok(true)
}

pub fn compare(before: &Path, after: &Path) -> anyhow::Result<bool> {
    let comparison = Comparison::between(&Report::read(before)?, &Report::read(after)?);
    say(&comparison);
    Ok(comparison.regressions.is_empty())
}
