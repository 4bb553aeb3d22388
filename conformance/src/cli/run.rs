//! A suite run, from the arguments to the reports.

use std::collections::HashSet;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, anyhow, ensure};

use super::args::RunArgs;
use super::entry_point::EntryPoint;
use super::output_files::{check_all_writable, check_writable_folder, write};
use super::rerun::rerun_arguments;
use super::{tools, verdict};
use crate::check::Check;
use crate::corpus::Corpus;
use crate::dialect::Dialect;
use crate::laws;
use crate::process::{inherited, interrupt};
use crate::report::terminal::{self, Progress, say};
use crate::report::{
    self, DialectUsed, OwnRequirements, ProfileVerdict, Report, Status, TargetSummary,
};
use crate::runner::{KnownFailures, Runner, Selection};
use crate::target::{Binary, Pace, Target, locate};
use crate::types::Capability;
use crate::user_file::read_text;
use crate::{checks, probe};

type Render = fn(&Report) -> anyhow::Result<String>;

/// A check that exists only when its subcommand asks for it, and then runs alone.
pub struct CommandCheck {
    pub command: String,
    pub check: Check,
}

pub fn run(
    entry_point: EntryPoint,
    args: &RunArgs,
    command_check: Option<CommandCheck>,
) -> anyhow::Result<bool> {
    // No check is ever ignored, so `--ignored` selects none.
    if args.libtest.ignored {
        return Ok(true);
    }
    let mut all = checks::all_to_depth(&Corpus::load(&args.fixtures)?, args.thorough)?;
    let known = args
        .known_failures
        .as_deref()
        .map(KnownFailures::read)
        .transpose()?
        .unwrap_or_default();
    let rewritten = args
        .write_known_failures
        .as_deref()
        .filter(|path| path.is_file());
    let previous = rewritten
        .map(KnownFailures::read)
        .transpose()?
        .unwrap_or_default();
    let filters = args.filters.iter().map(String::as_str);
    checks::add_cases_named(&mut all, filters.chain(known.ids()).chain(previous.ids()));
    let mut selection = Selection {
        filters: args.filters.clone(),
        skip: args.skip.clone(),
        exact: args.exact,
    };
    let mut command = entry_point.command().to_string();
    if let Some(command_check) = command_check {
        say(&command_check.command);
        command = format!("{command} {}", command_check.command);
        selection.filters.push(command_check.check.id.clone());
        all.push(command_check.check);
    }
    let chosen = selection.choose(&all)?;
    if args.list {
        for Check { id, .. } in &chosen {
            match args.libtest.format {
                None => say(id),
                // As a test of its own it would repeat every case, and those fail by it anyway.
                Some(_) if laws::find(id).is_some() => {}
                Some(_) => say(format_args!("{id}: test")),
            }
        }
        return Ok(true);
    }
    ensure!(
        chosen.len() == 1 || !args.wait_for_debugger,
        "--wait-for-debugger takes one check, not {}; give its id after --exact",
        chosen.len()
    );
    for profile in args.required_profiles() {
        let left_out = verdict::left_out(profile, &all, |id| chosen.iter().any(|own| own.id == id));
        ensure!(
            left_out == 0,
            "--require {profile} needs all checks of that profile, and the filters leave out \
             {left_out}"
        );
    }
    let dialect = args.dialect.as_deref().map(chosen_dialect).transpose()?;
    check_outputs(args)?;

    let located = locate(
        &args
            .bin
            .clone()
            .map_or_else(|| entry_point.default_target(), Ok)?,
    )?;
    let golden = args.golden.clone().or(located.golden);
    let binary = Binary {
        path: located.executable,
        args: args.args.iter().map(|arg| Binary::anchored(arg)).collect(),
        env: args.env.clone(),
        timeout_scale: args.timeout_scale,
    };
    interrupt::arm()?;
    let scratch = make_scratch()?;
    let room = Pace::default().room();
    // The queue never runs twice as many, and each job is tried out with real threads.
    let wanted = args.jobs.map_or(room, usize::from).min(room * 2);
    let most_jobs = inherited::room_for(wanted)?;
    probe::check_own_health(scratch.path())?;
    if args.update_golden {
        let golden =
            golden.context("--update-golden needs --golden FILE, as the target names no golden")?;
        return tools::update_golden(
            &Target::new(binary, dialect.unwrap_or(Dialect::rfc()), scratch.path()),
            &golden,
        );
    }

    let began = Instant::now();
    let mut target = probe::identify(binary, dialect, &args.assume, scratch.path())?;
    (target.golden, target.required, target.waits_for_cron) = (
        golden,
        args.required_capabilities().collect(),
        args.wait_for_cron,
    );
    target.required_profiles = args.required_profiles().collect();
    target.debugged_check = args.wait_for_debugger.then(|| chosen[0].id.clone());
    if target.offers.has(Capability::ConfigWatch) {
        inherited::try_a_file_watch()
            .context("on this machine no file can be watched; see fs.inotify.max_user_instances")?;
    }
    let mut subject = TargetSummary::new(&target, &probe::version(&target))?;
    let jobs = (args.jobs.map_or(target.pace().room(), usize::from)).min(most_jobs);
    let is_one_test_of_many = std::env::var_os("NEXTEST").is_some();
    terminal::print_header(&subject, &target.dialect.name);
    let runner = Runner {
        target: &target,
        all: &all,
        jobs,
        strict: args.strict,
        fail_fast: args.fail_fast,
        is_one_test_of_many,
        known: &known,
        scratch: scratch.path(),
        keep: args.keep.as_deref(),
    };
    let progress = Progress::new(chosen.len(), args.quiet);
    if args.wait_for_debugger {
        progress.hide_the_bar();
    }
    let rows = runner.run(&chosen, |row| progress.finished(row))?;
    drop(progress);

    let stale_known_failures = known.stale(&all, &rows);
    let declared = all.iter().filter_map(|check| check.own_requirement);
    let own_requirements = OwnRequirements::judge(declared, &rows);
    let is_own = |row| own_requirements.as_ref().is_some_and(|own| own.covers(row));
    // A blocked check's failed prerequisite is among the rows, and decides the verdict.
    let has_failed = !stale_known_failures.is_empty()
        || (rows.iter()).any(|row| row.status == Status::Fail && !is_own(row));
    let partial = verdict::partial(&all, &rows);
    // Under nextest each skipped check is a test of its own, which must not fail.
    let has_an_error = rows.iter().any(|row| row.status == Status::Error);
    let no_verdict = verdict::no_verdict(&rows, partial.is_some())
        .filter(|_| !has_failed && (has_an_error || !is_one_test_of_many));
    let reported: HashSet<&str> = rows.iter().map(|row| row.id.as_str()).collect();
    let left_out = |profile| verdict::left_out(profile, &all, |id| reported.contains(id));
    subject.complete(&target, jobs);
    let report = Report {
        format_version: report::FORMAT_VERSION,
        suite_version: env!("CARGO_PKG_VERSION").into(),
        target: subject,
        dialect: Some(DialectUsed::new(target.dialect, &rows)),
        conforms: !has_failed && no_verdict.is_none(),
        no_verdict,
        partial,
        profiles: ProfileVerdict::all(&rows, left_out),
        own_requirements,
        strict: args.strict,
        seconds: (began.elapsed().as_secs_f64() * 10.0).round() / 10.0,
        rerun: format!("{command} {}", rerun_arguments(args)?),
        stale_known_failures,
        coverage: checks::coverage(&target, &rows, args.thorough),
        checks: rows,
    };
    say(terminal::conclusion(&report)?);
    write_reports(args, &report)?;
    if let Some(path) = &args.write_known_failures {
        write(path, &previous.updated(&all, &report.checks))?;
    }
    match report.no_verdict {
        Some(why) => Err(anyhow!(why)),
        None => Ok(report.succeeds()),
    }
}

