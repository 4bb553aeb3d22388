//! The main command: reads what the arguments name, starts the suite run and hands on its report.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::args::RunArgs;
use super::choice::ChosenChecks;
use super::entry_point::EntryPoint;
use super::output_files::{check_all_writable, check_writable_folder, write};
use super::rerun::rerun_arguments;
use super::rerun_failed::EarlierRun;
use super::suite_run::SuiteRun;
use super::verdict::INTERRUPTED;
use super::{reports, schemas};
use crate::check::Check;
use crate::corpus::Corpus;
use crate::dialect::Dialect;
use crate::laws;
use crate::process::interrupt;
use crate::report::terminal::say;
use crate::report::{Report, TargetSummary};
use crate::runner::KnownFailures;
use crate::target::{Binary, Target, locate};
use crate::user_file::read_text;
use crate::{checks, probe};

/// A check that exists only when its subcommand asks for it, and then runs alone.
pub struct CommandCheck {
    pub command: String,
    pub check: Check,
}

pub fn run(
    entry_point: EntryPoint,
    mut args: RunArgs,
    command_check: Option<CommandCheck>,
) -> anyhow::Result<bool> {
    // No check is ever ignored, so `--ignored` selects none.
    if args.libtest.ignored {
        return Ok(true);
    }
    let mut all = checks::all_to_depth(&Corpus::load(&args.fixtures)?, args.thorough)?;
    let read_list = |path: Option<&Path>| path.map(KnownFailures::read).transpose();
    let known = read_list(args.known_failures.as_deref())?.unwrap_or_default();
    let rewritten = args.write_known_failures.as_deref();
    let previous = read_list(rewritten.filter(|path| path.is_file()))?.unwrap_or_default();
    let earlier = args
        .rerun_failed
        .as_deref()
        .map(EarlierRun::read)
        .transpose()?;
    let named = args
        .filters
        .iter()
        .chain(earlier.iter().flat_map(|own| &own.ids));
    let named = named
        .map(String::as_str)
        .chain(known.ids())
        .chain(previous.ids());
    checks::add_cases_named(&mut all, named);
    args.strict |= earlier.as_ref().is_some_and(EarlierRun::was_strict);
    let mut command = entry_point.command().to_string();
    if let Some(command_check) = command_check {
        say(&command_check.command);
        command = format!("{command} {}", command_check.command);
        args.filters.push(command_check.check.id.clone());
        all.push(command_check.check);
    }
    let choice = ChosenChecks::new(&args, &all, earlier.as_ref())?;
    if args.list {
        list(&args, &choice.checks);
        return Ok(true);
    }
    let suite_run = SuiteRun {
        args: &args,
        all: &all,
        choice,
        known: &known,
        earlier: earlier.as_ref(),
        rerun: format!("{command} {}", rerun_arguments(&args)?),
    };
    suite_run.check_arguments()?;
    let dialect = args.dialect.as_deref().map(chosen_dialect).transpose()?;
    check_outputs(&args)?;

    let default_target = || entry_point.default_target();
    let located = locate(&args.bin.clone().map_or_else(default_target, Ok)?)?;
    if let Some(earlier) = earlier.as_ref().filter(|_| args.bin.is_none()) {
        earlier.check_default_target(&located.executable)?;
    }
    let golden = args.golden.clone().or(located.golden);
    let binary = Binary {
        path: located.executable,
        args: args.args.iter().map(|arg| Binary::anchored(arg)).collect(),
        env: args.env.clone(),
        timeout_scale: args.timeout_scale,
    };
    interrupt::arm()?;
    let scratch = make_scratch()?;
    let unasked = Target::new(
        binary.clone(),
        dialect.unwrap_or(Dialect::rfc()),
        scratch.path(),
    );
    if args.update_golden {
        probe::check_own_health(scratch.path())?;
        let golden =
            golden.context("--update-golden needs --golden FILE, as the target names no golden")?;
        say("--update-golden runs no check, and writes no report");
        return schemas::update_golden(&unasked, &golden);
    }

    let report = match suite_run.judge(binary, dialect, golden, scratch.path()) {
        // It had not come as far as the checks.
        Err(_) if interrupt::was_signalled() => Report {
            dialect: None,
            ..suite_run.report(&unasked, TargetSummary::new(&unasked, "")?, Vec::new(), 0.0)
        },
        report => report?,
    };
    let delivered = args
        .reports
        .deliver(&report, suite_run.choice.is_one_check());
    // A list that lacks the failures of the checks that did not run would pass for a whole one.
    if let Some(path) = args
        .write_known_failures
        .as_ref()
        .filter(|_| !report.interrupted)
    {
        write(path, &previous.updated(&all, &report.checks))?;
    }
    delivered?;
    ensure!(!report.interrupted, INTERRUPTED);
    reports::outcome(&report)
}

fn list(args: &RunArgs, chosen: &[&Check]) {
    for Check { id, .. } in chosen {
        match args.libtest.format {
            None => say(id),
            // As a test of its own it would repeat every case, and those fail by it anyway.
            Some(_) if laws::find(id).is_some() => {}
            Some(_) => say(format_args!("{id}: test")),
        }
    }
}

/// By its real path, since the target has another working folder and may resolve links.
pub(super) fn make_scratch() -> anyhow::Result<tempfile::TempDir> {
    let parent = std::env::temp_dir();
    let make = |parent| {
        tempfile::Builder::new()
            .prefix("agentd-conformance-")
            .tempdir_in(parent)
    };
    let scratch = (parent.canonicalize().and_then(make))
        .with_context(|| format!("cannot make a folder in {}; set TMPDIR", parent.display()))?;
    // A sandbox's path goes into `--mcp`, lists and secret references, which cannot quote it.
    let is_plain = |own: char| own.is_alphanumeric() || "/._-+@~".contains(own);
    let path = scratch.path().to_string_lossy();
    ensure!(
        path.chars().all(is_plain),
        "the folder {parent:?} has a space or another character that a command line would \
         split at; set TMPDIR to a plainer one"
    );
    Ok(scratch)
}

pub(super) fn chosen_dialect(name_or_file: &Path) -> anyhow::Result<&'static Dialect> {
    if let Some(built_in) = Dialect::built_in()
        .iter()
        .find(|dialect| name_or_file.as_os_str() == dialect.name.as_str())
    {
        return Ok(built_in);
    }
    let names: Vec<&str> = Dialect::built_in()
        .iter()
        .map(|dialect| dialect.name.as_str())
        .collect();
    ensure!(
        name_or_file.exists(),
        "--dialect takes {} or a file, and there is no file {}",
        names.join(", "),
        name_or_file.display()
    );
    Ok(Box::leak(Box::new(Dialect::parse(
        name_or_file,
        &read_text(name_or_file)?,
    )?)))
}

/// So that a path that cannot be written is found before the checks run, not after.
fn check_outputs(args: &RunArgs) -> anyhow::Result<()> {
    let scripts = Vec::from_iter(args.args.iter().map(PathBuf::from));
    let inputs = [&args.bin, &args.dialect, &args.golden]
        .into_iter()
        .flatten();
    let lists = (args.write_known_failures.iter()).chain(&args.known_failures);
    check_all_writable(args.reports.files(), lists)?;
    let outputs = args.reports.files().chain(&args.write_known_failures);
    check_all_writable(outputs, inputs.chain(&scripts))?;
    (args.keep.as_deref()).map_or(Ok(()), check_writable_folder)
}
