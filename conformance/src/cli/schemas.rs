//! `schema-diff` and `--update-golden`. Each returns whether its answer is the good one.

use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use serde_json::Value;

use crate::escape::printable;
use crate::probe;
use crate::report::terminal::say;
use crate::schema::golden::Golden;
use crate::schema::{self, Break};
use crate::target::Target;
use crate::types::Command;

pub fn diff(old: &Path, new: &Path) -> anyhow::Result<bool> {
    let breaks = schema::breaks(&read(old)?, &read(new)?)?;
    breaks.iter().map(Break::report).for_each(say);
    say(match &breaks[..] {
        [] => "compatible",
        breaks if refuse_a_document(breaks) => "not compatible",
        _ => "cannot tell",
    });
    Ok(breaks.is_empty())
}

pub fn update_golden(target: &Target, path: &Path) -> anyhow::Result<bool> {
    let no_schema = |stop| anyhow!("the target printed no schema: {stop}");
    let printed = probe::ask(target, Command::Schema).map_err(no_schema)?;
    let schema = printed.json().map_err(no_schema)?;
    schema::validate(&schema).context("what the target printed is not a schema")?;
    let golden = path.exists().then(|| Golden::read(path)).transpose()?;
    let drift = golden.as_ref().map(|golden| golden.drift(&schema));
    if let Some(drift) = drift.transpose()?.flatten() {
        drift.diff.lines().map(printable).for_each(say);
        drift.breaks.iter().map(Break::report).for_each(say);
        if drift.same_major && !drift.breaks.is_empty() {
            say(refusal(&drift.breaks, path));
            return Ok(false);
        }
    }
    Golden::write(path, golden.as_ref(), &printed.stdout)?;
    say(format_args!("wrote {}", path.display()));
    Ok(true)
}

/// To a validator, a config or a report is a schema that accepts anything. Here it is a mistake.
fn read(path: &Path) -> anyhow::Result<Value> {
    let schema = Golden::read(path)?.schema;
    ensure!(
        schema::has_a_keyword(&schema),
        "{} is not a schema: none of its keys is a keyword of JSON Schema",
        path.display()
    );
    Ok(schema)
}

fn refuse_a_document(breaks: &[Break]) -> bool {
    breaks.iter().any(|found| found.document.is_some())
}

fn refusal(breaks: &[Break], golden: &Path) -> String {
    const NEEDS: &str = "needs a new major version in x-agent-contract-version (RFC 0017 §4.2)";
    if refuse_a_document(breaks) {
        return format!("refused: a breaking change {NEEDS}");
    }
    format!(
        "refused: a change that is not shown to be compatible {NEEDS}\n\
         If you know that it is harmless, delete {} and run this again.",
        golden.display()
    )
}