/// By its real path, since the target has another working folder and may resolve links.
fn make_scratch() -> anyhow::Result<tempfile::TempDir> {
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

fn chosen_dialect(name_or_file: &Path) -> anyhow::Result<&'static Dialect> {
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
    let reports = [&args.json, &args.junit, &args.markdown, &args.html];
    let inputs = [&args.bin, &args.dialect, &args.golden];
    let lists = (args.write_known_failures.iter()).chain(&args.known_failures);
    check_all_writable(reports.into_iter().flatten(), lists)?;
    let outputs = reports.into_iter().chain([&args.write_known_failures]);
    check_all_writable(outputs.flatten(), inputs.into_iter().flatten())?;
    (args.keep.as_deref()).map_or(Ok(()), check_writable_folder)
}

fn write_reports(args: &RunArgs, report: &Report) -> anyhow::Result<()> {
    let formats: [(_, Render); 4] = [
        (&args.json, |report| {
            Ok(serde_json::to_string_pretty(report)? + "\n")
        }),
        (&args.junit, report::junit::render),
        (&args.markdown, report::markdown::render),
        (&args.html, report::html::render),
    ];
    formats.into_iter().try_for_each(|(path, render)| {
        path.iter()
            .try_for_each(|path| write(path, &render(report)?))
    })
}
