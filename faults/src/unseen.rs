//! Scores the suite on faults that were written without sight of it, and so name no checks.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::catalogue::{Catalogue, Patch};
use crate::suite::{Row, Suite};
use crate::trial::Targets;

pub fn read(file: &Path) -> Result<Vec<Patch>> {
    let place = || file.display().to_string();
    let text = fs::read_to_string(file).with_context(place)?;
    let set: Catalogue = toml::from_str(&text).with_context(place)?;
    for fault in &set.faults {
        let name = &fault.name;
        ensure!(
            fault.breaks.is_some(),
            "{name} does not say what it `breaks`"
        );
    }
    Ok(set.faults)
}

/// Leaves each fault's binary at `folder/NAME/agentd`, for its author to try.
pub fn build_into(folder: &Path, targets: &Targets, faults: &[&Patch]) -> Result<()> {
    for fault in faults {
        println!("{}", targets.make(fault, folder)?.display());
    }
    Ok(())
}

/// A fault is caught if the default run, with no option but `--fail-fast`, fails a check.
/// One runs at a time, so that no check fails for want of CPU.
pub fn score(suite: &Suite, targets: &Targets, faults: &[&Patch]) -> Result<()> {
    let mut caught = 0;
    for fault in faults {
        let target = targets.make(fault, targets.folder())?;
        let rows = suite.run(&target, ["--fail-fast"])?.checks;
        let first = |status: &str| rows.iter().find(|row| row.status == status);
        let describe = |row: &Row| format!("{}  {}", row.id, row.on_one_line());
        let (name, breaks) = (&fault.name, fault.breaks.as_deref().unwrap_or_default());
        match (first("fail"), first("warn")) {
            (Some(row), _) => println!("caught  {name} ({breaks}): {}", describe(row)),
            (None, Some(row)) => println!("warned  {name} ({breaks}): {}", describe(row)),
            (None, None) => println!("MISSED  {name} ({breaks}): {}", fault.about),
        }
        caught += usize::from(first("fail").is_some());
    }
    println!("{caught} of {} caught", faults.len());
    Ok(())
}
